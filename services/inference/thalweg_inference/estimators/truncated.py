"""The standard normal distribution, cut to an interval."""

import math

import torch
from torch import Tensor

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


def _cdf(x: Tensor) -> Tensor:
    return torch.erfc(x * -math.sqrt(0.5)) / 2


def _pdf(x: Tensor) -> Tensor:
    return (x.square() / -2 - LOG_ROOT_TWO_PI).exp()


def mass(lower: Tensor, upper: Tensor) -> Tensor:
    """The probability of the interval. It is mirrored into the lower tail, where small values keep their digits."""
    middle, half = (lower + upper).abs() / -2, (upper - lower) / 2
    # Past this the result is denormal, which is slow, and adds nothing.
    reach = 12 if lower.dtype == torch.float32 else 36
    return _cdf((middle + half).clamp(1 - reach, reach)) - _cdf((middle - half).clamp(min=-reach))


def moments(lower: Tensor, upper: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and the variance, for an interval that comes within 30 of zero."""
    lower, upper = lower.clamp(min=-36), upper.clamp(max=36)
    total = mass(lower, upper)
    at_lower, at_upper = _pdf(lower) / total, _pdf(upper) / total
    mean = at_lower - at_upper
    return mean, 1 + lower * at_lower - upper * at_upper - mean.square()


def sample(lower: Tensor, upper: Tensor, generator: torch.Generator) -> Tensor:
    """One draw from each interval."""
    probability = torch.rand(lower.shape, generator=generator, device=lower.device, dtype=lower.dtype)
    mirrored = lower + upper > 0
    start, end = torch.where(mirrored, -upper, lower), torch.where(mirrored, -lower, upper)
    draws: Tensor = torch.special.ndtri(torch.lerp(_cdf(start), _cdf(end), probability)).clamp(start, end)
    return torch.where(mirrored, -draws, draws)
