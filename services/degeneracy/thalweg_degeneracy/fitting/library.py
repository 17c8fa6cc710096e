"""Thousands of shapes, evaluated once on a table, so that trying one in an equation is a dot product."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from thalweg_degeneracy.equations.calculus import evaluate
from thalweg_degeneracy.equations.expression import Expr, constants_of, with_constants
from thalweg_degeneracy.equations.forms import shape_length
from thalweg_degeneracy.samples.record import Floats
from thalweg_degeneracy.table import Indices, Table

LARGEST_ROW_SHARE = 0.6
"""A shape with more of its variance in one row has a pole among the samples."""


@dataclass(frozen=True, eq=False)
class Library:
    table: Table
    families: list[Expr]
    family: Indices
    """For each shape. A family's shapes are neighbours."""
    grid_point: Indices
    vectors: Floats
    """Whitened values of unit length, a row a shape."""
    lengths: Floats

    @classmethod
    def of(cls, table: Table, shapes: Iterable[Expr]) -> Self:
        families = list(shapes)
        blocks = [np.atleast_2d(evaluate(shape, table.columns)) for shape in families]
        family = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
        grid_point = np.concatenate([np.arange(len(block)) for block in blocks])
        vectors = np.concatenate(blocks)
        with np.errstate(all="ignore"):
            means = vectors @ table.weights
            vectors -= means[:, None]
            vectors *= np.sqrt(table.weights)
            sizes = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
            vectors /= sizes[:, None]
            peaks = np.maximum(vectors.max(axis=1), -vectors.min(axis=1))
            usable = (peaks**2 < LARGEST_ROW_SHARE) & (sizes > 1e-9 * np.abs(means)) & (abs(np.log10(sizes)) < 60)
        lengths = np.array([shape_length(shape) for shape in families])[family]
        return cls(table, families, family[usable], grid_point[usable], vectors[usable], lengths[usable])

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.table,
            self.families + other.families,
            np.concatenate([self.family, other.family + len(self.families)]),
            np.concatenate([self.grid_point, other.grid_point]),
            np.concatenate([self.vectors, other.vectors]),
            np.concatenate([self.lengths, other.lengths]),
        )

    def __len__(self) -> int:
        return len(self.family)

    def shape(self, index: int) -> Expr:
        family, point = self.families[self.family[index]], self.grid_point[index]
        return with_constants(family, [grid[point, 0] if np.ndim(grid) else grid for grid in constants_of(family)])

    def best_of_each_family(self, scores: Floats, count: int) -> list[int]:
        """The `count` shapes of lowest score, no two from one family."""
        starts, ends = self._family_bounds[:-1], self._family_bounds[1:]
        lowest = np.minimum.reduceat(scores, starts)
        best = [i for i in np.argsort(lowest)[:count] if lowest[i] < np.inf]
        return [int(starts[i] + scores[starts[i] : ends[i]].argmin()) for i in best]

    @cached_property
    def _family_bounds(self) -> Indices:
        return np.flatnonzero(np.diff(self.family, prepend=-1, append=-1))
