"""A stored suite. Its data stay on disk, and are read a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from thalweg_service.errors import InvalidInputError
from thalweg_service.schema import Record

DATA_FILE = "data.npy"
TABLES_FILE = "tables.npz"
DESCRIPTION_FILE = "suite.json"
_ROWS_AT_ONCE, _VALUES_AT_ONCE = 2**12, 2**21

Part = Literal["training", "validation", "test"]
PARTS: tuple[Part, ...] = ("training", "validation", "test")


class SuiteDescription(Record):
    version: Literal[1] = 1
    param_names: tuple[str, ...]
    ranges: tuple[tuple[float, float], ...]
    """The prior's ends for each parameter."""
    data_shape: tuple[int, ...]
    """Of one observation."""
    n_observations: int
    n_simulations: int
    """Observations with the same parameters are of one simulation."""
    split: dict[Part, int]
    """How many simulations are trained on, stop and calibrate the training, and are kept for evaluation."""
    periodic: bool
    symmetric: bool
    checksum: str
    """Of the data. It tells a second suite from a second copy of the one that was trained on."""
    notes: list[str]
    """What was assumed."""


@dataclass(frozen=True)
class Suite:
    description: SuiteDescription
    data: NDArray[Any]
    theta: NDArray[np.float64]
    """A row for each observation."""
    part: NDArray[np.int8]
    """Where each observation belongs, as a place in `PARTS`."""
    always_positive: NDArray[np.bool_]

    @classmethod
    def open(cls, folder: Path) -> Self:
        description = SuiteDescription.model_validate_json((folder / DESCRIPTION_FILE).read_bytes())
        with np.load(folder / TABLES_FILE) as tables:
            return cls(description, np.load(folder / DATA_FILE, mmap_mode="r"), **tables)

    def rows(self, part: Part | None) -> NDArray[np.intp]:
        return np.arange(len(self.part)) if part is None else np.flatnonzero(self.part == PARTS.index(part))

    def read(self, rows: NDArray[np.intp]) -> Tensor:
        return torch.from_numpy(np.asarray(self.data)[rows])

    def batches(self, names: Sequence[str], part: Part | None = None) -> Iterator[tuple[Tensor, Tensor]]:
        """The named parameters and the data, in order, of one part or of the whole suite."""
        theta, rows = self.theta[:, columns_of(self.description, names)], self.rows(part)
        batches = (rows[batch] for batch in slices(len(rows), self.data[0].size))
        return ((torch.from_numpy(theta[batch]), self.read(batch)) for batch in batches)


def columns_of(description: SuiteDescription, names: Sequence[str]) -> list[int]:
    known = description.param_names
    for name in names:
        if name not in known:
            raise InvalidInputError(f"the data set has no parameter {name!r}; it has {', '.join(known)}")
        if names.count(name) > 1:
            raise InvalidInputError(f"the parameter {name!r} is named twice")
    return [known.index(name) for name in names]


def slices(rows: int, row_size: int) -> Iterator[slice]:
    """Runs of rows that are small enough to hold in memory."""
    step = max(1, min(_ROWS_AT_ONCE, _VALUES_AT_ONCE // row_size))
    return (slice(start, start + step) for start in range(0, rows, step))
