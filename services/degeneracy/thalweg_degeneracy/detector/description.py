"""A finding as it is reported: refitted on all its rows, rounded, named and compared with other forms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from thalweg_degeneracy.detector.finding import Finding
from thalweg_degeneracy.detector.space import Space
from thalweg_degeneracy.detector.survey import Listed
from thalweg_degeneracy.equations.calculus import evaluate
from thalweg_degeneracy.equations.digits import rounded_to
from thalweg_degeneracy.equations.expression import (
    Expr,
    call,
    column,
    columns_of,
    constants_of,
    joined,
    nodes,
    number,
    with_columns,
    with_constants,
)
from thalweg_degeneracy.equations.forms import Term, as_product, components, from_terms, is_product, terms
from thalweg_degeneracy.equations.printing import LATEX, TEXT, Style, code, render, render_measurement
from thalweg_degeneracy.fitting.contest import form_of
from thalweg_degeneracy.fitting.directions import ambiguity, directions
from thalweg_degeneracy.fitting.fit import FINEST, Fit, covariance, fitted
from thalweg_degeneracy.fitting.rounding import arranged, rounded
from thalweg_degeneracy.labels import latex_label
from thalweg_degeneracy.result import Constant, Equation, Formula, Relation
from thalweg_degeneracy.samples.record import Floats

MOST_ALTERNATIVES = 3
SHOWN_PRECISION = 1e-9


def described(space: Space, entry: Listed, rng: np.random.Generator) -> Relation:
    finding, defined = entry.finding, entry.defined
    subject = None if defined is None else finding.columns.index(defined)
    fit, ambiguities = _final_fit(finding, subject)
    variances = covariance(fit)
    values, errors = rounded(fit, variances, ambiguities), np.sqrt(np.diag(variances))
    written = _fixed(fit, values)
    writer = _Writer(space, finding.columns, _in_order_of_appearance(fit.equation))
    shown, parts = _as_shown(written), components(written.equation)
    distances = shown.residuals**2 / ((shown.normal**2).sum(axis=0) + 1e-300)
    return Relation(
        **writer.equation(written, fit.length, subject if finding.is_exact(space) else None).model_dump(),
        kind="degeneracy" if subject is None else "definition",
        parameters=writer.names,
        r2_orthogonal=1 - distances @ fit.table.weights,
        subject=space.parameters[finding.columns[_subject(fit) if subject is None else subject]].name,
        components=[code(writer.in_own_terms(parts[i])) for i in writer.order] if parts else None,
        form=writer.form(fit),
        constants=[
            Constant(name=f"c{i + 1}", value=values[i], fitted=value, error=error, statistical_error=errors[i])
            for i, (value, error) in enumerate(
                zip(constants_of(fit.equation), np.hypot(errors, ambiguities), strict=True)
            )
        ],
        constant_error=shown.scatter / np.sqrt(fit.effective_size),
        unrounded=writer.formula(_as_shown(fit)),
        scatter_in=space.names(finding.columns[i] for i in writer.order if i in fit.noisy),
        effective_samples=fit.effective_size,
        stability=finding.contest.stability(finding.winner, rng),
        gain_over_linear=_linear_thickness(fit) / written.thickness,
        alternatives=_alternatives(finding, writer) if subject is None else [],
        outlier_weight=finding.outlier_weight,
        mode=finding.mode,
        implied=entry.is_implied,
    )


@dataclass(frozen=True)
class _Writer:
    space: Space
    columns: Sequence[int]
    order: Sequence[int]
    """The table's columns that become p0, p1, ..."""

    @property
    def names(self) -> list[str]:
        return self.space.names(self.columns[i] for i in self.order)

    @property
    def labels(self) -> list[str]:
        parameters = (self.space.parameters[self.columns[i]] for i in self.order)
        return [latex_label(parameter, self.space.parameters) for parameter in parameters]

    def in_own_terms(self, expr: Expr) -> Expr:
        coordinates = (self.space.coordinates[self.columns[i]] for i in self.order)
        own = [with_columns(coordinate, {0: column(place)}) for place, coordinate in enumerate(coordinates)]
        return with_columns(expr, dict(zip(self.order, own, strict=True)))

    def formula(self, shown: Fit) -> Formula:
        level = shown.derivatives.value @ shown.table.weights
        return Formula(expression=code(self.in_own_terms(shown.equation)), constant=level, scatter=shown.scatter)

    def equation(self, written: Fit, length: float, subject: int | None = None) -> Equation:
        shown = _as_shown(written)
        formula = self.formula(shown)
        sides = None if subject is None else _solved(written, subject)

        def statement(names: list[str], style: Style) -> str:
            if sides:
                return " = ".join(render(self.in_own_terms(side), names, style) for side in sides)
            measured = render_measurement(formula.constant, formula.scatter, style)
            return f"{render(self.in_own_terms(shown.equation), names, style)} = {measured}"

        text, latex = statement(self.names, TEXT), statement(self.labels, LATEX)
        return Equation(**formula.model_dump(), text=text, latex=latex, length=length, thickness=written.thickness)

    def form(self, fit: Fit) -> str:
        count, first = len(constants_of(fit.equation)), len(self.order)
        symbolic = with_constants(self.in_own_terms(fit.equation), map(column, range(first, first + count)))
        names = self.names + [f"c{i + 1}" for i in range(count)]
        return render(as_product(symbolic) if _reads_as_product(fit) else symbolic, names, TEXT)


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


