"""Parquet."""

from typing import TYPE_CHECKING

import numpy as np

from thalweg_degeneracy.readers.archives import check_unpacked, unpacked_limit
from thalweg_degeneracy.readers.files import File
from thalweg_degeneracy.readers.options import ReadOptions
from thalweg_degeneracy.readers.runs import Files, Kind, Run, of_one_format
from thalweg_degeneracy.readers.variables import from_variables
from thalweg_degeneracy.samples import Draws
from thalweg_degeneracy.samples.limits import check_size
from thalweg_service.errors import InvalidInputError

if TYPE_CHECKING:
    import pyarrow as pa


def find(files: Files) -> list[Run]:
    return of_one_format(files, lambda file: file.head().startswith(b"PAR1"), _read, Kind.TABLE)


def _read(file: File, options: ReadOptions) -> Draws:
    from pyarrow import parquet  # Arrow is slow to import.

    with parquet.ParquetFile(file.path) as source:
        groups = [source.metadata.row_group(i) for i in range(source.num_row_groups)]
        check_size(source.metadata.num_rows, source.metadata.num_columns)
        cells = sum(group.column(i).num_values for group in groups for i in range(group.num_columns))
        check_unpacked(max(8 * cells, sum(group.total_byte_size for group in groups)), unpacked_limit(file.size))
        names = source.schema_arrow.names
        if len(set(names)) < len(names):
            raise InvalidInputError("two columns have the same name.")
        arrays = {name: _as_numpy(source.read([name]).column(name).combine_chunks()) for name in names}
        if (name := options.group_column) and name in names:
            arrays[name] = np.array(source.read([name]).column(name).to_pylist(), object)
    return from_variables(arrays, "Parquet")


def _as_numpy(column: pa.Array) -> np.ndarray:
    """Nulls become NaN, lists of one length become an axis, and anything else an array that is set aside."""
    import pyarrow as pa

    kind = column.type
    is_list = pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind) or pa.types.is_large_list(kind)
    if is_list and not column.null_count and len(column.value_lengths().unique()) == 1:
        items = _as_numpy(column.flatten())
        return items.reshape(len(column), -1, *items.shape[1:]) if items.ndim else items
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        # Arrow's own to_numpy would import pandas.
        numbers = np.full(len(column), np.nan)
        present = np.from_dlpack(column.is_valid().cast(pa.uint8())).view(bool)
        numbers[present] = np.from_dlpack(column.drop_null().cast(pa.float64(), safe=False))
        return numbers
    return np.array("")
