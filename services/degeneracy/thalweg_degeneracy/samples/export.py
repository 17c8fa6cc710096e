"""Columns as a file to download."""

import csv
import io
from collections.abc import Iterator, Mapping
from typing import Literal

import numpy as np

from thalweg_degeneracy.samples.record import Floats, Samples
from thalweg_degeneracy.samples.resemblance import could_be_a_parameter

TableFormat = Literal["csv", "parquet"]
MEDIA_TYPES: dict[TableFormat, str] = {"csv": "text/csv; charset=utf-8", "parquet": "application/vnd.apache.parquet"}
VALUES_A_PIECE = 2**20


def table_columns(samples: Samples, extra: Mapping[str, Floats] | None = None) -> dict[str, Floats]:
    """The weights, the chain numbers if there are several, the parameters and then `extra`, under distinct names."""
    own = dict(zip(samples.names, samples.values.T, strict=True))
    leading = {"sample_weight" if could_be_a_parameter(samples.weights) else "weight": samples.weights}
    if len(samples.chain_lengths) > 1:
        leading["chain"] = np.repeat(np.arange(1.0, len(samples.chain_lengths) + 1), samples.chain_lengths)
    columns = {_unused(name, own): column for name, column in leading.items()} | own
    for name, column in (extra or {}).items():
        columns[_unused(name, columns)] = column
    return columns


def table_bytes(columns: Mapping[str, Floats], table_format: TableFormat) -> Iterator[bytes]:
    """The file in pieces, with every digit of every value."""
    import pyarrow as pa
    from pyarrow import csv as arrow_csv
    from pyarrow import parquet

    table, sink = pa.table(dict(columns)), _Pieces()
    if table_format == "csv":
        yield _csv_header(table.column_names)
        writer = arrow_csv.CSVWriter(sink, table.schema, write_options=arrow_csv.WriteOptions(include_header=False))
    else:
        writer = parquet.ParquetWriter(sink, table.schema, use_dictionary=False)
    with writer:
        for batch in table.to_batches(max_chunksize=max(1, VALUES_A_PIECE // len(columns))):
            writer.write_batch(batch)
            yield sink.take()
    yield sink.take()


class _Pieces(io.BytesIO):
    def take(self) -> bytes:
        piece = self.getvalue()
        self.seek(0)
        self.truncate()
        return piece


def _unused(name: str, taken: Mapping[str, Floats]) -> str:
    return _unused(f"sample_{name}", taken) if name in taken else name


def _csv_header(names: list[str]) -> bytes:
    """A spreadsheet would run a name that starts like a formula, so an apostrophe marks it as text."""
    line = io.StringIO()
    as_text = [f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name for name in names]
    csv.writer(line, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow(as_text)
    return line.getvalue().encode("utf-8" if line.getvalue().isascii() else "utf-8-sig")
