"""The joint posterior: a mixture that can bend and split, and has no mass outside the prior's box.

It lives in coordinates that the linear Gaussian posterior has whitened. In each component, a parameter is normal about
a linear function of those before it, and cut to the interval that they leave it.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import hardtanh

from thalweg_inference.estimators import truncated


def whiten(unit: Tensor, mean: Tensor, factor: Tensor) -> Tensor:
    """Parameters in a normal's coordinates, (n, points, 3, parameters): each value, and the ends left by the box.

    `unit` is (n, points, parameters), with a row of `mean` and a `factor` for each n.
    """
    value = torch.linalg.solve_triangular(factor, (unit - mean[:, None]).mT, upper=False).mT
    step = factor.diagonal(dim1=1, dim2=2)[:, None]
    # Single precision loses an interval's near end if the far one is huge, and so far away it makes no difference.
    below, above = ((1 + unit) / step).clamp(max=1e3), ((1 - unit) / step).clamp(max=1e3)
    return torch.stack([value, value - below, value + above], 2).float()


def output_rows(parameters: int) -> int:
    """How many numbers describe a component."""
    return 1 + 2 * parameters + math.comb(parameters, 2)


class Mixture(NamedTuple):
    """A mixture density network (Bishop 1994). Components are on the last axis, where the arithmetic vectorises."""

    log_weights: Tensor
    """(n, components)"""
    means: Tensor
    """(n, parameters, components)"""
    log_stds: Tensor
    slopes: Tensor
    """(n, pairs, components): how each parameter depends on each one before it, as the rows of a lower triangle."""

    @classmethod
    def from_outputs(cls, outputs: Tensor, parameters: int) -> Mixture:
        """From a layer's outputs, (n, output_rows(parameters) × components)."""
        rows = outputs.view(len(outputs), output_rows(parameters), -1)
        sizes = [1, parameters, parameters, math.comb(parameters, 2)]
        logits, means, log_stds, slopes = rows.split_with_sizes(sizes, 1)
        return cls(logits.squeeze(1).log_softmax(1), means, hardtanh(log_stds, -9, 3), slopes)

    def widened(self, log_factors: Tensor) -> Mixture:
        """With each parameter's width in every component multiplied by a factor."""
        return self._replace(log_stds=self.log_stds + log_factors[:, None])

    def log_density(self, whitened: Tensor) -> Tensor:
        """(n, points), of what `whiten` gives for as many leading parameters as it has."""
        parameters = whitened.shape[3]
        later, earlier = torch.tril_indices(parameters, parameters, -1, device=whitened.device)
        points, log_stds = whitened.movedim(2, 0).unsqueeze(-1), self.log_stds[:, None, :parameters]
        shifts = self.slopes[:, None, : len(later)] * points[0].index_select(2, earlier)
        centres = self.means[:, None, :parameters].expand(-1, whitened.shape[1], -1, -1).index_add(2, later, shifts)
        value, ends = ((points - centres) * (-log_stds).exp()).split_with_sizes([1, 2])
        value = value.squeeze(0)
        cost = ((truncated.mass(ends) + 1e-25).log() + log_stds).addcmul(value, value, value=0.5)
        return (self.log_weights[:, None] - cost.sum(2)).logsumexp(2) - parameters * truncated.LOG_ROOT_TWO_PI

    def sample(self, mean: Tensor, factor: Tensor, n: int, generator: torch.Generator) -> Tensor:
        """Draws in the unit box, (observations, n, parameters), of as many leading parameters as `mean` has."""
        chosen = torch.multinomial(self.log_weights.exp(), n, replacement=True, generator=generator)
        values = mean.new_zeros(len(mean), mean.shape[1], n)
        for axis in range(mean.shape[1]):
            before, slopes = values[:, :axis], self.slopes.narrow(1, math.comb(axis, 2), axis)
            slopes = slopes.gather(2, chosen[:, None].expand_as(before))
            centre = self.means[:, axis].gather(1, chosen) + (slopes * before).sum(1)
            std = self.log_stds[:, axis].exp().gather(1, chosen)
            reached = mean[:, axis, None] + (factor[:, axis, :axis, None] * before).sum(1)
            lower, upper = (((edge - reached) / factor[:, axis, axis, None] - centre) / std for edge in (-1, 1))
            values[:, axis] = centre + std * truncated.sample(lower, upper, generator)
        return mean[:, None] + (factor @ values).mT
