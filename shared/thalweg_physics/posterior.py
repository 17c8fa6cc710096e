"""The exact posterior of the toy models, for many observations at once.

It is integrated by importance sampling on a fixed lattice. The proposal draws one parameter after another from a
logistic distribution cut to the prior, so that every point lies inside and the weights are bounded. It starts from the
curvature at the peak, and is then refitted to the posterior's own moments.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from thalweg_physics.likelihood import Likelihood
from thalweg_physics.maximum import damped, find_peak, in_chunks
from thalweg_physics.simulators import PowerLawModel

LOGISTIC_SCALE = 0.9
"""In standard deviations of the posterior. At 0.55 the variances would match; wider is safer."""
POINTS_IN_CACHE = 2**16
FEWEST_EFFECTIVE_POINTS = 12


class UnresolvedError(ValueError):
    """The posterior cannot be sampled."""


class Lattice(NamedTuple):
    """Korobov's rule: the points i (1, a, a², ...) / n modulo one, for the a that spreads them best in four axes."""

    n: int
    a: int

    def points(self, dimensions: int) -> Tensor:
        """(dimensions, 1, n), folded so that an integrand need not be periodic."""
        vector = torch.tensor([pow(self.a, axis, self.n) for axis in range(dimensions)])
        shifted = (vector[:, None] * torch.arange(self.n) % self.n + 0.25).double() / self.n
        return 1 - (2 * shifted[:, None] - 1).abs()


PILOT = Lattice(127, 60)
FINAL = Lattice(1021, 89)


class PosteriorMoments(NamedTuple):
    """A row an observation, and a column for each of the model's parameters."""

    mean: Tensor
    std: Tensor


def posterior_moments(model: PowerLawModel, power: Tensor) -> PosteriorMoments:
    """The exact posterior's mean and standard deviation, each (n, parameters), under the model's flat prior.

    `power` is `model.measure_power(data)`, (n, len(model.k)). No estimator has a lower mean squared error than this
    mean. The lattice rule is from Sloan and Joe (1994), and the result holds no random numbers.
    """
    likelihood = Likelihood(model)
    uniform = FINAL.points(len(model.param_names))
    means, stds = [], []
    for proposal in _proposals(likelihood, power, FINAL.n):
        steps, log_weights = proposal.weighted_steps(uniform)
        weights, peak = log_weights.softmax(1), likelihood.from_linear(proposal.peak)
        for axis in likelihood.is_multiplier.nonzero()[:, 0].tolist():
            steps[axis].expm1_().mul_(peak[:, axis, None])
        shift = (steps * weights).sum(2, keepdim=True)
        means.append(peak + shift[:, :, 0].T)
        stds.append(((steps - shift).square_() * weights).sum(2).sqrt().T)
    return PosteriorMoments(model.prior.clamp(torch.cat(means)), torch.cat(stds))


def posterior_samples(model: PowerLawModel, power: Tensor, n: int, generator: torch.Generator) -> Tensor:
    """Independent draws from each exact posterior, (observations, n, parameters), by rejection sampling.

    `power` is as for `posterior_moments`. Raises `UnresolvedError` for data far from any that the model makes.
    """
    likelihood = Likelihood(model)
    batch = min(max(4 * n, 512), POINTS_IN_CACHE)
    phi = torch.cat([proposal.accepted(n, batch, generator) for proposal in _proposals(likelihood, power, batch)])
    return model.prior.clamp(likelihood.from_linear(phi))


