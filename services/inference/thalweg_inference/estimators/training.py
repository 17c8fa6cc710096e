"""Train an estimator on any source of simulations."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from thalweg_inference.estimators.descent import Descent, LossPoint
from thalweg_inference.estimators.estimator import Estimator
from thalweg_inference.estimators.heads import Lesson
from thalweg_inference.estimators.network import Network
from thalweg_inference.estimators.preparation import Lessons, prepare
from thalweg_inference.estimators.recipes import Recipe, TrainingOptions, choose_recipe
from thalweg_inference.estimators.seeds import generator_for
from thalweg_inference.estimators.sources import Source
from thalweg_service.progress import Progress, silent
from thalweg_service.schema import Record

CHECKPOINT_SECONDS = 5.0
_MAX_CURVE_POINTS = 500
_PREPARATION_SHARE = 0.15

Ending = Literal["converged", "sample_budget", "time_budget"]


class TrainingRecord(Record):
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
    lessons = prepare(
        network,
        source,
        recipe,
        generator_for("preparation", options.seed, device),
        lambda fraction, message: progress(_PREPARATION_SHARE * fraction, message),
        seconds=(options.max_seconds or math.inf) / 2,
    )
    descent = Descent(network.learner, recipe, lessons.held_out)
    if not (checkpoint and checkpoint.exists() and descent.restore(checkpoint)):
        descent.review([])

    budget, saved = _Budget(descent, options.max_seconds, started - descent.state.seconds), time.monotonic()
    while not (ending := budget.ending()):
        # Each round has its own stream, so that a resumed run repeats exactly.
        generator = generator_for(f"round {len(descent.state.curve)}", options.seed, device)
        descent.review(_round(descent, _batches(lessons, recipe, generator), budget, progress))
        descent.state.seconds = budget.seconds()
        if checkpoint and time.monotonic() - saved >= CHECKPOINT_SECONDS:
            descent.save(checkpoint)
            saved = time.monotonic()

    network.learner = descent.best
    network.learner.calibrate(lessons.held_out)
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


def _batches(lessons: Lessons, recipe: Recipe, generator: torch.Generator) -> Iterator[Lesson]:
    """Without end. A finite set may give fewer rows than were asked for, and then a short last batch is dropped."""
    rows = recipe.batch_size * max(1, min(recipe.steps_per_round, lessons.rows_at_once // recipe.batch_size))
    while True:
        first, *others = lessons.draw(rows, generator).split(recipe.batch_size)
        yield first
        yield from (batch for batch in others if len(batch.inputs) == recipe.batch_size)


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


def _round(descent: Descent, batches: Iterator[Lesson], budget: _Budget, progress: Progress) -> list[Tensor]:
    losses: list[Tensor] = []
    state, recipe = descent.state, descent.recipe
    while len(losses) < recipe.steps_per_round and not budget.ending():
        spent = budget.spent()
        if len(losses) % 10 == 0:
            fraction = _PREPARATION_SHARE + (1 - _PREPARATION_SHARE) * max(spent, state.cuts / (recipe.cuts + 1))
            progress(fraction, f"{state.samples:,} simulations seen, held-out loss {state.best_loss:.4f}")
        losses.append(descent.step(next(batches), spent))
    return losses
