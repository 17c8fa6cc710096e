"""A first guess at the posterior, fitted to the simulations in closed form. The network learns what it leaves.

The features are regressed on the parameters, and the regression is inverted by generalised least squares. A second
pass corrects for noise that is skewed. The normal likelihood that results is then cut to the prior's box.
All parameters here are in the unit box.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from thalweg_inference.estimators import truncated
from thalweg_inference.estimators.scales import regress, spread

UNIFORM_VARIANCE = 1 / 3
_VAGUE_PRECISION = 0.01
_LARGEST_RESIDUAL = 6.0


class Guess(NamedTuple):
    mean: Tensor
    factor: Tensor
    """The lower Cholesky factor of the covariance."""
    clues: Tensor
    """What the network needs to improve on the guess."""
    strangeness: Tensor
    """How far the features are from any that the fit can explain, by three measures."""


class LinearGuess(nn.Module):
    feature_centre: Tensor
    compression: Tensor
    response: Tensor
    residual_width: Tensor
    skewness: Tensor
    correction: Tensor
    readout: Tensor
    offset: Tensor
    covariance: Tensor

    def __init__(self, features: int, parameters: int) -> None:
        super().__init__()
        self.clue_count = features + 3 * parameters + 1
        for name in ("feature_centre", "residual_width", "skewness"):
            self.register_buffer(name, torch.ones(features))
        for name in ("compression", "response", "correction"):
            self.register_buffer(name, torch.zeros(features, parameters))
        self.register_buffer("readout", torch.zeros(2 * parameters, parameters, dtype=torch.float64))
        self.register_buffer("offset", torch.zeros(parameters, dtype=torch.float64))
        self.register_buffer("covariance", torch.eye(parameters, dtype=torch.float64))

    def fit(self, unit: Tensor, features: Tensor) -> None:
        response, compression, _ = _invert(features.double(), unit, 1 / UNIFORM_VARIANCE, shrink=True)
        self.feature_centre.copy_(features.mean(0))
        self.response.copy_(response.T)
        self.compression.copy_(compression)
        self._fit_skewness(features)

        statistics = self._statistics(features)[0]
        response, readout, covariance = _invert(statistics, unit, _VAGUE_PRECISION, shrink=False)
        self.readout.copy_(readout)
        self.offset.copy_((unit.mean(0) @ response - statistics.mean(0)) @ readout)
        self.covariance.copy_(covariance + 1e-12 * torch.eye(len(covariance), device=unit.device))

    def _fit_skewness(self, features: Tensor) -> None:
        """The best estimating function that is quadratic in each residual (Godambe and Thompson's)."""
        self.residual_width.fill_(1)
        self.residual_width.copy_(self._statistics(features)[1].std(0) + 1e-5 * spread(features))
        residuals = self._statistics(features)[1].clamp(-_LARGEST_RESIDUAL, _LARGEST_RESIDUAL)
        self.skewness.copy_(residuals.pow(3).mean(0))
        curvature = residuals * (residuals - self.skewness)
        weight = -self.skewness / (curvature.var(0) + 0.1) / self.residual_width
        correction = weight[:, None] * self.response
        self.correction.copy_(correction / correction.norm(dim=0).clamp(min=1e-30))

    def _statistics(self, features: Tensor) -> tuple[Tensor, Tensor]:
        centred = features - self.feature_centre
        first = centred @ self.compression
        residuals = torch.addmm(centred, first, self.response.T, alpha=-1) / self.residual_width
        bounded = residuals.clamp(-_LARGEST_RESIDUAL, _LARGEST_RESIDUAL)
        second = (bounded * (bounded - self.skewness)) @ self.correction
        return torch.cat([first, second], 1).double(), residuals

    def forward(self, features: Tensor) -> Guess:
        statistics, residuals = self._statistics(features)
        free_mean = torch.addmm(self.offset, statistics, self.readout)
        free_std = self.covariance.diagonal().sqrt()
        mean, covariance = cut_to_box(free_mean, self.covariance)

        misfit = torch.linalg.vector_norm(residuals, dim=1, keepdim=True) / residuals.shape[1] ** 0.5
        outside = ((free_mean.abs() - 1) / free_std).amax(1, keepdim=True)
        narrowing = covariance.diagonal(dim1=1, dim2=2).sqrt() / free_std.clamp(max=UNIFORM_VARIANCE**0.5)
        position = torch.cat([2 * mean, ((mean - free_mean) / free_std).clamp(-5, 5), 3 * (1 - narrowing)], 1)
        # Many residuals are mostly noise. Kept small, they are learnt slowly, and only where they matter.
        quiet = min(1.0, 4 / residuals.shape[1] ** 0.75)
        clues = [position.float(), misfit.clamp(0.5, 3) - 1, residuals.clamp(-10, 10) * quiet]
        strangeness = [misfit, residuals.abs().amax(1, keepdim=True), outside.float()]
        return Guess(mean, torch.linalg.cholesky_ex(covariance).L, torch.cat(clues, 1), torch.cat(strangeness, 1))


def _invert(values: Tensor, unit: Tensor, prior_precision: float, shrink: bool) -> tuple[Tensor, Tensor, Tensor]:
    """The response of the values to the parameters, the weights that invert it, and the covariance of the result."""
    response, residuals = regress(values, unit)
    width = residuals.std(0) + 1e-6 * spread(values)
    residuals /= width
    (rows, columns), parameters = values.shape, unit.shape[1]
    correlation = residuals.T @ residuals / (rows - 1)
    # Correlations no larger than chance would give are dropped: estimating them costs more than they tell.
    chance = columns * (columns - 1) / rows
    found = float(correlation.square().sum() - correlation.diagonal().square().sum())
    shrinkage = max(1e-8, chance / max(found, chance, 1e-30) if shrink else 0.0)
    correlation.mul_(1 - shrinkage).fill_diagonal_(1)
    weights = torch.linalg.solve(correlation, (response / width).T) / width[:, None]
    precision = response @ weights + prior_precision * torch.eye(parameters, device=unit.device)
    covariance = torch.linalg.inv(precision)
    covariance = (covariance + covariance.T) / 2
    return response, weights @ covariance, covariance


def cut_to_box(mean: Tensor, covariance: Tensor) -> tuple[Tensor, Tensor]:
    """The moments of normal distributions cut to [-1, 1], one axis after another (assumed-density filtering)."""
    covariance = covariance.expand(len(mean), -1, -1)
    for axis in reversed(range(mean.shape[1])):
        std = covariance[:, axis, axis, None].sqrt()
        centre = mean[:, axis, None].clamp(-1 - 8 * std, 1 + 8 * std)
        shift, variance = truncated.moments((-1 - centre) / std, (1 - centre) / std)
        gain = covariance[:, axis] / std
        mean = mean + gain * shift
        covariance = covariance + gain[:, :, None] * (gain * (variance - 1))[:, None, :]
    return mean.clamp(-1, 1), covariance
