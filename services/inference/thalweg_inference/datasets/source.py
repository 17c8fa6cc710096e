"""A suite as a source of simulations to train on."""

import math
import time
import timeit
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from thalweg_inference.datasets.suite import Suite, columns_of, slices
from thalweg_inference.estimators.architectures import Architecture
from thalweg_inference.estimators.problem import Problem, cell_edges
from thalweg_inference.estimators.sources import Draw, Stream, fewest_rows
from thalweg_inference.estimators.summaries import Summary
from thalweg_inference.records import Part, SuiteDescription
from thalweg_service.progress import Progress

_FEATURES_IN_MEMORY = 2**27
_MOST_COPIES, _NOISY_ROWS = 32, 2**15
_SMALLEST_CROP, _SUMMARY_SHARE = 64, 0.2
_SEEN: tuple[Part, Part] = ("training", "validation")

Read = Callable[[NDArray[np.intp], np.random.Generator, torch.Generator], Tensor]


def problem_of(description: SuiteDescription, params: Sequence[str] | None) -> Problem:
    """Infer `params`, or all the parameters, and marginalise the rest."""
    reported = tuple(params or description.param_names)
    nuisance = tuple(name for name in description.param_names if name not in reported)
    ranges = dict(zip(description.param_names, description.ranges, strict=True))
    ranges |= {name: (edges[0], edges[-1]) for name, each in description.levels.items() if (edges := cell_edges(each))}
    return Problem(
        param_names=reported,
        nuisance_names=nuisance,
        ranges=tuple(
            ranges[description.param_names[column]] for column in columns_of(description, reported + nuisance)
        ),
        data_shape=description.data_shape,
        sent_shape=description.sent_shape,
        levels=description.levels,
        periodic=description.periodic,
    )


@dataclass(frozen=True)
class SuiteSource:
    suite: Suite
    problem: Problem

    @property
    def training_rows(self) -> int:
        return len(self._rows("training"))

    @property
    def draws_noise(self) -> bool:
        return self.suite.description.has_noise

    def within(self, seconds: float, architecture: Architecture) -> SuiteSource:
        """With only the middle of each map, if even the fewest that training needs would take too long to summarise."""
        problem, needed = self.problem, min(len(self.suite.part), 2 * fewest_rows(self.problem))
        if not problem.has_maps or max(problem.data_shape[-2:]) <= _SMALLEST_CROP:
            return self
        trial = self._cropped(_SMALLEST_CROP)
        summary, maps = Summary(trial.problem, architecture), trial.suite.read(np.arange(2))
        pace = min(timeit.repeat(lambda: summary(maps), number=1, repeat=2)) / maps.numel()
        pixels = _SUMMARY_SHARE * seconds / (needed * pace * problem.channels)
        if pixels >= math.prod(problem.data_shape[-2:]):
            return self
        return self._cropped(max(_SMALLEST_CROP, 2 ** int(math.log2(pixels) / 2)))

    def _cropped(self, side: int) -> SuiteSource:
        whole = self.problem.data_shape
        shape = (*whole[:-2], *(min(side, each) for each in whole[-2:]))
        problem = self.problem.model_copy(update={"data_shape": shape, "sent_shape": whole, "periodic": False})
        return SuiteSource(self.suite.seen_by(problem), problem)

    @property
    def always_positive(self) -> Tensor:
        return torch.tensor(self.suite.always_positive)

    def data(self) -> Stream:
        description = self.suite.description

        def plain(rows: NDArray[np.intp], random: np.random.Generator, generator: torch.Generator) -> Tensor:
            return self.suite.read(rows, random).to(generator.device)

        def augmented(rows: NDArray[np.intp], random: np.random.Generator, generator: torch.Generator) -> Tensor:
            return augment(plain(rows, random, generator), description.symmetric, self.problem.periodic, generator)

        training, validation = map(self._rows, _SEEN)
        read = augmented if self.problem.has_maps else plain
        return Stream(self._draw(training, read), self._draw(validation, plain))

    def features(self, summary: Summary, progress: Progress, deadline: float) -> Stream:
        """No flip or turn changes a summary, so each is computed once and kept, as far as memory allows."""
        if self.draws_noise:

            def afresh(rows: NDArray[np.intp], random: np.random.Generator, generator: torch.Generator) -> Tensor:
                features: Tensor = summary(self.suite.read(rows, random).to(generator.device))
                return features

            return Stream(*(self._draw(self._rows(part), afresh) for part in _SEEN))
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

        def read(rows: NDArray[np.intp], random: np.random.Generator, generator: torch.Generator) -> Tensor:
            features = kept.index_select(0, torch.from_numpy(place[rows].clip(min=0)).to(device))
            rest = np.flatnonzero(place[rows] < 0)
            for some in slices(len(rest), self.problem.data_size):
                features[torch.from_numpy(rest[some])] = summary(self.suite.read(rows[rest[some]]).to(device))
            return features

        training, validation = (order[np.isin(order, self.suite.rows(part))] for part in _SEEN)
        return Stream(self._draw(training, read), self._draw(validation, read))

    def _rows(self, part: Part) -> NDArray[np.intp]:
        """With fresh noise, a small suite's rows count several times."""
        copies = max(1, min(_MOST_COPIES, _NOISY_ROWS // len(self.suite.part))) if self.draws_noise else 1
        return np.tile(self.suite.rows(part), copies)

    @cached_property
    def _theta(self) -> NDArray[np.float64]:
        """In the problem's order. A level is spread over its cell, alike in all the rows of a simulation."""
        suite, names = self.suite, self.problem.all_names
        theta = suite.theta[:, columns_of(suite.description, names)]
        if not self.problem.levels:
            return theta
        distinct, simulation = np.unique(theta, axis=0, return_inverse=True)
        simulation = (
            simulation.ravel() if 2 * len(distinct) > suite.description.n_simulations else np.arange(len(theta))
        )
        places = np.random.default_rng(0).random(theta.shape)[simulation]
        for name, levels in self.problem.levels.items():
            column, edges = names.index(name), np.array(cell_edges(levels))
            cell = np.searchsorted(levels, theta[:, column])
            theta[:, column] = edges[cell] + places[:, column] * np.diff(edges)[cell]
        return theta

    def _mixed_rows(self) -> NDArray[np.intp]:
        """The training and validation rows, shuffled so that any leading run has its fair share of each."""
        parts = [np.random.default_rng(0).permutation(self.suite.rows(part)) for part in _SEEN]
        return np.concatenate(parts)[np.concatenate([np.linspace(0, 1, len(rows)) for rows in parts]).argsort()]

    def _draw(self, pool: NDArray[np.intp], read: Read) -> Draw:
        def draw(n: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
            seed = int(torch.randint(2**62, (), generator=generator, device=generator.device))
            random = np.random.default_rng(seed)
            rows = random.choice(pool, min(n, len(pool)), replace=False)
            return torch.from_numpy(self._theta[rows]).to(generator.device), read(rows, random, generator)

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
