"""The standard normal distribution, cut to an interval.

`hardtanh` is `clamp` with a gradient that takes one kernel, not four.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import hardtanh

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


def _cdf(x: Tensor) -> Tensor:
    return torch.erfc(x * -math.sqrt(0.5)) / 2


def _pdf(x: Tensor) -> Tensor:
    return (x.square() / -2 - LOG_ROOT_TWO_PI).exp()


def mass(ends: Tensor) -> Tensor:
    """The probability between `ends[0]` and `ends[1]`."""
    # An interval below zero is mirrored, as erfc keeps the digits of small values only in its upper tail.
    side = ends.new_full((), math.sqrt(0.5)).copysign(ends.detach().sum(0))
    # Past this erfc is denormal, which is slow, and adds nothing.
    reach = 8.5 if ends.dtype == torch.float32 else 25.5
    beyond_lower, beyond_upper = hardtanh(ends * side, -reach, reach).erfc()
    difference: Tensor = beyond_lower - beyond_upper
    return difference * (side * math.sqrt(0.5))


def moments(ends: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and the variance, for an interval that comes within 30 of zero."""
    ends = hardtanh(ends, -36, 36)
    density = _pdf(ends) / mass(ends)
    mean, tilt = density[0] - density[1], ends * density
    return mean, 1 + tilt[0] - tilt[1] - mean.square()


def sample(lower: Tensor, upper: Tensor, generator: torch.Generator) -> Tensor:
    """One draw from each interval."""
    probability = torch.rand(lower.shape, generator=generator, device=lower.device, dtype=lower.dtype)
    # An interval above zero is mirrored, as probabilities keep their digits only in the lower tail.
    side = lower.new_full((), -1).copysign(-lower - upper)
    start, end = (_cdf(hardtanh(edge * side, -36, 36)) for edge in (lower, upper))
    draws: Tensor = torch.special.ndtri(torch.lerp(start, end, probability)) * side
    return draws.clamp(lower, upper)
