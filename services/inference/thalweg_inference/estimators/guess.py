"""A first guess at the posterior, fitted to the simulations in closed form. The network learns what it leaves.

The features are compressed to two statistics for each parameter: its best linear predictor, and a correction for
noise that is skewed. A linear model of these gives a normal likelihood, which is then cut to the prior's box.
All parameters here are in the unit box.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from thalweg_inference.estimators import truncated
from thalweg_inference.estimators.components import ROUNDING, Components, best_linear_predictor, principal_components
from thalweg_inference.estimators.scales import regress, spread

UNIFORM_VARIANCE = 1 / 3
_VAGUE_PRECISION = 0.01
_LARGEST_RESIDUAL = 6.0
_FEWEST_COMPONENTS, _MOST_COMPONENTS = 8, 64
_EDGE_REACH = 6.0
"""An edge more than this many standard deviations away changes nothing."""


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
    leading: Tensor
    readout: Tensor
    offset: Tensor
    covariance: Tensor

    def __init__(self, features: int, parameters: int) -> None:
        super().__init__()
        components = min(features, _MOST_COMPONENTS)
        self.clue_count = components + 3 * parameters + 1
        self.register_buffer("leading", torch.zeros(features, components))
        for name in ("feature_centre", "residual_width", "skewness"):
            self.register_buffer(name, torch.ones(features))
        for name in ("compression", "response", "correction"):
            self.register_buffer(name, torch.zeros(features, parameters))
        self.register_buffer("readout", torch.zeros(2 * parameters, parameters, dtype=torch.float64))
        self.register_buffer("offset", torch.zeros(parameters, dtype=torch.float64))
        self.register_buffer("covariance", torch.eye(parameters, dtype=torch.float64))

    def fit(self, unit: Tensor, features: Tensor) -> None:
        self.feature_centre.copy_(features.mean(0))
        centred = (features - self.feature_centre).double()
        components = principal_components(centred, unit)
        compression, components_used = best_linear_predictor(centred, unit, components)
        self.compression.copy_(compression)
        self.response.copy_(regress(centred, unit)[0].T)
        self._fit_skewness(features)
        statistics, residuals = self._statistics(features)
        self._fit_leading(residuals, components, components_used)
        self._fit_likelihood(unit, statistics)

    def _fit_skewness(self, features: Tensor) -> None:
        """The best estimating function that is quadratic in each residual (Godambe and Thompson's)."""
        self.residual_width.fill_(1)
        self.residual_width.copy_(self._statistics(features)[1].std(0) + ROUNDING)
        residuals = self._statistics(features)[1].clamp(-_LARGEST_RESIDUAL, _LARGEST_RESIDUAL)
        self.skewness.copy_(residuals.pow(3).mean(0))
        curvature = residuals * (residuals - self.skewness)
        weight = -self.skewness / (curvature.var(0) + 0.1) / self.residual_width
        correction = weight[:, None] * self.response
        self.correction.copy_(correction / correction.norm(dim=0).clamp(min=1e-30))

    def _fit_leading(self, residuals: Tensor, components: Components, components_used: int) -> None:
        """The network is shown the residuals' leading components. The rest are noise, which it would learn by heart."""
        count = min(max(_FEWEST_COMPONENTS, components.above_noise, components_used), self.leading.shape[1])
        axes = components.axes[:, :count].float() * self.residual_width[:, None]
        self.leading[:, :count] = axes / ((residuals @ axes).std(0) + 0.1) * min(1.0, 4 / count**0.75)

    def _fit_likelihood(self, unit: Tensor, statistics: Tensor) -> None:
        """Invert a linear model of the statistics by generalised least squares."""
        response, scatter = regress(statistics, unit)
        noise = scatter.T.cov() + torch.diag(1e-6 * spread(scatter) + 1e-6 * spread(statistics)).square()
        weights = torch.linalg.solve(noise, response.T)
        identity = torch.eye(len(response), device=unit.device)
        covariance = torch.linalg.inv(response @ weights + _VAGUE_PRECISION * identity)
        self.readout.copy_(weights @ covariance)
        self.offset.copy_((unit.mean(0) @ response - statistics.mean(0)) @ self.readout)
        self.covariance.copy_((covariance + covariance.T) / 2 + 1e-12 * identity)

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
        clues = [position.float(), misfit.clamp(0.5, 3) - 1, (residuals @ self.leading).clamp(-8, 8)]
        strangeness = [misfit, residuals.abs().amax(1, keepdim=True), outside.float()]
        return Guess(mean, torch.linalg.cholesky_ex(covariance).L, torch.cat(clues, 1), torch.cat(strangeness, 1))


def cut_to_box(mean: Tensor, covariance: Tensor) -> tuple[Tensor, Tensor]:
    """The moments of normal distributions cut to [-1, 1], one axis after another (assumed-density filtering)."""
    reach, covariance = _EDGE_REACH * covariance.diagonal().sqrt(), covariance.expand(len(mean), -1, -1)
    if not mean.is_cpu:  # picking rows would wait for the host
        return _cut(mean, covariance)
    near = (mean.abs() + reach > 1).any(1).nonzero(as_tuple=True)
    if not len(near[0]):
        return mean, covariance
    cut_mean, cut_covariance = _cut(mean[near], covariance[near])
    return mean.index_put(near, cut_mean), covariance.index_put(near, cut_covariance)


def _cut(mean: Tensor, covariance: Tensor) -> tuple[Tensor, Tensor]:
    for axis in reversed(range(mean.shape[1])):
        std = covariance[:, axis, axis, None].sqrt()
        centre = mean[:, axis, None].clamp(-1 - 8 * std, 1 + 8 * std)
        shift, variance = truncated.moments((-1 - centre) / std, (1 - centre) / std)
        gain = covariance[:, axis] / std
        mean = mean + gain * shift
        covariance = covariance + gain[:, :, None] * (gain * (variance - 1))[:, None, :]
    return mean.clamp(-1, 1), covariance
