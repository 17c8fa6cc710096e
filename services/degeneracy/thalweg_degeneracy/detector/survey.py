"""Which tuples get searched for an equation, in what order, so that each relation is listed once."""

from collections.abc import Callable, Collection, Iterable
from heapq import nlargest
from itertools import combinations
from math import comb, log
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np

from thalweg_degeneracy.detector.finding import Finding, find
from thalweg_degeneracy.detector.roles import Roles
from thalweg_degeneracy.detector.space import Space
from thalweg_degeneracy.equations.calculus import evaluate
from thalweg_degeneracy.fitting.builtin import propose_plain
from thalweg_degeneracy.fitting.engine import Engine
from thalweg_degeneracy.options import Options
from thalweg_degeneracy.result import Attempt
from thalweg_degeneracy.samples.record import Floats, listed
from thalweg_degeneracy.screening.groups import LOOSEST_GROUP, grown, idlest
from thalweg_degeneracy.screening.surfaces import Splines, Surface
from thalweg_service.progress import Progress

SCREENING_ROWS = 3000
LEAST_INFORMATION = 0.3
WINDING = 0.6
"""A pair with this many nats is searched even if no smooth curve fits it."""
LOOSEST_PAIR = 0.42
DETERMINED = 0.03
"""A thickness below which one column says nothing that the others do not."""
REPEATED = 0.45
"""A group is old news if listed relations account for this share of its residual."""
GAIN = 1.4
"""How many times tighter a relation must be than a listed one among some of its columns."""
MOST_RANKED = 200
MOST_IMPLIED = 3
"""Of the pairs that follow from tighter ones. Naming the columns in `params` triples it."""
RANKINGS: dict[str, Callable[[list[float]], float]] = {"sum": sum, "min": min, "geometric": geometric_mean}


class Listed(NamedTuple):
    finding: Finding
    defined: int | None
    """The column that it defines, if it is a definition."""
    is_minor: bool = False
    is_implied: bool = False


class Mode(NamedTuple):
    """What screening knows of the rows of one mode."""

    number: int
    information: Floats
    splines: Splines


