"""Two ways to work out a posterior, with one interface: from the network alone, or from a suite's pool of models."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from thalweg_inference.estimators.marginals import between_modes
from thalweg_inference.estimators.network import Frame, Network
from thalweg_inference.estimators.pool import smc
from thalweg_inference.estimators.pool.posterior import Pool, Posteriors
from thalweg_inference.estimators.seeds import generator_for

_PARTICLES, _MOVES = 256, 4
"""For each of many observations. One that is looked at closely gets `_CLOSELY` times the particles."""
_CLOSELY = 32
_FITS = 16
_LINEAR, _DIVERGENCE = 2, 3
"""Places among a pool's misfits: that of the linear model, and the posterior's divergence from the proposal."""
_SCORES = 2**14


class Seen(NamedTuple):
    """What the fixed stages and the network make of a batch."""

    frame: Frame
    misfits: Tensor
    values: Tensor
    """A vector as it is, or the summary of a map."""

    def take(self, rows: Tensor | slice) -> Seen:
        return Seen(Frame(*(field[rows] for field in self.frame)), self.misfits[rows], self.values[rows])


class Moments(NamedTuple):
    """A row for each observation, and a column for each reported parameter."""

    mean: Tensor
    std: Tensor
    between_modes: Tensor
    misfits: Tensor
    """A column for each test of goodness of fit."""


class Assessment(NamedTuple):
    mean: Tensor
    std: Tensor
    samples: Tensor
    """(observations, n, reported parameters)"""
    information: Tensor
    """The log density of the posterior over that of the prior, at the truth. NaN if that is not known."""


@dataclass(frozen=True)
class NetworkInference:
    """For endless simulations, on which the network's two heads come to agree, and for `paper`."""

    network: Network
    flat_prior: bool

    def rows_at_once(self) -> int:
        return self.network.rows_at_once(torch.device("cpu"))

    def moments(self, seen: Seen) -> Moments:
        mean, std = self.network.moments(seen.frame)
        return Moments(mean, std, torch.zeros_like(mean, dtype=torch.bool), seen.misfits)

    def sample(self, seen: Seen, n: int, parameters: int, generator: torch.Generator) -> Tensor:
        """(observations, n, the leading `parameters`), in their own units."""
        return self.network.sample(seen.frame, n, parameters, generator)

    def sample_combined(self, seen: Seen, n: int, generator: torch.Generator) -> Tensor:
        """(n, parameters), from the product of the posteriors with the prior counted once."""
        product = _Product(self.network, seen.frame)
        return self.network.box.from_unit(_draws(product, 1, len(seen.values), n, generator)[0])[0]

    def log_prob(self, seen: Seen, unit: Tensor) -> Tensor:
        """(points,), of one observation at (points, leading parameters) in the unit box."""
        return torch.cat([self.network.log_prob(seen.frame, part[None])[0] for part in torch.split(unit, 2**12)])

    def assess(self, seen: Seen, theta: Tensor, n: int, generator: torch.Generator) -> Assessment:
        network, box = self.network, self.network.box
        mean, std = network.moments(seen.frame)
        information = torch.full_like(mean[:, 0], math.nan)
        if self.flat_prior and network.design.has_joint and theta.shape[1] == len(box.low):
            unit = box.to_unit(theta)
            log_prior = (box.from_unit(unit)[1] / (box.high - box.low)).log().sum(1)
            information = network.log_prob(seen.frame, unit[:, None])[:, 0] - log_prior
        return Assessment(mean, std, self.sample(seen, n, mean.shape[1], generator), information)

    def fisher(self, unit: Tensor) -> Tensor:
        """That of the linear Gaussian fit, which is the same throughout the unit box."""
        return self.network.linear.fisher


