"""Run a predictor over test data."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from thalweg_inference.estimators.problem import Problem
from thalweg_inference.estimators.seeds import generator_for
from thalweg_physics.simulators import ToyModel
from thalweg_service.errors import InvalidInputError

RANK_SAMPLES = 199
"""With 200 possible ranks, the central 68% and 95% are whole numbers of them."""

Batch = tuple[Tensor, Tensor]
"""True parameters, with the reported ones first, and an observation for each row."""


class Predictor(Protocol):
    @property
    def problem(self) -> Problem: ...

    def moments(self, data: Tensor) -> tuple[Tensor, Tensor]:
        """Means and standard deviations of the reported parameters."""

    def moments_and_samples(self, data: Tensor, n: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        """As `moments`, and then draws of those parameters, (observations, n, parameters)."""


class Predictions(NamedTuple):
    """A row for each test observation, and a column for each reported parameter."""

    truth: NDArray[np.float64]
    mean: NDArray[np.float64]
    std: NDArray[np.float64]
    rank: NDArray[np.float64]
    """How many of `RANK_SAMPLES` posterior samples lie below the truth."""


@torch.no_grad()
def predict(predictor: Predictor, batches: Iterable[Batch], seed: int = 0) -> Predictions:
    generator, reported = generator_for("ranks", seed), len(predictor.problem.param_names)
    parts = []
    for theta, data in _at_most(2**22 // (RANK_SAMPLES * reported), batches):
        truth = theta[:, :reported]
        mean, std, samples = predictor.moments_and_samples(data, RANK_SAMPLES, generator)
        require_finite(mean + std)
        parts.append((truth, mean, std, (samples < truth[:, None]).sum(1)))
    return Predictions(*(torch.cat(column).double().numpy() for column in zip(*parts, strict=True)))


def _at_most(rows: int, batches: Iterable[Batch]) -> Iterator[Batch]:
    for theta, data in batches:
        yield from zip(torch.split(theta, rows), torch.split(data, rows), strict=True)


def require_finite(outputs: Tensor) -> None:
    if not outputs.isfinite().all():
        raise InvalidInputError("the test data are too far from the training data for the estimator to compute with")


def simulated_batches(simulator: ToyModel, n: int, seed: int) -> Iterator[Batch]:
    return simulator.batches(even_parameters(simulator, n, seed), generator_for("test data", seed))


def even_parameters(simulator: ToyModel, n: int, seed: int) -> Tensor:
    """Parameters that cover the prior evenly, which steadies every average over it."""
    low, high = torch.tensor(simulator.prior.ranges).T
    sobol = torch.quasirandom.SobolEngine(len(low), scramble=True, seed=seed)  # type: ignore[no-untyped-call]
    return torch.lerp(low, high, sobol.draw(n))
