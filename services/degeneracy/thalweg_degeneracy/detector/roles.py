"""What each column is to the search: basic, a copy, defined by others, or one of a crowd of derived columns."""

from dataclasses import dataclass
from typing import Self

from thalweg_degeneracy.detector.finding import Finding, find
from thalweg_degeneracy.detector.space import Space
from thalweg_degeneracy.equations.expression import columns_of, nodes
from thalweg_degeneracy.equations.forms import shapes_of
from thalweg_degeneracy.fitting.engine import Candidate
from thalweg_degeneracy.options import Options
from thalweg_degeneracy.screening.definitions import Definition, plain_definitions
from thalweg_service.progress import silent

CROWD = 10
"""More derived columns than this would bury the others in a list."""
USEFUL = 2.0
"""In a crowd, a derived column that helps to write this many others ranks with the sampled ones."""


@dataclass(frozen=True, eq=False)
class Roles:
    order: list[int]
    """From the most basic column to the least."""
    derived: frozenset[int]
    definitions: dict[int, Finding]
    """Of the columns that are plain functions of more basic ones."""
    minor: frozenset[int]
    """Searched after the others, and listed after them."""
    crowd: frozenset[int]
    """Not searched."""

    @classmethod
    def of(cls, space: Space, options: Options) -> Self:
        derived = frozenset(i for i, parameter in enumerate(space.parameters) if parameter.derived)
        proposed, order, usefulness = plain_definitions(space.table, space.rounding_errors, derived)
        definitions = {each.subject: finding for each in proposed if (finding := _confirmed(space, each, options))}
        inputs = {i for subject, each in definitions.items() if len(each.used) > 2 for i in each.used - {subject}}
        minor = frozenset(definitions.keys() - inputs)
        if options.params or len(derived - inputs - minor) <= CROWD:
            return cls(order, derived, definitions, minor, crowd=frozenset())
        restated = {i for i, each in definitions.items() if each.used & derived == {i}}
        minor |= restated | {i for i in derived if usefulness[i] < USEFUL}
        return cls(order, derived, definitions, minor, crowd=derived - inputs)

    @property
    def searched(self) -> list[int]:
        """All but the crowd, and the columns that are a function of one other."""
        copies = {subject for subject, finding in self.definitions.items() if len(finding.used) == 2}
        return [i for i in self.order if i not in self.crowd | copies]

    def may_join_group(self, i: int) -> bool:
        """In a crowd, each derived column would only be found to follow from the sampled ones."""
        return i not in self.definitions and not (self.crowd and i in self.derived)

    def inputs(self, i: int) -> list[int]:
        """What a minor column is defined from."""
        return sorted(self.definitions[i].used - {i}) if i in self.minor and i in self.definitions else []

    def least_basic(self, finding: Finding) -> int:
        """By preference a derived column, and then one that the equation can be solved for."""
        equation = finding.winner.equation
        uses = [finding.columns[node.value] for node in nodes(equation) if node.op == "column"]
        alone = {finding.columns[min(used)] for used in map(columns_of, shapes_of(equation)) if len(used) == 1}
        return max(
            finding.used, key=lambda i: (i in self.derived, uses.count(i) == 1 and i in alone, self.order.index(i))
        )


def _confirmed(space: Space, definition: Definition, options: Options) -> Finding | None:
    columns, candidates = (definition.subject, *definition.inputs), [Candidate(definition.equation)]
    finding = find(space, columns, None, lambda *_: candidates, options, silent)
    return finding if finding and finding.is_exact(space) else None
