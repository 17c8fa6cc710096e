"""Nameless weighted columns, which is all that screening and fitting see."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from thalweg_degeneracy.samples import effective_sizes, kish_size
from thalweg_degeneracy.samples.record import Floats, Mask

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Table:
    columns: Floats
    """A row a parameter, in the samples' own units."""
    weights: Floats
    """They add up to 1."""
    chains: Indices | None = None
    """The chain that each row comes from, or None for independent draws."""

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def width(self) -> int:
        return len(self.columns)

    @cached_property
    def means(self) -> Floats:
        return self.columns @ self.weights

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
        deviations: Floats = series - (series @ self.weights)[..., None]
        return deviations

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

    def select(self, indices: Sequence[int]) -> Self:
        return type(self)(self.columns[list(indices)], self.weights, self.chains)

    def rows(self, kept: Indices | Mask, weights: Floats | None = None) -> Self:
        shares = (self.weights if weights is None else weights)[kept]
        chains = None if self.chains is None else self.chains[kept]
        return type(self)(self.columns.take(np.arange(len(self))[kept], axis=1), shares / shares.sum(), chains)

    def thinned(self, size: int, rng: np.random.Generator) -> Self:
        """About `size` rows in their own order, standing for the same distribution over the same range."""
        if len(self) <= size:
            return self
        kept, weights = thinning(self.weights, size, rng)
        for column in self.columns:  # one at a time, as argmin copies an array that is read-only
            kept[column.argmin()] = kept[column.argmax()] = True
        return self.rows(kept, np.where(weights > 0, weights, np.minimum(self.weights, 1e-3 / size)))

    def shuffled(self, rng: np.random.Generator) -> Floats:
        """Equally weighted columns with the same marginals, and no dependence on each other."""
        drawn = np.searchsorted(np.cumsum(self.weights), (np.arange(len(self)) + 0.5) / len(self))
        return rng.permuted(self.columns[:, drawn.clip(max=len(self) - 1)], axis=1)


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
