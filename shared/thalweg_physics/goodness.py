"""Whether a model can have made the data at all."""

from typing import NamedTuple

import torch
from torch import Tensor

from thalweg_physics.likelihood import Likelihood
from thalweg_physics.maximum import find_peak, in_chunks
from thalweg_physics.simulators import PowerLawModel

SIGMAS = 6.0


class Doubts(NamedTuple):
    """A flag for each observation."""

    misfit: Tensor
    """No parameters fit, inside the prior or outside."""
    outside_prior: Tensor
    """The data rule out the whole prior."""


def doubts(model: PowerLawModel, power: Tensor) -> Doubts:
    likelihood = Likelihood(model)
    return Doubts(*map(torch.cat, zip(*(_doubts(likelihood, chunk) for chunk in in_chunks(power)), strict=True)))


def _doubts(likelihood: Likelihood, power: Tensor) -> Doubts:
    (free, _), (bounded, _) = (find_peak(likelihood, power, bounded=bounded) for bounded in (False, True))
    ratio, modes = likelihood.ratio(power, free), likelihood.modes
    chi_square = (ratio - 1).square() @ (modes / 2)
    limit = len(modes) + SIGMAS * (2 + 12 / modes).sum().sqrt() + SIGMAS**2
    loss = -likelihood.change(ratio, (bounded - free).T[:, :, None])[:, 0]
    return Doubts(~(chi_square < limit), ~(2 * loss < SIGMAS**2))