@dataclass(frozen=True)
class PooledInference:
    """Every answer comes from particles of the one pooled posterior."""

    network: Network
    pool: Pool
    limits: Tensor | None = None
    """Of the misfits, from their calibration."""

    def rows_at_once(self) -> int:
        return min(512, self.network.rows_at_once(torch.device("cpu")))

    def moments(self, seen: Seen) -> Moments:
        """The random numbers are always the same, so the answer is a function of the observation alone."""
        posteriors, generator = self._posteriors(seen), generator_for("moments", 0)
        with torch.no_grad():
            particles = smc.anneal(posteriors, len(seen.values), _PARTICLES, _MOVES, generator, self._farthest(seen))
        weights = particles.weights
        if seen.values.requires_grad:  # The gradient of a mean is its covariance with the score.
            target = posteriors.log_densities(torch.arange(len(weights)), particles.points.clamp(-1, 1))[1]
            weights = weights * (target - target.detach()).nan_to_num(0.0).exp()
            weights = weights / weights.sum(1, keepdim=True)
        theta, mean, std = self._moments(particles.points, weights)
        with torch.no_grad():
            fits = smc.pick(particles.points, smc.resample(weights, _FITS, generator_for("fits", 0)))
            sizes = self.pool.likelihoods[0].model.residuals(posteriors.features[..., None], self._levelled(fits)).abs()
        misfits = [sizes.square().sum(0).median(1).values, sizes.amax(0).median(1).values, seen.misfits[:, 0].detach()]
        split = between_modes(theta, weights, mean, std) & ~self.network.box.has_levels[: mean.shape[1]]
        return Moments(mean, std, split, torch.stack([*misfits, particles.divergence], 1))

    def sample(self, seen: Seen, n: int, parameters: int, generator: torch.Generator) -> Tensor:
        posteriors = replace(self._posteriors(seen), shared_noise=False)
        return self._theta(_draws(posteriors, posteriors.rows, posteriors.rows, n, generator))[..., :parameters]

    def sample_combined(self, seen: Seen, n: int, generator: torch.Generator) -> Tensor:
        posteriors = replace(self._posteriors(seen), pool=self.pool.for_combining(len(seen.values)), combined=True)
        return self._theta(_draws(posteriors, 1, len(seen.values), n, generator))[0]

    def log_prob(self, seen: Seen, unit: Tensor) -> Tensor:
        """Of the leading parameters, in the unit box. Any others are integrated out, point by point."""
        posteriors, generator, points = self._posteriors(seen), generator_for("evidence", 0), unit.T.float()
        evidence = smc.anneal(posteriors, 1, _CLOSELY * _PARTICLES, 2 * _MOVES, generator).log_evidence
        if len(points) == len(self.network.box.low):
            return posteriors.log_densities(torch.arange(1), points[:, None])[1, 0] - evidence
        parts = (replace(posteriors, given=part) for part in torch.split(points, 256, 1))
        slices = [smc.anneal(each, each.rows, _PARTICLES, _MOVES, generator_for("evidence", 1)) for each in parts]
        integrals = torch.cat([each.log_evidence for each in slices])
        return integrals.masked_fill(integrals < -1e20, -math.inf) - evidence

    def assess(self, seen: Seen, theta: Tensor, n: int, generator: torch.Generator) -> Assessment:
        posteriors, box = replace(self._posteriors(seen), shared_noise=False), self.network.box
        particles = smc.anneal(posteriors, len(theta), 2 * _PARTICLES, _MOVES, generator)
        draws, mean, std = self._moments(particles.points, particles.weights)
        samples = draws.gather(
            1, smc.resample(particles.weights, n, generator)[..., None].expand(-1, -1, mean.shape[1])
        )
        information = torch.full_like(mean[:, 0], math.nan)
        if theta.shape[1] == len(box.low):
            rows, truth = torch.arange(len(theta)), box.to_unit(theta).T.float()[..., None]
            terms = posteriors.log_terms(rows, truth, posteriors.log_proposal(rows, truth))
            information = (self.pool.weights @ terms[2:, :, 0] - particles.log_evidence).double()
        return Assessment(mean, std, samples, information)

    def fisher(self, unit: Tensor) -> Tensor:
        """The mean square of the score, over simulations from the likelihood itself."""
        likelihood, points = self.pool.likelihoods[0].model, unit.float()[:, None].repeat(1, _SCORES)
        features = likelihood.simulate(points, generator_for("scores", 0))
        with torch.enable_grad():
            total = likelihood.log_prob(features[:, None], points.requires_grad_()[:, None]).sum()
            scores = torch.autograd.grad(total, points)[0].double()
        return scores @ scores.T / _SCORES

    def _farthest(self, seen: Seen) -> Tensor | None:
        """The divergence at which `moments` gives up on each observation, which by then is sure to be unfamiliar."""
        if self.limits is None or len(self.limits) <= _DIVERGENCE:
            return None
        return torch.where(seen.misfits[:, 0] > self.limits[_LINEAR], 0, self.limits[_DIVERGENCE])

    def _posteriors(self, seen: Seen) -> Posteriors:
        return Posteriors(self.pool, self.network, seen.frame, self.pool.features(seen.values.T))

    def _theta(self, unit: Tensor) -> Tensor:
        box = self.network.box
        return box.snapped(box.from_unit(unit.double())[0])

    def _levelled(self, points: Tensor) -> Tensor:
        return self.network.box.levelled(points.movedim(0, 2)).movedim(2, 0)

    def _moments(self, points: Tensor, weights: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The particles' reported parameters, their mean, and their standard deviation, which is never zero."""
        low, high = self.network.reported_ends
        theta, weights = self._theta(points[: len(low)].movedim(0, 2)), weights.double()[:, None]
        weights = weights / weights.sum(2, keepdim=True)
        mean = low + weights @ (theta - low)
        variance = weights @ (theta - mean).square() + (1e-7 * (high - low)).square()
        return theta, mean[:, 0], variance[:, 0].sqrt()


def _draws(bridge: smc.Bridge, targets: int, observations: int, n: int, generator: torch.Generator) -> Tensor:
    """(targets, n, parameters) in the unit box. The work grows with the observations, so few get more particles."""
    count = max(n, _PARTICLES, _CLOSELY * _PARTICLES // 4 // observations)
    particles = smc.anneal(bridge, targets, count, 2 * _MOVES, generator)
    points = smc.pick(particles.points, smc.resample(particles.weights, count, generator))
    return smc.rejuvenate(bridge, points, generator)[..., :n].movedim(0, 2).double()


@dataclass(frozen=True)
class _Product:
    """The `smc.Bridge` from a network's first posterior to the product of them all, under a flat prior."""

    network: Network
    frame: Frame

    def draw(self, rows: Tensor, n: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        box, first = self.network.box, Frame(*(field[:1] for field in self.frame))
        points = box.to_unit(self.network.sample(first, n, len(box.low), generator)).movedim(2, 0)
        return points, self.log_densities(rows, points)

    def log_densities(self, rows: Tensor, points: Tensor) -> Tensor:
        unit, count = points.movedim(0, 2), len(self.frame.mean)
        parts = torch.split(unit, max(1, 2**13 // count), 1)
        each = torch.cat([self.network.log_prob(self.frame, part.expand(count, -1, -1)) for part in parts], 1)
        target = each.sum(0) - (count - 1) * self.network.box.from_unit(unit[0])[1].log().sum(1)
        return torch.stack([each[0], target.masked_fill((unit[0].abs() > 1).any(1), -math.inf)])[:, None].float()
