"""What each column is to the search: basic, a copy, defined by others, or one of a crowd of derived columns."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from thalweg_degeneracy.detector.finding import Finding, find
from thalweg_degeneracy.detector.space import Space
from thalweg_degeneracy.equations.expression import columns_of, uses
from thalweg_degeneracy.equations.forms import shapes_of
from thalweg_degeneracy.fitting.engine import Candidate
from thalweg_degeneracy.options import Options
from thalweg_degeneracy.samples.record import Floats
from thalweg_degeneracy.screening.definitions import Definition, plain_definitions
from thalweg_service.progress import silent

CROWD = 10
"""More derived columns than this would bury the others in a list."""
USEFUL = 2.0
"""In a crowd, a derived column that helps to write this many others ranks with the sampled ones."""
TWIN = 2.5
"""The mutual information, in nats, from which a derived column and a sampled one are much the same thing."""


@dataclass(frozen=True, eq=False)
class Roles:
    order: list[int]
    """From the most basic column to the least."""
    derived: frozenset[int]
    definitions: dict[int, Finding]
    """Of the columns that are plain functions of more basic ones."""
    useful: frozenset[int]
    """Those that some other column can be written in."""
    twins: frozenset[frozenset[int]]
    """Pairs of a derived column and a sampled one that it all but copies."""
    minor: frozenset[int]
    """Searched after the others, and listed after them."""
    crowd: frozenset[int]
    """Not searched."""

    @classmethod
    def of(cls, space: Space, information: Floats, options: Options) -> Self:
        derived = frozenset(i for i, parameter in enumerate(space.parameters) if parameter.derived)
        proposed, order, usefulness = plain_definitions(space.table, space.precisions, derived)
        definitions = {each.subject: finding for each in proposed if (finding := _confirmed(space, each, options))}
        inputs = {i for subject, each in definitions.items() if len(each.used) > 2 for i in each.used - {subject}}
        useful = frozenset(np.flatnonzero(usefulness).tolist())
        minor, crowd = frozenset(definitions.keys() - inputs), frozenset[int]()
        if not options.params and len(derived - inputs - minor) > CROWD:
            restated = {i for i, each in definitions.items() if each.used & derived == {i}}
            minor |= restated | {i for i in derived if usefulness[i] < USEFUL}
            crowd = derived - inputs
        twins = [(i, j) for i, j in np.argwhere(information > TWIN).tolist() if (i in derived) != (j in derived)]
        # People write S₈ in Ωm, and so want Ωm in their degeneracies even where Ωc was sampled.
        minor |= {i for i, j in twins if i not in useful and j in useful - minor - definitions.keys()}
        return cls(order, derived, definitions, useful, frozenset(map(frozenset, twins)), minor, crowd)

    @property
    def searched(self) -> list[int]:
        """All but the crowd, and the columns that are a function of one other."""
        copies = {subject for subject, finding in self.definitions.items() if len(finding.used) == 2}
        return [i for i in self.order if i not in self.crowd | copies]

    def is_minor(self, columns: frozenset[int]) -> bool:
        return columns in self.twins or not self.minor.isdisjoint(columns)

    def is_derivation(self, columns: Collection[int]) -> bool:
        """Whether a thin relation among these would be how the files' derived columns follow from sampled ones."""
        return len(columns) > 2 and 0 < len(self.derived.intersection(columns)) < len(columns)

    def is_of_interest(self, i: int, j: int) -> bool:
        """Whether people would plot the two together: both sampled, both derived, or both used in definitions."""
        are_alike = (i in self.derived) == (j in self.derived) or {i, j} <= self.useful
        return are_alike and self.minor.isdisjoint((i, j))

    def may_join_group(self, i: int) -> bool:
        """In a crowd, each derived column would only be found to follow from the sampled ones."""
        return i not in self.definitions and not (self.crowd and i in self.derived)

    def inputs(self, i: int) -> list[int]:
        """What a minor column is defined from."""
        return sorted(self.definitions[i].used - {i}) if i in self.minor and i in self.definitions else []

    def least_basic(self, finding: Finding) -> int:
        """By preference a derived column, and then one that the equation can be solved for."""
        equation = finding.winner.equation
        alone = {i for shape in shapes_of(equation) for i in columns_of(shape) if columns_of(shape) == {i}}
        solvable = {finding.columns[i] for i in alone if uses(equation)[i] == 1}
        return max(finding.used, key=lambda i: (i in self.derived, i in solvable, self.order.index(i)))


def _confirmed(space: Space, definition: Definition, options: Options) -> Finding | None:
    columns, candidates = (definition.subject, *definition.inputs), [Candidate(definition.equation)]
    finding = find(space, columns, None, lambda *_: candidates, options, silent)
    return finding if finding and finding.is_exact(space) else None
