"""Text tables: CSV, TSV, or columns set apart by spaces, as LALInference and many others write."""

import re
from dataclasses import replace

import numpy as np

from thalweg_degeneracy.readers import lalinference
from thalweg_degeneracy.readers.files import File
from thalweg_degeneracy.readers.options import ReadOptions
from thalweg_degeneracy.readers.unnamed import TOOK_TWO_COLUMNS, as_weight_and_misfit, is_getdist_chain
from thalweg_degeneracy.samples import Draws, Parameter
from thalweg_degeneracy.samples.limits import check_size
from thalweg_degeneracy.samples.record import listed
from thalweg_service.tables import TextTable, read_table


def load(file: File) -> TextTable:
    return read_table(file.path, file.name, check_size)


def as_draws(table: TextTable, format_name: str) -> Draws:
    """Every column of numbers, under the names in the header if there is one."""
    names = [_as_typed(name) or f"Unnamed: {i}" for i, name in enumerate(table.names)]
    draws = Draws(table.values, tuple(map(Parameter.named, names)), format_name, notes=table.notes)
    if table.text_columns:
        text = [names[i] if names else f"column {i + 1}" for i in table.text_columns]
        draws = draws.noting(f"Set aside as text: {listed(text)}.")
    edges = (i for i in (0, table.values.shape[1] - 1) if not (names and table.names[i]))
    dropped = {*table.text_columns, *(i for i in edges if np.isnan(table.values[:, i]).all())}
    return draws.without_columns(dropped) if dropped else draws


def read(table: TextTable, options: ReadOptions) -> Draws:
    if options.param_names and len(table.header) != table.values.shape[1]:
        table = replace(table, header=())
    draws = as_draws(table, "text table")
    if lalinference.recognises(draws):
        return lalinference.described(draws)
    if (
        draws.parameters
        or options.weight_column
        or options.log_weight_column
        or options.param_names
        or not is_getdist_chain(table.name, draws.values)
    ):
        return draws
    return replace(as_weight_and_misfit(draws), format="GetDist or MultiNest, without names").noting(TOOK_TWO_COLUMNS)


def _as_typed(name: str) -> str:
    """Less the apostrophe that keeps a spreadsheet from running the name as a formula."""
    return re.sub(r"^'(?=\s*[-=+@])", "", name)