class Survey:
    def __init__(self, space: Space, roles: Roles, engine: Engine, options: Options, progress: Progress) -> None:
        self.space, self.roles, self.engine, self.options, self.progress = space, roles, engine, options, progress
        self.listed = [Listed(each, i) for i, each in roles.definitions.items() if self._has_wanted_size(each.used)]
        self.attempts: dict[tuple[tuple[int, ...], int | None], Attempt] = {}
        self.is_cut_short = False

    def search(self, number: int, information: Floats) -> None:
        """Add the relations of one mode."""
        table = self.space.mode(number).thinned(SCREENING_ROWS, np.random.default_rng(self.options.seed))
        mode, depth = Mode(number, information, Splines(table)), self.options.coupling_depth
        among = [i for i in self.roles.searched if np.ptp(table.columns[i])]
        if depth in (None, 2):
            self._search_pairs(mode, among)
        if depth != 2:
            self._search_groups(mode, [i for i in among if self.roles.may_join_group(i)])
        if depth and depth > 2:
            self._search_ranked(mode, among, depth)

    def _search_pairs(self, mode: Mode, among: list[int]) -> None:
        """Tightest first. A pair is implied if a path of tighter pairs joins its columns, and few such are listed."""
        links, implied = np.zeros_like(mode.information), []
        pairs = [pair for pair in combinations(sorted(among), 2) if mode.information[pair] > LEAST_INFORMATION]
        for i, j in sorted(pairs, key=lambda pair: (not self.roles.minor.isdisjoint(pair), -mode.information[pair])):
            strength, inputs = mode.information[i, j], self.roles.inputs(i) + self.roles.inputs(j)
            if links[np.ix_(inputs, inputs)].any() or (links[inputs] >= strength).any():
                continue  # it restates, through a definition, a pair that is listed
            if links[i, j] >= strength:
                implied += [(i, j)] * self.roles.minor.isdisjoint((i, j))
            elif _is_promising(mode, i, j) and self._attempt(mode, (i, j)):
                links = _linked(links, i, j, strength)
        for i, j in implied[: MOST_IMPLIED * (3 if self.options.params else 1)]:
            if _is_promising(mode, i, j) and not self._listing(mode, (i, j)) and self._attempt(mode, (i, j)):
                self.listed[-1] = self.listed[-1]._replace(is_implied=True)

    def _search_groups(self, mode: Mode, pool: list[int]) -> None:
        """Smallest and tightest first. A column that others determine leaves the pool, as it would only echo them."""
        self.progress(self._fraction(), "Looking for groups of parameters")
        pool = [i for i in pool if i not in map(self._determined, self._holding_in(mode))]
        groups = {target: grown(mode.splines, target, pool) for target in pool}
        while waiting := [group for group in groups.values() if group]:
            group = min(waiting, key=lambda each: (len(each.columns), each.unexplained))
            groups[group.target] = None
            if not set(group.columns) <= set(pool):
                groups[group.target] = grown(mode.splines, group.target, pool) if group.target in pool else None
            elif self._has_wanted_size(group.columns) and not self._is_repeated(mode, group):
                if self.options.coupling_depth is None and any(_is_shadow(group, other) for other in waiting):
                    continue
                is_echo = self._is_derivation(group.columns) and group.unexplained < DETERMINED**2
                finding = self._attempt(mode, group.columns, propose_plain if is_echo else None)
                pool = [i for i in pool if not finding or i != self._determined(finding)]

    def _search_ranked(self, mode: Mode, among: list[int], depth: int) -> None:
        """The tuples of most mutual information, grown a column at a time, in which every column matters."""
        tuples: list[tuple[int, ...]] = [(i,) for i in among]
        for _ in range(depth - 1):
            larger = {tuple(sorted({*each, i})) for each in tuples for i in among if i not in each}
            tuples = nlargest(MOST_RANKED * 3 // depth, sorted(larger), key=lambda each: self._rank(mode, each))
        for columns in tuples:
            surfaces = (Surface(mode.splines, i, [j for j in columns if j != i]) for i in columns[:4])
            group = min(surfaces, key=lambda surface: surface.unexplained)
            if group.unexplained < LOOSEST_GROUP and idlest(group) is None and not self._is_repeated(mode, group):
                self._attempt(mode, columns)

    def _attempt(self, mode: Mode, columns: tuple[int, ...], engine: Engine | None = None) -> Finding | None:
        """The relation among these columns, listed now or before."""
        local = None if self.space.multimodal_columns.isdisjoint(columns) else mode.number
        if (known := self._listing(mode, columns)) or (columns, local) in self.attempts:
            return known
        if len(self.attempts) == self.options.max_fits:
            self.is_cut_short = True
            return None
        names = self.space.names(columns)

        def progress(done: float, doing: str) -> None:
            self.progress(self._fraction(done), f"{listed(names)}: {doing}")

        finding = find(self.space, columns, local, engine or self.engine, self.options, progress)
        finding = finding if finding and self._is_news(mode, finding) else None
        rank = self._rank(mode, columns)
        self.attempts[columns, local] = Attempt(parameters=names, mutual_information=rank, found=finding is not None)
        if finding:
            defined = self.roles.least_basic(finding) if self._is_definition(finding) else None
            self.listed.append(Listed(finding, defined, is_minor=not self.roles.minor.isdisjoint(finding.used)))
        return finding

    def _is_repeated(self, mode: Mode, group: Surface) -> bool:
        table = mode.splines.table
        related = [each for each in self._holding_in(mode) if not each.used.isdisjoint(group.columns)]
        residuals = [evaluate(each.winner.equation, table.columns[list(each.columns)]) for each in related]
        known = table.whitened(np.nan_to_num(np.reshape(residuals, (-1, len(table))), posinf=0, neginf=0))
        known /= np.linalg.norm(known, axis=1, keepdims=True) + 1e-300
        own = group.residuals[0]
        left = own - np.linalg.lstsq(known.T, own)[0] @ known
        return bool(left @ left < (1 - REPEATED) * (own @ own))

    def _is_news(self, mode: Mode, finding: Finding) -> bool:
        parts = [each for each in self._holding_in(mode) if each.used <= finding.used]
        improves = all(each.used != finding.used and each.looseness > GAIN * finding.looseness for each in parts)
        is_new = improves and self._has_wanted_size(finding.used)
        return is_new and finding.holds(log_trials=log(comb(self.space.table.width, len(finding.used))))

    def _is_definition(self, finding: Finding) -> bool:
        """Exact, or else close to how the files say that a column was derived from sampled ones."""
        is_close = self._is_derivation(finding.used) and finding.winner.thickness < DETERMINED
        return is_close or finding.is_exact(self.space)

    def _is_derivation(self, columns: Collection[int]) -> bool:
        return len(columns) > 2 and 0 < len(self.roles.derived.intersection(columns)) < len(columns)

    def _determined(self, finding: Finding) -> int | None:
        return self.roles.least_basic(finding) if finding.winner.thickness < DETERMINED else None

    def _holding_in(self, mode: Mode) -> list[Finding]:
        return [each.finding for each in self.listed if each.finding.mode in (None, mode.number)]

    def _listing(self, mode: Mode, columns: Iterable[int]) -> Finding | None:
        return next((each for each in self._holding_in(mode) if each.used == set(columns)), None)

    def _has_wanted_size(self, columns: Collection[int]) -> bool:
        return self.options.coupling_depth in (None, len(columns))

    def _rank(self, mode: Mode, columns: tuple[int, ...]) -> float:
        """The mutual information of a tuple's pairs, combined as the options say."""
        return float(
            RANKINGS[self.options.ranking]([mode.information[pair] + 1e-9 for pair in combinations(columns, 2)])
        )

    def _fraction(self, of_this_fit: float = 0) -> float:
        """The number of fits is not known ahead, so each takes a share of what is left."""
        return float(1 - 0.8 ** (len(self.attempts) + of_this_fit))


def _is_promising(mode: Mode, i: int, j: int) -> bool:
    smoothest = min(Surface(mode.splines, a, [b]).unexplained for a, b in ((i, j), (j, i)))
    return bool(smoothest < LOOSEST_PAIR or mode.information[i, j] > WINDING)


def _is_shadow(group: Surface, other: Surface) -> bool:
    """Whether a loose group is only part of a much tighter one."""
    return set(group.columns) < set(other.columns) and group.unexplained > max(4 * other.unexplained, 0.04)


def _linked(links: Floats, i: int, j: int, strength: float) -> Floats:
    """For each two columns, the weakest link of the strongest path between them, once `i` and `j` are joined."""
    reach = links[[i, j]]
    reach[0, i] = reach[1, j] = np.inf
    through = np.minimum(np.minimum.outer(*reach), strength)
    return np.asarray(np.max([links, through, through.T], axis=0))
