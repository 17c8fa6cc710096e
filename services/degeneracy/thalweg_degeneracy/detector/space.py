"""The samples as the search sees them: fewer rows, tame coordinates, and columns in an order of their own."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from thalweg_degeneracy.equations.calculus import evaluate
from thalweg_degeneracy.equations.digits import rounded_to
from thalweg_degeneracy.equations.expression import Expr, column, number, operands
from thalweg_degeneracy.samples import Parameter, Samples
from thalweg_degeneracy.samples.record import Floats, listed
from thalweg_degeneracy.screening.definitions import rounding_error
from thalweg_degeneracy.screening.modes import mode_labels, wrapping
from thalweg_degeneracy.table import Indices, Table

MOST_ROWS = 30_000
NEGLIGIBLE_WEIGHT = 1e-6
"""The lightest rows, up to this share in all, are ignored: nested samples stray far outside the posterior."""
NARROW = 1e-6
VAST = 1e30


@dataclass(frozen=True, eq=False)
class Space:
    table: Table
    parameters: tuple[Parameter, ...]
    coordinates: tuple[Expr, ...]
    """Each column of the table in terms of the user's own, which is column 0."""
    rounding_errors: Floats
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
        coordinates = tuple(_coordinate(raw, i, parameter) for i, parameter in enumerate(parameters))
        columns = [evaluate(coordinate, raw.columns[[i]]) for i, coordinate in enumerate(coordinates)]
        table = Table(np.array(columns), raw.weights, raw.chains)
        notes = [f"Fitted on {len(table):,} of the {len(samples.weights):,} rows."] * (len(samples.weights) > MOST_ROWS)
        if angles := [each.name for each, x in zip(parameters, coordinates, strict=True) if _is_angle(x)]:
            notes.append(f"Unwrapped, as angles with samples at both ends of their range: {listed(sorted(angles))}.")
        errors = np.array(
            [rounding_error(values) / _unit(x) for values, x in zip(raw.columns, coordinates, strict=True)]
        )
        return cls(table, parameters, coordinates, errors, mode_labels(table), tuple(notes))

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

    def unit(self, i: int) -> float:
        """Of column `i`, in the user's units."""
        return _unit(self.coordinates[i])

    def own_value(self, i: int, value: float) -> float:
        """A value of column `i` from the user's own origin. An angle stays unwrapped."""
        coordinate = self.coordinates[i]
        value, coordinate = value * self.unit(i), operands("mul", coordinate)[-1]
        is_shifted = coordinate.op == "add" and not _is_angle(coordinate)
        return float(value - coordinate.args[1].value if is_shifted else value)

    def names(self, columns: Iterable[int]) -> list[str]:
        return [self.parameters[i].name for i in columns]


def _weighty_rows(samples: Samples) -> Table:
    lengths = samples.chain_lengths
    chains = np.repeat(np.arange(len(lengths)), lengths) if lengths else None
    table = Table(samples.values.T, samples.weights / samples.weights.sum(), chains)
    kept = table.weights >= table.quantiles(table.weights, [NEGLIGIBLE_WEIGHT])
    return table if kept.all() else table.rows(kept)


def _unit(coordinate: Expr) -> float:
    return float(1 / coordinate.args[0].value) if coordinate.op == "mul" else 1.0


def _is_angle(coordinate: Expr) -> bool:
    return any(arg.op == "mod" for arg in coordinate.args)


def _coordinate(table: Table, i: int, parameter: Parameter) -> Expr:
    """Unwrap an angle, shift a column such as 1187008882.43 ± 0.0004, and scale one whose powers would overflow."""
    x, values = column(0), table.columns[i]
    size = np.abs(values).max()
    if wrap := wrapping(table, values, parameter.period):
        cut, period = wrap
        start = rounded_to(cut - period if cut > 0 else cut, period / 50)
        return Expr("mod", (x - start, number(period))) + start
    if np.ptp(values) < NARROW * size:
        x = x - rounded_to(table.means[i], np.ptp(values))
    return x if 1 / VAST < size < VAST else number(float(f"1e{-round(np.log10(size).clip(-300, 300))}")) * x
