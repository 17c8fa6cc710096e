"""Which tuples get searched for an equation, in what order, so that each relation is listed once."""

from collections import Counter
from collections.abc import Iterable
from heapq import nlargest
from itertools import combinations
from math import comb, log
from typing import NamedTuple

import numpy as np

from thalweg_degeneracy.detector.finding import Finding, find
from thalweg_degeneracy.detector.space import Space
from thalweg_degeneracy.equations.calculus import evaluate
from thalweg_degeneracy.equations.expression import columns_of, nodes
from thalweg_degeneracy.equations.forms import shapes_of
from thalweg_degeneracy.fitting.engine import Candidate, Engine
from thalweg_degeneracy.options import Options
from thalweg_degeneracy.samples.record import Floats, listed
from thalweg_degeneracy.screening.definitions import Definition, plain_definitions
from thalweg_degeneracy.screening.groups import LOOSEST_GROUP, grown, idlest
from thalweg_degeneracy.screening.surfaces import Splines, Surface
from thalweg_service.progress import Progress, silent

SCREENING_ROWS = 3000
LEAST_INFORMATION = 0.3
WINDING = 0.6
"""A pair with this many nats is searched even if no smooth curve fits it."""
LOOSEST_PAIR = 0.42
CROWD = 10
NEAR_COPY = 1.5
"""In nats: a correlation of 0.975."""
DETERMINED = 0.04
"""A thickness below which one column says nothing that the others do not."""
REPEATED = 0.75
"""A group is old news if listed relations account for this share of its residual."""
MOST_RANKED = 300


class Listed(NamedTuple):
    finding: Finding
    defined: int | None
    """The column that it defines, if it is a definition."""
    is_minor: bool = False


