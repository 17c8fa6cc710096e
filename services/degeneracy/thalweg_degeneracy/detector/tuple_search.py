"""The tuples of columns that may hold a degeneracy, and their worth, from flexible fits with no equation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import comb

import numpy as np

from thalweg_degeneracy.detector.derivations import Derivations
from thalweg_degeneracy.fitting.description_length import PRICE
from thalweg_degeneracy.options import Options
from thalweg_degeneracy.samples.record import Floats
from thalweg_degeneracy.screening.groups import FAINTEST, NOTICEABLE, grown, pruned
from thalweg_degeneracy.screening.surfaces import SMOOTHEST, Splines, Surface, surfaces
from thalweg_degeneracy.screening.yardstick import SIGNIFICANT, Yardstick
from thalweg_degeneracy.table import Indices, Table, extensions

ROWS = 3000
"""On which a member that adds the faintest information is still beyond chance."""
NEIGHBOUR_WIDTH = 7
"""In more dimensions the nearest of a thousand rows is no longer near."""
MOST_RANKED = 600
"""Columns, summed over the tuples that are kept while they grow to a given size. Fitting them takes a second."""
RANKINGS: dict[str, Callable[[Floats], Floats]] = {
    "sum": lambda pairs: pairs.sum(axis=-1),
    "min": lambda pairs: pairs.min(axis=-1),
    "geometric": lambda pairs: np.exp(np.log(pairs + 1e-9).mean(axis=-1)),
}


@dataclass(frozen=True, eq=False)
class Screened:
    """Columns that depend on one another."""

    columns: frozenset[int]
    target: int
    """The one that the others fix best."""
    information: float
    residuals: Floats
    """Whitened, on the rows of the screening."""

    @property
    def worth(self) -> float:
        """In nats for each constant that a plane would need."""
        return self.information / (len(self.columns) - 1)

    def is_within(self, other: Screened) -> bool:
        """Whether it is what is left of the other when some of that one's parameters are ignored."""
        return other.target in self.columns and self.columns <= other.columns


def fixed_alone(table: Table) -> set[int]:
    """The columns of which each group of rows tells a nat or more, with no help from another column."""
    return set(np.flatnonzero(table.ungrouped().scales > np.e * table.scales).tolist())


