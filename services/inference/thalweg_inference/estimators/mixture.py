"""The joint posterior: a mixture that can bend and split, and has no mass outside the prior's box.

It lives in coordinates that the first guess has whitened. In each component, a parameter is normal about a linear
function of those before it, and cut to the interval that they leave it.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from thalweg_inference.estimators import truncated


class Whitened(NamedTuple):
    """Parameters in the coordinates of a guess, with the room that the box leaves on either side."""

    value: Tensor
    lower: Tensor
    upper: Tensor


def whiten(unit: Tensor, mean: Tensor, factor: Tensor) -> Whitened:
    value = torch.linalg.solve_triangular(factor, (unit - mean).unsqueeze(-1), upper=False).squeeze(-1)
    step = factor.diagonal(dim1=1, dim2=2)
    # Single precision loses an interval's near end if the far one is huge, and so far away it makes no difference.
    below, above = ((1 + unit) / step).clamp(max=1e3), ((1 - unit) / step).clamp(max=1e3)
    return Whitened(value.float(), (value - below).float(), (value + above).float())


def output_rows(parameters: int) -> int:
    """How many numbers describe a component."""
    return 1 + 2 * parameters + parameters * (parameters - 1) // 2


class Mixture(NamedTuple):
    """Components are on the last axis, where the arithmetic vectorises."""

    logits: Tensor
    """(n, components)"""
    means: Tensor
    """(n, parameters, components)"""
    log_stds: Tensor
    slopes: tuple[Tensor, ...]
    """For each parameter, (n, parameters before it, components)."""

    @classmethod
    def from_outputs(cls, outputs: Tensor, log_widening: Tensor) -> "Mixture":
        count = len(log_widening)
        rows = outputs.view(len(outputs), output_rows(count), -1)
        logits, means, log_stds, *slopes = rows.split_with_sizes([1, count, count, *range(count)], 1)
        return cls(logits.squeeze(1), means, log_stds.clamp(-9, 3) + log_widening[:, None], tuple(slopes))

    def _centre(self, axis: int, values: Tensor) -> Tensor:
        """How far the parameters before `axis` move its mean."""
        return (self.slopes[axis] * values[:, :axis, None]).sum(1)

    def log_density(self, point: Whitened) -> Tensor:
        centres = self.means + torch.stack([self._centre(i, point.value) for i in range(len(self.slopes))], 1)
        value, lower, upper = (torch.stack(point).unsqueeze(-1) - centres) * (-self.log_stds).exp()
        cost: Tensor = value.square() / 2 + self.log_stds + (truncated.mass(lower, upper) + 1e-25).log()
        constant = len(self.slopes) * truncated.LOG_ROOT_TWO_PI
        return (self.logits.log_softmax(1) - cost.sum(1)).logsumexp(1) - constant

    def sample(self, mean: Tensor, factor: Tensor, n: int, generator: torch.Generator) -> Tensor:
        """Draws in the unit box, (observations, n, parameters)."""
        chosen = torch.multinomial(self.logits.softmax(1), n, replacement=True, generator=generator)
        values = mean.new_zeros(len(mean), mean.shape[1], n)
        for axis, slopes in enumerate(self.slopes):
            before = values[:, :axis]
            centre = self.means[:, axis].gather(1, chosen) + (slopes.take_along_dim(chosen[:, None], 2) * before).sum(1)
            std = self.log_stds[:, axis].gather(1, chosen).exp()
            reached = mean[:, axis, None] + (factor[:, axis, :axis, None] * before).sum(1)
            lower, upper = (((edge - reached) / factor[:, axis, axis, None] - centre) / std for edge in (-1, 1))
            values[:, axis] = centre + std * truncated.sample(lower, upper, generator)
        return mean[:, None] + (factor @ values).mT
