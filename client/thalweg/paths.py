"""The files that users name."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from thalweg_service.errors import InvalidInputError
from thalweg_service.files import replacing
from thalweg_service.ids import is_id

FilePath = str | PathLike[str]


def is_path(source: object) -> bool:
    return isinstance(source, str | PathLike)


def paths_in(source: Any) -> list[Path] | None:
    """None unless `source` is a path or a list of them."""
    items = source if isinstance(source, list | tuple) else [source]
    return [Path(item).expanduser() for item in items] if all(map(is_path, items)) else None


def could_name_a_model(source: object) -> bool:
    """A plain word that is no id. The inference side knows the toy models' names, and lists them if it is none."""
    return isinstance(source, str) and source.isidentifier() and not is_id(source)


def title_of(paths: Sequence[Path], are_groups: bool) -> str:
    """A run goes by its first file, and a catalogue of files by their folder."""
    first = paths[0].resolve()
    return first.parent.name if are_groups and len(paths) > 1 else first.stem


def is_estimator_file(path: Path) -> bool:
    """A safetensors file starts with the length of its JSON header, in eight bytes."""
    if not path.is_file():
        return path.suffix == ".safetensors"
    with path.open("rb") as file:
        return file.read(10)[7:] == b'\0{"' or path.suffix == ".safetensors"


def format_of[Format: str](path: FilePath, formats: Iterable[Format]) -> Format:
    """Which of `formats` the name of a file to write asks for. So no slip puts a report in the place of a chain."""
    by_suffix = {f".{each}": each for each in formats}
    if (suffix := Path(path).suffix.lower()) not in by_suffix:
        raise InvalidInputError(f"The name {path} must end in {' or '.join(by_suffix)}.")
    return by_suffix[suffix]


def write(path: FilePath, pieces: Iterable[bytes]) -> Path:
    """The file is replaced whole, or not at all."""
    target = Path(path).expanduser()
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target) as draft, draft.open("wb") as file:
        file.writelines(pieces)
    return target
