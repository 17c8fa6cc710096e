"""The tuples that have been searched for an equation, and which of their relations are news."""

from collections.abc import Collection
from dataclasses import replace
from math import comb, log
from typing import NamedTuple

from thalweg_degeneracy.detector.finding import Finding, find
from thalweg_degeneracy.detector.roles import Roles
from thalweg_degeneracy.detector.space import Space
from thalweg_degeneracy.equations.expression import columns_of
from thalweg_degeneracy.fitting.builtin import propose_plain
from thalweg_degeneracy.fitting.engine import Engine
from thalweg_degeneracy.options import Options
from thalweg_degeneracy.result import Attempt
from thalweg_degeneracy.samples.record import listed
from thalweg_service.progress import Progress

DETERMINED = 0.03
"""A thickness below which one column says nothing that the others do not."""
GAIN = 1.4
"""How many times tighter a relation must be than a listed one among some of its columns."""
LONGEST_FORMULA = 4.0
"""An excess length beyond which an approximation is of no use to anyone."""


class Entry(NamedTuple):
    finding: Finding
    defined: int | None = None
    """The column that it defines, if it is a definition."""
    is_minor: bool = False
    is_implied: bool = False


class Ledger:
    def __init__(self, space: Space, roles: Roles, engine: Engine, options: Options, progress: Progress) -> None:
        self.space, self.roles, self.options = space, roles, options
        self._engine, self._progress = engine, progress
        self.entries = [Entry(each, i) for i, each in roles.definitions.items() if self.has_wanted_size(each.used)]
        self.attempts: dict[tuple[tuple[int, ...], int | None], Attempt] = {}
        self.is_cut_short = False

    def attempt(
        self, mode: int, columns: tuple[int, ...], information: float, is_thin: bool = False, is_implied: bool = False
    ) -> bool:
        """Whether a relation among these columns is listed, now or from before."""
        local = None if self.space.multimodal_columns.isdisjoint(columns) else mode
        is_known = any(each.used == set(columns) for each in self.holding_in(mode))
        if is_known or (columns, local) in self.attempts:
            return is_known
        if len(self.attempts) == self.options.max_fits:
            self.is_cut_short = True
            return False
        names = self.space.names(columns)

        def progress(done: float, doing: str) -> None:
            self.report(f"{listed(names)}: {doing}", done)

        # What a code derived seldom has a closed form, and is not worth a long search for one.
        engine = propose_plain if is_thin and self.roles.is_derivation(columns) else self._engine
        finding = find(self.space, columns, local, engine, self.options, progress)
        found = finding is not None and self._is_news(mode, finding)
        self.attempts[columns, local] = Attempt(parameters=names, mutual_information=information, found=found)
        if finding and found:
            self.entries.append(self._entry(finding, is_implied))
        return found

    def report(self, message: str, of_this_fit: float = 0) -> None:
        """The number of fits is not known ahead, so each takes a share of what is left."""
        self._progress(1 - 0.8 ** (len(self.attempts) + of_this_fit), message)

    def holding_in(self, mode: int) -> list[Finding]:
        return [each.finding for each in self.entries if each.finding.mode in (None, mode)]

    def determined(self, mode: int) -> set[int]:
        """The columns that would only echo others."""
        thin = (each for each in self.holding_in(mode) if each.winner.thickness < DETERMINED)
        return set(map(self.roles.least_basic, thin))

    def has_wanted_size(self, columns: Collection[int]) -> bool:
        return self.options.coupling_depth in (None, len(columns))

    def ranked(self) -> list[Entry]:
        return sorted(self.entries, key=self._standing)

    def _is_news(self, mode: int, finding: Finding) -> bool:
        parts = [each for each in self.holding_in(mode) if each.used <= finding.used]
        improves = all(each.used != finding.used and each.looseness > GAIN * finding.looseness for each in parts)
        is_new = improves and self.has_wanted_size(finding.used)
        return is_new and finding.holds(log_trials=log(comb(self.space.table.width, len(finding.used))))

    def _entry(self, finding: Finding, is_implied: bool) -> Entry:
        if finding.is_exact(self.space):
            return Entry(finding, defined=self.roles.least_basic(finding))
        if finding.winner.thickness < DETERMINED and self.roles.is_derivation(finding.used):
            return Entry(_as_fitting_formula(finding), is_implied=True)
        return Entry(finding, is_minor=self.roles.is_minor(finding.used), is_implied=is_implied)

    def _standing(self, entry: Entry) -> tuple[float, ...]:
        """Degeneracies come first, and among them the small and tight. A law goes just before its own shadows."""
        finding = entry.finding
        if entry.defined is not None:
            return 3, finding.winner.length
        family = [finding, *(other.finding for other in self.entries if other.finding.is_shadow_of(finding))]
        tier = 2 if entry.is_implied else entry.is_minor
        return tier, *min((len(each.used), each.looseness) for each in family), finding.looseness


def _as_fitting_formula(finding: Finding) -> Finding:
    """In place of a long approximation, the shortest one that is still thin."""
    winner, contest = finding.winner, finding.contest
    if winner.excess_length <= LONGEST_FORMULA:
        return finding
    thin = (fit for fit in contest.fits if fit.thickness < DETERMINED)
    whole = (fit for fit in thin if columns_of(fit.equation) == columns_of(winner.equation))
    return replace(finding, winner=min(whole, key=lambda fit: (round(fit.length), fit.thickness)))
