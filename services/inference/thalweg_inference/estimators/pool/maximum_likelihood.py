"""Train a conditional density by maximum likelihood, for as long as its held-out density rises."""

import copy
import time
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from thalweg_inference.estimators.pool.density import Density, weights_of
from thalweg_inference.estimators.pool.soap import Soap

_RATE, _LINEAR_RATE = 1e-2, 3e-2
_SMALLEST_BATCH, _LARGEST_BATCH = 64, 256
_CUT, _CUTS, _PATIENCE = 0.3, 2, 3
_DECAY = 0.07
LEAST_GAIN = 0.01
"""In nats an observation: what a stage or a model must add to be kept."""
_WORST = 50.0
"""No observation counts as more than this many nats below the median, so that one stray does not choose a model."""


class Pairs(NamedTuple):
    """A column for each observation."""

    values: Tensor
    condition: Tensor

    def take(self, columns: Tensor | slice) -> Pairs:
        return Pairs(self.values[:, columns], self.condition[:, columns])


class Scored(NamedTuple):
    density: Density
    score: float
    """The mean held-out log density."""


def robust_mean(log_probs: Tensor) -> float:
    """The mean of log densities, in nats, in which a stray counts only so far."""
    log_probs = log_probs.nan_to_num(-1e30, neginf=-1e30)
    return float(log_probs.clamp(min=log_probs.median() - _WORST).mean())


class Budget(NamedTuple):
    deadline: float
    """On `time.monotonic`'s clock."""
    samples: float
    """The most that any one network may be shown."""

    def share(self, fraction: float) -> Budget:
        """With that fraction of the time that is left."""
        now = time.monotonic()
        return self._replace(deadline=now + fraction * (self.deadline - now))


def maximise(
    start: Density,
    seen: Pairs,
    held_out: Pairs,
    steps: int,
    budget: Budget,
    generator: torch.Generator,
    largest_batch: int = _LARGEST_BATCH,
) -> Scored:
    """Returns the best running average of the weights. The rate falls on a plateau, and towards the last step.

    A small suite gets small batches and a high rate, whose noise keeps the network from learning it by heart.
    """
    batch = min(max(seen.values.shape[1] // 16, _SMALLEST_BATCH), largest_batch)
    rate = _RATE * (largest_batch / batch) ** 0.5 if start.trunk or start.coupling else _LINEAR_RATE
    steps, steps_per_round = (
        int(min(steps, budget.samples / batch)),
        min(60, max(10, 2 * seen.values.shape[1] // batch)),
    )
    batches = _batches(seen, batch, generator)
    current, average = copy.deepcopy(start), copy.deepcopy(start)
    weights, averages = [each.requires_grad_() for each in weights_of(current)], weights_of(average)
    decay = [0.0, 0.0] + [_DECAY] * (len(weights) - 2)
    optimiser, best = Soap(weights), Scored(start, robust_mean(_log_prob(start, held_out)))
    cuts, stale, at_last_gain = 0, 0, best.score
    for step in range(1, steps + 1):
        if cuts > _CUTS or time.monotonic() > budget.deadline:
            break
        with torch.enable_grad():
            loss = -_log_prob(current, next(batches)).mean()
            gradients = torch.autograd.grad(loss, weights, allow_unused=True, materialize_grads=True)
        optimiser.step(list(gradients), rate * min(step / 10, _CUT**cuts, 1.5 * (1.02 - step / steps)), decay)
        with torch.no_grad():
            torch._foreach_lerp_(averages, weights, max(0.02, 6 / (step + 5)))
        if step % steps_per_round and step < steps:
            continue
        score, stale = robust_mean(_log_prob(average, held_out)), stale + 1
        if score > best.score:
            best = Scored(copy.deepcopy(average), score)
        if score > at_last_gain + LEAST_GAIN / 2:
            stale, at_last_gain = 0, score
        elif stale >= (1 if cuts == _CUTS else _PATIENCE - cuts):
            cuts, stale = cuts + 1, 0
    return best


def _batches(pairs: Pairs, size: int, generator: torch.Generator) -> Iterator[Pairs]:
    rows, sizes = torch.cat(pairs).T.contiguous(), [len(pairs.values), len(pairs.condition)]
    while True:
        order = torch.randperm(len(rows), generator=generator)
        for chosen in torch.split(order, size)[: max(1, len(rows) // size)]:
            yield Pairs(*rows.index_select(0, chosen).T.contiguous().split_with_sizes(sizes))


def _log_prob(density: Density, pairs: Pairs) -> Tensor:
    return density.log_prob(pairs.values[:, None], pairs.condition[:, None])[0]