class TupleSearch:
    """In one mode. Larger groups are sought among the free columns only, so derived ones cannot use up the search."""

    def __init__(self, table: Table, information: Floats, derivations: Derivations, options: Options) -> None:
        self.table = table.thinned(ROWS, np.random.default_rng(options.seed))
        self.information, self.derivations, self.options = information, derivations, options
        self.splines = Splines(self.table)
        varying = np.flatnonzero(self.table.scales > 0).tolist()
        self.free = [i for i in varying if i not in derivations.determined]
        self.alone = fixed_alone(self.table)
        # Of grouped samples the user asks for every measured combination, however many parameters it takes.
        self.price = PRICE if table.groups is None else 0.0

    def is_tight(self, screened: Screened) -> bool:
        return screened.information >= self.options.threshold + self.price * (len(screened.columns) > 2)

    def moving_with(self, statements: Sequence[Screened]) -> set[int]:
        """The columns of the tight curves among these, and those that form a tight curve with one of them."""
        stated = {i for each in statements if len(each.columns) == 2 and self.is_tight(each) for i in each.columns}
        linked = (self.information[list(stated)] >= self.options.threshold).any(axis=0)
        return stated.union(np.flatnonzero(linked).tolist())

    def runs_along(self, columns: frozenset[int], statements: Sequence[Screened]) -> bool:
        """Whether this is a curve, and each of its columns moves with a column of a curve that is stated.

        Grouped samples are asked for each measured combination, whichever directions stay free.
        """
        are_curves = len(columns) == len(statements[0].columns) == 2 and self.table.groups is None
        return are_curves and columns <= self.moving_with(statements)

    def adds_to(self, larger: Screened, smaller: Screened) -> bool:
        """Columns that only move with a curve average its noise down, which is no new relation unless by a nat each."""
        extra = larger.columns - smaller.columns
        is_along = len(smaller.columns) == 2 and extra <= self.moving_with([smaller])
        return not is_along or larger.information > smaller.information + len(extra)

    def pair(self, columns: frozenset[int]) -> Screened:
        best = self.best_surfaces(columns)[0]
        information = best.information if self.table.groups is not None else self.information[best.columns]
        return Screened(columns, best.target, float(information), best.residuals[0])

    def pairs(self) -> list[Screened]:
        """Those that may state a degeneracy: of free columns, or of derived ones that people are seen to use."""
        named = range(self.table.width) if self.options.params else self.free
        eligible = {frozenset(each) for each in combinations(named, 2) if not self._is_by_construction(*each)}
        noticeable = (each for each in eligible | self.derivations.factor_pairs if self.link(*each) > NOTICEABLE)
        return [each for each in map(self.pair, sorted(noticeable, key=sorted)) if self._is_significant(each)]

    def link(self, i: int, j: int) -> float:
        return np.inf if i == j else float(self.information[i, j])

    def groups(self) -> list[Screened]:
        """For each target, the members that are worth their price."""
        depth = self.options.coupling_depth or 0
        plain = [pruned(each, PRICE) for each in self._surfaces]
        found = [*plain, *self._surfaces, *self._ranked(depth)] if depth else plain
        return self._distinct(each for each in found if len(each.columns) == (depth or len(each.columns)))

    def full_groups(self) -> list[Screened]:
        """For each target, all the members that bear on it."""
        return self._distinct(self._surfaces)

    def whole_table(self) -> list[Screened]:
        """All the free columns, if they are so few that neighbours can show a wave that splines miss."""
        every = surfaces(self.splines, self.free) if 2 < len(self.free) <= NEIGHBOUR_WIDTH and not self.alone else []
        groups = [Screened(frozenset(self.free), each.target, 0.0, each.residuals[1]) for each in every]
        return sorted(groups, key=self.smoothness)[-1:]

    def smoothness(self, screened: Screened) -> float:
        """The share of its residuals' variance that is a function of its other columns, by their neighbours."""
        residuals, inputs = (
            screened.residuals / np.sqrt(self.table.weights),
            sorted(screened.columns - {screened.target}),
        )
        size = self.table.effective_size(residuals)
        return Yardstick(self.table, self.table.columns[inputs]).smoothness(residuals, size)

    def best_surfaces(self, columns: frozenset[int]) -> list[Surface]:
        return sorted(surfaces(self.splines, sorted(columns)), key=lambda each: each.unexplained)

    def omitted(self, residuals: Floats, columns: frozenset[int], target: int) -> dict[int, float]:
        """The nats that each other free column has on these residuals: on their mean, or on their width."""
        outside, basis = [i for i in self.free if i not in columns | self.alone], self.splines.vectors
        size = self.table.effective_size(residuals / np.sqrt(self.table.weights))
        amplitude = self.splines.values[target, 0]
        width = self.table.whitened(np.abs(residuals) / np.sqrt(self.table.weights))
        series = np.array([residuals, residuals * amplitude / np.sqrt(amplitude**2 @ self.table.weights), width])
        shares = ((basis[outside, :SMOOTHEST] @ series.T) ** 2).sum(axis=(1, 2)) / (residuals @ residuals + 1e-300)
        least = max(2 * FAINTEST, len(series) * SIGNIFICANT**2 / size)
        return {i: -np.log1p(-min(share, 0.99)) / 2 for i, share in zip(outside, shares, strict=True) if share > least}

    @cached_property
    def _surfaces(self) -> list[Surface]:
        is_wanted = len(self.free) > 2 and self.options.coupling_depth != 2
        return [self._unaided(grown(self.splines, target, self.free)) for target in self.free if is_wanted]

    def _unaided(self, surface: Surface) -> Surface:
        """Without the columns that are measured alone, if the rest are a combination by themselves."""
        rest = frozenset(surface.columns) - self.alone
        if not 1 < len(rest) < len(surface.columns):
            return surface
        smaller = self.best_surfaces(rest)[0]
        return smaller if smaller.information >= self.options.threshold else surface

    def _distinct(self, found: Sequence[Surface] | Iterator[Surface]) -> list[Screened]:
        best: dict[tuple[int, ...], Surface] = {}
        for each in sorted((each for each in found if len(each.columns) > 2), key=lambda each: each.unexplained):
            best.setdefault(each.columns, each)
        # Each of a surface's functions can gain a nat by chance, once the members are chosen among many.
        sure = (each for each in best.values() if each.effective_size * each.information > 2 * len(each.features))
        groups = (Screened(frozenset(each.columns), each.target, each.information, each.residuals[0]) for each in sure)
        return [each for each in groups if each.information > NOTICEABLE and self._is_significant(each)]

    def _is_significant(self, screened: Screened) -> bool:
        """Whether it has more nats in all than chance gives the best of so many tuples."""
        size = self.table.effective_size(screened.residuals / np.sqrt(self.table.weights))
        count, columns = len(screened.columns), self.table.columns[list(screened.columns)]
        # A chain that has hardly moved is fitted exactly, whatever its columns have to do with one another.
        size = min(size, np.count_nonzero(np.diff(columns), axis=1).min() / count)
        return bool(size * screened.information > SIGNIFICANT * count + 2 * np.log(comb(self.table.width, count)))

    def _is_by_construction(self, i: int, j: int) -> bool:
        """Whether the later column is derived from the earlier, and moves with it as its own slope says."""
        if j not in self.derivations.determined or i not in (inputs := self.derivations.determined[j].inputs):
            return False
        scores = self.splines.vectors[:, 0]
        slope = np.linalg.lstsq(scores[list(inputs)].T, scores[j])[0][inputs.index(i)]
        return bool(slope * (scores[i] @ scores[j]) > 0)

    def _ranked(self, depth: int) -> Iterator[Surface]:
        """The tuples of most mutual information, grown a column at a time, in which every column matters."""
        tuples = np.array(self.free)[:, None]
        for _ in range(depth - 1 if depth <= len(self.free) else 0):
            tuples = extensions(tuples, np.array(self.free))
            tuples = tuples[np.argsort(-self._ranks(tuples), kind="stable")[: MOST_RANKED // depth]]
        for columns in tuples.tolist() if tuples.shape[1] > 2 else ():
            yield pruned(self.best_surfaces(frozenset(columns))[0], NOTICEABLE)

    def _ranks(self, tuples: Indices) -> Floats:
        """The mutual information of each tuple's pairs, combined as the options say."""
        first, second = np.triu_indices(tuples.shape[-1], 1)
        return RANKINGS[self.options.ranking](self.information[tuples[..., first], tuples[..., second]])