def _reads_as_product(fit: Fit) -> bool:
    return is_product(fit.equation) and fit.scatter < 0.5 and np.abs(fit.derivatives.value).max() < 100


def _as_shown(fit: Fit) -> Fit:
    return Fit(as_product(fit.equation), fit.table, fit.noisy) if _reads_as_product(fit) else fit


def _in_order_of_appearance(equation: Expr) -> list[int]:
    return list(dict.fromkeys(node.value for node in nodes(equation) if node.op == "column"))


def _subject(fit: Fit) -> int:
    """The column that F follows most evenly, and so is best solved for."""
    evenness = np.abs(fit.normal @ fit.table.weights) / (np.sqrt(fit.normal**2 @ fit.table.weights) + 1e-300)
    return max((i for i in _in_order_of_appearance(fit.equation) if i in fit.noisy), key=lambda i: evenness[i].round(1))


def _solved(written: Fit, subject: int) -> tuple[Expr, Expr] | None:
    """The two sides of a definition, with its subject alone on the left where it can be."""
    lead, *rest = terms(written.equation)
    if not rest or columns_of(lead.shape) != {subject} or subject in columns_of(from_terms(rest)):
        return None
    moved = from_terms(Term(-term.coefficient, term.shape) for term in rest)
    level = float(written.derivatives.value @ written.table.weights)
    if is_product(written.equation) and abs(level) < 100:
        factor = rounded_to(np.exp(level), np.exp(level) * max(written.scatter, SHOWN_PRECISION))
        return lead.shape.args[0], joined("mul", [number(factor), as_product(moved)])
    offset = rounded_to(
        level, max(3 * written.scatter, SHOWN_PRECISION * np.abs(evaluate(lead.shape, written.table.columns)).max())
    )
    right = moved + offset if offset else moved
    return (lead.shape.args[0], call("exp", right)) if lead.shape.op == "log" else (lead.shape, right)


def _linear_thickness(fit: Fit) -> float:
    used = fit.table.select(sorted(columns_of(fit.equation)))
    scores = used.whitened(used.columns) / used.scales[:, None]
    return max(float(np.linalg.svd(scores, compute_uv=False)[-1]), FINEST)


def _alternatives(finding: Finding, writer: _Writer) -> list[Equation]:
    """The winner's neighbours on the trade-off between length and thickness, and then the runners-up."""
    winner, contest = finding.winner, finding.contest
    neighbours = sorted(contest.trade_off(), key=lambda fit: abs(fit.length - winner.length))
    rivals = {form_of(winner): winner}
    for fit in neighbours + sorted(contest.fits, key=contest.practical_score):
        is_restatement = np.isclose(fit.thickness, winner.thickness, rtol=1e-4)
        if columns_of(fit.equation) == columns_of(winner.equation) and not is_restatement:
            rivals.setdefault(form_of(fit), fit)
    chosen = sorted(list(rivals.values())[1 : MOST_ALTERNATIVES + 1], key=lambda fit: fit.length)
    fits = [fitted(arranged(fit), fit.table, fit.noisy) for fit in chosen]
    return [writer.equation(_fixed(fit, rounded(fit, covariance(fit), ambiguity(fit, ()))), fit.length) for fit in fits]
