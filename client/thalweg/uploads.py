"""Whatever a user holds in memory or on disk, as files to upload."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thalweg.connection import Connection, as_json
from thalweg.paths import is_path
from thalweg_service.errors import InvalidInputError


def post_files(
    connection: Connection, path: str, files: Sequence[tuple[str, str, Path]], options: Mapping[str, Any]
) -> Any:
    """Stream files, each given as its field, its name and its path, with options as the form's other fields."""
    with ExitStack() as stack:
        parts = [(field, (name, stack.enter_context(source.open("rb")))) for field, name, source in files]
        form = {name: _field(value) for name, value in options.items() if value is not None}
        return connection.call("POST", path, files=parts, data=form)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def as_numbers(source: Any) -> NDArray[Any]:
    """A masked value counts as missing."""
    try:
        array = np.asanyarray(source)
    except ValueError as error:
        raise InvalidInputError(f"The rows differ in length: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InvalidInputError(f"Expected an array of numbers, not this {type(source).__name__} of {array.dtype}.")
    return np.ma.filled(array.astype(float), np.nan) if np.ma.is_masked(array) else np.asarray(array)


def as_file(source: Any, spare: Path) -> Path:
    """A path as it is, a DataFrame as CSV, and any other table as .npy."""
    if is_path(source):
        return Path(source).expanduser()
    if hasattr(source, "to_csv"):
        source.to_csv(spare.with_suffix(".csv"), index=False)
        return spare.with_suffix(".csv")
    np.save(spare.with_suffix(".npy"), as_numbers(source))
    return spare.with_suffix(".npy")


def _field(value: Any) -> str:
    return value if isinstance(value, str) else as_json(value).decode()
