"""Columns that are plain functions of one or two others, to the precision that they were saved with."""

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from fractions import Fraction
from itertools import permutations
from math import prod
from typing import NamedTuple

import numpy as np

from thalweg_degeneracy.equations.expression import Expr, call, column, number
from thalweg_degeneracy.equations.forms import weighted_sum
from thalweg_degeneracy.samples.record import Floats, Mask
from thalweg_degeneracy.screening.precision import Precision
from thalweg_degeneracy.table import Table

ROWS = 1000
TOLERANCE = 3.0
"""A definition scatters by no more than this many times its columns' rounding errors."""
LOOSEST = 0.02
"""However coarse the rounding, in standard deviations."""
MOST_PER_COLUMN = 40


class Definition(NamedTuple):
    subject: int
    inputs: tuple[int, ...]
    equation: Expr
    """In columns 0, 1, ... for the subject and then the inputs."""


class Hierarchy(NamedTuple):
    definitions: list[Definition]
    """One for each column that has one in more basic columns."""
    order: list[int]
    """From the most basic column to the least."""
    usefulness: Floats
    """How many other columns each helps to write, counting less where that takes awkward exponents."""


def plain_definitions(table: Table, precisions: Sequence[Precision], derived: Set[int]) -> Hierarchy:
    """Basic columns are those that were sampled, then the most useful, then the least well measured.

    People define S₈ from σ₈ and Ωm because it is measured better than they are.
    """
    features = _Features(table, precisions)
    pairs = list(features.pairs())
    triples = list(features.triples(pairs))
    sharpness = np.abs(table.means) / (table.scales + 1e-300)
    usefulness = features.usefulness(triples, pairs, table.width)
    order = sorted(range(table.width), key=lambda i: (i in derived, -usefulness[i].round(2), sharpness[i]))
    place = [order.index(owner) for owner in features.owners]
    definitions: dict[int, Definition] = {}
    for identity in sorted(pairs + triples, key=lambda each: (len(each), sorted(place[i] for i in each))):
        definition = features.definition(sorted(identity, key=lambda i: -place[i]))
        definitions.setdefault(definition.subject, definition)
    return Hierarchy(sorted(definitions.values(), key=lambda each: order.index(each.subject)), order, usefulness)


class _Features:
    """Each column, and the logarithm of each that keeps its sign."""

    def __init__(self, table: Table, precisions: Sequence[Precision]) -> None:
        columns = table.columns[:, :: max(len(table) // ROWS, 1)]
        varying = np.flatnonzero(np.ptp(columns, axis=1) > 0).tolist()
        signed = [i for i in varying if table.columns[i].min() > 0 or table.columns[i].max() < 0]
        self.owners: list[int] = varying + signed
        self.log_signs = np.r_[np.zeros(len(varying)), np.sign(table.means[signed])]
        self.is_log = self.log_signs != 0
        values = np.vstack([columns[varying], np.log(np.abs(columns[signed]))])
        self.scales = values.std(axis=1)
        self.correlations = np.atleast_2d(np.corrcoef(values))
        errors = np.array([each.errors(own) for each, own in zip(precisions, columns, strict=True)])
        errors = np.vstack([errors[varying], errors[signed] / columns[signed]])
        self.noise = np.mean((errors / self.scales[:, None]) ** 2, axis=1)
        self.distinct = np.not_equal.outer(self.owners, self.owners)

    def pairs(self) -> Iterator[tuple[int, ...]]:
        exact = self._is_rounding(1 - self.correlations**2, np.add.outer(self.noise, self.noise))
        yield from map(tuple, np.argwhere(np.triu(exact & self.distinct)).tolist())

    def triples(self, pairs: list[tuple[int, ...]]) -> Iterator[tuple[int, ...]]:
        """Those with round coefficients. Any others are left to the search for equations."""
        twins = {frozenset(self.owners[i] for i in pair) for pair in pairs}
        apart = self.distinct & np.array([[frozenset((a, b)) not in twins for a in self.owners] for b in self.owners])
        for i, row in enumerate(self.correlations):
            later = np.flatnonzero(apart[i] & (np.arange(len(row)) > i) & (self.is_log == self.is_log[i]))
            partial = self.correlations[np.ix_(later, later)] - np.outer(row[later], row[later])
            spare = np.diag(partial)
            near = np.outer(spare, spare) - partial**2 < LOOSEST**2 * np.minimum.outer(spare, spare)
            triples = later[np.argwhere(np.triu(near & apart[np.ix_(later, later)]))]
            triples = np.column_stack([np.full(len(triples), i), triples])
            variances, axes = np.linalg.eigh(self.correlations[triples[:, :, None], triples[:, None, :]])
            normals = axes[..., 0]
            exact = self._is_rounding(variances[:, 0], (normals**2 * self.noise[triples]).sum(axis=1))
            found = triples[exact & _is_round(normals / self.scales[triples])]
            yield from map(tuple, found[:MOST_PER_COLUMN].tolist())

    def usefulness(self, triples: list[tuple[int, ...]], pairs: list[tuple[int, ...]], width: int) -> Floats:
        """An identity that holds for each of several copies of a column is shared among them."""
        copies = Counter(i for pair in pairs if self.is_log[pair[0]] == self.is_log[pair[1]] for i in pair)
        totals = np.zeros(width)
        for triple in triples:
            coefficients = dict(zip(triple, self._coefficients(list(triple)), strict=True))
            for subject, first, second in permutations(triple):
                exponents = [-coefficients[i] / coefficients[subject] for i in (first, second)]
                sharers = (1 + copies[subject]) * (1 + copies[second])
                totals[self.owners[first]] += prod(map(_simplicity, exponents)) / sharers
        return totals

    def definition(self, identity: list[int]) -> Definition:
        shapes = [_shape(column(place), self.log_signs[i]) for place, i in enumerate(identity)]
        subject, *inputs = (self.owners[i] for i in identity)
        return Definition(subject, tuple(inputs), weighted_sum(shapes, self._coefficients(identity)))

    def _coefficients(self, identity: list[int]) -> Floats:
        normal: Floats = np.linalg.eigh(self.correlations[np.ix_(identity, identity)])[1][:, 0]
        return np.asarray(normal / self.scales[identity])

    @staticmethod
    def _is_rounding(variance: Floats, noise: Floats) -> Mask:
        return variance < np.minimum(TOLERANCE**2 * noise + 1e-14, LOOSEST**2)


def _shape(x: Expr, log_sign: float) -> Expr:
    return x if not log_sign else call("log", x if log_sign > 0 else number(-1) * x)


def _simplicity(exponent: float) -> float:
    """1 for an exponent of 1, and less for one that is larger, fractional or negative."""
    fraction = Fraction(exponent).limit_denominator(12)
    return float((1 if exponent > 0 else 0.7) / (fraction.denominator * max(abs(fraction.numerator), 1)))


def _is_round(coefficients: Floats) -> Mask:
    """Whether each row is in the ratio of small whole numbers."""
    ratios = np.abs(coefficients) / np.abs(coefficients).max(axis=1, keepdims=True)
    multiples = ratios[:, None, :] * np.arange(1, 13)[:, None]
    return np.asarray(((np.abs(multiples - multiples.round()) < 2e-3) & (multiples > 0.5)).all(axis=2).any(axis=1))
