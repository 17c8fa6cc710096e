"""A result in the order and the words in which people read it. The terminal, notebooks and the report share them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from thalweg_degeneracy.equations.printing import TEXT, render_measurement
from thalweg_degeneracy.labels import one_line, short_name
from thalweg_degeneracy.samples.record import Parameter, listed

if TYPE_CHECKING:
    from thalweg_degeneracy.result import Dependence, Mode, Relation, Result

MOST_LINES = 5
"""Of each minor list in the outline. The report has them whole."""
MOST_NAMES = 12

Fact = tuple[str, str]
"""A value, and what it is."""


class Headline(NamedTuple):
    number: int
    """Its place in `relations`, from 1, as in the names of its figures and exports."""
    relation: Relation
    statements: list[Relation]
    """The implied relations that go under it."""
    formulas: list[Relation]
    """The user's own, in the same parameters."""


@dataclass(frozen=True)
class Line:
    label: str
    text: str = ""
    latex: str | None = None
    """Of `text`, where that is an equation."""
    under: Sequence[Line] = ()

    def indented(self, indent: str = "") -> Iterator[str]:
        yield indent + one_line(" ".join(filter(None, [self.label, self.text])))
        for line in self.under:
            yield from line.indented(indent + "   ")


@dataclass(frozen=True)
class Listing:
    result: Result

    @cached_property
    def headlines(self) -> list[Headline]:
        relations, formulas = self.result.relations, self.result.formulas
        return [
            Headline(
                index + 1,
                relation,
                [each for each in relations if each.implied and each.headline == index],
                [each for each in formulas if {*each.parameters} == {*relation.parameters}],
            )
            for index, relation in enumerate(relations)
            if relation.is_headline
        ]

    @property
    def findings(self) -> list[Headline]:
        return [each for each in self.headlines if each.relation.source != "prior"]

    @property
    def imposed(self) -> list[Headline]:
        return [each for each in self.headlines if each.relation.source == "prior"]

    @property
    def other_statements(self) -> list[Relation]:
        """Implied relations that go under no one headline."""
        placed = {each.number - 1 for each in self.headlines}
        return [each for each in self.result.degeneracies if each.implied and each.headline not in placed]

    @property
    def other_formulas(self) -> list[Relation]:
        """The user's formulas in parameters that no headline has."""
        return [each for each in self.result.formulas if not any(each in line.formulas for line in self.headlines)]

    def facts(self, relation: Relation) -> list[Fact]:
        """What qualifies an equation, beyond the remarks that its own text ends with."""
        facts = [(relation.convention, "")] if relation.convention else []
        if self.result.measured:
            return [*facts, (times(gain_within_groups(relation)), "tighter than its prior")]
        if relation.information is None:
            facts.append((f"{relation.thickness:.2g} σ", "thick"))
        else:
            facts.append((times(tightness(relation)), f"tighter than if independent ({nats(relation.information)})"))
        facts.append(_SOURCES[relation.source])
        if relation.source == "data" and relation.gain_over_prior:
            facts.append((times(relation.gain_over_prior), "tighter than the prior"))
        return facts

    def names(self, names: Sequence[str], most: int = MOST_NAMES) -> str:
        """As equations have them, without CosmoSIS's sections."""
        return listed([short_name(Parameter(name), self._parameters) for name in names], most)

    def whereabouts(self, mode: Mode) -> str:
        places = [
            f"{self.names([name])} = {render_measurement(mean, mode.std[name], TEXT)}"
            for name, mean in mode.mean.items()
        ]
        return listed(places, most=6)

    def why_unlisted(self, dependence: Dependence) -> str:
        threshold = self.result.options.threshold
        if dependence.reason == "no equation":
            return "no equation found"
        return f"under the threshold of {threshold:g}" if dependence.information < threshold else "too loose to list"

    def share_explained(self) -> str | None:
        if self.result.explained is None or not self.headlines:
            return None
        return f"The list accounts for {self.result.explained:.0%} of the dependence among the sampled parameters."

    def single_parameters(self) -> Iterator[tuple[str, str]]:
        """What grouped samples say beside their combinations."""
        if not (measured := self.result.measured):
            return
        if measured.alone:
            gains = (f"{self.names([name])} {times(gain)}" for name, gain in measured.alone.items())
            yield "Measured alone", f"{', '.join(gains)} tighter than the prior"
        if measured.degenerate:
            yield "Still degenerate", "; ".join(self.names(names, len(names)) for names in measured.degenerate)
        if measured.ignored:
            yield "Ignored by the data", self.names(measured.ignored, len(measured.ignored))

    def outline(self) -> list[Line]:
        """All but the summary and the notes, with the minor lists cut short."""
        result = self.result
        modes = [
            Line(f"mode {number}:", f"{mode.weight:.0%} of the samples, at {self.whereabouts(mode)}")
            for number, mode in enumerate(result.modes, start=1)
        ]
        unexplained = [
            Line(f"{self.names(each.parameters)}:", f"{nats(each.information)}, {self.why_unlisted(each)}")
            for each in result.unexplained
        ]
        lists = {
            "Imposed by the prior:": list(map(self._headline, self.imposed)),
            "Your formulas:": [self._formula("", each) for each in self.other_formulas],
            "Implied by other relations:": _cut([_equation("", each) for each in self.other_statements]),
            "Separate modes:": modes,
            "Unexplained:": _cut(unexplained),
        }
        return [
            *map(self._headline, self.findings),
            *(Line(f"{title}:", text) for title, text in self.single_parameters()),
            *(Line(title, under=lines) for title, lines in lists.items() if lines),
            *self._derived(),
            *([Line("", share)] if (share := self.share_explained()) else []),
        ]

    def text(self) -> str:
        return "\n".join([self.result.summary, *(text for line in self.outline() for text in line.indented())])

    def _headline(self, headline: Headline) -> Line:
        relation = headline.relation
        under = [Line("", sentence(self.facts(relation)))]
        if relation.pivoted:
            under.append(Line("about a pivot:", relation.pivoted.text, relation.pivoted.latex))
        under += [self._formula("yours:", each, headline) for each in headline.formulas]
        under += _cut([_equation("also:", each) for each in headline.statements])
        return _equation(f"{headline.number}.", relation, under)

    def _formula(self, label: str, formula: Relation, rival: Headline | None = None) -> Line:
        facts = [compared(formula, rival)] if rival else self.facts(formula)
        return _equation(label, formula, [Line("", sentence([*fitted_constants(formula), *facts]))])

    def _derived(self) -> Iterator[Line]:
        definitions = self.result.definitions
        names = dict.fromkeys([each.name for each in self.result.derived] + [each.subject for each in definitions])
        if names:
            formulas = _cut([_equation("", each) for each in definitions])
            yield Line("Derived columns:", self.names(list(names)), under=formulas)

    @cached_property
    def _parameters(self) -> list[Parameter]:
        return [Parameter(name) for name in self.result.param_names]