class Survey:
    """The search of one mode. Methods add to `listed`, `attempts` and `notes`."""

    def __init__(
        self, space: Space, mode: int, information: Floats, engine: Engine, options: Options, progress: Progress
    ) -> None:
        self.space, self.mode, self.information = space, mode, information
        self.engine, self.options, self.progress = engine, options, progress
        table = space.mode(mode)
        self.splines = Splines(table.thinned(SCREENING_ROWS, np.random.default_rng(options.seed)))
        self.derived = [parameter.derived for parameter in space.parameters]
        self.definitions, self.order = plain_definitions(table, space.rounding_errors, self.derived)
        self.listed: list[Listed] = []
        self.attempts: dict[tuple[int, ...], bool] = {}
        self.notes: list[str] = []

    def run(self, known: list[Listed]) -> None:
        """`known` relations, found in another mode, hold in this one too."""
        self.listed += known
        depth = self.options.coupling_depth
        defined = {each.subject: each for each in self.definitions if self._confirm(each)}
        copies = {subject for subject, each in defined.items() if len(each.inputs) == 1}
        inputs = {i for each in defined.values() for i in each.inputs if len(each.inputs) > 1}
        varying = [i for i in self.order if i not in copies and self.splines.table.scales[i] > 0]
        minor = {i for i in varying if i not in inputs and (self.derived[i] or i in defined)}
        crowd = self._crowd(minor - defined.keys())
        varying = [i for i in varying if i not in crowd]
        if depth in (None, 2):
            self._search_pairs(varying, minor, defined)
        if depth != 2:
            self._search_groups([i for i in varying if i not in defined], minor)
        if depth and depth > 2:
            self._search_ranked(varying, depth)

    def rank(self, columns: tuple[int, ...]) -> float:
        """The mutual information of a tuple's pairs, combined as the options say."""
        pairs = np.array([self.information[pair] for pair in combinations(columns, 2)])
        combined = {"sum": pairs.sum(), "min": pairs.min(), "geometric": np.exp(np.log(pairs + 1e-6).mean())}
        return float(combined[self.options.ranking])

    def _confirm(self, definition: Definition) -> bool:
        columns, candidates = (definition.subject, *definition.inputs), [Candidate(definition.equation)]
        if self._listing(columns):
            return True
        finding = find(self.space, columns, self.mode, lambda *_: candidates, self.options, silent)
        if finding is None or not finding.is_exact(self.space):
            return False
        if self.options.coupling_depth in (None, len(columns)):
            self.listed.append(Listed(finding, definition.subject))
        return True

    def _crowd(self, derived: set[int]) -> set[int]:
        """Where there are many derived columns, those that nearly copy another."""
        if self.options.params or len(derived) <= CROWD:
            return set()
        crowd = {i for i in derived if self.information[i].max() > NEAR_COPY}
        if crowd:
            names = listed(sorted(self.space.names(crowd)), most=100)
            self.notes.append(f"Derived and nearly a copy of another column, so searched only if in params: {names}.")
        return crowd

    def _search_pairs(self, among: list[int], minor: set[int], defined: dict[int, Definition]) -> None:
        """List a pair unless a path of tighter pairs already joins its columns, or it restates such a pair."""
        links = np.zeros_like(self.information)
        pairs = [pair for pair in combinations(sorted(among), 2) if self.information[pair] > LEAST_INFORMATION]
        for i, j in sorted(pairs, key=lambda pair: (not minor.isdisjoint(pair), -self.information[pair])):
            strength = self.information[i, j]
            sources = [source for k in (i, j) if k in minor and k in defined for source in defined[k].inputs]
            if links[i, j] >= strength or links[sources].max(initial=0) >= strength:
                continue
            smoothest = min(Surface(self.splines, a, [b]).unexplained for a, b in ((i, j), (j, i)))
            if (smoothest < LOOSEST_PAIR or strength > WINDING) and self._attempt((i, j), minor):
                reach = links[[i, j]]
                reach[0, i] = reach[1, j] = np.inf
                through = np.minimum(np.minimum.outer(*reach), strength)
                links = np.maximum(links, np.maximum(through, through.T))

    def _search_groups(self, pool: list[int], minor: set[int]) -> None:
        """Smallest and tightest first. A column that others determine leaves the pool, as it would only echo them."""
        self.progress(self._fraction(), "Looking for groups of parameters")
        groups = {target: grown(self.splines, target, pool) for target in pool}
        while waiting := [group for group in groups.values() if group]:
            group = min(waiting, key=lambda each: (len(each.columns), each.unexplained))
            groups[group.target] = None
            if not set(group.columns) <= set(pool):
                groups[group.target] = grown(self.splines, group.target, pool) if group.target in pool else None
            elif self.options.coupling_depth in (None, len(group.columns)) and not self._is_repeated(group):
                finding = self._attempt(group.columns, minor)
                if finding and finding.winner.thickness < DETERMINED:
                    pool.remove(self._least_basic(finding))

    def _search_ranked(self, among: list[int], depth: int) -> None:
        """The tuples of most mutual information, grown a column at a time, in which every column matters."""
        tuples = [(i,) for i in among]
        for _ in range(depth - 1):
            larger = {tuple(sorted({*each, i})) for each in tuples[:MOST_RANKED] for i in among if i not in each}
            tuples = nlargest(MOST_RANKED, sorted(larger), key=self.rank)
        for columns in tuples:
            surfaces = (Surface(self.splines, i, [j for j in columns if j != i]) for i in columns)
            group = min(surfaces, key=lambda surface: surface.unexplained)
            if group.unexplained < LOOSEST_GROUP and idlest(group) is None and not self._is_repeated(group):
                self._attempt(columns, set())

    def _is_repeated(self, group: Surface) -> bool:
        table = self.splines.table
        related = [each.finding for each in self.listed if len(each.finding.used & set(group.columns)) > 0]
        residuals = [evaluate(each.winner.equation, table.columns[list(each.columns)]) for each in related]
        known = table.whitened(np.nan_to_num(np.reshape(residuals, (-1, len(table))), posinf=0, neginf=0))
        known /= np.linalg.norm(known, axis=1, keepdims=True) + 1e-300
        own = group.residuals[0]
        left = own - np.linalg.lstsq(known.T, own)[0] @ known
        return bool(left @ left < (1 - REPEATED) * (own @ own))

    def _attempt(self, columns: tuple[int, ...], minor: set[int]) -> Finding | None:
        if self._listing(columns) or columns in self.attempts:
            return self._listing(columns)
        if len(self.attempts) == self.options.max_fits:
            self.notes.append(f"Stopped at max_fits = {self.options.max_fits} tuples, with more left to try.")
            return None
        start, message = self._fraction(), f"Fitting {listed(self.space.names(columns))}"
        self.attempts[columns] = False
        span = self._fraction() - start
        finding = find(
            self.space,
            columns,
            self.mode,
            self.engine,
            self.options,
            lambda done, _: self.progress(start + span * done, message),
        )
        if finding is None or not self._is_news(finding):
            return None
        self.attempts[columns] = True
        defined = self._least_basic(finding) if self._is_definition(finding) else None
        self.listed.append(Listed(finding, defined, is_minor=not minor.isdisjoint(finding.used)))
        return finding

    def _listing(self, columns: Iterable[int]) -> Finding | None:
        return next((each.finding for each in self.listed if each.finding.used == set(columns)), None)

    def _is_news(self, finding: Finding) -> bool:
        size = len(finding.used)
        if self.options.coupling_depth not in (None, size) or self._listing(finding.used):
            return False
        return finding.holds(log_trials=log(comb(len(self.order), size)))

    def _is_definition(self, finding: Finding) -> bool:
        """Exact, or else close to how the files say that a column was derived from sampled ones."""
        derived = sum(self.derived[i] for i in finding.used)
        is_close = derived and len(finding.used) > 2 and finding.winner.thickness < DETERMINED
        return bool(is_close) or finding.is_exact(self.space)

    def _least_basic(self, finding: Finding) -> int:
        """Among the columns that the equation can be solved for, if any."""
        uses = Counter(finding.columns[node.value] for node in nodes(finding.winner.equation) if node.op == "column")
        alone = {
            finding.columns[min(used)]
            for shape in shapes_of(finding.winner.equation)
            if len(used := columns_of(shape)) == 1
        }
        return max(finding.used, key=lambda i: (self.derived[i], uses[i] == 1 and i in alone, self.order.index(i)))

    def _fraction(self) -> float:
        """The number of fits is not known ahead, so each takes a share of what is left."""
        return 1 - 0.8 ** len(self.attempts)
