"""The samples as the search sees them: fewer rows, tame coordinates, and columns in an order of their own."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from thalweg_degeneracy.detector.coordinates import Coordinate
from thalweg_degeneracy.equations.calculus import evaluate
from thalweg_degeneracy.equations.expression import column
from thalweg_degeneracy.samples import Parameter, Samples
from thalweg_degeneracy.samples.record import Floats, listed
from thalweg_degeneracy.screening.modes import mode_labels
from thalweg_degeneracy.screening.precision import Precision
from thalweg_degeneracy.table import Indices, Table

MOST_ROWS = 30_000
NEGLIGIBLE_WEIGHT = 1e-6
"""The lightest rows, up to this share in all, are ignored: nested samples stray far outside the posterior."""


@dataclass(frozen=True, eq=False)
class Space:
    table: Table
    parameters: tuple[Parameter, ...]
    coordinates: tuple[Coordinate, ...]
    precisions: tuple[Precision, ...]
    modes: Indices
    """Of each row."""
    notes: tuple[str, ...]

    @classmethod
    def of(cls, samples: Samples, rng: np.random.Generator) -> Self:
        raw = _weighty_rows(samples).thinned(MOST_ROWS, rng)
        # The order follows from the values alone, so that neither names nor the file's order can sway a tie.
        order = sorted(
            range(raw.width), key=lambda i: (raw.columns[i, :500].argsort(kind="stable").tolist(), raw.means[i])
        )
        raw, parameters = raw.select(order), tuple(samples.parameters[i] for i in order)
        coordinates = tuple(Coordinate.of(raw, i, parameter.period) for i, parameter in enumerate(parameters))
        columns = [evaluate(each.applied_to(column(i)), raw.columns) for i, each in enumerate(coordinates)]
        table = Table(np.array(columns), raw.weights, raw.chains)
        precisions = tuple(each.precision(Precision.of(raw.columns[i])) for i, each in enumerate(coordinates))
        notes = []
        if len(samples.weights) > MOST_ROWS:
            notes.append(f"Fitted on {len(table):,} of the {len(samples.weights):,} rows.")
        if angles := sorted(parameters[i].name for i, each in enumerate(coordinates) if each.period):
            notes.append(f"Unwrapped, as angles with samples at both ends of their range: {listed(angles)}.")
        return cls(table, parameters, coordinates, precisions, mode_labels(table), tuple(notes))

    @property
    def is_multimodal(self) -> bool:
        return bool(self.modes.any())

    @cached_property
    def mode_weights(self) -> Floats:
        return np.asarray(np.bincount(self.modes, self.table.weights), dtype=float)

    @cached_property
    def multimodal_columns(self) -> frozenset[int]:
        """Those that tell the modes apart."""
        tables = [self.mode(index) for index in range(len(self.mode_weights))]
        gaps = np.ptp([table.means for table in tables], axis=0)
        return frozenset(np.flatnonzero(gaps > np.mean([table.scales for table in tables], axis=0)).tolist())

    def mode(self, index: int) -> Table:
        return self.table.rows(self.modes == index) if self.is_multimodal else self.table

    def names(self, columns: Iterable[int]) -> list[str]:
        return [self.parameters[i].name for i in columns]


def _weighty_rows(samples: Samples) -> Table:
    lengths = samples.chain_lengths
    chains = np.repeat(np.arange(len(lengths)), lengths) if lengths else None
    table = Table(samples.values.T, samples.weights / samples.weights.sum(), chains)
    kept = table.weights >= table.quantiles(table.weights, [NEGLIGIBLE_WEIGHT])
    return table if kept.all() else table.rows(kept)
