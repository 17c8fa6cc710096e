"""Whatever a user holds in memory or on disk, as files to upload."""

import copy
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from thalweg.connection import Connection, as_json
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


def is_path(source: object) -> bool:
    return isinstance(source, str | PathLike)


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


def write_samples(source: Any, names: Sequence[str] | None, weights: ArrayLike | None, folder: Path) -> dict[str, Any]:
    """Write GetDist samples or a table into `folder`, and return the options that read them back."""
    if hasattr(source, "saveAsText"):
        if weights is not None:
            raise InvalidInputError("GetDist samples bring their own weights. Leave weights out.")
        exact = copy.copy(source)
        exact.precision = "%.17g"
        exact.saveAsText(str(folder / "samples"))
        return {"param_names": names}
    if hasattr(source, "columns"):
        # anesthetic keeps the weights in the index, and labels as a second level of the columns.
        weights = source.get_weights() if weights is None and hasattr(source, "get_weights") else weights
        columns = [source.iloc[:, i].to_numpy() for i in range(source.shape[1])]
        names = list(map(str, source.columns.get_level_values(0))) if names is None else names
        unweighted = None  # as in a file, a column may be named as the weights
    elif isinstance(source, Mapping):
        columns, names, unweighted = list(map(as_numbers, source.values())), names or list(source), None
    else:
        table = as_numbers(source)
        if table.ndim != 2 or names is None:
            raise InvalidInputError("An array needs a row a sample, a column a parameter, and param_names.")
        columns, unweighted = list(table.T), "none"
    if len(names) != len(columns):
        raise InvalidInputError(f"param_names has {len(names)} names for {len(columns)} columns.")
    if weights is None:
        _write_parquet(columns, names, folder)
        return {"weight_column": unweighted}
    weight_column = "weight"
    while weight_column in names:
        weight_column += "_"
    _write_parquet([as_numbers(weights), *columns], [weight_column, *names], folder)
    return {"weight_column": weight_column}


def _write_parquet(columns: Sequence[Any], names: Sequence[str], folder: Path) -> None:
    import pyarrow
    import pyarrow.parquet

    if len(shapes := {column.shape for column in columns}) > 1:
        raise InvalidInputError(f"The columns and any weights must have one length, not the shapes {sorted(shapes)}.")
    table = pyarrow.table(list(columns), names=list(map(str, names)))
    pyarrow.parquet.write_table(table, folder / "samples.parquet", compression="none", use_dictionary=False)


def _field(value: Any) -> str:
    return value if isinstance(value, str) else as_json(value).decode()
