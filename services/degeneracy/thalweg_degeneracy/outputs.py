"""What can be made of a finished analysis. Only drawing imports Matplotlib."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from thalweg_degeneracy import exports
from thalweg_degeneracy.result import Result
from thalweg_degeneracy.samples import Samples
from thalweg_degeneracy.samples.export import TableFormat, table_bytes
from thalweg_service.reporting.drawings import Drawings

if TYPE_CHECKING:
    from thalweg_service.reporting.figures import Plot


@dataclass(frozen=True, eq=False)
class Outputs(Drawings):
    result: Result
    samples: Samples
    title: str | None = None

    def report(self) -> str:
        from thalweg_degeneracy.report.page import report_html

        return report_html(self.result, self.samples, self.title)

    def plots(self) -> list[Plot]:
        return self._plots

    def export(self, language: exports.Language, relation: int | None) -> str:
        if language not in exports.WRITERS and relation is None:
            return self._coordinates[language]
        return exports.export(self.result, self.samples, language, relation)

    def table(self, table_format: TableFormat) -> Iterator[bytes]:
        """The samples, with a new column for each degeneracy."""
        return table_bytes(exports.columns_with_combinations(self.result, self.samples), table_format)

    @cached_property
    def _coordinates(self) -> dict[exports.Language, str]:
        return exports.coordinate_exports(self.result, self.samples)

    @cached_property
    def _plots(self) -> list[Plot]:
        from thalweg_degeneracy.report.plots import all_plots

        return all_plots(self.result, self.samples)
