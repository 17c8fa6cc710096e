"""The report and figures that a service draws of an analysis, an estimator or a study."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from thalweg.connection import Connection, FilePath
from thalweg.display import Shown


@dataclass(frozen=True, repr=False)
class Reported(Shown):
    _connection: Connection
    _path: str
    id: str

    def save_report(self, path: FilePath) -> Path:
        """Write the self-contained HTML report."""
        return self._connection.download(f"{self._path}/report", path)

    def figures(self) -> dict[str, str]:
        """The caption of each figure, by name."""
        return {figure["name"]: figure["caption"] for figure in self._connection.get(f"{self._path}/figures")}

    def save_figure(self, name: str, path: FilePath) -> Path:
        """Write one figure as .png, .svg or .pdf."""
        return self._save(f"figures/{quote(name, safe='')}", path)

    def _save(self, resource: str, path: FilePath) -> Path:
        query = {"format": Path(path).suffix.removeprefix(".").lower()}
        return self._connection.download(f"{self._path}/{resource}", path, params=query)
