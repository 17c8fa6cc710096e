"""Sequential Monte Carlo from a proposal to a target (Del Moral, Doucet and Jasra 2006), for many observations at once.

Where the proposal is good this is plain importance sampling, with more draws where it is only fair. Elsewhere the
particles are tempered towards the target, and moved by differential evolution (ter Braak 2006) and by fresh draws.
"""

import math
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

_ENOUGH, _KEPT_IN_A_STAGE = 0.2, 0.4
"""Effective sample sizes, as shares of the particles."""
_MOST_STAGES, _MOST_MOVES = 24, 24
_EVEN = 0.6
"""With this effective share, half as many draws will do, as quasi-random points err only as far as weights vary."""
_MOST_DRAWS = 8
"""For each particle, in importance sampling."""
_UNMOVED = 0.03


class Bridge(Protocol):
    """A proposal and a target for each observation. `rows` says which observations are meant."""

    def draw(self, rows: Tensor, n: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """Points from the proposal, (parameters, rows, n), and their `log_densities`."""

    def log_densities(self, rows: Tensor, points: Tensor) -> Tensor:
        """(2, rows, n): of the proposal, which is normalised, and of the target, which need not be."""


class Particles(NamedTuple):
    points: Tensor
    """(parameters, observations, n)"""
    weights: Tensor
    """(observations, n). Each row sums to one."""
    log_evidence: Tensor
    """Of the target's integral."""
    divergence: Tensor
    """Kullback and Leibler's, in nats, of the particles from the proposal."""

    @classmethod
    def of(cls, points: Tensor, log_ratio: Tensor) -> Particles:
        """From draws of the proposal, by importance sampling."""
        weights, log_evidence = log_ratio.softmax(1), _log_mean(log_ratio)
        return cls(points, weights, log_evidence, (weights * log_ratio).sum(1) - log_evidence)

    def put(self, rows: Tensor, others: Particles) -> None:
        self.points[:, rows] = others.points
        for mine, theirs in zip(self[1:], others[1:], strict=True):
            mine[rows] = theirs


def anneal(
    bridge: Bridge, observations: int, n: int, moves: int, generator: torch.Generator, farthest: Tensor | None = None
) -> Particles:
    """About `n` weighted particles of each observation's target, with `moves` Metropolis steps between stages.

    Particles whose divergence passes their observation's `farthest` are left where they are, short of the target.
    Observations share the random numbers used here, so that none depends on what else is in its batch.
    """
    rows, half = torch.arange(observations), math.ceil(n / 2)
    points, densities = bridge.draw(rows, half, generator)
    log_ratio = _log_ratio(densities)
    result = Particles.of(points.repeat(1, 1, 2), log_ratio.repeat(1, 2))
    if (uneven := _effective_share(log_ratio) < _EVEN).any():
        rows = rows[uneven]
        points, densities = _with_more(bridge, rows, points[:, uneven], densities[:, uneven], half, generator)
        hard = _sample_by_importance(bridge, rows, points, densities, result, generator.clone_state())
        if hard.any():
            rows = rows[hard]
            farthest = torch.full(rows.shape, math.inf) if farthest is None else farthest[rows]
            result.put(rows, _tempered(bridge, rows, points[:, hard], densities[:, hard], moves, generator, farthest))
    return result


def _sample_by_importance(
    bridge: Bridge, rows: Tensor, points: Tensor, densities: Tensor, result: Particles, generator: torch.Generator
) -> Tensor:
    """Add draws until enough are effective, and put them in `result`. Says for which rows that would take too many.

    Where a few batches will do, they are both cheaper and more precise than a stage of tempering.
    """
    n, active, hard = points.shape[2], torch.arange(len(rows)), torch.ones_like(rows, dtype=torch.bool)
    while True:
        log_ratio, drawn = _log_ratio(densities), points.shape[2]
        share = _effective_share(log_ratio)
        ends = share * drawn >= _ENOUGH * n
        ended = Particles.of(points[:, ends], log_ratio[ends])
        if drawn > n:
            chosen = resample(ended.weights, n, generator)
            ended = ended._replace(points=pick(ended.points, chosen), weights=torch.full(chosen.shape, 1 / n))
        result.put(rows[active[ends]], ended)
        hard[active[ends]], hopeful = False, ~ends & (share * _MOST_DRAWS >= _ENOUGH)
        if not hopeful.any():
            return hard
        active, points, densities = active[hopeful], points[:, hopeful], densities[:, hopeful]
        points, densities = _with_more(bridge, rows[active], points, densities, max(n // 2, drawn // 4), generator)


def _tempered(
    bridge: Bridge,
    rows: Tensor,
    points: Tensor,
    densities: Tensor,
    moves: int,
    generator: torch.Generator,
    farthest: Tensor,
) -> Particles:
    """Take draws of the proposal towards the target in stages. `left` is the power that each has still to gain."""
    n, active, left = points.shape[2], torch.arange(len(rows)), torch.ones(len(rows), 1)
    result = Particles.of(points.clone(), torch.zeros_like(densities[0]))
    for stage in range(1, _MOST_STAGES + 1):
        log_ratio = _log_ratio(densities)
        ends = (_effective_share(left * log_ratio) >= _ENOUGH) | (stage == _MOST_STAGES)
        step = torch.where(ends[:, None], left, _longest_step(log_ratio, left))
        weights, left = (step * log_ratio).softmax(1), left - step
        log_evidence = result.log_evidence[active] + _log_mean(step * log_ratio)
        divergence = (weights * (1 - left) * log_ratio).sum(1) - log_evidence
        result.put(active, Particles(points, weights, log_evidence, divergence))
        if not (going := ~ends & (divergence <= farthest[active])).any():
            break
        active, left, chosen = active[going], left[going], resample(weights[going], n, generator)
        points, densities = (pick(each[:, going], chosen) for each in (points, densities))
        for move in range(moves):
            points, densities, _ = _move(bridge, rows[active], points, densities, 1 - left, move % 4 == 3, generator)
    return result


def _with_more(
    bridge: Bridge, rows: Tensor, points: Tensor, densities: Tensor, n: int, generator: torch.Generator
) -> tuple[Tensor, Tensor]:
    more, their_densities = bridge.draw(rows, n, generator)
    return torch.cat([points, more], 2), torch.cat([densities, their_densities], 2)


def rejuvenate(bridge: Bridge, points: Tensor, generator: torch.Generator) -> Tensor:
    """Move resampled points under the target, until few are still copies of each other."""
    rows = torch.arange(points.shape[1])
    densities, unmoved = bridge.log_densities(rows, points), torch.ones_like(points[0], dtype=torch.bool)
    for move in range(_MOST_MOVES):
        points, densities, moved = _move(bridge, rows, points, densities, torch.ones(1, 1), move % 2 == 0, generator)
        unmoved &= ~moved
        if unmoved.float().mean() < _UNMOVED:
            break
    return points


def resample(weights: Tensor, n: int, generator: torch.Generator) -> Tensor:
    """Systematic resampling, in a random order: (observations, n) places."""
    marks = (torch.randperm(n, generator=generator) + torch.rand((), generator=generator).clamp(0.01, 0.99)) / n
    totals = weights.double().cumsum(1)
    return torch.searchsorted(totals / totals[:, -1:], marks.double().repeat(len(weights), 1)).clamp(
        max=weights.shape[1] - 1
    )


def pick(table: Tensor, places: Tensor) -> Tensor:
    """From (columns, observations, n), the particles at the `places` that `resample` gave."""
    return table.gather(2, places.expand(len(table), -1, -1))


def _move(
    bridge: Bridge,
    rows: Tensor,
    points: Tensor,
    densities: Tensor,
    power: Tensor,
    fresh: bool,
    generator: torch.Generator,
) -> tuple[Tensor, Tensor, Tensor]:
    """One Metropolis step under proposal^(1 − power) × target^power. Also says which points moved."""
    n = points.shape[2]
    if fresh:
        trials, tried = bridge.draw(rows, n, generator)
    else:
        first, second = (points.index_select(2, torch.randperm(n, generator=generator)) for _ in range(2))
        trials = points + (first - second) * 2 / len(points) ** 0.5 * 0.1 ** torch.rand(n, generator=generator)
        tried = bridge.log_densities(rows, trials)
    log_odds = power * (_log_ratio(tried) - _log_ratio(densities)) + (0 if fresh else tried[0] - densities[0])
    accepted = torch.rand(n, generator=generator).log() < log_odds
    return torch.where(accepted, trials, points), torch.where(accepted, tried, densities), accepted


def _log_ratio(densities: Tensor) -> Tensor:
    return (densities[1] - densities[0]).nan_to_num(-1e30, -1e30, -1e30)


def _log_mean(log_weights: Tensor) -> Tensor:
    return log_weights.logsumexp(1) - math.log(log_weights.shape[1])


def _effective_share(log_weights: Tensor) -> Tensor:
    weights = (log_weights - log_weights.amax(1, keepdim=True)).clamp(min=-30).exp()
    return weights.sum(1).square() / weights.square().sum(1) / weights.shape[1]


def _longest_step(log_ratio: Tensor, left: Tensor) -> Tensor:
    """Bisect, in its logarithm, for the step that keeps a set share of the points that the target allows."""
    wanted = _KEPT_IN_A_STAGE * (log_ratio > -1e29).float().mean(1)
    low, high = left.log() - 16, left.log() - 1e-3
    for _ in range(8):
        middle = (low + high) / 2
        fine = (_effective_share(middle.exp() * log_ratio) >= wanted)[:, None]
        low, high = torch.where(fine, middle, low), torch.where(fine, high, middle)
    return low.exp()
