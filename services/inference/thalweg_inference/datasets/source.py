"""A suite as a source of simulations to train on."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from thalweg_inference.datasets.suite import Part, Suite, SuiteDescription, columns_of, slices
from thalweg_inference.estimators.problem import Problem
from thalweg_inference.estimators.sources import Draw, Stream, fewest_rows
from thalweg_inference.estimators.summaries import Summary
from thalweg_service.progress import Progress

_FEATURES_IN_MEMORY = 2**27
_SEEN: tuple[Part, Part] = ("training", "validation")

Read = Callable[[NDArray[np.intp], torch.Generator], Tensor]


def problem_of(description: SuiteDescription, params: Sequence[str] | None) -> Problem:
    """Infer `params`, or all the parameters, and marginalise the rest."""
    reported = tuple(params or description.param_names)
    nuisance = tuple(name for name in description.param_names if name not in reported)
    return Problem(
        param_names=reported,
        nuisance_names=nuisance,
        ranges=tuple(description.ranges[column] for column in columns_of(description, reported + nuisance)),
        data_shape=description.data_shape,
        periodic=description.periodic,
    )


@dataclass(frozen=True)
class SuiteSource:
    suite: Suite
    problem: Problem

    @property
    def training_rows(self) -> int:
        return len(self.suite.rows("training"))

    @property
    def always_positive(self) -> Tensor:
        return torch.tensor(self.suite.always_positive)

    def data(self) -> Stream:
        description = self.suite.description

        def plain(rows: NDArray[np.intp], generator: torch.Generator) -> Tensor:
            return self.suite.read(rows).to(generator.device)

        def augmented(rows: NDArray[np.intp], generator: torch.Generator) -> Tensor:
            return augment(plain(rows, generator), description.symmetric, description.periodic, generator)

        training, validation = map(self.suite.rows, _SEEN)
        read = augmented if self.problem.has_maps else plain
        return Stream(self._draw(training, read), self._draw(validation, plain))

    def features(self, summary: Summary, progress: Progress, deadline: float) -> Stream:
        """No flip or turn changes a summary, so each is computed once and kept, as far as memory allows."""
        device, order = summary.device, self._mixed_rows()
        kept = torch.empty(min(len(order), _FEATURES_IN_MEMORY // summary.size), summary.size, device=device)
        for some in slices(len(kept), self.problem.data_size):
            if some.start >= 2 * fewest_rows(self.problem) and time.monotonic() > deadline:
                order, kept = order[: some.start], kept[: some.start]
                break
            progress(some.start / len(kept), f"Summarising {len(kept):,} observations")
            kept[some] = summary(self.suite.read(order[: len(kept)][some]).to(device))
        place = np.full(len(self.suite.theta), -1)
        place[order[: len(kept)]] = np.arange(len(kept))

        def read(rows: NDArray[np.intp], generator: torch.Generator) -> Tensor:
            features = kept.index_select(0, torch.from_numpy(place[rows].clip(min=0)).to(device))
            rest = np.flatnonzero(place[rows] < 0)
            for some in slices(len(rest), self.problem.data_size):
                features[torch.from_numpy(rest[some])] = summary(self.suite.read(rows[rest[some]]).to(device))
            return features

        training, validation = (order[np.isin(order, self.suite.rows(part))] for part in _SEEN)
        return Stream(self._draw(training, read), self._draw(validation, read))

    def _mixed_rows(self) -> NDArray[np.intp]:
        """The training and validation rows, shuffled so that any leading run has its fair share of each."""
        parts = [np.random.default_rng(0).permutation(self.suite.rows(part)) for part in _SEEN]
        return np.concatenate(parts)[np.concatenate([np.linspace(0, 1, len(rows)) for rows in parts]).argsort()]

    def _draw(self, pool: NDArray[np.intp], read: Read) -> Draw:
        theta, columns = self.suite.theta, columns_of(self.suite.description, self.problem.all_names)

        def draw(n: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
            seed = int(torch.randint(2**62, (), generator=generator, device=generator.device))
            rows = np.random.default_rng(seed).choice(pool, min(n, len(pool)), replace=False)
            return torch.from_numpy(theta[rows][:, columns]).to(generator.device), read(rows, generator)

        return draw


def augment(maps: Tensor, symmetric: bool, periodic: bool, generator: torch.Generator) -> Tensor:
    """Give each map its own flips and quarter turn, if it has those symmetries, and its own shift if it wraps round."""
    shape = (len(maps), *[1] * (maps.ndim - 1))

    def dice(faces: int) -> Tensor:
        return torch.randint(faces, shape, generator=generator, device=maps.device)

    for axis in (-2, -1):
        side = maps.shape[axis]
        index = torch.arange(side, device=maps.device).view(-1, *[1] * (-1 - axis))
        if symmetric:
            index = torch.where(dice(2) == 1, side - 1 - index, index)
        if periodic:
            index = (index + dice(side)) % side
        maps = maps.gather(axis, index.expand(maps.shape))
    return torch.where(dice(2) == 1, maps.mT, maps) if symmetric and maps.shape[-2] == maps.shape[-1] else maps
