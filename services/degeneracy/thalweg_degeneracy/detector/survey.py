"""Which tuples get searched for an equation, and in what order, so that each relation is listed once."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from thalweg_degeneracy.detector.ledger import DETERMINED, GAIN, Ledger
from thalweg_degeneracy.equations.calculus import evaluate
from thalweg_degeneracy.samples.record import Floats
from thalweg_degeneracy.screening.groups import LOOSEST_GROUP, grown, idlest
from thalweg_degeneracy.screening.surfaces import Splines, Surface, surfaces
from thalweg_degeneracy.table import Indices, extensions

SCREENING_ROWS = 3000
LEAST_INFORMATION = 0.3
WINDING = 0.6
"""A pair with this many nats is searched even if no smooth curve fits it."""
MOST_UNEXPLAINED = 0.42
"""Of a pair's variance, by a smooth curve."""
DERIVED_HANDICAP, MINOR_HANDICAP = 0.15, 0.3
"""In nats. Of two pairs that are about as tight, the one in the more basic columns states the degeneracy."""
REPEATED = 0.45
"""A group is old news if listed relations account for this share of its residual."""
MOST_RANKED = 200
MOST_IMPLIED = 3
"""Of the pairs that follow from tighter ones. Naming the columns in `params` triples it."""
RANKINGS: dict[str, Callable[[Floats], Floats]] = {
    "sum": lambda pairs: pairs.sum(axis=-1),
    "min": lambda pairs: pairs.min(axis=-1),
    "geometric": lambda pairs: np.exp(np.log(pairs + 1e-9).mean(axis=-1)),
}


