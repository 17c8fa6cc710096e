"""The built-in engine. It widens its vocabulary in stages, and stops once a short form leaves nothing to explain."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from thalweg_degeneracy.fitting.contest import Contest
from thalweg_degeneracy.fitting.engine import Candidate
from thalweg_degeneracy.fitting.fit import Fit, fitted
from thalweg_degeneracy.fitting.residuals import SUSPICIOUS, pattern
from thalweg_degeneracy.fitting.stages import Search
from thalweg_degeneracy.options import Options
from thalweg_degeneracy.table import Table
from thalweg_service.progress import Progress

SEARCH_ROWS = 500
SEARCH_STEPS = 8
FAINT = 0.03
"""A pattern is faint if its share of the residual variance is under this, or under the relation's thickness."""


class Stage(NamedTuple):
    run: Callable[[Search], None]
    unbeatable: float = -np.inf
    """No later stage has a form as short as this excess length that is worth looking for."""
    is_broad: bool = False
    """Whether a faint pattern may end the search. Before curves are tried, it may be the trace of a strong wave."""


PLAIN_STAGES = (
    Stage(Search.lines_and_power_laws, unbeatable=0.2),
    Stage(Search.plain_forms, unbeatable=2.75),
    Stage(Search.implicit_forms, unbeatable=2.75),
)
ALL_STAGES = (
    *PLAIN_STAGES,
    Stage(Search.curves, unbeatable=4.0, is_broad=True),
    Stage(Search.compounds, unbeatable=5.0, is_broad=True),
    Stage(Search.variations, unbeatable=8.0, is_broad=True),
    Stage(Search.variations_again),
)


def propose(
    table: Table, options: Options, progress: Progress, stages: Sequence[Stage] = ALL_STAGES
) -> list[Candidate]:
    rng = np.random.default_rng(options.seed)
    contest = Contest(table.thinned(SEARCH_ROWS, rng), rng, SEARCH_STEPS)
    search = Search(contest)
    for done, stage in enumerate(stages):
        progress(done / len(stages), "searching for an equation")
        stage.run(search)
        search.shorten()
        winner = contest.winner()
        if winner and winner.excess_length <= stage.unbeatable:
            same_form = (fit for fit in contest.fits if fit.form == winner.form)
            if any(_leaves_nothing(fit, table, contest, stage) for fit in same_form):
                break
    return [fit.candidate for fit in contest.finalists(each=4)] if contest.fits else []


def propose_plain(table: Table, options: Options, progress: Progress) -> list[Candidate]:
    """Only forms with no constant inside a function."""
    return propose(table, options, progress, PLAIN_STAGES)


def _leaves_nothing(winner: Fit, table: Table, contest: Contest, stage: Stage) -> bool:
    """A regression in the wrong direction may show only in the residuals' width, or beside a much thinner form."""
    fit = fitted(winner.equation, table, winner.noisy)
    if fit.is_noiseless or fit.thickness == np.inf:
        return fit.is_noiseless
    left = pattern(fit)
    is_unrivalled = winner.thickness < 1.2 * min(each.thickness for each in contest.fits)
    if stage.is_broad and is_unrivalled:
        return bool(left.in_mean < SUSPICIOUS or left.share < max(FAINT, fit.thickness))
    return bool(max(left.in_mean, left.in_width) < SUSPICIOUS)
