"""A likelihood in closed form: a sparse polynomial of the parameters, with Student's t noise.

The polynomial grows as in adaptive polynomial chaos (Blatman and Sudret 2011). The noise is fitted to leave-one-out
residuals, so it holds the emulator's own error as well as the simulations' scatter.
"""

import itertools
import math
import time
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from thalweg_inference.estimators.components import ROUNDING
from thalweg_inference.estimators.pool.dependence import legendre
from thalweg_physics.gamma import standard_gamma

HIGHEST_DEGREE = 12
_MOST_FACTORS, _MOST_TERMS, _MOST_CANDIDATES, _ROUNDS = 4, 600, 1200, 10
_FOLDS = 5
_SIGNIFICANCE = 8.0
"""In standard deviations of χ². About one of the candidates passes it by chance."""
_SHRINKAGES = (0.0, 1e-3, 0.01, 0.03, 0.1, 0.3, 0.6, 1.0)
_FREEDOMS = (3.0, 6.0, 12.0, 25.0, 50.0, 100.0, 300.0, 1e4)
_VALUES_IN_CACHE = 2**18

Term = tuple[int, ...]
"""The degree in each parameter."""


class Emulator(NamedTuple):
    factors: Tensor
    """(factors, terms): the rows of a table of Legendre polynomials whose product is each term."""
    coefficients: Tensor
    """(features, terms), for the whitened features."""
    whitening: Tensor
    freedom: Tensor

    def whitened_mean(self, unit: Tensor) -> Tensor:
        """(features, ...) for (parameters, ...) in the unit box."""
        parts = torch.split(unit.flatten(1), _VALUES_IN_CACHE // self.factors.shape[1], 1)
        mean = torch.cat([self.coefficients @ _basis(self.factors, part) for part in parts], 1)
        return mean.view(-1, *unit.shape[1:])

    def residuals(self, features: Tensor, unit: Tensor) -> Tensor:
        """Uncorrelated, and of order one."""
        return (self.whitening @ features.flatten(1)).view(features.shape) - self.whitened_mean(unit)

    def log_prob(self, features: Tensor, unit: Tensor) -> Tensor:
        """Of (features, ...) given (parameters, ...) in the unit box. The other axes broadcast."""
        squares = self.residuals(features, unit).square().sum(0)
        return _log_student(squares, len(features), float(self.freedom)) + self.whitening.diagonal().log().sum()

    def simulate(self, unit: Tensor, generator: torch.Generator) -> Tensor:
        """(features, n) for (parameters, n)"""
        mean = self.whitened_mean(unit)
        chi_squared = 2 * standard_gamma(self.freedom[None] / 2, unit.shape[1], generator)[:, 0]
        noise = torch.randn(mean.shape, generator=generator) * (self.freedom / chi_squared).sqrt()
        draws: Tensor = torch.linalg.solve_triangular(self.whitening, mean + noise, upper=False)
        return draws


def fit_emulator(unit: Tensor, features: Tensor, simulation: Tensor, deadline: float) -> Emulator:
    """From a column for each observation. Those with one number in `simulation`, from 0, have the same parameters."""
    counts = simulation.bincount()
    points, targets = (
        each.new_zeros(len(each), len(counts)).index_add(1, simulation, each) / counts
        for each in (unit.double(), features.double())
    )
    scatter = features - targets[:, simulation]
    fit = _Regression(points, targets, scatter @ scatter.T / len(simulation) / counts.double().mean())
    best_score, blocks = fit.score, len(fit.blocks)
    for _ in range(_ROUNDS):
        if time.monotonic() > deadline or len(fit.blocks) > blocks + 1 or not fit.grow():
            break
        best_score, blocks = max((best_score, blocks), (fit.score - 0.002, len(fit.blocks)))
    weights, left_out = fit.shrunk(blocks)
    terms, coefficients = fit.polynomial(weights)
    whitening, freedom = _fit_noise(left_out[:, simulation] + scatter, simulation % _FOLDS)
    return Emulator(_factors(terms), (whitening @ coefficients).float(), whitening.float(), torch.tensor(freedom))


class _Regression:
    """Least squares on a basis that grows in blocks, each orthonormal to those before it."""

    def __init__(self, points: Tensor, targets: Tensor, scatter: Tensor) -> None:
        self.points, self.targets, self.residuals = points, targets, targets
        self.least_noise = 0.1 * scatter + ROUNDING**2 * torch.eye(len(targets))
        self.terms: list[Term] = []
        self.blocks: list[int] = []
        self.basis = points.new_zeros(0, points.shape[1])
        self.room = min(_MOST_TERMS, points.shape[1] // 3)
        self._add(list(_up_to_degree(len(points), 1)))

    @property
    def score(self) -> float:
        """The mean log density of the leave-one-out residuals, up to a constant."""
        return -float(self._noise(self.shrunk(len(self.blocks))[1]).logdet()) / 2

    def grow(self) -> bool:
        """Add the neighbouring terms that explain more than chance would, in the leading directions of the signal."""
        candidates = self._candidates()
        if not candidates or len(self.terms) >= self.room:
            return False
        values = _basis(_factors(candidates), self.points.float())
        new_part = values.square().sum(1) - (values @ self.basis.float().T).square().sum(1)
        gains = ((self._directions() @ self.residuals).float() @ values.T).square() / new_part.clamp(min=1e-2)
        directions = torch.arange(1, len(gains) + 1)[:, None]
        excess = ((gains.cumsum(0) - directions) / (2 * directions).sqrt()).amax(0)
        count = min(int((excess > _SIGNIFICANCE).sum()), self.room - len(self.terms), max(12, len(self.terms)))
        return self._add([candidates[index] for index in excess.topk(count).indices.tolist()])

    def shrunk(self, blocks: int) -> tuple[Tensor, Tensor]:
        """The weights of the leading blocks of the basis, and the leave-one-out residuals.

        In each direction, each block is shrunk towards zero by James and Stein's rule.
        """
        directions, sizes = self._directions(), self.blocks[:blocks]
        basis, targets = self.basis[: sum(sizes)], directions @ self.targets
        weights = targets @ basis.T
        kept = [
            (1 - part.shape[1] / part.square().sum(1, keepdim=True)).clamp(min=0)
            for part in weights.split_with_sizes(sizes, 1)
        ]
        share = torch.cat([each.expand(-1, size) for each, size in zip(kept, sizes, strict=True)], 1)
        share[:, 0] = 1
        left_out = (targets - (weights * share) @ basis) / (1 - share @ basis.square()).clamp(min=0.05)
        restoring = directions.inverse()
        return restoring @ (weights * share), restoring @ left_out

    def polynomial(self, weights: Tensor) -> tuple[list[Term], Tensor]:
        """The terms and their coefficients, for these weights of the leading rows of the basis."""
        terms = self.terms[: weights.shape[1]]
        in_basis = _basis(_factors(terms), self.points) @ self.basis[: len(terms)].T
        return terms, torch.linalg.solve(in_basis, weights, left=False)

    def _add(self, terms: list[Term]) -> bool:
        if not terms:
            return False
        values = _basis(_factors(terms), self.points)
        values = values - values @ self.basis.T @ self.basis
        fresh = torch.linalg.qr(values.T, mode="r").R.diagonal().abs() > 1e-3 * values.shape[1] ** 0.5
        if not fresh.any():
            return False
        block = torch.linalg.qr(values[fresh].T).Q.T
        self.terms += itertools.compress(terms, fresh.tolist())
        self.blocks.append(len(block))
        self.basis = torch.cat([self.basis, block])
        self.residuals = self.residuals - self.residuals @ block.T @ block
        return True

    def _candidates(self) -> list[Term]:
        """The lowest terms, and those a degree or two above a present one."""
        size = len(self.points)
        degree = max(each for each in range(2, HIGHEST_DEGREE) if each == 2 or math.comb(size + each, each) <= 250)
        near = set(_up_to_degree(size, degree))
        for term, axis, step in itertools.product(self.terms, range(size), (1, 2)):
            if step == 1 or term[axis]:
                near.add((*term[:axis], term[axis] + step, *term[axis + 1 :]))
        allowed = (term for term in near - set(self.terms) if size - term.count(0) <= _MOST_FACTORS)
        return sorted((term for term in allowed if max(term) <= HIGHEST_DEGREE), key=lambda term: (sum(term), term))[
            :_MOST_CANDIDATES
        ]

    def _noise(self, residuals: Tensor) -> Tensor:
        covariance = residuals @ residuals.T / residuals.shape[1]
        thinness = min(1.0, 2 * (len(residuals) / residuals.shape[1]) ** 2)
        return torch.lerp(covariance, covariance.diagonal().diag(), thinness) + self.least_noise

    def _directions(self) -> Tensor:
        """Rows that take the features to ones of unit noise, those with the most signal first."""
        spare = 1 - len(self.terms) / self.points.shape[1]
        whitening = torch.linalg.cholesky(self._noise(self.residuals) / spare).inverse()
        directions: Tensor = torch.linalg.eigh((whitening @ self.targets).cov().view_as(whitening))[1].T.flip(0)
        return directions.matmul(whitening)


def _fit_noise(residuals: Tensor, fold: Tensor) -> tuple[Tensor, float]:
    """The whitening and the degrees of freedom. Cross-validation says how far correlations are shrunk towards zero."""
    size, weights, freedom = len(residuals), torch.ones_like(residuals[0]), _FREEDOMS[-1]

    def whitening_for(chosen: Tensor, shrinkage: float) -> Tensor:
        covariance = (residuals[:, chosen] * weights[chosen]) @ residuals[:, chosen].T / weights[chosen].sum()
        covariance = torch.lerp(covariance, covariance.diagonal().diag(), shrinkage) + ROUNDING**2 * torch.eye(size)
        factor: Tensor = torch.linalg.cholesky(covariance).inverse().tril()
        return factor

    def cross_validated(shrinkage: float) -> tuple[float, float, float, float]:
        """The best score over degrees of freedom and widenings, and the three choices."""
        squares, volume = torch.empty_like(weights), 0.0
        for held_out in (fold == each for each in range(_FOLDS)):
            whitening = whitening_for(~held_out, shrinkage)
            squares[held_out] = (whitening @ residuals[:, held_out]).square().sum(0)
            volume += float(whitening.diagonal().log().sum() * held_out.double().mean())
        options = [(each, _student_scale(squares, size, each)) for each in _FREEDOMS]
        return max(
            (
                volume + float(_log_student(squares / scale, size, each).mean()) - size * math.log(scale) / 2,
                shrinkage,
                each,
                scale,
            )
            for each, scale in options
        )

    for last in (False, True):
        _, shrinkage, freedom, scale = max(map(cross_validated, _SHRINKAGES))
        whitening = whitening_for(fold >= 0, shrinkage) / scale**0.5
        if not last:
            weights = (freedom + size) / (freedom + (whitening @ residuals).square().sum(0))
    return whitening, freedom


def _student_scale(squares: Tensor, size: int, freedom: float) -> float:
    """The likeliest factor on the covariance, by fixed-point iteration."""
    scale = max(float(squares.median()) / size, 1e-2)
    for _ in range(5):
        weights = 1 / (freedom + squares / scale)
        scale = max(float((weights * squares).sum() / weights.sum()) / size, 1e-2)
    return scale


def _log_student(squares: Tensor, size: int, freedom: float) -> Tensor:
    constant = math.lgamma((freedom + size) / 2) - math.lgamma(freedom / 2) - size * math.log(math.pi * freedom) / 2
    return constant - (freedom + size) / 2 * (squares / freedom).log1p()


def _up_to_degree(size: int, degree: int) -> Iterator[Term]:
    for total in range(degree + 1):
        for axes in itertools.combinations_with_replacement(range(size), total):
            yield tuple(map(axes.count, range(size)))


def _factors(terms: list[Term]) -> Tensor:
    rows = [[degree * len(term) + axis for axis, degree in enumerate(term) if degree] or [0] for term in terms]
    return torch.tensor(list(itertools.zip_longest(*rows, fillvalue=0)))


def _basis(factors: Tensor, unit: Tensor) -> Tensor:
    table = legendre(unit, min(HIGHEST_DEGREE, int(factors.max()) // len(unit))).flatten(0, 1)
    product = table.index_select(0, factors[0])
    for rows in factors[1:]:
        product = product * table.index_select(0, rows)
    return product
