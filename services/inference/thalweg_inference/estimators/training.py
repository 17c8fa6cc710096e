"""Train an estimator on any source of simulations."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict
from torch import Tensor

from thalweg_inference.estimators.descent import Descent, LossPoint
from thalweg_inference.estimators.estimator import Estimator
from thalweg_inference.estimators.heads import Lesson
from thalweg_inference.estimators.network import Network
from thalweg_inference.estimators.preparation import prepare
from thalweg_inference.estimators.recipes import Recipe, TrainingOptions, choose_recipe
from thalweg_inference.estimators.sources import Draw, Source
from thalweg_service.progress import Progress, silent

CHECKPOINT_SECONDS = 5.0
_MAX_CURVE_POINTS = 500
_PREPARATION_SHARE = 0.15

Ending = Literal["converged", "sample_budget", "time_budget"]


class TrainingRecord(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    options: TrainingOptions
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
    stream, validation = prepare(
        network,
        source,
        recipe,
        _generator(options.seed, 0, device),
        lambda fraction, message: progress(_PREPARATION_SHARE * fraction, message),
    )
    descent = Descent(network.learner, recipe, validation)
    if not (checkpoint and checkpoint.exists() and descent.restore(checkpoint)):
        descent.review([])

    budget, saved = _Budget(descent, options.max_seconds, started - descent.state.seconds), time.monotonic()
    while not (ending := budget.ending()):
        generator = _generator(options.seed, len(descent.state.curve), device)
        descent.review(_round(descent, _lessons(network, stream.training, recipe, generator), budget, progress))
        descent.state.seconds = budget.seconds()
        if checkpoint and time.monotonic() - saved >= CHECKPOINT_SECONDS:
            descent.save(checkpoint)
            saved = time.monotonic()

    network.learner = descent.best
    network.learner.calibrate(validation)
    curve = descent.state.curve
    record = TrainingRecord(
        options=options,
        ending=ending,
        samples=descent.state.samples,
        seconds=budget.seconds(),
        device=device.type,
        loss_curve=[*curve[: -1 : 1 + len(curve) // _MAX_CURVE_POINTS], curve[-1]],
    )
    return Trained(Estimator(network.cpu()), record)


def _generator(seed: int, round_number: int, device: torch.device) -> torch.Generator:
    """Each round has its own stream, so a resumed run repeats exactly, and none is the stream of a bare seed."""
    return torch.Generator(device).manual_seed(int(np.random.SeedSequence([seed, round_number]).generate_state(1)[0]))


def _lessons(network: Network, draw: Draw, recipe: Recipe, generator: torch.Generator) -> Iterator[Lesson]:
    """Batches without end. Features are drawn for several at once, as for one they cost mostly overhead."""
    batches = max(1, min(recipe.steps_per_round, 4096 // recipe.batch_size)) if network.guided else 1
    while True:
        lessons = network.lesson(*draw(batches * recipe.batch_size, generator)).split(recipe.batch_size)
        yield from (lesson for lesson in lessons if len(lesson.inputs) == recipe.batch_size)


@dataclass(frozen=True)
class _Budget:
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


def _round(descent: Descent, lessons: Iterator[Lesson], budget: _Budget, progress: Progress) -> list[Tensor]:
    losses: list[Tensor] = []
    state, recipe = descent.state, descent.recipe
    while len(losses) < recipe.steps_per_round and not budget.ending():
        spent = budget.spent()
        if len(losses) % 10 == 0:
            fraction = _PREPARATION_SHARE + (1 - _PREPARATION_SHARE) * max(spent, state.cuts / (recipe.cuts + 1))
            progress(fraction, f"{state.samples:,} simulations seen, held-out loss {state.best_loss:.4f}")
        losses.append(descent.step(next(lessons), spent))
    return losses
