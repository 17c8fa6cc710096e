"""Gaussian mixtures, their densities, and the exact mixture of the difference of two."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

from thalweg_degeneracy.samples.record import Floats, Rows

CELLS_AT_ONCE = 2**17


@dataclass(frozen=True, eq=False)
class Mixture:
    shares: Floats
    """Shape (components,)."""
    means: Floats
    """Shape (components, dimensions)."""
    covariances: Floats
    """Shape (components, dimensions, dimensions)."""

    @classmethod
    def unit_normal(cls, size: int) -> Self:
        return cls(np.ones(1), np.zeros((1, size)), np.eye(size)[None])

    def minus(self, other: Self) -> Mixture:
        """The distribution of a draw from this one less an independent draw from the other."""
        size = self.means.shape[1]
        return Mixture(
            np.outer(self.shares, other.shares).ravel(),
            (self.means[:, None] - other.means).reshape(-1, size),
            (self.covariances[:, None] + other.covariances).reshape(-1, size, size),
        )

    def mapped(self, matrix: Floats) -> Mixture:
        """The distribution of matrix @ x. Any further columns of the matrix act on independent unit normals."""
        own, rest = np.split(matrix, [self.means.shape[1]], axis=1)
        return Mixture(self.shares, self.means @ own.T, own @ self.covariances @ own.T + rest @ rest.T)

    def at_zero(self, count: int) -> Mixture:
        """The distribution of the other coordinates where the last `count` are zero."""
        if not count:
            return self
        kept, fixed = slice(-count), slice(-count, None)
        margin = Mixture(self.shares, self.means[:, fixed], self.covariances[:, fixed, fixed])
        slopes = np.linalg.solve(margin.covariances, self.covariances[:, fixed, kept]).mT
        return Mixture(
            np.maximum(softmax(margin.coefficients[:, 0]), np.finfo(float).tiny),
            self.means[:, kept] - np.matvec(slopes, margin.means),
            self.covariances[:, kept, kept] - slopes @ self.covariances[:, fixed, kept],
        )

    def moved(self, shift: Floats) -> Mixture:
        return Mixture(self.shares, self.means + shift, self.covariances)

    @property
    def slope_at_zero(self) -> Floats:
        """The gradient of the log density."""
        return np.asarray(softmax(self.coefficients[:, 0]) @ self.coefficients[:, 1 : self.means.shape[1] + 1])

    @cached_property
    def roots(self) -> Floats:
        return np.asarray(np.linalg.cholesky(self.covariances))

    @cached_property
    def log_peaks(self) -> Floats:
        """Each component's share times its density at its mean."""
        log_volumes = np.log(np.diagonal(self.roots, axis1=1, axis2=2) * np.sqrt(2 * np.pi)).sum(axis=1)
        return np.asarray(np.log(self.shares) - log_volumes)

    @cached_property
    def coefficients(self) -> Floats:
        """Each component's log density is linear in `monomials`, so one matrix product gives them all."""
        precisions = np.linalg.inv(self.covariances)
        linear = np.einsum("kij,kj->ki", precisions, self.means)
        i, j = index_pairs(self.means.shape[1])
        constant = self.log_peaks - (linear * self.means).sum(axis=1) / 2
        return np.column_stack([constant, linear, precisions[:, i, j] * np.where(i == j, -0.5, -1)])

    def log_density(self, points: Floats) -> Floats:
        """At points of shape (dimensions, count), which should be of order 1."""
        step = max(1, CELLS_AT_ONCE // max(self.coefficients.shape))
        pieces = (monomials(points[:, start : start + step]) for start in range(0, points.shape[1], step))
        return np.concatenate([self.responsibilities(piece)[0] for piece in pieces])

    def responsibilities(self, terms: Floats) -> tuple[Floats, Floats, Floats]:
        """The log density, each component's part of it in any units, and the sum of those parts."""
        parts = self.coefficients @ terms
        parts -= (largest := parts.max(axis=0))
        np.exp(np.maximum(parts, -80, out=parts), out=parts)  # Numbers near underflow are slow.
        return largest + np.log(total := parts.sum(axis=0)), parts, total


def monomials(points: Floats) -> Floats:
    """1, each coordinate, and each product of two, in a row each."""
    return np.vstack([np.ones(points.shape[1]), points, *(points[i] * points[i:] for i in range(len(points)))])


@cache
def index_pairs(size: int) -> tuple[Rows, Rows]:
    """The two factors of each product in `monomials`."""
    return np.triu_indices(size)


def evenly_drawn(weights: Floats, count: int) -> Rows:
    """Rows in proportion to their weights, by systematic resampling."""
    totals = np.cumsum(weights)
    return np.asarray(np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1]))
