"""What a command prints, and the files that it writes beside that."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from thalweg.cli.options import Force
from thalweg.paths import format_of, write
from thalweg.progress_bar import progress_bar
from thalweg.terminal import harmless
from thalweg_service.errors import ConflictError, InvalidInputError
from thalweg_service.files import check_writable

if TYPE_CHECKING:
    from thalweg.reports import Reported

Document = Mapping[str, Any]


def _folder_option(help: str) -> Any:
    return typer.Option(help=help, file_okay=False, metavar="DIR")


@dataclass(frozen=True)
class Output:
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False

    def show(self, text: object, document: Document) -> None:
        print(_as_json(document) if self.as_json else harmless(str(text)), flush=True)


@dataclass(frozen=True)
class ReportOutput(Output):
    report: Annotated[
        Path | None, typer.Option(help="Write the report to this .html file.", dir_okay=False, metavar="FILE")
    ] = None
    no_report: Annotated[bool, typer.Option("--no-report", help="Write no report.")] = False
    figures: Annotated[Path | None, _folder_option("Write each figure here, as PDF.")] = None

    def __post_init__(self) -> None:
        """A bad name is refused before the work, and not after it."""
        if self.report:
            format_of(self.report, ["html"])

    def deliver(
        self,
        text: object,
        document: Document,
        source: Reported,
        default_report: str | None = None,
        saved: Mapping[str, Path] | None = None,
    ) -> None:
        """Show the result, also if its files cannot be written, and say where they and any already `saved` are."""
        if not self.as_json:
            self.show(text, document)
        written = {kind: str(path.absolute()) for kind, path in (saved or {}).items()}
        try:
            for kind, path in self._write(source, default_report):
                written[kind] = str(path.absolute())
        finally:
            if written or self.as_json:
                lines = [f"{kind.capitalize()}: {path}" for kind, path in written.items()]
                self.show("\n".join(lines), {**document, **written})

    def _write(self, source: Reported, default_report: str | None) -> Iterator[tuple[str, Path]]:
        if self.figures:
            with progress_bar("figures") as progress:
                for done, name in enumerate(names := source.figures()):
                    progress(done / len(names), name)
                    source.save_figure(name, self.figures / f"{name}.pdf")
            yield "figures", self.figures
        if (report := self.report or default_report) and not self.no_report:
            yield "report", source.save_report(report)


@dataclass(frozen=True)
class AnalysisOutput(ReportOutput):
    exports: Annotated[
        Path | None, _folder_option("Write an analysis's equations and coordinates here, for papers and samplers.")
    ] = None

    def _write(self, source: Reported, default_report: str | None) -> Iterator[tuple[str, Path]]:
        if self.exports:
            from thalweg_degeneracy.exports import FILE_NAMES

            if not hasattr(source, "export"):
                raise InvalidInputError("Only an analysis has equations to export.")
            for language, name in FILE_NAMES.items():
                with suppress(ConflictError):  # as when there are no sampled parameters to make coordinates of
                    write(self.exports / name, [source.export(language).encode()])
            yield "exports", self.exports
        yield from super()._write(source, default_report)


@dataclass(frozen=True)
class Keeping:
    save: Annotated[
        Path | None, typer.Option(help="Save the estimator to this .safetensors file.", dir_okay=False, metavar="FILE")
    ] = None
    force: Force = False

    def file(self, default: Path | None = None) -> Path | None:
        """Where the estimator is to go. A bad name is refused before the training, and not after it."""
        if file := (self.save.expanduser() if self.save else default):
            format_of(file, ["safetensors"])
            check_is_new(file, self.force, "Give --save another name")
            file.parent.mkdir(parents=True, exist_ok=True)
            check_writable(file.parent)
        return file


def check_is_new(file: Path, force: bool, advice: str = "Choose another name") -> None:
    if file.expanduser().exists() and not force:
        raise InvalidInputError(f"{file} exists. {advice}, or replace it with --force.")


def _as_json(document: Document) -> str:
    """In printable ASCII, which means the same on every terminal."""
    from thalweg.encoding import as_json

    text = as_json(document).decode()
    return re.sub(r"[^ -~]+", lambda found: json.dumps(found[0])[1:-1], text)
