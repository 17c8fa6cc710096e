"""What an engine is: something that proposes equations for one tuple of columns."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from thalweg_degeneracy.equations.expression import Expr
from thalweg_degeneracy.options import Options
from thalweg_degeneracy.table import Table
from thalweg_service.progress import Progress


class Candidate(NamedTuple):
    equation: Expr
    """F in the table's own units, from `forms.weighted_sum` or `forms.as_equation`. Its constants are refitted."""
    target: int | None = None
    """The column that was regressed on the others, or None where all were treated alike."""


class Engine(Protocol):
    def __call__(self, table: Table, options: Options, progress: Progress) -> Iterable[Candidate]:
        """Propose forms of several lengths. In log mode the table already holds logarithms."""
