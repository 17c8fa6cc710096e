"""From one tuple of columns to the equation that holds among them, or to none."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from thalweg_degeneracy.detector.space import Space
from thalweg_degeneracy.equations.calculus import evaluate
from thalweg_degeneracy.equations.expression import call, column, columns_of, with_columns
from thalweg_degeneracy.fitting.contest import NATS_PER_LENGTH, Contest
from thalweg_degeneracy.fitting.engine import Candidate, Engine
from thalweg_degeneracy.fitting.fit import Fit
from thalweg_degeneracy.fitting.residuals import SIGNIFICANT, held_out_scatter, looseness
from thalweg_degeneracy.options import Options
from thalweg_degeneracy.screening import definitions
from thalweg_degeneracy.screening.outliers import inliers, near_a_surface, within_range
from thalweg_degeneracy.table import Table
from thalweg_service.progress import Progress

CONTEST_ROWS = 4000
LOOSEST_PAIR = 0.45
"""The looseness of a straight pair with a correlation of 0.8."""
LOOSEST_LARGER = 0.36
MOST_PASSES = 3
ROUNDING = 1e-4
"""A relation that is this thin on all its rows has no outliers worth the name."""


@dataclass(frozen=True, eq=False)
class Finding:
    columns: tuple[int, ...]
    """In the space, for each column of the table."""
    table: Table
    """All the rows that the relation is about."""
    contest: Contest
    winner: Fit
    outlier_weight: float
    mode: int | None = None

    @property
    def used(self) -> frozenset[int]:
        return frozenset(self.columns[i] for i in columns_of(self.winner.equation))

    @cached_property
    def looseness(self) -> float:
        return looseness(self.winner, self.contest.shuffled)

    def holds(self, log_trials: float) -> bool:
        """Tight on rows that it was not fitted to, by more than its length and the number of tuples could explain."""
        loose = self.looseness * max(held_out_scatter(self.winner) / (self.winner.scatter or 1), 1)
        if not loose < (LOOSEST_PAIR if len(self.used) == 2 else LOOSEST_LARGER):
            return False
        evidence = -self.winner.effective_size / 2 * np.log(2 * loose**2 - loose**4 + 1e-300)
        return bool(evidence > NATS_PER_LENGTH * self.winner.length + 2 * log_trials)

    def is_shadow_of(self, other: "Finding") -> bool:
        """Whether this is what remains of a much tighter, exact law when some of its parameters are ignored."""
        is_looser = self.used < other.used and self.looseness > 2 * other.looseness
        return is_looser and other.contest.pattern(other.winner).in_mean < SIGNIFICANT

    def is_exact(self, space: Space) -> bool:
        """To the precision that the columns were saved with."""
        fit = self.winner
        errors = np.array([space.precisions[j].errors(fit.table.columns[i]) for i, j in enumerate(self.columns)])
        rounding = np.sqrt(((errors * fit.derivatives.by_column) ** 2).sum(axis=0) @ fit.table.weights)
        within = fit.scatter < definitions.TOLERANCE * rounding or fit.is_noiseless
        return bool(within and fit.thickness < definitions.LOOSEST)


def find(
    space: Space, columns: tuple[int, ...], mode: int | None, engine: Engine, options: Options, progress: Progress
) -> Finding | None:
    """The best equation within one mode, which is widened to all samples if it holds there as well."""
    table = space.table if mode is None else space.mode(mode)
    finding = _best(table.select(columns), columns, engine, options, progress)
    if finding is None or mode is None:
        return finding
    local = finding.winner
    candidates = [fit.candidate for fit in finding.contest.fits if fit.length <= local.length + 1]
    whole = _best(space.table.select(columns), columns, lambda *_: candidates, options, progress)
    if whole and whole.outlier_weight < finding.outlier_weight + 0.01:
        within = Fit(whole.winner.equation, local.table, local.noisy)
        as_tight = within.thickness < 1.1 * local.thickness and whole.winner.scatter < 2 * within.scatter
        if as_tight or whole.is_exact(space):
            return whole
    return replace(finding, mode=mode)


def in_logarithms(engine: Engine) -> Engine:
    """The engine, shown the logarithm of each positive column."""

    def propose(table: Table, options: Options, progress: Progress) -> Iterator[Candidate]:
        positive = np.flatnonzero(table.columns.min(axis=1) > 0).tolist()
        columns = table.columns.copy()
        columns[positive] = np.log(columns[positive])
        logarithms = {i: call("log", column(i)) for i in positive}
        for equation, target in engine(Table(columns, table.weights, table.chains), options, progress):
            yield Candidate(with_columns(equation, logarithms), target)

    return propose


def _best(
    table: Table, columns: tuple[int, ...], engine: Engine, options: Options, progress: Progress
) -> Finding | None:
    """Search without the rows that look like outliers, and then let the equation itself say which are."""
    rng = np.random.default_rng(options.seed)
    plausible = table.rows(within := within_range(table))
    kept, finding = near_a_surface(plausible), None
    candidates: list[Candidate] = []
    for _ in range(MOST_PASSES):
        core = plausible.rows(kept)
        contest = Contest(core.thinned(CONTEST_ROWS, rng), rng)
        # Only the built-in engine is quick enough to be asked again.
        if np.ptp(core.columns, axis=1).all() and (not candidates or options.engine == "builtin"):
            candidates = list(engine(contest.table, options, progress))
        contest.enter(each for each in candidates if _is_defined(each, plausible))
        if (winner := contest.winner()) is None:
            break
        values = evaluate(winner.equation, plausible.columns)
        is_rounding = Fit(winner.equation, plausible, winner.noisy).thickness < ROUNDING
        searched, kept = kept, inliers(plausible, values) | is_rounding
        if not np.ptp(plausible.columns[:, kept], axis=1).all():
            return None  # only its outliers varied
        outlier_weight = table.weights @ ~within + table.weights[within] @ ~kept
        finding = Finding(columns, plausible.rows(kept), contest, winner, float(outlier_weight))
        if finding.table.std(values[kept]) >= 0.8 * core.std(values[searched]):
            break
    return finding


def _is_defined(candidate: Candidate, table: Table) -> bool:
    return bool(np.isfinite(evaluate(candidate.equation, table.columns)).all())
