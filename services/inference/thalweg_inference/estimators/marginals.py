"""Where an estimate lies in its prior, and the reasons for doubt that follow."""

from typing import NamedTuple

import torch
from torch import Tensor

_KNOTS = 100
_EDGE_IN_STDS = 2.0
_LIMITED = 0.8
_NEAR_MEAN, _LEAST_NEAR_MEAN = 0.3, 0.05
"""A normal distribution has 24% of its mass within 0.3 σ of its mean, and a uniform one 17%."""


class Marginals(NamedTuple):
    """Of the prior. Estimates have a row for each observation, and a column for each of the leading parameters."""

    quantiles: Tensor
    """(parameters, percentiles from 0 to 100)"""

    @classmethod
    def of(cls, draws: Tensor, low: Tensor, high: Tensor) -> Marginals:
        """From draws of the prior, (n, parameters), and the ends of each parameter's range."""
        inner = draws.quantile(torch.arange(1, _KNOTS, dtype=torch.float64) / _KNOTS, dim=0)
        return cls(torch.cat([low[None], inner, high[None]]).T.contiguous())

    @property
    def medians(self) -> Tensor:
        return self.quantiles[:, _KNOTS // 2]

    @property
    def moments(self) -> tuple[Tensor, Tensor]:
        middles = (self.quantiles[:, 1:] + self.quantiles[:, :-1]) / 2
        return middles.mean(1), middles.std(1)

    def near_edge(self, mean: Tensor, std: Tensor, percent: int) -> Tensor:
        """The error bar reaches an end of the prior, and the mean is in the last `percent` of its mass."""
        quantiles, reach = self.quantiles[: mean.shape[1]].T, _EDGE_IN_STDS * std
        at_low = (mean < quantiles[percent]) & (mean - reach < quantiles[0])
        return at_low | (mean > quantiles[-1 - percent]) & (mean + reach > quantiles[-1])

    def limited(self, mean: Tensor, std: Tensor) -> Tensor:
        """The error bar spans nearly as much of the prior's mass as the prior's own does."""
        own = self._mass_within(*(moment[None, : mean.shape[1]] for moment in self.moments))
        return self._mass_within(mean, std) > _LIMITED * own

    def _mass_within(self, mean: Tensor, std: Tensor) -> Tensor:
        low, high = (
            torch.searchsorted(self.quantiles[: mean.shape[1]], end.T.contiguous()) for end in (mean - std, mean + std)
        )
        return (high - low).T


def between_modes(theta: Tensor, weights: Tensor, mean: Tensor, std: Tensor) -> Tensor:
    """Whether hardly any of the weighted draws, (observations, n, parameters), lie near their mean."""
    near = (theta - mean[:, None]).abs() <= _NEAR_MEAN * std[:, None]
    return (near * weights[..., None]).sum(1) < _LEAST_NEAR_MEAN
