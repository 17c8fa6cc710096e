"""A trained estimator: it checks observations, predicts, and samples their posteriors."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from thalweg_inference import arrays
from thalweg_inference.estimators.network import Frame, Network
from thalweg_inference.estimators.problem import Problem
from thalweg_service.errors import InvalidInputError

_EDGE_IN_STDS = 2.0
_EDGE_OF_UNIT_BOX = 0.99


class Prediction(NamedTuple):
    """A row for each observation, and a column for each reported parameter."""

    mean: NDArray[np.float64]
    std: NDArray[np.float64]
    near_edge: NDArray[np.bool_]
    unfamiliar: NDArray[np.bool_]
    """One value for each observation."""


@dataclass(frozen=True)
class Estimator:
    network: Network

    def __post_init__(self) -> None:
        self.network.eval().requires_grad_(False)

    @property
    def problem(self) -> Problem:
        return self.network.problem

    def moments(self, data: Tensor) -> tuple[Tensor, Tensor]:
        """Posterior means and standard deviations of a batch, unchecked. Differentiable with respect to `data`."""
        mean, std = _joined(self.network.moments(frame) for frame in self._frames(data))
        return mean, std

    @torch.inference_mode()
    def sample(self, data: Tensor, n: int, generator: torch.Generator, *, nuisance: bool = True) -> Tensor:
        """Joint posterior draws for a batch, unchecked: (observations, n, parameters)."""
        names = self.problem.all_names if nuisance else self.problem.param_names
        return torch.cat([self.network.sample(frame, n, len(names), generator) for frame in self._frames(data)])

    @torch.inference_mode()
    def moments_and_samples(self, data: Tensor, n: int, generator: torch.Generator) -> tuple[Tensor, ...]:
        """Both for the reported parameters, from one pass over the data."""
        network, reported = self.network, len(self.problem.param_names)
        return _joined(
            (*network.moments(frame), network.sample(frame, n, reported, generator)) for frame in self._frames(data)
        )

    @torch.inference_mode()
    def predict(self, data: Tensor) -> Prediction:
        """As `moments`, with the reasons for doubt."""
        prediction = Prediction(*(column.numpy() for column in _joined(map(self._predict, self._parts(data)))))
        if not (finite := np.isfinite(prediction.mean + prediction.std).all(1)).all():
            raise InvalidInputError(f"observation {finite.argmin()} is too far from the training data to compute with")
        return prediction

    def _predict(self, data: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        frame, unfamiliar = self.network.look(data)
        mean, std = self.network.moments(frame)
        low, high = self._clear_of_edges
        reach = _EDGE_IN_STDS * std
        return mean, std, (mean - reach < low) | (mean + reach > high), unfamiliar

    @cached_property
    def _clear_of_edges(self) -> Tensor:
        """The lowest and highest value of each reported parameter that is not at its prior's edge."""
        ends = torch.tensor([[-_EDGE_OF_UNIT_BOX], [_EDGE_OF_UNIT_BOX]], dtype=torch.float64)
        return self.network.box.from_unit(ends.expand(2, len(self.problem.param_names)))[0]

    def _frames(self, data: Tensor) -> Iterator[Frame]:
        return (self.network.look(part)[0] for part in self._parts(data))

    def _parts(self, data: Tensor) -> tuple[Tensor, ...]:
        return torch.split(data, self.network.rows_at_once(data.device))

    def checked(self, data: NDArray[Any]) -> Tensor:
        """A user's batch of observations, or a single one, as a batch that is safe to compute with."""
        batch = arrays.as_batch(data, self.problem.data_shape)
        logged = self.network.summary.rescale.logged.numpy()
        if logged.any() and batch.min() <= 0:
            reason = "power" if self.problem.positive else "values, as in all the training data"
            arrays.require(batch, (batch > 0) | ~logged, f"expected positive {reason}")
        return torch.from_numpy(batch)


def _joined(parts: Iterable[tuple[Tensor, ...]]) -> tuple[Tensor, ...]:
    return tuple(torch.cat(column) for column in zip(*parts, strict=True))
