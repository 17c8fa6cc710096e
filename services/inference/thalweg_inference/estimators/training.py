"""Train an estimator on any source of simulations."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor

from thalweg_inference.estimators.calibration import calibrate, strangest_allowed
from thalweg_inference.estimators.descent import Descent, Ending, LossPoint
from thalweg_inference.estimators.estimator import Estimator
from thalweg_inference.estimators.network import Lesson, Network
from thalweg_inference.estimators.recipes import Recipe, TrainingOptions, choose_recipe
from thalweg_inference.estimators.sources import Draw, Source, Stream, rows_at_once
from thalweg_service.progress import Progress, silent

CHECKPOINT_SECONDS = 5.0
_MAX_CURVE_POINTS = 500
_SET_UP_SHARE = 0.15


class TrainingRecord(BaseModel):
    ending: Ending
    samples: int
    """How many simulations gradient descent saw, counting repeats."""
    seconds: float
    device: str
    loss_curve: list[LossPoint]


class Trained(NamedTuple):
    estimator: Estimator
    record: TrainingRecord


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def train(
    source: Source,
    options: TrainingOptions,
    *,
    progress: Progress = silent,
    checkpoint: Path | None = None,
    device: torch.device | None = None,
) -> Trained:
    """Fit the fixed stages, descend, and calibrate. If the `checkpoint` file exists, descent goes on from there."""
    started, device = time.monotonic(), device or best_device()
    network = Network(source.problem, options.architecture).to(device)
    recipe = choose_recipe(source.problem, options, source.training_rows, device.type == "cuda")
    progress(0.0, "Fitting the first guess")
    stream, validation = _set_up(network, source, recipe, _generator(options.seed, 0, device), progress)

    descent = Descent(network.learner, recipe, validation)
    if checkpoint and checkpoint.exists():
        descent.restore(checkpoint)
    else:
        descent.review([])
    budget = _Budget(descent, options.max_seconds, started - descent.state.seconds)
    saved = time.monotonic()
    while not (ending := budget.ending()):
        generator = _generator(options.seed, len(descent.state.curve), device)
        descent.review(_round(descent, _lessons(network, stream.training, recipe, generator), budget))
        descent.state.seconds = budget.seconds()
        if checkpoint and time.monotonic() - saved >= CHECKPOINT_SECONDS:
            descent.save(checkpoint)
            saved = time.monotonic()
        fraction = max(budget.spent(), descent.state.cuts / (recipe.cuts + 1))
        message = f"{descent.state.samples:,} simulations seen, held-out loss {descent.state.best_loss:.4f}"
        progress(_SET_UP_SHARE + (1 - _SET_UP_SHARE) * min(fraction, 1.0), message)

    network.learner = descent.best
    calibrate(network.learner, validation)
    curve = descent.state.curve
    record = TrainingRecord(
        ending=ending,
        samples=descent.state.samples,
        seconds=budget.seconds(),
        device=device.type,
        loss_curve=curve[:: -1 - len(curve) // _MAX_CURVE_POINTS][::-1],
    )
    return Trained(Estimator(network.cpu(), options.architecture), record)


def _generator(seed: int, round_number: int, device: torch.device) -> torch.Generator:
    """Each round has its own stream, so a resumed run repeats exactly, and none is the stream of a bare seed."""
    return torch.Generator(device).manual_seed(int(np.random.SeedSequence([seed, round_number]).generate_state(1)[0]))


@torch.no_grad()
def _set_up(
    network: Network, source: Source, recipe: Recipe, generator: torch.Generator, progress: Progress
) -> tuple[Stream, list[Lesson]]:
    """Fit all that needs no gradients. Returns what to train on, and the held-out lessons."""
    problem = network.problem
    _fit_rescaling(network, source, generator)
    features = source.features(network.summary, lambda fraction, message: progress(_SET_UP_SHARE * fraction, message))
    cheap = not problem.has_maps or problem.gaussian or source.training_rows is not None
    rows = min(2**16 if not problem.has_maps else 2**14 if cheap else 2**12, 2**24 // network.summary.size)
    theta, seen = features.training(rows, generator)
    network.box.fit(theta[:4096], seen[:4096])
    network.guess.fit(network.box.to_unit(theta), seen)
    theta, unseen = features.validation(rows // 2, generator)
    strangeness = [network.guess(part).strangeness for part in torch.cat([seen[:8192], unseen]).split(4096)]
    network.strangest.copy_(strangest_allowed(torch.cat(strangeness)))

    stream, size = features, 4096
    if not network.guided:
        stream, size = source.data(), recipe.batch_size
        theta, unseen = stream.validation(min(64 * size, 2**26 // problem.data_size), generator)
    validation = [network.lesson(*part) for part in zip(theta.split(size), unseen.split(size), strict=True)]
    network.learner.initialise(network.lesson(*stream.training(recipe.batch_size, generator)).inputs, generator)
    return stream, validation


def _fit_rescaling(network: Network, source: Source, generator: torch.Generator) -> None:
    problem = network.problem
    theta, data = source.data().training(min(4096, max(16, 2**22 // problem.data_size)), generator)
    causes = network.box.both_ways(theta)
    if problem.has_maps:
        pixels = network.summary.with_channels(data).transpose(0, 1).flatten(1).T
        data = pixels[torch.randint(len(pixels), (2**16,), generator=generator, device=generator.device)]
        causes = causes.new_zeros(len(data), 1)
    network.summary.rescale.fit(data, causes, source.always_positive.to(data.device))


def _lessons(network: Network, draw: Draw, recipe: Recipe, generator: torch.Generator) -> Iterator[Lesson]:
    """Batches without end. Several are prepared at once, as small ones cost mostly overhead."""
    rows = 4096 if network.guided else rows_at_once(network.problem)
    batches = max(1, min(recipe.steps_per_round, rows // recipe.batch_size))
    while True:
        lessons = network.lesson(*draw(batches * recipe.batch_size, generator)).split(recipe.batch_size)
        yield from (lesson for lesson in lessons if len(lesson.inputs) == recipe.batch_size)


class _Budget(NamedTuple):
    descent: Descent
    max_seconds: float | None
    started: float

    def seconds(self) -> float:
        return time.monotonic() - self.started

    def spent(self) -> float:
        samples = self.descent.state.samples / self.descent.recipe.max_samples
        return max(samples, self.seconds() / self.max_seconds if self.max_seconds else 0.0)

    def ending(self) -> Ending | None:
        if self.descent.converged:
            return "converged"
        if self.descent.state.samples >= self.descent.recipe.max_samples:
            return "sample_budget"
        return "time_budget" if self.spent() >= 1 else None


def _round(descent: Descent, lessons: Iterator[Lesson], budget: _Budget) -> list[Tensor]:
    losses: list[Tensor] = []
    while len(losses) < descent.recipe.steps_per_round and not budget.ending():
        losses.append(descent.step(next(lessons), budget.spent()))
    return losses