class _Proposal(NamedTuple):
    """An approximation to each observation's posterior, in steps from its peak."""

    likelihood: Likelihood
    ratio: Tensor
    peak: Tensor
    centre: Tensor
    cholesky: Tensor

    def rows(self, which: Tensor | slice) -> _Proposal:
        return _Proposal(self.likelihood, *(part[which] for part in self[1:]))

    def split(self, size: int) -> Iterator[_Proposal]:
        return (self.rows(slice(start, start + size)) for start in range(0, len(self.peak), size))

    def weighted_steps(self, uniform: Tensor) -> tuple[Tensor, Tensor]:
        """Turn (parameters, n or 1, points) uniform numbers into steps, and (n, points) log weights."""
        low, high = ((end - self.peak).T[:, :, None] for end in (self.likelihood.low, self.likelihood.high))
        factor = LOGISTIC_SCALE * self.cholesky.permute(1, 2, 0)[..., None]
        steps = self.centre.T[:, :, None].repeat(1, 1, uniform.shape[2])
        inverse_density = torch.ones_like(steps[0])
        for axis, fraction in enumerate(uniform):
            scale = factor[axis, axis]
            start, stop = (((end[axis] - steps[axis]) / scale).sigmoid_() for end in (low, high))
            quantile = torch.lerp(start, stop, fraction).clamp_(1e-15, 1 - 1e-15)
            rest = 1 - quantile
            inverse_density.mul_(stop - start).div_(quantile * rest)
            steps[axis:].addcmul_(factor[axis:, axis], quantile.div_(rest).log_())
        steps.clamp_(low, high)
        log_prior = steps[self.likelihood.is_multiplier].sum(0)
        return steps, self.likelihood.change(self.ratio, steps) + log_prior + inverse_density.clamp_(min=1e-300).log_()

    def refitted(self, retries: int = 8) -> _Proposal:
        """Match the posterior's moments. A proposal that all but misses moves to its best points and tries again."""
        steps, log_weights = self.weighted_steps(PILOT.points(self.peak.shape[1]))
        weights = log_weights.softmax(1)
        missed = weights.square().sum(1) > 1 / FEWEST_EFFECTIVE_POINTS
        best = log_weights[missed].topk(FEWEST_EFFECTIVE_POINTS).indices
        weights[missed] = torch.zeros_like(weights[missed]).scatter(1, best, 1 / FEWEST_EFFECTIVE_POINTS)
        centre = (steps * weights).sum(2).T
        spread = steps.transpose(0, 1) - centre[:, :, None]
        kept = weights.square().sum(1)[:, None, None] * (self.cholesky @ self.cholesky.mT)
        cholesky = torch.linalg.cholesky(damped((spread * weights[:, None]) @ spread.mT + kept, 0))
        fitted = self._replace(centre=centre, cholesky=cholesky)
        if retries and missed.any():
            again = fitted.rows(missed).refitted(retries - 1)
            centre[missed], cholesky[missed] = again.centre, again.cholesky
        return fitted

    def accepted(self, n: int, batch: int, generator: torch.Generator) -> Tensor:
        """Rejection sampling, against the largest weight that the lattice or any batch so far has met."""
        rows, dimensions = self.peak.shape
        _, log_weights = self.weighted_steps(FINAL.points(dimensions))
        ceiling = log_weights.amax(1, keepdim=True)
        if not ((log_weights - ceiling).exp().sum(1) >= FEWEST_EFFECTIVE_POINTS).all():
            raise UnresolvedError(
                "the data are too far from anything that the model can make to sample their posterior"
            )
        found, counts = self.peak.new_empty(rows, n, dimensions), torch.zeros(rows, 1, dtype=torch.long)
        while counts.min() < n:
            uniform = torch.rand(dimensions + 1, rows, batch, generator=generator, dtype=torch.float64)
            steps, log_weights = self.weighted_steps(uniform[1:])
            ceiling = torch.maximum(ceiling, log_weights.amax(1, keepdim=True))
            accepted = uniform[0] <= (log_weights - ceiling).exp()
            slots = counts + accepted.cumsum(1) - 1
            row, column = (accepted & (slots < n)).nonzero(as_tuple=True)
            found[row, slots[row, column]] = steps[:, row, column].T
            counts = slots[:, -1:] + 1
        return found + self.peak[:, None]


def _proposals(likelihood: Likelihood, power: Tensor, points: int) -> Iterator[_Proposal]:
    """Fitted proposals for the observations in order, few enough at a time that `points` each stay in the cache."""
    for chunk in in_chunks(power):
        for rough in _at_peak(likelihood, chunk).split(POINTS_IN_CACHE // PILOT.n):
            yield from rough.refitted().split(max(1, POINTS_IN_CACHE // points))


def _at_peak(likelihood: Likelihood, power: Tensor) -> _Proposal:
    peak, _ = find_peak(likelihood, power, bounded=True)
    ratio = likelihood.ratio(power, peak)
    gradient, curvature = likelihood.derivatives(ratio)
    # Against a wall of the prior, the posterior falls off within one over the gradient.
    on_wall = (peak - likelihood.low < 1e-12) | (likelihood.high - peak < 1e-12)
    precision = damped(curvature, on_wall * gradient.square() + 4 / (likelihood.high - likelihood.low).square())
    # The Cholesky factor of the inverse, without forming the inverse.
    upper = torch.linalg.cholesky(precision.flip(1, 2)).flip(1, 2)
    identity = torch.eye(peak.shape[1], dtype=peak.dtype)
    cholesky = torch.linalg.solve_triangular(upper.mT, identity, upper=False)
    return _Proposal(likelihood, ratio, peak, torch.zeros_like(peak), cholesky)
