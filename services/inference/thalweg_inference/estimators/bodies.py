"""The layers between an observation and the two heads."""

import math
from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from thalweg_inference.estimators.problem import Problem
from thalweg_inference.estimators.scales import spread
from thalweg_inference.estimators.summaries import frequencies, taper


class Body(nn.Module):
    width: int
    """The length of the output."""

    def prime(self, inputs: Tensor) -> None:
        """Set whatever scales depend on the data, before training."""


class ResidualMLP(Body):
    def __init__(self, inputs: int, width: int, depth: int = 2) -> None:
        super().__init__()
        self.width = width
        self.entry = nn.Linear(inputs, width)
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(depth))

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = functional.silu(self.entry(inputs))
        for layer in self.layers:
            hidden = hidden + functional.silu(layer(hidden))
        return hidden


class PaperMLP(Body, nn.Sequential):
    """Four hidden layers of 60 leaky ReLUs."""

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self.width = 60
        for sizes in pairwise([problem.data_size, 60, 60, 60, 60]):
            self.extend(nn.Sequential(nn.Linear(*sizes), nn.LeakyReLU()))


class PaperCNN(Body, nn.Sequential):
    """Appendix B: six convolutions that each halve a map of 128 pixels a side. A smaller map gets fewer."""

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        depth = min(6, int(math.log2(min(problem.data_shape[-2:]))) - 1)
        channels = [problem.channels, *(16 * 2**layer for layer in range(depth))]
        self.width = 4 * channels[-1]
        for layer, (before, after) in enumerate(pairwise(channels)):
            self.append(nn.Conv2d(before, after, 4, stride=2, padding=1, padding_mode=_padding(problem)))
            if layer > 0:
                self.append(nn.BatchNorm2d(after))
            self.append(nn.LeakyReLU(0.2))
        self.extend(nn.Sequential(nn.AdaptiveAvgPool2d(2), nn.Flatten()))


class WideKernels(nn.Module):
    """Learnt round kernels as wide as the map, applied by FFT. A small kernel cannot tell nearby scales apart."""

    knot: Tensor
    between: Tensor
    window: Tensor

    def __init__(self, problem: Problem, count: int) -> None:
        super().__init__()
        radius = torch.tensor(frequencies(problem)).float() * min(128, *problem.data_shape[-2:])
        self.register_buffer("knot", radius.long(), persistent=False)
        self.register_buffer("between", radius.frac(), persistent=False)
        self.register_buffer("window", taper(problem), persistent=False)
        place = torch.linspace(0, 1, int(radius.max()) + 2) ** 0.75 * count
        bumps = (1.25 - (place - torch.arange(count)[:, None] - 0.5).abs() * 1.5).clamp(0, 1)
        self.profiles = nn.Parameter(bumps.repeat(problem.channels, 1, 1))

    def forward(self, maps: Tensor) -> Tensor:
        below, above = (self.profiles.index_select(2, self.knot.flatten() + step) for step in (0, 1))
        kernels = torch.lerp(below, above, self.between.flatten()).unflatten(2, self.knot.shape)
        transform = torch.fft.rfft2((maps - maps.mean((-2, -1), keepdim=True)) * self.window)
        filtered: Tensor = torch.fft.irfft2(transform.unsqueeze(2) * kernels, s=maps.shape[-2:])
        return filtered.flatten(1, 2)


class PooledCNN(Body):
    """Wide kernels, then strided convolutions. The mean of every layer over the map goes to an MLP.

    There is no batch normalisation: a batch's own mean scatters by as much as the posterior is wide.
    """

    gain: Tensor
    pooled_centre: Tensor
    pooled_width: Tensor

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        count = max(4, 16 // problem.channels)
        bands = count * problem.channels
        self.wide = WideKernels(problem, count)
        sizes = [(problem.channels, 16), (16 + bands, 32), (32, 48), (48, 64)]
        self.convolutions = nn.ModuleList(
            nn.Conv2d(before, after, 3, stride=2, padding=1, padding_mode=_padding(problem)) for before, after in sizes
        )
        pooled = 2 * bands + sum(after for _, after in sizes)
        self.mlp = ResidualMLP(pooled, 128)
        self.width = self.mlp.width
        self.register_buffer("gain", torch.ones(bands, 1, 1))
        self.register_buffer("pooled_centre", torch.zeros(pooled))
        self.register_buffer("pooled_width", torch.ones(pooled))

    def prime(self, inputs: Tensor) -> None:
        self.gain.copy_(1 / (self.wide(inputs).std((0, 2, 3))[:, None, None] + 1e-3))
        pooled = self._pool(inputs)
        self.pooled_centre.copy_(pooled.mean(0))
        self.pooled_width.copy_(spread(pooled) + 0.1)

    def _pool(self, maps: Tensor) -> Tensor:
        bands = (self.wide(maps) * self.gain).abs()
        energy = (bands.square().mean((2, 3)) + 1e-6).log()
        pooled = [energy, (bands.mean((2, 3)) + 1e-3).log() - energy / 2]
        hidden = maps
        for depth, convolution in enumerate(self.convolutions):
            hidden = functional.silu(convolution(hidden))
            pooled.append(hidden.mean((2, 3)))
            if depth == 0:
                hidden = torch.cat([hidden, functional.avg_pool2d(bands, 2, ceil_mode=True) - 0.8], 1)
        return torch.cat(pooled, 1)

    def forward(self, maps: Tensor) -> Tensor:
        hidden: Tensor = self.mlp((self._pool(maps) - self.pooled_centre) / self.pooled_width)
        return hidden


def _padding(problem: Problem) -> Literal["circular", "zeros"]:
    return "circular" if problem.periodic else "zeros"
