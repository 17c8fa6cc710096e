"""The list: each degeneracy once, under its plainest statement, and the dependence that is left over."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from thalweg_degeneracy.detector.conventions import conventions_of
from thalweg_degeneracy.detector.finder import SOME_EFFORT, Finder
from thalweg_degeneracy.detector.finding import Finding
from thalweg_degeneracy.detector.statements import Statements
from thalweg_degeneracy.detector.tuple_search import Screened, TupleSearch
from thalweg_degeneracy.fitting.description_length import PRICE, THIN
from thalweg_degeneracy.fitting.selection import SHOWN
from thalweg_degeneracy.screening.groups import FAINTEST, NOTICEABLE
from thalweg_degeneracy.table import orthonormal


@dataclass(eq=False)
class Degeneracy:
    screened: list[Screened]
    """The tuples that state it, from the headline's."""
    headline: Finding | None
    """None where no equation was found."""
    implied: list[Finding] = field(default_factory=list)

    @property
    def holds_in_all_modes(self) -> bool:
        return self.headline is not None and self.headline.mode is None

    @property
    def accounted_for(self) -> list[Screened]:
        """Its curves, and the surfaces whose equation is given."""
        given = [each.used for each in (self.headline, *self.implied) if each]
        return [each for each in self.screened if len(each.columns) == 2 or each.columns in given]


