"""A best-first search of the grammar, which goes on only while there is something to gain."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from itertools import cycle

import numpy as np

from thalweg_degeneracy.fitting.description_length import CAP, MEASURABLY, PRICE, STEERING, THIN
from thalweg_degeneracy.fitting.finalists import Finalists
from thalweg_degeneracy.fitting.likelihood import FIRST_STEPS
from thalweg_degeneracy.fitting.moves import (
    Proposal,
    ScoreTest,
    rewrites,
    solved_for_others,
    without_factors,
    without_terms,
)
from thalweg_degeneracy.fitting.regression import Regression, Regressor, Response
from thalweg_degeneracy.fitting.seeds import Seed
from thalweg_degeneracy.grammar.algebra import outline, simplified, skeleton
from thalweg_degeneracy.grammar.forms import BRACKETS, Path, Sum, function_term
from thalweg_degeneracy.grammar.length import FITTED, MOVE, TERM, USE
from thalweg_degeneracy.grammar.library import Library
from thalweg_degeneracy.grammar.program import COEFFICIENTS, EVERYTHING, Points, Program
from thalweg_degeneracy.table import Table

ROWS = 400
"""Moves are tried on so few that the calls into NumPy, and not the arithmetic, take the time."""
BEAM = 6
"""Of each kind of move, so many are fitted to the end. It is tuned on the Feynman equations."""
LEADERS = 4
"""So many of the best forms pass from one stage of a search to the next."""
SIZES = (3 * CAP, CAP, ROWS / 2, CAP / 2.5)
"""Forms take turns to be expanded as if on so many rows: the short ones for breadth, the tight ones for depth.

