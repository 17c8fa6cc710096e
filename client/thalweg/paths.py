"""The files that users name."""

from os import PathLike
from pathlib import Path

from thalweg_service.errors import InvalidInputError

FilePath = str | PathLike[str]


def is_path(source: object) -> bool:
    return isinstance(source, str | PathLike)


def format_of(path: FilePath, *formats: str) -> str:
    """Which of `formats` the name of a file to write asks for. So no slip puts a report in the place of a chain."""
    if (suffix := Path(path).suffix.removeprefix(".").lower()) not in formats:
        raise InvalidInputError(f"The name {path} must end in {' or '.join(f'.{each}' for each in formats)}.")
    return suffix