class Survey:
    """Enters the relations of one mode in the ledger."""

    def __init__(self, ledger: Ledger, mode: int, information: Floats) -> None:
        self.ledger, self.mode, self.information = ledger, mode, information
        self.roles, self.options = ledger.roles, ledger.options
        table = ledger.space.mode(mode).thinned(SCREENING_ROWS, np.random.default_rng(self.options.seed))
        self.splines = Splines(table)
        self.searched = [i for i in self.roles.searched if np.ptp(table.columns[i])]
        self.refinements: list[Surface] = []
        """Groups that were passed over as hardly tighter than a listed relation. They are old news too."""

    def run(self) -> None:
        depth = self.options.coupling_depth
        if depth in (None, 2):
            self._search_pairs()
        if depth != 2:
            self._search_groups()
        if depth and 2 < depth <= len(self.searched):
            self._search_ranked(depth)

    def _search_pairs(self) -> None:
        """Tightest first. A pair is implied if a path of tighter pairs joins its columns, and few such are listed."""
        pairs = combinations(sorted(self.searched), 2)
        strengths = {pair: self._strength(pair) for pair in pairs if self.information[pair] > LEAST_INFORMATION}
        links, implied = np.full_like(self.information, -np.inf), []
        for i, j in sorted(strengths, key=lambda pair: (not self.roles.minor.isdisjoint(pair), -strengths[pair])):
            strength, inputs = strengths[i, j], self.roles.inputs(i) + self.roles.inputs(j)
            if np.isfinite(links[np.ix_(inputs, inputs)]).any() or (links[inputs] >= strength).any():
                continue  # it restates, through a definition, a pair that is listed
            if links[i, j] >= strength:
                implied.append((i, j))
            elif self._attempt_pair(i, j):
                links = _linked(links, i, j, strength)
        wanted = [pair for pair in implied if self.roles.is_of_interest(*pair)]
        for pair in implied[: 3 * MOST_IMPLIED] if self.options.params else wanted[:MOST_IMPLIED]:
            self._attempt_pair(*pair, is_implied=True)

    def _strength(self, pair: tuple[int, int]) -> float:
        derived, is_minor = len(self.roles.derived.intersection(pair)), not self.roles.minor.isdisjoint(pair)
        return float(self.information[pair] - DERIVED_HANDICAP * derived - MINOR_HANDICAP * is_minor)

    def _attempt_pair(self, i: int, j: int, is_implied: bool = False) -> bool:
        is_smooth = min(surface.unexplained for surface in surfaces(self.splines, (i, j))) < MOST_UNEXPLAINED
        if not is_smooth and self.information[i, j] <= WINDING:
            return False
        return self.ledger.attempt(self.mode, (i, j), self.information[i, j], is_implied=is_implied)

    def _search_groups(self) -> None:
        """Smallest and tightest first. A column that others determine leaves the pool, as it would only echo them."""
        self.ledger.report("Looking for groups of parameters")
        pool = self._pool()
        groups = {target: grown(self.splines, target, pool) for target in pool} if len(pool) > 2 else {}
        while waiting := [group for group in groups.values() if group]:
            group = min(waiting, key=lambda each: (len(each.columns), each.unexplained))
            groups[group.target] = None
            if not set(group.columns) <= set(pool):
                groups[group.target] = grown(self.splines, group.target, pool) if group.target in pool else None
            elif self.options.coupling_depth or not any(_is_shadow(group, other) for other in waiting):
                self._attempt_group(group)
                pool = self._pool()

    def _pool(self) -> list[int]:
        determined = self.ledger.determined(self.mode)
        return [i for i in self.searched if self.roles.may_join_group(i) and i not in determined]

    def _search_ranked(self, depth: int) -> None:
        """The tuples of most mutual information, grown a column at a time, in which every column matters."""
        tuples = np.array(self.searched)[:, None]
        for _ in range(depth - 1):
            tuples = extensions(tuples, np.array(self.searched))
            tuples = tuples[np.argsort(-self._ranks(tuples), kind="stable")[: MOST_RANKED * 3 // depth]]
        for columns in tuples.tolist():
            group = min(surfaces(self.splines, columns), key=lambda surface: surface.unexplained)
            if group.unexplained < LOOSEST_GROUP and idlest(group) is None:
                self._attempt_group(group)

    def _attempt_group(self, group: Surface) -> None:
        if not self.ledger.has_wanted_size(group.columns) or self._is_repeated(group):
            return
        if self._may_improve(group):
            information = float(self._ranks(np.array(group.columns)))
            self.ledger.attempt(self.mode, group.columns, information, is_thin=group.unexplained < DETERMINED**2)
        else:
            self.refinements.append(group)

    def _may_improve(self, group: Surface) -> bool:
        """Whether its surface is enough tighter than that of each listed relation within it."""
        columns = set(group.columns)
        parts = (each.used for each in self.ledger.holding_in(self.mode) if {group.target} < each.used < columns)
        smaller = (Surface(self.splines, group.target, sorted(part - {group.target})) for part in parts)
        return all(surface.unexplained > GAIN**2 * group.unexplained for surface in smaller)

    def _is_repeated(self, group: Surface) -> bool:
        table = self.splines.table
        related = [each for each in self.ledger.holding_in(self.mode) if not each.used.isdisjoint(group.columns)]
        residuals = [evaluate(each.winner.equation, table.columns[list(each.columns)]) for each in related]
        known = table.whitened(np.nan_to_num(np.reshape(residuals, (-1, len(table))), posinf=0, neginf=0))
        known = np.vstack([known, *(surface.residuals[0] for surface in self.refinements)])
        known /= np.linalg.norm(known, axis=1, keepdims=True) + 1e-300
        own = group.residuals[0]
        left = own - np.linalg.lstsq(known.T, own)[0] @ known
        return bool(left @ left < (1 - REPEATED) * (own @ own))

    def _ranks(self, tuples: Indices) -> Floats:
        """The mutual information of each tuple's pairs, combined as the options say."""
        first, second = np.triu_indices(tuples.shape[-1], 1)
        return RANKINGS[self.options.ranking](self.information[tuples[..., first], tuples[..., second]])


def _is_shadow(group: Surface, other: Surface) -> bool:
    """Whether a loose group is only part of a much tighter one."""
    return set(group.columns) < set(other.columns) and group.unexplained > max(4 * other.unexplained, 0.04)


def _linked(links: Floats, i: int, j: int, strength: float) -> Floats:
    """For each two columns, the weakest link of the strongest path between them, once `i` and `j` are joined."""
    reach = links[[i, j]]
    reach[0, i] = reach[1, j] = np.inf
    through = np.minimum(np.minimum.outer(*reach), strength)
    return np.asarray(np.max([links, through, through.T], axis=0))