class Degeneracies:
    """Those of one mode."""

    def __init__(self, finder: Finder, tuples: TupleSearch, mode: int, earlier: list[Degeneracy]) -> None:
        self.finder, self.tuples, self.mode, self.options = finder, tuples, mode, finder.options
        self.statements = Statements(finder, tuples, mode)
        self.listed: list[Degeneracy] = []
        self.loose: list[Screened] = []
        self._shared = [each for each in earlier if each.holds_in_all_modes]
        for each in self._in_order(self._candidates()):
            if home := self._home_of(each):
                home.screened.append(each)
            elif tuples.is_tight(each):
                self._add_headline(each)
            else:
                self.loose.append(each)
        for degeneracy in self.listed:
            self._restate(degeneracy)
            for each in filter(tuples.is_tight, degeneracy.screened[1:]):
                self._add_statement(degeneracy, each)
            self.loose += (each for each in self._omissions(degeneracy) if each.information > NOTICEABLE)

    def give_way_to(self, modes: Sequence[Degeneracies]) -> None:
        """Drop what holds in this mode only, where another mode has led to a form for the same columns in all."""
        shared = [each for mode in modes for each in mode.listed if each.holds_in_all_modes]
        taken = {each.screened[0].columns for each in shared}
        self.listed = [each for each in self.listed if each in shared or each.screened[0].columns not in taken]

    def _candidates(self) -> list[Screened]:
        tuples, depth = self.tuples, self.options.coupling_depth
        plain = self._open([*(tuples.pairs() if depth in (None, 2) else []), *tuples.groups()])
        if depth:
            return plain
        laws = self.statements.laws(self._open(tuples.full_groups()) + plain, self._open(tuples.whole_table()))
        pairs = {each.columns: each for each in plain if len(each.columns) == 2}
        return list(({each.columns: each for each in (*plain, *laws)} | pairs).values())

    def _open(self, candidates: Sequence[Screened]) -> list[Screened]:
        """Those that the modes before this one have left to be settled."""
        local = self.finder.prepared.multimodal_columns
        settled = {one.columns for each in self._shared for one in each.screened}
        return [each for each in candidates if not self.mode or (each.columns & local and each.columns not in settled)]

    def _in_order(self, candidates: Sequence[Screened]) -> list[Screened]:
        """The fewest parameters first, but after any larger relation that is worth more than they are."""

        def is_outranked(screened: Screened) -> bool:
            larger = (each for each in candidates if screened.is_within(each) and each.columns != screened.columns)
            return any(self.tuples.is_tight(each) and self.statements.outranks(each, screened) for each in larger)

        def rank(each: Screened) -> tuple[float, ...]:
            is_unused = each.columns not in self.tuples.derivations.factor_pairs
            return self.tuples.is_tight(each) and is_outranked(each), len(each.columns), is_unused, -each.information

        return sorted(candidates, key=rank)

    def _home_of(self, screened: Screened) -> Degeneracy | None:
        """The listed degeneracy that this is a part of, runs along, or has mostly the residuals of."""
        found = self.statements.known(screened)
        for each in self.listed:
            first = each.screened[0]
            is_nested = screened.is_within(first) or first.is_within(screened)
            is_longer = first.columns < screened.columns and found is not None and not found.is_plain
            if is_nested or is_longer or self.tuples.runs_along(screened.columns, each.screened):
                return each
        known = [(each, one.residuals) for each in self.listed for one in each.screened[: 1 + SHOWN]]
        # Two curves in other columns are two directions, even if their residuals go together.
        if len(screened.columns) == 2 and self.tuples.table.groups is None:
            known = [(each, own) for each, own in known if screened.columns & each.screened[0].columns]
        if not known:
            return None
        units = np.array([residuals / (np.linalg.norm(residuals) + 1e-300) for _, residuals in known])
        own = screened.residuals / (np.linalg.norm(screened.residuals) + 1e-300)
        explained = np.sum((orthonormal(units, FAINTEST) @ own) ** 2)
        return known[int(np.abs(units @ own).argmax())][0] if explained > 0.5 else None

    def _add_headline(self, screened: Screened) -> None:
        found = (self.statements.find if self.options.coupling_depth else self.statements.completed)(screened)
        own = self.statements.screened(found) if found and found.used != screened.columns else screened
        if found and self._home_of(self.statements.screened(found) if len(own.columns) > 2 else own):
            return
        if found and self._holds(found):
            self.listed.append(Degeneracy([own], found))
        elif screened.information < max(
            found.information + PRICE if found else 0, self.least_information(len(own.columns) - 1)
        ):
            self.loose.append(replace(screened, information=min((found or screened).information, screened.information)))
        else:
            self.listed.append(Degeneracy([screened], None))

    def _holds(self, found: Finding) -> bool:
        """Whether it passes the threshold. A surface first pays for its constants, or for all but one if it is sure."""
        paid_for = found.constants - 1 if found.is_sure else max(found.constants, len(found.used) - 1)
        return found.information >= self.least_information(paid_for * (len(found.used) > 2))

    def least_information(self, constants: float) -> float:
        return self.options.threshold + min(self.tuples.price * constants, THIN / 2)

    def _restate(self, degeneracy: Degeneracy) -> None:
        """In the field's own parameters, if a conventional combination of two that run along it holds."""
        if not degeneracy.headline or degeneracy.headline.convention:
            return
        tuples, taken = self.tuples, [each.screened[0].columns for each in self.listed]
        every = map(frozenset, combinations(sorted(tuples.moving_with(degeneracy.screened)), 2))
        pairs = (each for each in every if each not in taken and tuples.runs_along(each, degeneracy.screened))
        usual = [tuples.pair(each) for each in pairs if any(conventions_of(self.finder.prepared.names(each)))]
        for each in sorted(filter(tuples.is_tight, usual), key=lambda each: -each.information):
            if (found := self.statements.find(each)) and found.convention:
                others = (one for one in degeneracy.screened if one.columns != each.columns)
                degeneracy.screened, degeneracy.headline = [each, *others], found
                return

    def _omissions(self, degeneracy: Degeneracy) -> Iterator[Screened]:
        """The headline with each further column or surface that tightens it, and the nats that this adds."""
        first, *others = degeneracy.screened
        if degeneracy.headline and first.columns <= set(self.tuples.free):
            omitted = self.tuples.omitted(degeneracy.headline.residuals(self.tuples.table), first.columns, first.target)
            yield from (replace(first, columns=first.columns | {i}, information=nats) for i, nats in omitted.items())
            larger = (each for each in others if each.columns > first.columns)
            yield from (replace(each, information=each.information - first.information) for each in larger)

    def _add_statement(self, degeneracy: Degeneracy, screened: Screened) -> None:
        if not degeneracy.headline or len(degeneracy.implied) >= max(SHOWN, len(self.options.params or ())):
            return
        is_part = screened.is_within(degeneracy.screened[0]) and not degeneracy.headline.fit.pattern.in_mean
        if is_part and len(screened.columns) > 2:
            return
        found = self.statements.find(screened, 0 if is_part else SOME_EFFORT / 2)
        stated = [each.used for each in (degeneracy.headline, *degeneracy.implied)]
        if found and self._holds(found) and found.used not in stated and (found.is_plain or found.is_sure):
            degeneracy.implied.append(found)
