"""Nameless weighted columns, which is all that screening and fitting see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from thalweg_degeneracy.samples import effective_sizes, kish_size
from thalweg_degeneracy.samples.record import Floats, Mask

Indices = NDArray[np.intp]

RESOLUTION = 1e-10
"""The least scatter that arithmetic resolves, in standard deviations: double precision, less digits that cancel."""
FAR = 2.5
"""In widths of the central 90%. It is 8σ, which no normal sample reaches."""
CLIP = 3.0
"""In standard deviations. Clipping there bounds a stray, and changes a normal variance by only 0.5%."""
ONE_SIGMA = (0.16, 0.84)
"""The quantiles of a normal distribution at one standard deviation."""
TAIL = 0.005
"""The share of the weight at each end of a column that a range leaves out, so that no single row can set it."""
STRAYS = 0.1
"""The share of the rows that may be strays: about as many as the noise model's Student's t can bear."""
ROWS_A_TERM = 10
"""The usual rule of thumb for the rows that a regression needs for each of its terms."""
BLOCKS = 20
"""A chain is cut into so many stretches, each taken to be independent of all but its neighbours."""
LEAST_GROUP_ROWS = 12
"""Thinning leaves fewer groups rather than smaller ones, whose own means would take over a twelfth of the rows."""


@dataclass(frozen=True, eq=False)
class Table:
    columns: Floats
    """A row a parameter, in the samples' own units."""
    weights: Floats
    """They add up to 1."""
    chains: Indices | None = None
    """The chain that each row comes from, or None for independent draws."""
    groups: Indices | None = None
    """The group of each row, in rising order. Deviations are then measured within each group."""

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def width(self) -> int:
        return len(self.columns)

    @cached_property
    def means(self) -> Floats:
        return np.asarray(self.columns @ self.weights)

    @cached_property
    def scales(self) -> Floats:
        return np.asarray(self.std(self.columns))

    @cached_property
    def independent_size(self) -> float:
        return kish_size(self.weights)

    @cached_property
    def chain_lengths(self) -> list[int]:
        return [] if self.chains is None else np.unique(self.chains, return_counts=True)[1].tolist()

    def centred(self, series: Floats) -> Floats:
        if self.groups is None:
            return np.asarray(series - (series @ self.weights)[..., None])
        starts, lengths, totals = self._group_spans
        means = np.add.reduceat(series * self.weights, starts, axis=-1) / totals
        return series - np.repeat(means, lengths, axis=-1)

    @cached_property
    def _group_spans(self) -> tuple[Indices, Indices, Floats]:
        _, starts, lengths = np.unique(np.asarray(self.groups), return_index=True, return_counts=True)
        return starts, lengths, np.add.reduceat(self.weights, starts)

    @cached_property
    def entropies(self) -> Floats:
        """Of each column, from the spacing of its quantiles, less the constant that makes it ln σ for a normal one.

        A value that many rows share is spread halfway to its neighbours.
        """
        levels = np.linspace(0, 1, 3 + round(self.independent_size**0.5))
        entropies = []
        for column in self.columns if self.groups is None else self.centred(self.columns):
            values, inverse = np.unique(column, return_inverse=True)
            edges = np.r_[values[0], (values[1:] + values[:-1]) / 2, values[-1]]
            quantiles = np.interp(levels, np.r_[0, np.cumsum(np.bincount(inverse, self.weights))], edges)
            entropies.append(np.log(np.diff(quantiles) / levels[1] + 1e-300).mean())
        return np.asarray(np.array(entropies) - np.log(2 * np.pi * np.e) / 2)

    def std(self, series: Floats) -> Any:
        return np.sqrt(self.centred(series) ** 2 @ self.weights)

    def whitened(self, series: Floats) -> Floats:
        """Centred and weighted, so that dot products are covariances."""
        return self.centred(series) * np.sqrt(self.weights)

    def rank(self, values: Floats) -> Floats:
        """Each value as the share of the weight below it. Equal values share a rank."""
        return self.ranks_and_shares(values)[0]

    def ranks_and_shares(self, values: Floats) -> tuple[Floats, Floats]:
        """With each rank, the weight of all the rows that have it."""
        inverse = np.unique(values, return_inverse=True)[1]
        shares = np.bincount(inverse, self.weights).astype(float)
        return (np.cumsum(shares) - shares / 2)[inverse], shares[inverse]

    def quantiles(self, values: Floats, levels: Sequence[float] | Floats) -> Floats:
        order = np.argsort(values)
        places: Indices = np.searchsorted(np.cumsum(self.weights[order]), levels)
        return values.take(order.take(places, mode="clip"))

    def effective_sizes(self, series: Floats) -> Floats:
        """For each row of `series`, allowing for weights and autocorrelation."""
        return effective_sizes(series.T, self.weights, self.chain_lengths)

    def effective_size(self, series: Floats) -> float:
        return float(self.effective_sizes(series[None])[0])

    def ungrouped(self) -> Self:
        return self if self.groups is None else replace(self, groups=None)

    def select(self, indices: Sequence[int]) -> Self:
        return replace(self, columns=self.columns[list(indices)])

    def rows(self, kept: Indices | Mask, weights: Floats | None = None) -> Self:
        shares = (self.weights if weights is None else weights)[kept]
        chains, groups = (None if labels is None else labels[kept] for labels in (self.chains, self.groups))
        return type(self)(self.columns.take(np.arange(len(self))[kept], axis=1), shares / shares.sum(), chains, groups)

    def thinned(self, size: int, rng: np.random.Generator) -> Self:
        """About `size` rows in their own order, standing for the same distribution over the same range."""
        if len(self) <= size:
            return self
        if self.groups is not None and (stride := len(self._group_spans[0]) * LEAST_GROUP_ROWS // size) > 1:
            place = np.repeat(np.arange(len(self._group_spans[0])), self._group_spans[1])
            return self.rows(place % stride == 0).thinned(size, rng)
        kept, weights = thinning(self.weights, size, rng)
        for column in self.columns:  # one at a time, as argmin copies an array that is read-only
            kept[column.argmin()] = kept[column.argmax()] = True
        return self.rows(kept, np.where(weights > 0, weights, np.minimum(self.weights, 1e-3 / size)))

    def shuffled(self, rng: np.random.Generator) -> Table:
        """Equally weighted columns with the same marginals in each group, and no dependence on each other."""
        drawn = np.searchsorted(np.cumsum(self.weights), (np.arange(len(self)) + 0.5) / len(self))
        even = self.rows(drawn.clip(max=len(self) - 1), np.ones(len(self)))
        order = np.argsort(rng.random(even.columns.shape) + (0 if even.groups is None else even.groups))
        return Table(np.take_along_axis(even.columns, order, axis=1), even.weights, groups=even.groups)

    @cached_property
    def bulk(self) -> Mask:
        """The rows that are not far off in any column."""
        low, high = np.transpose([self.quantiles(values, [0.05, 0.95]) for values in self.columns])[..., None]
        return np.asarray(((np.abs(self.columns - (low + high) / 2) <= FAR * (high - low)) | (low == high)).all(axis=0))

    @cached_property
    def signs(self) -> Floats:
        """Of each column that keeps its sign throughout the bulk, and 0 for the others."""
        columns = self.columns[:, self.bulk]
        return np.asarray((columns.min(axis=1, initial=np.inf) > 0) * 1.0 - (columns.max(axis=1, initial=-np.inf) < 0))


def orthonormal(rows: Floats, least: float = 1e-6) -> Floats:
    """A basis of the rows' span, without the directions that have under `least` of a row's variance."""
    rows = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300)
    variances, axes = np.linalg.eigh(np.nan_to_num(rows @ rows.T))
    kept = variances > least
    return np.asarray((axes[:, kept] / np.sqrt(variances[kept])).T @ rows)


def extensions(subsets: Indices, members: Indices) -> Indices:
    """Each row of `subsets` with each further member, sorted, and each only once."""
    grown = np.column_stack([np.repeat(subsets, len(members), axis=0), np.tile(members, len(subsets))])
    grown.sort(axis=1)
    grown = grown[(np.diff(grown) > 0).all(axis=1)]
    grown = grown[np.lexsort(grown.T)]
    return np.asarray(grown[np.diff(grown, axis=0, prepend=-1).any(axis=1)])


def thinning(weights: Floats, size: int, rng: np.random.Generator) -> tuple[Mask, Floats]:
    """Which rows to keep, and their new weights. Heavy rows all stay, and one light row stands for its neighbours."""
    unit = 1 / size
    for _ in range(8):
        unit *= np.minimum(weights / unit, 1).sum() / size
    marks = np.floor(np.cumsum(np.minimum(weights / unit, 1)) + rng.random())
    kept = np.diff(marks, prepend=0) > 0
    return kept, np.maximum(weights, unit) * kept
