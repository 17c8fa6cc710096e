"""What can be made of a finished comparison. Only drawing imports Matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from thalweg_degeneracy.comparison.matching import Matching
from thalweg_degeneracy.comparison.result import Comparison
from thalweg_degeneracy.comparison.table import latex_table
from thalweg_degeneracy.samples import Samples
from thalweg_service.reporting.drawings import PageDrawings

if TYPE_CHECKING:
    from thalweg_service.reporting.page import Page


@dataclass(frozen=True, eq=False)
class Outputs(PageDrawings):
    comparison: Comparison
    runs: Sequence[Samples]
    """As they were given to `compare`."""

    @cached_property
    def page(self) -> Page:
        from thalweg_degeneracy.comparison.page import report_page

        return report_page(self.comparison, self._matched)

    def latex_table(self) -> str:
        return latex_table(self.comparison, self._matched[0].parameters)

    @cached_property
    def _matched(self) -> list[Samples]:
        return Matching.of(self.runs, self.comparison.options).samples()
