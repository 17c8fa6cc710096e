"""The stages of the built-in search, from straight lines to variations on the best forms so far."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from thalweg_degeneracy.equations.expression import Expr, call, column, columns_of, joined
from thalweg_degeneracy.equations.forms import Term, from_terms, led_by, shapes_of, terms
from thalweg_degeneracy.fitting import explicit, shapes
from thalweg_degeneracy.fitting.contest import LOOSEST_ENTRY, Contest
from thalweg_degeneracy.fitting.engine import Candidate
from thalweg_degeneracy.fitting.explicit import Draft, drafted
from thalweg_degeneracy.fitting.fit import Fit
from thalweg_degeneracy.fitting.implicit import implicit_forms, quadrics
from thalweg_degeneracy.fitting.library import Library
from thalweg_degeneracy.fitting.shortening import shortened
from thalweg_degeneracy.screening.surfaces import Splines, Surface

MOST_TARGETS = 3


class Search:
    """Each public method enters more forms in the contest, and builds on those before it."""

    def __init__(self, contest: Contest) -> None:
        self.contest, self.table = contest, contest.table
        self.targets = list(range(self.table.width))
        self.libraries: dict[int, Library] = {}
        self.first_guesses: dict[int, list[Expr]] = {}
        self.shortened: set[Fit] = set()
        self.varied: Fit | None = None

    def lines_and_power_laws(self) -> None:
        drafts = {target: list(self._straight_drafts(target, self._others(target))) for target in self.targets}
        for target in sorted(drafts, key=lambda i: _least_spread(drafts[i]))[:MOST_TARGETS]:
            self._enter(drafts[target], target)

    def plain_forms(self) -> None:
        splines = Splines(self.table)
        left = {target: Surface(splines, target, self._others(target)).unexplained for target in self.targets}
        self._keep_targets({target: np.log(share) / 2 for target, share in left.items()}, MOST_TARGETS, np.log(0.55))
        for target in self.targets:
            self._widen(target, shapes.plain(self.table, self._others(target)))

    def implicit_forms(self) -> None:
        if self.table.width <= 3:
            self.contest.enter(map(Candidate, implicit_forms(self.table)))
        if self.table.width <= 4:
            self.contest.enter(map(Candidate, quadrics(self.table)))

    def curves(self) -> None:
        spreads = {}
        for target in self.targets:
            curves = (curve for i in self._others(target) for curve in shapes.curves(self.table, column(i)))
            spreads[target] = self._widen(target, curves)
            self._enter([each for each in self._paired(target) if each.log_spread < spreads[target] + 0.1], target)
        self._keep_targets(spreads, 3 if self.table.width == 3 else 2, np.log(0.25))

    def compounds(self) -> None:
        for target in self.targets if self.table.width <= 5 else ():
            self._widen(target, shapes.compounds(self.table, self._others(target)), responses=2)

    def variations(self) -> None:
        """Start again from the best forms, whose constants are now off the grid, and from each less one term."""
        self.varied = self.contest.winner()
        for target in self.targets:
            own = [fit for fit in self.contest.fits if fit.noisy == (target,)]
            parents = sorted(own, key=self.contest.statistical_score)[:2]
            parents += sorted(own, key=lambda fit: np.log(fit.spread) + 0.2 * fit.length)[:2]
            seeds = [draft for fit in dict.fromkeys(parents) for draft in self._partial_drafts(fit)]
            if seeds:
                added = Library.of(self.table, self._offspring(list(dict.fromkeys(parents)), target))
                drafts = seeds + explicit.search(seeds, self.libraries[target] + added, depth=2)
                self._enter(explicit.shortlist(drafts, self.table.width, each=3), target)

    def variations_again(self) -> None:
        if self.contest.winner() is not self.varied:
            self.variations()

    def shorten(self) -> None:
        """Try the leading forms with a term or a constant less, and those again."""
        for _ in range(4):
            leaders = sorted(self.contest.fits, key=self.contest.practical_score)[:3]
            leaders += [fit for fit in self.contest.champions() if fit.thickness < 1.5 * leaders[0].thickness]
            for fit in dict.fromkeys(leaders):
                if fit not in self.shortened:
                    self.shortened.add(fit)
                    self.contest.enter(Candidate(equation, fit.candidate.target) for equation in shortened(fit))

    def _keep_targets(self, log_spreads: dict[int, float], most: int, promising: float) -> None:
        """Drop those that the others predict poorly, unless none does much better."""
        ranked = sorted(log_spreads, key=log_spreads.__getitem__)[:most]
        self.targets = [i for i in ranked if log_spreads[i] < max(log_spreads[ranked[0]] + 0.7, promising)]

    def _widen(self, target: int, more: Iterator[Expr], responses: int | None = None) -> float:
        """Search with these shapes added to the target's library, and give the least log spread."""
        added = Library.of(self.table, more)
        library = self.libraries[target] = self.libraries[target] + added if target in self.libraries else added
        drafts = self._from_scratch(target, library, responses) + self._from_straight(target, library)
        best = _least_spread(drafts)
        if best < np.log(LOOSEST_ENTRY):
            self._enter(explicit.shortlist(drafts, self.table.width, each=2), target)
        return best

    def _from_scratch(self, target: int, library: Library, responses: int | None) -> list[Draft]:
        """Every response takes one shape. Then x, ln x, x² and the three that did best go on."""
        simple = shapes.simple(self.table, target)[:responses]
        firsts = explicit.search([draft for shape in simple for draft in drafted(self.table, shape)], library, depth=1)
        self.first_guesses[target] = [draft.shapes[1] for draft in firsts if draft.shapes[0] == column(target)]
        leading = list(dict.fromkeys(draft.shapes[0] for draft in sorted(firsts, key=Draft.score)))
        beam = [draft for draft in firsts if draft.shapes[0] in simple[:3] + leading[:3]]
        return firsts + explicit.search(beam, library, depth=min(self.table.width + 1, 7))

    def _from_straight(self, target: int, library: Library) -> list[Draft]:
        """Build on the line and the power law, and on each with one column left to be filled in."""
        others = self._others(target)
        fewer = combinations(others, len(others) - 1) if len(others) > 1 else ()
        seeds = [draft for among in (others, *fewer) for draft in self._straight_drafts(target, among)]
        return seeds + explicit.search(seeds, library, depth=len(others) + 1)

    def _paired(self, target: int) -> Iterator[Draft]:
        """Two powers or two exponentials of one column, beside a straight line in the others."""
        for i in self._others(target):
            line = [column(j) for j in self._others(target) if j != i]
            for draft in drafted(self.table, column(target), line):
                libraries = (Library.of(self.table, [family]) for family in shapes.alike_in_pairs(self.table, i))
                yield from (explicit.with_best_pair(draft, library) for library in libraries if len(library) > 1)

    def _straight_drafts(self, target: int, among: Sequence[int]) -> Iterator[Draft]:
        columns = [column(i) for i in (target, *among)]
        for response, *others in (columns, [shapes.logarithm(self.table, x) for x in columns]):
            yield from drafted(self.table, response, others)

    def _partial_drafts(self, fit: Fit) -> Iterator[Draft]:
        response, *rest = shapes_of(fit.equation)
        if columns_of(response) == set(fit.noisy):
            for left_out in range(len(rest) + 1):
                yield from drafted(self.table, response, rest[:left_out] + rest[left_out + 1 :])
            yield from drafted(self.table, column(fit.noisy[0]))

    def _offspring(self, parents: list[Fit], target: int) -> Iterator[Expr]:
        """Their shapes times something more, and curves of their whole right-hand sides."""
        others = self._others(target)
        fitted_shapes = [shape for fit in parents for shape in shapes_of(fit.equation)[1:]]
        for shape in dict.fromkeys(fitted_shapes + self.first_guesses[target]):
            yield from shapes.variations(self.table, shape, others)
        for fit in parents:
            response, *rest = terms(fit.equation)
            if response.shape.op == "log":
                yield _exponential(rest)
            if 1 < len(rest) <= len(others):
                yield from shapes.curves(self.table, led_by(from_terms(rest), 0), coarse=True)

    def _enter(self, drafts: list[Draft], target: int) -> None:
        self.contest.enter(Candidate(draft.equation(self.table), target) for draft in drafts)

    def _others(self, target: int) -> list[int]:
        return [i for i in range(self.table.width) if i != target]


def _least_spread(drafts: list[Draft]) -> float:
    return min((draft.log_spread for draft in drafts), default=0.0)


def _exponential(parts: list[Term]) -> Expr:
    """exp(−Σ parts) as a product, for a law that multiplies but whose noise adds."""
    factors = [
        shape.args[0] ** -coefficient if shape.op == "log" else call("exp", -coefficient * shape)
        for coefficient, shape in parts
    ]
    return joined("mul", factors)