_SOURCES: dict[str, Fact] = {
    "data": ("measured", "by the data"),
    "prior": ("imposed", "by the prior"),
    "unknown": ("", "source unknown"),
}


def tightness(relation: Relation) -> float:
    """How many times less F scatters than it would if its parameters were independent: e to the information."""
    return math.exp(min(relation.information or 0, 100))


def gain_within_groups(relation: Relation) -> float:
    """For grouped samples, whose rows taken together stand for the prior where none is given."""
    return relation.gain_over_prior or tightness(relation)


def compared(formula: Relation, rival: Headline) -> Fact:
    ratio = formula.thickness / rival.relation.thickness if rival.relation.thickness else math.inf
    return f"{ratio:.2f}×", f"as thick as relation {rival.number}"


def fitted_constants(relation: Relation) -> list[Fact]:
    return [(f"{each.name} =", render_measurement(each.fitted, each.error, TEXT)) for each in relation.constants]


def split_remark(latex: str) -> tuple[str, str]:
    """An equation, and any remark that it ends with, for where there is room to set them apart."""
    equation, start, rest = latex.rpartition(r"\quad\mathrm{(")
    return (equation, start + rest) if start and rest.endswith(")}") else (latex, "")


def sentence(facts: Sequence[Fact]) -> str:
    return "; ".join(" ".join(fact).strip() for fact in facts)


def times(factor: float) -> str:
    return f"{factor:.1f}×" if factor < 9.95 else f"{factor:,.0f}×" if factor < 1e6 else "over 1,000,000×"


def nats(information: float) -> str:
    return f"{information:.{2 if information < 1 else 1}f} nats"


def _equation(label: str, relation: Relation, under: Sequence[Line] = ()) -> Line:
    return Line(label, relation.text, relation.latex, under)


def _cut(lines: list[Line]) -> list[Line]:
    rest = len(lines) - MOST_LINES
    return lines if rest <= 1 else [*lines[:MOST_LINES], Line("", f"and {rest} more, in the report")]
