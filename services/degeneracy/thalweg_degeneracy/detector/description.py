"""A finding as it is reported: refitted on all its rows, rounded, named and compared with other forms."""

from collections.abc import Sequence

import numpy as np

from thalweg_degeneracy.detector.finding import Finding
from thalweg_degeneracy.detector.ledger import Entry
from thalweg_degeneracy.detector.space import Space
from thalweg_degeneracy.detector.writing import Writer, as_shown
from thalweg_degeneracy.equations.expression import columns_of, constants_of, number, uses, with_constants
from thalweg_degeneracy.fitting.directions import ambiguity, directions
from thalweg_degeneracy.fitting.fit import FINEST, Fit, covariance, fitted
from thalweg_degeneracy.fitting.rounding import arranged, rounded
from thalweg_degeneracy.result import Constant, Equation, Relation
from thalweg_degeneracy.samples.record import Floats

MOST_ALTERNATIVES = 3


def described(space: Space, entry: Entry, rng: np.random.Generator) -> Relation:
    finding, defined = entry.finding, entry.defined
    subject = None if defined is None else finding.columns.index(defined)
    fit, ambiguities = _final_fit(finding, subject)
    variances = covariance(fit)
    values, errors = rounded(fit, variances, ambiguities), np.sqrt(np.diag(variances))
    written = _fixed(fit, values)
    writer = Writer(space, finding.columns, order=list(uses(fit.equation)))
    shown = as_shown(written)
    distances = shown.residuals**2 / ((shown.normal**2).sum(axis=0) + 1e-300)
    return Relation(
        **writer.equation(written, fit.length, subject).model_dump(),
        kind="degeneracy" if subject is None else "definition",
        parameters=writer.names,
        r2_orthogonal=1 - distances @ fit.table.weights,
        subject=space.parameters[finding.columns[_subject(fit) if subject is None else subject]].name,
        components=writer.components(written),
        form=writer.form(fit),
        constants=[
            Constant(name=f"c{i + 1}", value=values[i], fitted=value, error=error, statistical_error=errors[i])
            for i, (value, error) in enumerate(
                zip(constants_of(fit.equation), np.hypot(errors, ambiguities), strict=True)
            )
        ],
        constant_error=shown.scatter / np.sqrt(fit.effective_size),
        unrounded=writer.formula(fit),
        scatter_in=space.names(finding.columns[i] for i in writer.order if i in fit.noisy),
        effective_samples=fit.effective_size,
        stability=finding.contest.stability(finding.winner, rng),
        gain_over_linear=_linear_thickness(fit) / written.thickness,
        alternatives=_alternatives(finding, writer) if subject is None else [],
        outlier_weight=finding.outlier_weight,
        mode=finding.mode,
        implied=entry.is_implied,
    )


def _final_fit(finding: Finding, subject: int | None) -> tuple[Fit, Floats]:
    """On all rows and in its final arrangement, with the ambiguity of each constant."""
    winner = finding.winner
    noisy, possible = directions(winner) if subject is None else (winner.noisy, ())
    fit = fitted(arranged(Fit(winner.equation, winner.table, noisy), subject), finding.table, noisy)
    fit = fit if np.isfinite(fit.spread) else Fit(fit.equation, winner.table, noisy)
    return fit, ambiguity(fit, possible)


def _fixed(fit: Fit, values: Sequence[float]) -> Fit:
    """With these constants, unless rounding has moved a pole in among the samples."""
    written = Fit(with_constants(fit.equation, map(number, values)), fit.table, fit.noisy)
    return written if np.isfinite(written.thickness) else fit


def _subject(fit: Fit) -> int:
    """The column that F follows most evenly, and so is best solved for."""
    evenness = np.abs(fit.normal @ fit.table.weights) / (np.sqrt(fit.normal**2 @ fit.table.weights) + 1e-300)
    return max((i for i in uses(fit.equation) if i in fit.noisy), key=lambda i: evenness[i].round(1))


def _linear_thickness(fit: Fit) -> float:
    used = fit.table.select(sorted(columns_of(fit.equation)))
    scores = used.whitened(used.columns) / used.scales[:, None]
    return max(float(np.linalg.svd(scores, compute_uv=False)[-1]), FINEST)


def _alternatives(finding: Finding, writer: Writer) -> list[Equation]:
    """The winner's neighbours on the trade-off between length and thickness, and then the runners-up."""
    winner, contest = finding.winner, finding.contest
    neighbours = sorted(contest.trade_off(), key=lambda fit: abs(fit.length - winner.length))
    rivals = {winner.form: winner}
    for fit in neighbours + sorted(contest.fits, key=contest.practical_score):
        is_restatement = np.isclose(fit.thickness, winner.thickness, rtol=1e-4)
        if columns_of(fit.equation) == columns_of(winner.equation) and not is_restatement:
            rivals.setdefault(fit.form, fit)
    chosen = sorted(list(rivals.values())[1 : MOST_ALTERNATIVES + 1], key=lambda fit: fit.length)
    fits = [fitted(arranged(fit), fit.table, fit.noisy) for fit in chosen]
    return [writer.equation(_fixed(fit, rounded(fit, covariance(fit))), fit.length) for fit in fits]
