"""The report and figures that a service draws of an analysis, an estimator or a study."""

from dataclasses import dataclass
from pathlib import Path

from thalweg.connection import Connection, segment
from thalweg.display import Shown
from thalweg.paths import FilePath, format_of
from thalweg_service.reporting.formats import IMAGE_TYPES


@dataclass(frozen=True, repr=False)
class Reported(Shown):
    _connection: Connection
    _path: str
    id: str

    def save_report(self, path: FilePath) -> Path:
        """Write the self-contained HTML report."""
        format_of(path, "html")
        return self._connection.download(f"{self._path}/report", path)

    def figures(self) -> dict[str, str]:
        """The caption of each figure, by name."""
        return {figure["name"]: figure["caption"] for figure in self._connection.get(f"{self._path}/figures")}

    def save_figure(self, name: str, path: FilePath) -> Path:
        """Write one figure as .png, .svg or .pdf."""
        return self._save(f"figures/{segment(name)}", path, *IMAGE_TYPES)

    def _save(self, resource: str, path: FilePath, *formats: str) -> Path:
        return self._connection.download(f"{self._path}/{resource}", path, params={"format": format_of(path, *formats)})
