"""The samples that coordinates are fitted to."""

from dataclasses import dataclass, replace
from math import inf
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from thalweg_degeneracy.result import Result
from thalweg_degeneracy.samples.diagnostics import effective_sizes
from thalweg_degeneracy.samples.record import Floats, Parameter, Samples
from thalweg_service.errors import ConflictError

MAX_ROWS = 20_000
MAX_PARAMETERS = 100


@dataclass(frozen=True)
class Pilot:
    names: list[str]
    bounds: list[tuple[float, float]]
    values: Floats
    shares: Floats
    """Weights that sum to 1."""
    chain_lengths: tuple[int, ...]

    @classmethod
    def of(cls, result: Result, samples: Samples) -> Self:
        """The sampled parameters among those that were searched."""
        if samples.groups is not None:
            raise ConflictError("These samples are of many posteriors, and coordinates are made for one.")
        determined = {each.name for each in result.derived if each.follows_from}
        determined |= {each.subject for each in result.definitions}
        searched = [samples.parameters[samples.names.index(name)] for name in result.param_names]
        free = [each for each in searched if not (each.bookkeeping or each.name in determined)]
        # A run in earlier coordinates has the parameters themselves only as derived columns.
        names = [each.name for each in free if not each.derived] or [each.name for each in free]
        if not names:
            raise ConflictError("Coordinates replace sampled parameters, and this analysis has none.")
        if len(names) > MAX_PARAMETERS:
            raise ConflictError(f"Coordinates take up to {MAX_PARAMETERS} parameters. Choose some with `params`.")
        sampled = samples.select(names)
        bounds = list(map(_bounds, sampled.parameters, sampled.values.T, strict=True))
        whole = cls(names, bounds, sampled.values, sampled.weights / sampled.weights.sum(), sampled.chain_lengths)
        # Rows of next to no weight, such as a nested run's first, lie far out and would upset the fit.
        return whole if whole.shares.min() * MAX_ROWS >= 1 else whole.resampled(MAX_ROWS)

    def resampled(self, count: int) -> Self:
        """Rows at equal steps of the summed weight, in their order. One that is drawn twice counts double."""
        drawn = np.searchsorted(np.cumsum(self.shares), (np.arange(count) + 0.5) / count)
        rows, repeats = np.unique(drawn, return_counts=True)
        lengths = np.diff(np.searchsorted(rows, np.cumsum([0, *self.chain_lengths])))
        return replace(
            self, values=self.values[rows], shares=repeats / count, chain_lengths=tuple(lengths[lengths > 0])
        )

    def effective_size(self, series: Floats) -> float:
        """The least, if `series` has several columns."""
        return float(effective_sizes(series, self.shares, self.chain_lengths).min())

    def quantiles(self, series: Floats, levels: ArrayLike) -> Floats:
        order = np.argsort(series)
        middles = np.cumsum(self.shares[order]) - self.shares[order] / 2
        return np.asarray(np.interp(np.asarray(levels, dtype=float), middles, series[order]))

    def std(self, series: Floats) -> float:
        return float(np.sqrt(self.shares @ (series - self.shares @ series) ** 2))


def _bounds(parameter: Parameter, column: Floats) -> tuple[float, float]:
    """Rounding puts some samples past a stated bound, and an angle may have been unwrapped."""
    lower = -inf if parameter.lower is None else parameter.lower
    upper = inf if parameter.upper is None else parameter.upper
    least, most = float(column.min()), float(column.max())
    if parameter.period and (upper - lower == inf or least < lower or most > upper):
        lower, upper = (least + most - parameter.period) / 2, (least + most + parameter.period) / 2
    return float(min(lower, least)), float(max(upper, most))
