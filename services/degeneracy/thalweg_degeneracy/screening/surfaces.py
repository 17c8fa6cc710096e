"""How well a smooth function of some columns predicts a function of another, on a spline basis."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from thalweg_degeneracy.samples.record import Floats
from thalweg_degeneracy.screening.yardstick import DEGREE
from thalweg_degeneracy.table import CLIP, ONE_SIGMA, ROWS_A_TERM, TAIL, Table

SMOOTHEST = 3
"""A target, or a factor of a product, is at most a cubic of its column. More freedom would single out a tail."""
FARTHEST = 5.0
"""In standard deviations. A column whose ends lie twice as far out as a normal one's has heavy tails."""
ROWS_A_KNOT = 150
"""So that ten members of a surface still leave ten rows for each term."""
PRODUCT_DEGREE = 8
"""It is shared among a surface's members, which keeps their products under thirty."""


class Splines:
    """For each column, orthonormal functions of it in order of wiggliness."""

    def __init__(self, table: Table) -> None:
        self.table = table
        knots = int(np.clip(table.independent_size / ROWS_A_KNOT, 0, DEGREE))
        self.values = np.array([_basis(table, _tamed(table, values), knots) for values in table.columns])
        self.vectors = self.values * np.sqrt(table.weights)

    @cached_property
    def overlaps(self) -> Floats:
        """Of every function with every other, by column, function, column and function."""
        flat = self.vectors.reshape(-1, len(self.table))
        return np.asarray(flat @ flat.T).reshape(self.vectors.shape[:2] * 2)

    @cached_property
    def factors(self) -> NDArray[np.float32]:
        """The smoothest functions of each column, bounded so that no one row can rule a product."""
        return self.values[:, :SMOOTHEST].clip(-CLIP, CLIP).astype(np.float32)


class Surface:
    """The least-squares surface through the samples: a spline for each member, and their low-order products."""

    def __init__(self, splines: Splines, target: int, members: Sequence[int]) -> None:
        self.splines, self.target, self.members = splines, target, tuple(members)
        blocks = [({member}, splines.vectors[member]) for member in members] + list(self._products())
        self._owners = [owners for owners, block in blocks for _ in block]
        self.features = np.concatenate([np.empty((0, len(splines.table))), *(block for _, block in blocks)])
        self._responses = splines.vectors[target, :SMOOTHEST]
        self._gram = self.features @ self.features.T + 1e-11 * np.eye(len(self.features))
        self._moments = self.features @ self._responses.T

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(sorted((self.target, *self.members)))

    @cached_property
    def unexplained(self) -> float:
        """The share of the best response's variance that is left."""
        return self.unexplained_without(None)

    @cached_property
    def information(self) -> float:
        """In nats. It is the lesser by variances and by mean deviations, so that a few far rows make none."""
        roots, (left, response) = np.sqrt(self.splines.table.weights), (self.residuals[0], self._response)
        ratio = np.abs(left) @ roots / (np.abs(response) @ roots + 1e-300)
        return float(-np.log(max(self.unexplained, ratio**2)) / 2)

    @cached_property
    def effective_size(self) -> float:
        table = self.splines.table
        return table.effective_size(self.residuals[0] / np.sqrt(table.weights))

    def unexplained_without(self, member: int | None) -> float:
        kept = [i for i, owners in enumerate(self._owners) if member not in owners]
        moments = self._moments[kept]
        explained = np.linalg.eigvalsh(moments.T @ np.linalg.solve(self._gram[np.ix_(kept, kept)], moments))[-1]
        return float(max(1 - explained, 1e-10) / max(1 - len(kept) / self.splines.table.independent_size, 0.01))

    @cached_property
    def residuals(self) -> Floats:
        """Whitened, of the best response, the target itself and its square."""
        coefficients = np.linalg.solve(self._gram, self._moments)
        best = np.linalg.eigh(self._moments.T @ coefficients)[1][:, -1] if self.members else np.eye(SMOOTHEST)[0]
        mixtures: Floats = np.vstack([best, np.eye(SMOOTHEST)[:2]])
        self._response = best @ self._responses
        left: Floats = self._responses - coefficients.T @ self.features
        return np.asarray(mixtures @ left)

    def overlaps(self, columns: list[int]) -> tuple[Floats, Floats]:
        """Of the functions of these columns: with the residuals, and with an orthonormal basis of the features."""
        vectors, count = self.splines.vectors, len(self.residuals)
        with_members = self.splines.overlaps[columns][:, :, self.members].reshape(len(columns), vectors.shape[1], -1)
        probes = np.concatenate([self.residuals, self.features[with_members.shape[2] :]])
        with_probes = np.array([vectors[i] @ probes.T for i in columns])
        with_features = np.concatenate([with_members, with_probes[..., count:]], axis=2)
        return with_probes[..., :count], with_features @ np.linalg.inv(np.linalg.cholesky(self._gram)).T

    def _products(self) -> Iterator[tuple[set[int], Floats]]:
        table, values, count = self.splines.table, self.splines.values, len(self.members)
        degree = PRODUCT_DEGREE // max(count, 1)
        order = min(degree, int((table.independent_size / ROWS_A_TERM) ** 0.5 / 2))
        for i, j in combinations(self.members if degree else (), 2):
            yield {i, j}, table.whitened((values[i, :order, None] * values[j, :order]).reshape(-1, len(table)))
        for i, j, k in combinations(self.members if degree > 1 else (), 3):
            yield {i, j, k}, table.whitened(values[i, :1] * values[j, :1] * values[k, :1])


def surfaces(splines: Splines, columns: Sequence[int]) -> list[Surface]:
    """Among these columns, with each as the target."""
    return [Surface(splines, i, [j for j in columns if j != i]) for i in columns]


def _tamed(table: Table, values: Floats) -> Floats:
    """Standardised, with heavy tails drawn in by a logarithm and strays clipped."""
    least, most, centre, low, high = table.quantiles(values, [TAIL, 1 - TAIL, 0.5, *ONE_SIGMA])
    width = (high - low) / 2 or np.ptp(values) or 1
    if max(most - centre, centre - least) > FARTHEST * width:
        values = np.log(values) if values.min() > 0 and high > 2 * low else np.arcsinh((values - centre) / width)
        least, most = table.quantiles(values, [TAIL, 1 - TAIL])
    values = values.clip(least - (most - least) / 2, most + (most - least) / 2)
    return table.centred(values) / float(table.std(values) or 1)


def _basis(table: Table, values: Floats, knots: int) -> Floats:
    beyond = np.maximum(values - table.quantiles(values, np.arange(1, knots + 1) / (knots + 1))[:, None], 0)
    square = values * values
    powers = table.centred(np.vstack([values, square, square * values, square * square, beyond * beyond * beyond]))
    gram = (powers * table.weights) @ powers.T
    return np.asarray(np.linalg.inv(np.linalg.cholesky(gram + 1e-11 * (np.diag(np.diag(gram) + 1)))) @ powers)