They are tuned on the Feynman equations.
"""


class Search:
    """Forms are tried on a few rows. The leaders are fitted again on all, where they become finalists."""

    def __init__(self, table: Table, rng: np.random.Generator, may_grow: bool = True) -> None:
        """Without `may_grow`, the only moves are those that shorten a form."""
        self.table, self.may_grow = table, may_grow
        positive = frozenset(np.flatnonzero(table.signs > 0).tolist())
        self.whole = Regressor(table, positive, table.entropies)
        self.few = Regressor(table.thinned(ROWS, rng), positive, table.entropies)
        self.pool: dict[Hashable, Regression] = {}
        self.finalists = Finalists(table)
        self._seen: set[Hashable] = set()
        self._library = cache(
            lambda target: Library.of(self.few.points, np.delete(range(table.width), target).tolist())
        )

    def run(self, seeds: Iterable[Seed], fits: float, effort: float, progress: Callable[[float], None]) -> None:
        """Until the `fits` are spent, or the best form has stood for as many expansions as its patience."""
        for each in filter(None, (self.few.fitted(*seed) for seed in seeds)):
            settled = self.few.settled(each.response, each.form)
            self._admit([settled, each] if each.response.is_implicit and not each.is_plane else [settled or each])
        first = self._first_to_expand()
        visits, idle = Counter[Hashable](), 0

        def priority(each: Regression) -> float:
            return each.length + size * each.misfit + MOVE * visits[outline(each.form)]

        for size in cycle(SIZES):  # noqa: B007
            if not self.finalists or self.few.fits >= fits:
                break
            best, cap = self.finalists.best, self._steering()
            needed = best.columns if len(best.columns) > 1 else frozenset()
            # Until some form relates two columns, each target gets its turn.
            if idle >= effort * self._patience() and (needed or not first):
                break
            before, longest = self._least_cost(cap), self._least_cost(STEERING) + MOVE
            waiting = [each for each in self.pool.values() if ("expanded", each.key) not in self._seen]
            if not (waiting := [each for each in waiting if each.length < longest and each.columns >= needed]):
                break
            law = None if self.finalists.pattern(best).in_mean else self._unexpanded_best()
            parent = law or (first.pop(0) if first else min(waiting, key=priority))
            visits[outline(parent.form)] += 1
            self._expand(parent, may_add=law is None or law.is_plane)
            self._promote(1)
            idle = 0 if self._least_cost(cap) < before - TERM else idle + 1
            progress(self.few.fits / fits)
        if visits and self.finalists:
            self._finish(has_fits_left=self.few.fits < fits)

    def possible_gain(self) -> float:
        """Over an exact form that is one move from a plane, which is all that a plane itself could be beaten by."""
        best = self.finalists.best
        shortest = best.length + MOVE if best.is_plane and self.may_grow else USE * len(best.columns) + MOVE
        return self.finalists.cost(best, self._steering(), with_width=False) - shortest

    def _steering(self) -> float:
        """The cap on the rows while searching. Along a loose and gentle ridge, small gains seldom lead to a law."""
        information = self.finalists.information
        if information >= THIN or not self._is_gentle:
            return STEERING
        return min(CAP * max(information, 1) * (2 if self.table.width == 2 else 1), STEERING)

    def _least_cost(self, cap: float) -> float:
        return min(self.finalists.cost(each, cap) for each in self.finalists)

    def _patience(self) -> float:
        """In expansions. It grows with what is left to gain, and with how likely the relation is to be a law."""
        gain, is_noise = self.possible_gain(), self.finalists.pattern(self.finalists.tightest).is_noise
        likelihood = max(self.finalists.information**2 * (1 + is_noise), 1)
        return min((gain / FITTED) ** 2, likelihood) if gain > TERM else 0

    def _finish(self, has_fits_left: bool) -> None:
        """A form that won late has not yet been tried without its parts. Past the budget, it must be very tight."""
        self._promote(BEAM if has_fits_left else 1)
        finalists = self.finalists
        is_earned = has_fits_left or finalists.tightest.misfit < finalists.floor
        if is_earned and not finalists.best.is_plane and (late := self._unexpanded_best()):
            self._expand(late, may_add=finalists.information > THIN and finalists.pattern(finalists.best).in_mean > 0)
            self._promote(BEAM)

    def _first_to_expand(self) -> list[Regression]:
        """The best seed of each kind for each target. A target that the others fix half as well is dropped."""
        by_misfit, finalists = sorted(self.pool.values(), key=lambda each: -each.misfit), self.finalists
        for each in {each.response: each for each in by_misfit}.values():
            self._finalise(self.whole.fitted(each.response, each.form))
        floors = {each.response: each.misfit - finalists.pattern(each).in_mean for each in finalists}
        finalists.floor = min(floors.values(), default=np.inf)
        self._is_gentle = self.table.groups is None and any(each.misfit < finalists.floor + PRICE for each in finalists)
        kept = {response.column for response, floor in floors.items() if floor < finalists.floor + 2 * PRICE}
        self.pool = {
            key: each for key, each in self.pool.items() if each.response.column in kept or each.response.is_implicit
        }
        self._promote(BEAM // 2)
        kinds = {
            (each.response.column, len(each.form) > 1, each.is_plane): each
            for each in by_misfit
            if each.key in self.pool
        }
        return sorted(kinds.values(), key=lambda each: each.misfit + floors.get(each.response, 0))[:LEADERS]

    def _unexpanded_best(self) -> Regression | None:
        best = self.finalists.best
        return None if ("expanded", best.key) in self._seen else self.few.fitted(best.response, best.form)

    def _promote(self, count: int) -> None:
        for size in (CAP, STEERING, ROWS):
            for leader in sorted(self.pool.values(), key=lambda each: each.length + size * each.misfit)[:count]:
                if self._may_compete(leader) and self._is_new("promoted", leader.key):
                    seed = leader.response, leader.form
                    self._finalise(polished := self.whole.polished(*seed))
                    if not polished or polished.key != leader.key:
                        self._finalise(self.whole.settled(*seed) or self.whole.fitted(*seed))
                    self._finalise((other := self._other_noise(leader)) and self.whole.settled(other, leader.form))

    def _may_compete(self, leader: Regression) -> bool:
        """Whether, to judge by the few rows, it could be the tightest form or come within a move of the best."""
        if not self.finalists or not (peer := self.pool.get(self.finalists.tightest.key)):
            return True
        excess = leader.misfit - peer.misfit - np.log(MEASURABLY) / 2
        cost = self.finalists.costs(leader.length, self.finalists.tightest.misfit + excess)
        return bool(excess < 0 or cost < self._least_cost(CAP) + MOVE)

    def _finalise(self, found: Regression | None) -> None:
        targets = {each.response.column for each in self.pool.values()}
        if found and self.finalists.add(found) and found.key not in self.pool and found.response.column in targets:
            self._admit([self.few.fitted(found.response, found.form)])

    def _admit(self, found: Iterable[Regression | None]) -> None:
        """A form that is much tighter with other numbers is taken as a new one."""
        for each in filter(None, found):
            gain = self.pool[each.key].misfit - each.misfit if each.key in self.pool else np.inf
            if gain > 0 and not each.is_folded:
                self.pool[each.key] = each
                if STEERING * gain > FITTED:
                    self._seen -= {("expanded", each.key), ("promoted", each.key)}

    def _expand(self, parent: Regression, may_add: bool) -> None:
        """Once a form leaves no pattern, all that is left to find is a shorter way to write it."""
        self._seen.add(("expanded", parent.key))
        response, form, positive = parent.response, parent.form, self.few.points.positive
        smaller = [(path, each) for path, each in [*without_factors(form), *without_terms(form)] if each != form]
        if self.may_grow:
            self._grow(parent, smaller, may_add)
        self._race(response, list(rewrites(Program(form, self.few.points))))
        self._race(response, [Proposal(simplified(each, positive), EVERYTHING) for _, each in smaller], kept=2)
        self._race(response, [Proposal(form, EVERYTHING)])
        if other := self._other_noise(parent):
            self._race(other, [Proposal(form, EVERYTHING)])
        if self.may_grow and not response.is_implicit:
            turned = (self.few.fitted(*each) for each in solved_for_others(response, form, positive))
            self._admit(each for each in turned if each and each.misfit < parent.misfit)

    def _grow(self, parent: Regression, smaller: Sequence[tuple[Path, Sum]], may_add: bool) -> None:
        """With a further part, and with another part in the place of each of its own."""
        test, form = self._score_test(parent), parent.form
        whole = (function_term(BRACKETS, form),) if len(form) > 1 else form
        additions = test.additions(whole)[: BEAM + 2] if may_add else []
        replacements = [
            addition
            for path, each in smaller
            for addition in test.additions(each, only=path)[: BEAM // 2] + test.additions(each, COEFFICIENTS, path)[:1]
        ]
        for moves in (additions, replacements):
            self._race(parent.response, [proposal for each in moves for proposal in each.proposals()])

    def _other_noise(self, regression: Regression) -> Response | None:
        """Absolute for relative, or relative for absolute where the column keeps its sign."""
        response = regression.response
        is_plain = response.lead == Response.of(response.column, self.table.width).lead and len(regression.columns) > 1
        may_change = is_plain and self.table.signs[response.column] and self.may_grow
        return response._replace(is_relative=not response.is_relative) if may_change else None

    def _race(self, response: Response, proposals: Sequence[Proposal], kept: int = BEAM) -> None:
        fresh = (each for each in proposals if self._is_new(each.freedom.powers, response, skeleton(each.form)))
        trials = list(filter(None, (self.few.fitted(response, *each, steps=FIRST_STEPS) for each in fresh)))
        trials.sort(key=lambda each: STEERING * each.misfit + (TERM + USE) * len(each.program.terms))
        for trial in trials[:kept]:
            finished = self.few.continued(trial) or trial
            # A part that is missing biases the rest, so each is also rounded as an approximation would be.
            for temperature in (1, ROWS / CAP):
                rounded = self.few.rounded(finished, False, temperature)
                if self._is_new("rounded", temperature, response, skeleton(rounded)):
                    self._admit([self.few.settled(response, rounded, temperature)])

    def _is_new(self, *key: Hashable) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _score_test(self, parent: Regression) -> ScoreTest:
        """Where all columns scatter, an atom would fit the noise unless the rows are first put on the surface."""
        points = self.few.points
        if not parent.response.is_implicit:
            return ScoreTest(parent, self.few, self._library(parent.response.column), points)
        positions = parent.fit.positions
        points = Points(
            np.where((positions * points.columns > 0).all(axis=0), positions, points.columns), points.positive
        )
        return ScoreTest(parent, self.few, Library.of(points, range(self.table.width)), points)
