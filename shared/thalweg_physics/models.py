"""What the toy models share. Each is an immutable description that can simulate itself on any device.

Parameters are rows of `theta`, in the order of `param_names`, with the cosmological ones first.
Results have the device and precision of `theta`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from thalweg_physics.baryons import BARYON_NAMES, MULTIPLIERS, Baryons, log_power_terms
from thalweg_physics.priors import Box, Options


class ToyModel(Options, ABC):
    """What every simulator offers. A subclass describes itself, and nothing else asks for its class.

    Spectra and Gaussian fields are toy models I and II of Villaescusa-Navarro et al. (2022, ApJ 928, 44).
    """

    priors: Options

    @property
    @abstractmethod
    def cosmological_names(self) -> tuple[str, ...]: ...

    @property
    def param_names(self) -> tuple[str, ...]:
        return self.cosmological_names

    @property
    def prior(self) -> Box:
        return Box(self.param_names, tuple(getattr(self.priors, name) for name in self.param_names))

    @property
    @abstractmethod
    def data_shape(self) -> tuple[int, ...]: ...

    @property
    @abstractmethod
    def in_words(self) -> str:
        """What its observations are, for a report."""

    @property
    def tractable(self) -> PowerLawModel | None:
        """The model itself, if it has a likelihood."""
        return None

    @property
    def bins(self) -> NDArray[np.float64] | None:
        """The wavenumber of each value in h/Mpc, if an observation is a power spectrum."""
        return None

    @property
    def pixel_size(self) -> float | None:
        """In Mpc/h, if an observation is a periodic map."""
        return None

    @property
    def gaussian_frequencies(self) -> NDArray[np.float64] | None:
        """Every |k| that has power, in cycles a pixel, if an observation is a Gaussian map."""
        return None

    @abstractmethod
    def simulate(self, theta: Tensor, generator: torch.Generator) -> Tensor:
        """One noisy observation for each row of `theta`: (n, parameters) -> (n, *data_shape)."""

    def draw(self, n: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """Parameters from the prior, (n, parameters), and observations, (n, *data_shape), on the generator's device."""
        theta = self.prior.sample(n, generator)
        data, done = theta.new_empty(n, *self.data_shape), 0
        for _, batch in self.batches(theta, generator):
            data[done : done + len(batch)] = batch
            done += len(batch)
        return theta, data

    def batches(self, theta: Tensor, generator: torch.Generator) -> Iterator[tuple[Tensor, Tensor]]:
        """Rows of `theta` with their observations, few enough at a time to hold in memory."""
        for rows in torch.split(theta, max(1, min(2048, 2**21 // math.prod(self.data_shape)))):
            yield rows, self.simulate(rows, generator)


class PowerLawModel(ToyModel):
    """A model whose information is all in independent measurements of a broken power law: it has a likelihood."""

    baryons: Baryons = "none"
    """`con` and `dis` change the slope to D beyond the pivot; `dis` also makes the power jump there by a factor r."""
    k_pivot: float

    @property
    def param_names(self) -> tuple[str, ...]:
        return self.cosmological_names + BARYON_NAMES[self.baryons]

    @property
    def tractable(self) -> PowerLawModel:
        return self

    @property
    @abstractmethod
    def k(self) -> NDArray[np.float64]:
        """The wavenumber of each bin or shell, in h/Mpc."""

    @property
    @abstractmethod
    def modes(self) -> NDArray[np.float64]:
        """The number of modes in each. A measured power has variance 2 P² / modes."""

    @property
    def fixed_slope(self) -> float:
        """The slope before the pivot, where B is not a parameter."""
        return 0.0

    def log_power_design(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """(design, offset) in ln P = linear(theta) @ design + offset, where `linear` takes the logs of A and r."""
        terms = log_power_terms(self.k, self.baryons, self.k_pivot)
        return np.stack([terms[name] for name in self.param_names]), self.fixed_slope * terms["B"]

    def power(self, theta: Tensor) -> Tensor:
        """P(k) without noise, (n, len(k)), in (Mpc/h)³ for spectra and (Mpc/h)² for maps."""
        tables = _tables(self, theta.device, theta.dtype)
        linear = torch.where(tables.is_multiplier, theta.abs().log(), theta)
        with torch.autocast(theta.device.type, enabled=False):
            return torch.addmm(tables.offset, linear, tables.design).exp_()

    def _half_modes(self, device: torch.device) -> Tensor:
        return _tables(self, device, torch.float32).half_modes

    @abstractmethod
    def noise(self, n: int, generator: torch.Generator) -> Tensor:
        """Cosmic variance, (n, len(k)): measured over true power. It does not depend on the parameters."""

    def simulate_power(self, theta: Tensor, generator: torch.Generator) -> Tensor:
        """Distributed exactly as `measure_power(simulate(theta))`, without making a map."""
        return self.power(theta) * self.noise(len(theta), generator)

    @abstractmethod
    def measure_power(self, data: Tensor) -> Tensor:
        """The power at `k`, a sufficient statistic: (n, *data_shape) -> (n, len(k)), in the units of `power`."""


class _Tables(NamedTuple):
    design: Tensor
    offset: Tensor
    half_modes: Tensor
    is_multiplier: Tensor


@lru_cache(maxsize=64)
def _tables(model: PowerLawModel, device: torch.device, dtype: torch.dtype) -> _Tables:
    """Kept on the device, so that a training loop copies nothing from the host."""
    design, offset, half_modes = (
        torch.tensor(table, device=device, dtype=dtype) for table in (*model.log_power_design(), model.modes / 2)
    )
    is_multiplier = torch.tensor([name in MULTIPLIERS for name in model.param_names], device=device)
    return _Tables(design, offset, half_modes, is_multiplier)
