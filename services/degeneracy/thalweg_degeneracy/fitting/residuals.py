"""What a fit leaves over: whether it is plain noise, how small it is, and whether it stays small on other rows."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander

from thalweg_degeneracy.equations.calculus import differentiate, evaluate
from thalweg_degeneracy.fitting.fit import Fit, fitted
from thalweg_degeneracy.samples.record import Floats
from thalweg_degeneracy.table import Indices

DEGREE = 6
SUSPICIOUS = 2.5
SIGNIFICANT = 3.3
"""In standard deviations."""


class Pattern(NamedTuple):
    """How the residuals depend on where along the surface a sample lies."""

    in_mean: float
    """Significance, in standard deviations."""
    in_width: float
    share: float
    """Of the residual variance, which a better form could remove."""

    @property
    def is_noise(self) -> bool:
        return max(self.in_mean, self.in_width) < SIGNIFICANT


def pattern(fit: Fit) -> Pattern:
    table = fit.table
    features = table.whitened(_features(np.array([table.rank(values) for values in _nearest_points(fit)])))
    variances, axes = np.linalg.eigh(features @ features.T)
    kept = variances > 1e-4 * variances[-1]
    series = np.array([fit.residuals, np.abs(fit.residuals)]) / (fit.scatter or 1)
    whitened = table.whitened(series)
    explained = ((whitened @ features.T @ axes[:, kept]) ** 2 / variances[kept]).sum(axis=1)
    shares = explained / ((whitened**2).sum(axis=1) + 1e-30)
    freedom = max(int(kept.sum()), 1)
    sizes = table.effective_sizes(series)
    in_mean, in_width = _significance(shares * sizes, freedom)
    return Pattern(in_mean, in_width, shares[0] - freedom / sizes[0])


def looseness(fit: Fit, shuffled: Floats) -> float:
    """The scatter of F over what it would be with independent columns. A wiggly surface gains nothing here.

    It is the larger of the ratios of standard and of mean absolute deviations, so that outliers make no relation.
    """
    chance = evaluate(fit.equation, shuffled)
    chance = np.sort(chance[np.isfinite(chance)])
    if len(chance) < len(fit.table) / 4:
        return np.inf
    with np.errstate(all="ignore"):
        tail = round(len(chance) / 200)
        chance = chance.clip(chance[tail], chance[-1 - tail])
        chance -= chance.mean()
        ratio = max(fit.scatter / chance.std(), np.abs(fit.residuals) @ fit.table.weights / np.abs(chance).mean())
    return float(ratio) if np.isfinite(ratio) else np.inf


def is_folded(fit: Fit) -> bool:
    """Whether ∇F changes greatly within the samples' own scatter, as when F is the square of the real relation."""
    direction, steepness = fit.scatter_direction()
    across = differentiate(fit.equation, fit.table.columns - 3 * fit.thickness * np.sign(fit.residuals) * direction)
    change = (across.by_column * direction).sum(axis=0) / steepness
    return bool(fit.table.weights @ ((change < 0.5) | (change > 2)) > 0.2)


def held_out_scatter(fit: Fit) -> float:
    """Fit on alternate blocks of rows, measure on the others, and swap."""
    folds = blocks(fit, most=40) % 2 == 0
    variance = 0.0
    for fold in (folds, ~folds):
        trained = fitted(fit.equation, fit.table.rows(fold), fit.noisy)
        misses = evaluate(trained.equation, fit.table.columns[:, ~fold]) - trained.level
        variance += misses**2 @ fit.table.weights[~fold]
    return float(np.sqrt(variance)) if np.isfinite(variance) else np.inf


def blocks(fit: Fit, most: int) -> Indices:
    """Number the rows in runs of equal weight, each several autocorrelation times long."""
    count = int(np.clip(fit.effective_size / 10, 2, most))
    return ((np.cumsum(fit.table.weights) - fit.table.weights / 2) * count).astype(np.intp).clip(max=count - 1)


def _nearest_points(fit: Fit) -> Floats:
    """Each sample moved onto the surface, along the columns that scatter, in two Newton steps."""
    direction, steepness = fit.scatter_direction()
    points = fit.table.columns
    with np.errstate(all="ignore"):
        for _ in range(2):
            distances = np.nan_to_num((evaluate(fit.equation, points) - fit.level) / steepness)
            points = points - direction * distances.clip(-3, 3)
    return points


def _features(ranks: Floats) -> Floats:
    polynomials = legvander(2 * ranks - 1, DEGREE).transpose(0, 2, 1)[:, 1:]
    degree = 2 if len(ranks) <= 4 else 1
    products = [a * b for first, second in combinations(polynomials[:, :degree], 2) for a in first for b in second]
    return np.vstack([*polynomials, *products])


def _significance(chi_squared: Floats, freedom: int) -> Floats:
    """The Wilson–Hilferty normal approximation."""
    variance = 2 / (9 * freedom)
    return np.asarray((np.cbrt(chi_squared / freedom) - 1 + variance) / np.sqrt(variance))
