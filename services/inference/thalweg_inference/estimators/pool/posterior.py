"""The pooled posterior: the prior times each model's evidence, raised to a weight that held-out simulations chose."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from thalweg_inference.estimators.network import Frame, Network
from thalweg_inference.estimators.pool.density import Density
from thalweg_inference.estimators.pool.features import Features
from thalweg_inference.estimators.pool.prior import Prior
from thalweg_inference.estimators.pool.views import Likelihood

_DEFENCE = 32
"""One proposal in this many is uniform in the box, so that every part of it can be reached."""
_POINTS_IN_CACHE = 2**12


class Proposal(NamedTuple):
    """An amortised posterior, which also trains on free simulations from the best likelihood."""

    whitening: Tensor
    density: Density

    def condition(self, features: Tensor) -> Tensor:
        return proposal_inputs(self.whitening, features)


def proposal_inputs(whitening: Tensor, features: Tensor) -> Tensor:
    """(features, n), whitened and bounded."""
    return (whitening @ features.clamp(-8, 8)).clamp(-8, 8)


class Pool(NamedTuple):
    prior: Prior
    features: Features
    likelihoods: tuple[Likelihood, ...]
    """The first is the best of those of all the features. It gives the goodness of fit and the Fisher matrix."""
    proposal: Proposal
    weights: Tensor
    """For the proposal, the posterior network, and each likelihood."""
    leverage: Tensor | None = None
    """The variance of a fitted mean, as a share of the noise's: the emulator's terms for each training observation."""

    def for_combining(self, count: int) -> Pool:
        """With the weights for `count` observations that share their parameters, and so the models' errors too.

        A posterior is not normalised over the data, so its least tilt grows `count`-fold, and only likelihoods serve.
        Their power falls by the design effect (Kish 1965), which keeps the product from outdoing the suite's precision.
        """
        weights = self.weights * (torch.arange(len(self.weights)) >= 2)
        if not weights.any():
            weights[2] = 1
        design_effect = 1 + (count - 1) * (self.leverage or 0)
        return self._replace(weights=weights / weights.sum() * self.weights.sum() / design_effect)

    @property
    def named_weights(self) -> dict[str, float]:
        names = ["proposal", "posterior network", *(each.name for each in self.likelihoods)]
        return {name: round(weight, 3) for name, weight in zip(names, self.weights.tolist(), strict=True) if weight}


@dataclass(frozen=True)
class Posteriors:
    """A batch's posteriors, as the `smc.Bridge` that samples them."""

    pool: Pool
    network: Network
    frame: Frame
    features: Tensor
    """(features, observations)"""
    combined: bool = False
    """The observations are independent ones of the same parameters, and every row is their one posterior."""
    given: Tensor | None = None
    """(leading parameters, rows): every row is the first observation's posterior, with these held fixed."""
    shared_noise: bool = True

    @cached_property
    def _condition(self) -> Tensor:
        return self.pool.proposal.condition(self.features)[..., None]

    @cached_property
    def _viewed(self) -> list[Tensor]:
        return [each.view(self.features) for each in self.pool.likelihoods]

    @property
    def rows(self) -> int:
        return self.features.shape[1] if self.given is None else self.given.shape[1]

    @property
    def _known(self) -> int:
        return 0 if self.given is None else len(self.given)

    def _observed(self, rows: Tensor) -> Tensor:
        return torch.zeros_like(rows) if self.combined or self._known else rows

    def draw(self, rows: Tensor, n: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        points, proposed = self.propose(rows, n, generator)
        return points, self._with_target(rows, points, proposed)

    def log_densities(self, rows: Tensor, points: Tensor) -> Tensor:
        return self._with_target(rows, points, self.log_proposal(rows, points))

    def propose(self, rows: Tensor, n: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """(parameters, rows, n) in the unit box, from a randomly shifted Sobol sequence, and their `log_proposal`."""
        density = self.pool.proposal.density
        size, copies = len(density.binary), 1 if self.shared_noise else len(rows)
        sobol = torch.quasirandom.SobolEngine(2 * size).draw(n)  # type: ignore[no-untyped-call]
        shifts = torch.rand(2 * size, copies, 1, generator=generator)
        choices, places = (
            ((sobol.T[:, None, torch.randperm(n, generator=generator)] + shifts) % 1).clamp(1e-6, 1 - 1e-6).chunk(2)
        )
        normal, parts = torch.special.ndtri(choices), []
        for some in torch.split(torch.arange(len(rows)), max(1, 4 * _POINTS_IN_CACHE // n)):
            condition = self._condition[:, self._observed(rows[some])]
            noise = (places, normal) if self.shared_noise else (places[:, some], normal[:, some])
            given = None if self.given is None else self.given[:, rows[some], None]
            parts.append(density.sample(condition, *noise, given))
        points = torch.cat([each for each, _ in parts], 1).nan_to_num(9.0).clamp(-9, 9)
        points[..., ::_DEFENCE] = 2 * choices[..., ::_DEFENCE] - 1
        if self.given is not None:
            points[: self._known] = self.given[:, rows, None]
        proposed = torch.cat([each for _, each in parts])
        proposed[:, ::_DEFENCE] = self.log_proposal(rows, points[..., ::_DEFENCE])
        return points, proposed

    def log_proposal(self, rows: Tensor, points: Tensor) -> Tensor:
        """(rows, n): the density of the proposal's network, without the uniform draws that defend it."""

        def of_block(rows: Tensor, points: Tensor) -> Tensor:
            return self.pool.proposal.density.log_prob(points, self._condition[:, self._observed(rows)], self._known)

        return _in_blocks(of_block, rows, points)

    def _with_target(self, rows: Tensor, points: Tensor, proposed: Tensor) -> Tensor:
        proposal, prior, evidence = self.log_terms(rows, points, proposed).tensor_split([1, 2])
        target = prior + torch.tensordot(self.pool.weights, evidence, 1)
        return torch.cat([proposal, target.masked_fill(~target.isfinite(), -math.inf)])

    def log_terms(self, rows: Tensor, points: Tensor, proposed: Tensor) -> Tensor:
        """(2 + models, rows, n): the proposal, the prior, and the evidence of each model that has any weight.

        `proposed` is the points' `log_proposal`.
        """
        return _in_blocks(self._log_terms, rows, points, proposed)

    def _log_terms(self, rows: Tensor, points: Tensor, proposed: Tensor) -> Tensor:
        box, observed, inside = self.network.box, self._observed(rows), points.clamp(-1, 1)
        theta, slope = box.from_unit(inside.flatten(1).T.double())
        prior = (self.pool.prior.log_prob(theta.T) + slope.log().sum(1)).float().view_as(points[0])
        prior = prior.masked_fill((points != inside).any(0), -math.inf)
        flat = (self._known - len(points)) * math.log(2) - math.log(_DEFENCE)
        defended = (proposed + math.log1p(-1 / _DEFENCE)).logaddexp(torch.where((points == inside).all(0), flat, -1e30))

        levelled = box.levelled(inside.movedim(0, 2)).movedim(2, 0)
        if self.combined:
            everyone = torch.arange(self.features.shape[1])
            together, prior_of_all = levelled.flatten(1)[:, None], prior.view(1, -1)
            parts = torch.split(everyone, max(1, 16 * _POINTS_IN_CACHE // prior.numel()))
            evidence = sum(self._evidence(some, together, prior_of_all, None).sum(1) for some in parts)
            evidence = torch.as_tensor(evidence).view(-1, *prior.shape)
        else:
            evidence = self._evidence(observed, levelled, prior, None if box.cells or self._known else proposed)
        return torch.cat([defended[None], prior[None], evidence])

    def _evidence(self, rows: Tensor, points: Tensor, prior: Tensor, proposed: Tensor | None) -> Tensor:
        """Each model's log likelihood. That of a posterior is its ratio to the prior."""
        pool, wanted = self.pool, self.pool.weights > 0
        evidence, prior = points.new_zeros(len(wanted), len(rows), points.shape[2]), prior.nan_to_num(neginf=0.0)
        if wanted[0]:
            density = pool.proposal.density
            evidence[0] = (density.log_prob(points, self._condition[:, rows]) if proposed is None else proposed) - prior
        if wanted[1]:
            frame = Frame(*(field[rows] for field in self.frame))
            evidence[1] = self.network.log_prob(frame, points.movedim(0, 2).expand(len(rows), -1, -1)) - prior
        for model in wanted[2:].nonzero()[:, 0].tolist():
            evidence[2 + model] = pool.likelihoods[model].model.log_prob(self._viewed[model][:, rows, None], points)
        return evidence


def _in_blocks(function: Callable[..., Tensor], rows: Tensor, *tables: Tensor) -> Tensor:
    """Apply a function to a few rows and points at a time. The tables' last axes, and its result's, are (rows, n)."""
    step, n = max(1, _POINTS_IN_CACHE // tables[0].shape[-1]), tables[0].shape[-1]

    def of_rows(some: slice) -> Tensor:
        spans = (slice(start, start + _POINTS_IN_CACHE) for start in range(0, n, _POINTS_IN_CACHE))
        return torch.cat([function(rows[some], *(each[..., some, span] for each in tables)) for span in spans], -1)

    return torch.cat([of_rows(slice(start, start + step)) for start in range(0, len(rows), step)], -2)
