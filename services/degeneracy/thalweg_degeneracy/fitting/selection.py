"""From one tuple of columns to the equation that describes it best, whichever engine proposes the forms."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from thalweg_degeneracy.equations.expression import call, column, with_columns
from thalweg_degeneracy.fitting import seeds
from thalweg_degeneracy.fitting.choice import Choice
from thalweg_degeneracy.fitting.engine import Engine
from thalweg_degeneracy.fitting.fit import Fit
from thalweg_degeneracy.fitting.search import LEADERS, Search
from thalweg_degeneracy.grammar.length import TERM
from thalweg_degeneracy.options import Options
from thalweg_degeneracy.table import Table
from thalweg_service.progress import Progress

ROWS = 5000
"""Forms compete on at most so many, which tell a scatter to 1%."""
SHOWN = 3
"""Other forms, or other statements, that are given with a relation. A reader takes in no more."""
IMPLICIT_WIDTH = 3
"""Implicit forms are tried in at most so many columns. Their seeds have too many terms in more."""


@dataclass(frozen=True, eq=False)
class Candidate:
    fit: Fit
    length: float


@dataclass(frozen=True, eq=False)
class Selection:
    best: Candidate
    alternatives: list[Candidate] = field(default_factory=list)
    """Other forms in the same columns, from the next best."""
    stability: float = 1.0
    is_contested: bool = False
    """Whether a form of another shape describes the samples about as well, and the best is more than a plane."""
    fits: float = 0
    """That the search took."""


def select(
    table: Table, targets: Sequence[int], options: Options, fits: float, engine: Engine | None, progress: Progress
) -> Selection | None:
    """Forms in which one of the `targets` scatters come first. If none of them is exact, all columns may scatter.

    With no `fits` to spend, only planes and power laws are tried.
    """
    rng = np.random.default_rng(options.seed)
    bulk, search = table.rows(table.bulk), Search(table, rng, may_grow=engine is None)
    starts = [seed for target in targets for seed in seeds.planes(bulk, target, options.log_mode)]
    if engine is not None:
        starts += _proposed(engine, bulk, options, progress, search.few.points.positive)

    def report(done: float) -> None:
        progress(min(done, 1), "searching for an equation")

    search.run([seed for seed in starts if not seed[0].is_implicit], fits, options.effort, report)
    if search.finalists and (strays := ~table.bulk & ~search.finalists.best.fit.inliers).any():
        # How far off a stray lies depends on the form, and must not sway the choice among forms.
        return select(table.rows(~strays), targets, options, fits - search.few.fits, engine, progress)
    spent, choice = search.few.fits, Choice.of(search.finalists)
    # A curve that holds may still be shorter as an implicit form.
    is_noise = choice and search.finalists.pattern(choice.best).is_noise
    is_settled = is_noise and (table.width > 2 or search.possible_gain() < TERM)
    if not is_settled and (table.width <= IMPLICIT_WIDTH or engine is not None):
        leaders = [(each.response, each.form) for each in sorted(search.finalists, key=search.finalists.cost)[:LEADERS]]
        own = [*seeds.with_total(bulk, starts), *seeds.quadrics(bulk)] if fits > 0 and engine is None else []
        symmetric = Search(table, rng, may_grow=engine is None and not is_noise)
        starts = [(response._replace(is_implicit=True), form) for response, form in (*starts, *leaders, *own)]
        symmetric.run(starts, (fits - spent) / 3, options.effort, lambda _: report(spent / fits))
        spent += symmetric.few.fits
        if (implicit := Choice.of(symmetric.finalists)) and (choice is None or choice.yields_to(implicit)):
            choice = implicit
    if choice is None:
        return None
    rivals = [each for each in choice.rivals if each.columns == choice.best.columns][:SHOWN]
    best, *others = (Candidate(each.fit, each.length) for each in (choice.best, *rivals))
    return Selection(best, others, choice.stability(rng), choice.is_contested and not choice.best.is_plane, spent)


def _proposed(
    engine: Engine, table: Table, options: Options, progress: Progress, positive: frozenset[int]
) -> list[seeds.Seed]:
    logged = sorted(positive) if options.log_mode else []
    columns = np.array([np.log(values) if i in logged else values for i, values in enumerate(table.columns)])
    logarithms = {i: call("log", column(i)) for i in logged}
    equations = [with_columns(each, logarithms) for each in engine(Table(columns, table.weights), options, progress)]
    fits = [Fit(each, table, ()) for each in equations]
    return [
        seed
        for fit in fits
        if fit.thickness < np.inf
        for seed in seeds.proposed(fit.equation - fit.level, table, positive)
    ]
