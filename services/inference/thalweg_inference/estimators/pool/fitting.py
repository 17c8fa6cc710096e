"""Fit the prior, the likelihoods and the proposal to a suite, and weigh them on its held-out simulations."""

import math
import time
from itertools import compress, cycle
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from thalweg_inference.estimators.components import ROUNDING
from thalweg_inference.estimators.network import Frame, Network
from thalweg_inference.estimators.pool import density as densities
from thalweg_inference.estimators.pool.density import Density
from thalweg_inference.estimators.pool.emulator import Emulator, fit_emulator
from thalweg_inference.estimators.pool.features import Features, fit_features, lattice_steps, two_valued
from thalweg_inference.estimators.pool.maximum_likelihood import (
    LEAST_GAIN,
    Budget,
    Pairs,
    Scored,
    maximise,
    robust_mean,
)
from thalweg_inference.estimators.pool.posterior import Pool, Posteriors, Proposal, proposal_inputs
from thalweg_inference.estimators.pool.prior import Prior, fit_prior
from thalweg_inference.estimators.pool.views import Likelihood, View, reduced_views
from thalweg_inference.estimators.pool.weighing import weigh
from thalweg_service.progress import Progress, silent

_LINEAR_STEPS, _TRUNK_STEPS, _COUPLING_STEPS, _PROPOSAL_STEPS = 300, 3000, 2000, 1000
_CLOSE = 0.1
"""In nats a feature. If a network leads by less, the emulator gives free simulations too, to blur its quirks."""
_WIDENINGS = (1.0, 1.1, 1.25, 1.5, 2.0)
_FREE_SIMULATIONS, _FREE_BATCH = 2**17, 512
_PROPOSAL_DEPTH = 7
"""A proposal's trunk runs once for an observation, and a likelihood's for every particle, so this one can be deep."""


class Observed(NamedTuple):
    """A row for each observation."""

    theta: Tensor
    values: Tensor
    """A vector as it is, or the summary of a map."""

    def without(self, theta: Tensor) -> Observed:
        """Less every observation of the simulations that have these parameters."""
        simulation, left_out = simulations_of(torch.cat([self.theta, theta]))[0].tensor_split([len(self.theta)])
        kept = ~torch.isin(simulation, left_out)
        return Observed(self.theta[kept], self.values[kept])


@torch.no_grad()
def fit_pool(
    network: Network,
    training: Observed,
    held_out: Observed,
    frame: Frame,
    budget: Budget,
    generator: torch.Generator,
    progress: Progress,
) -> Pool:
    """`network` is trained already, and `frame` is what it makes of the held-out observations."""
    progress(0.0, "Learning the prior")
    box = network.box
    draws = torch.unique(torch.cat([training.theta, held_out.theta]), dim=0)
    draws = draws[torch.randperm(len(draws), generator=generator)]
    prior = fit_prior(draws.T, torch.stack([box.low, box.high]), box.cells, generator)

    progress(0.05, "Fitting an emulator")
    simulation, first = simulations_of(training.theta)
    resolution = ROUNDING if network.problem.has_maps else 0.0
    features = fit_features(_levelled(network, training.theta), training.values.T, first, resolution)
    steps = lattice_steps(training.values.T)
    seen, unseen = (_pairs(network, features, steps, each, generator) for each in (training, held_out))
    binary, until = _binary(features, training.values), budget.share(0.55)
    likelihoods = _fit_likelihoods(View(), seen, unseen, simulation, binary, until, generator, progress)
    emulator = next(each.emulator for each in likelihoods if each.emulator)
    leverage = torch.tensor(emulator.factors.shape[1] / len(training.theta))
    simulators = _simulating_models(likelihoods, unseen, binary)

    progress(0.6, "Fitting likelihoods to summaries")
    until = budget.share(0.3)
    views = reduced_views(seen.condition, seen.values, simulation)
    while time.monotonic() < until.deadline and (reduced := next(views, None)):
        view, values = reduced
        pairs = seen._replace(values=values), unseen._replace(values=view(unseen.values))
        none_binary = torch.zeros(len(values), dtype=torch.bool)
        likelihoods += _fit_likelihoods(view, *pairs, simulation, none_binary, until, generator, silent)

    progress(0.7, "Training on free simulations")
    free = _simulate(network, prior, simulators, budget, generator)
    real = [
        Pairs(box.to_unit(rows.theta).T.float(), pairs.values) for rows, pairs in ((training, seen), (held_out, unseen))
    ]
    proposal = _fit_proposal(real[0], real[1], free, budget, generator)

    progress(0.95, "Weighing the models")
    pool = Pool(prior, features, tuple(likelihoods), proposal, torch.ones(2 + len(likelihoods)), leverage)
    posteriors = Posteriors(pool, network, frame, features(held_out.values.T), shared_noise=False)
    weights = weigh(
        posteriors, box.to_unit(held_out.theta).T.float(), len(simulations_of(held_out.theta)[1]), generator
    )
    kept = (weights > 0) | (torch.arange(len(weights)) <= 2)
    return pool._replace(likelihoods=tuple(compress(likelihoods, kept[2:].tolist())), weights=weights[kept])


@torch.no_grad()
def with_emulator_refitted(
    pool: Pool, network: Network, rows: Observed, deadline: float, generator: torch.Generator
) -> Pool:
    """An emulator validates itself, so once the held-out simulations have done their work they can train it too."""

    def refitted(likelihood: Likelihood) -> Likelihood:
        if likelihood.emulator is None or likelihood.view.axes is not None or time.monotonic() > deadline:
            return likelihood
        pairs = _pairs(network, pool.features, lattice_steps(rows.values.T), rows, generator)
        emulator = fit_emulator(pairs.condition, pairs.values, simulations_of(rows.theta)[0], deadline)
        return likelihood._replace(emulator=emulator) if time.monotonic() < deadline else likelihood

    return pool._replace(likelihoods=tuple(map(refitted, pool.likelihoods)))


def _fit_likelihoods(
    view: View,
    seen: Pairs,
    unseen: Pairs,
    simulation: Tensor,
    binary: Tensor,
    budget: Budget,
    generator: torch.Generator,
    progress: Progress,
) -> list[Likelihood]:
    """An emulator and a neural likelihood, the one with the higher held-out density first."""
    emulator = fit_emulator(seen.condition, seen.values, simulation, budget.share(0.3).deadline)
    progress(0.2, "Training a neural likelihood")
    neural = _fit_neural_likelihood(seen, unseen, binary, budget, generator)
    both = [Likelihood(view, emulator=emulator), Likelihood(view, neural=neural.density)]
    return both[::-1] if neural.score > robust_mean(emulator.log_prob(*unseen)) + LEAST_GAIN else both


def _simulating_models(likelihoods: list[Likelihood], unseen: Pairs, binary: Tensor) -> list[Emulator | Density]:
    """The better of the two, and the emulator as well if it is close behind."""
    models = [each.model for each in likelihoods]
    first, second = (robust_mean(each.log_prob(unseen.values[:, None], unseen.condition[:, None])) for each in models)
    close = likelihoods[0].neural is not None and first - second < _CLOSE * len(binary) and not binary.any()
    return models if close else models[:1]


def simulations_of(theta: Tensor) -> tuple[Tensor, Tensor]:
    """The number of each row's simulation, and one row of each simulation."""
    _, first, simulation = np.unique(theta.numpy(), axis=0, return_index=True, return_inverse=True)
    return torch.from_numpy(simulation.ravel()), torch.from_numpy(np.sort(first))


def _levelled(network: Network, theta: Tensor) -> Tensor:
    return network.box.to_unit(network.box.snapped(theta)).T.float().contiguous()


def _pairs(network: Network, features: Features, steps: Tensor, rows: Observed, generator: torch.Generator) -> Pairs:
    """Counts are spread over their cells, as a density would otherwise grow a spike on each."""
    spread = steps * (torch.rand(rows.values.T.shape, generator=generator) - 0.5)
    return Pairs(features(rows.values.T + spread).contiguous(), _levelled(network, rows.theta))


def _binary(features: Features, values: Tensor) -> Tensor:
    return two_valued(values.T[features.kept]) if features.axes is None else torch.zeros(len(features.axes)).bool()


def _fit_neural_likelihood(
    seen: Pairs, unseen: Pairs, binary: Tensor, budget: Budget, generator: torch.Generator
) -> Scored:
    """Add the stages one at a time, and keep those that raise the held-out density."""
    start = densities.linear_density(*seen, binary, correlated=False)
    best = maximise(start, seen, unseen, _LINEAR_STEPS, budget.share(0.1), generator)
    for grown, steps in (densities.with_trunk, _TRUNK_STEPS), (densities.with_coupling, _COUPLING_STEPS):
        trial = maximise(grown(best.density, generator), seen, unseen, steps, budget.share(0.6), generator)
        best = trial if trial.score > best.score + LEAST_GAIN else best
    # A probability of one of two levels becomes a density over the gap between them, to compare with the emulator's.
    return best._replace(score=best.score + float((start.whitening.diagonal()[binary] / 2).log().sum()))


def _simulate(
    network: Network, prior: Prior, models: list[Emulator | Density], budget: Budget, generator: torch.Generator
) -> Pairs:
    """Parameters from the prior, and the features that the likelihoods give them, each in turn."""
    affordable = _FREE_SIMULATIONS if math.isinf(budget.deadline) else (budget.deadline - time.monotonic()) * 2**14
    theta = prior.sample(int(max(2**12, min(_FREE_SIMULATIONS, budget.samples, affordable))), generator).T
    parts = torch.split(_levelled(network, theta), min(2**13, len(theta) // 4), 1)
    features = [model.simulate(part, generator) for model, part in zip(cycle(models), parts)]
    return Pairs(network.box.to_unit(theta).T.float(), torch.cat(features, 1).nan_to_num(0.0))


def _fit_proposal(real: Pairs, unseen: Pairs, free: Pairs, budget: Budget, generator: torch.Generator) -> Proposal:
    """It is widened as far as suits the `unseen` simulations, which are not as tame as the free ones."""
    covariance = real.condition.clamp(-8, 8).double().cov().view(len(real.condition), -1)
    variances, axes = torch.linalg.eigh(covariance)
    whitening = (axes * (variances.clamp(min=0) + 1e-7).rsqrt() @ axes.T).float()
    unit, features = (torch.cat(both, 1) for both in zip(free, real, strict=True))
    pairs = Pairs(unit, proposal_inputs(whitening, features)).take(torch.randperm(unit.shape[1], generator=generator))
    held_out, seen = pairs.take(slice(2**11)), pairs.take(slice(2**11, None))
    start = densities.linear_density(
        *seen.take(slice(2**14)), torch.zeros(len(unit), dtype=torch.bool), correlated=True
    )
    start = densities.with_coupling(densities.with_trunk(start, generator, _PROPOSAL_DEPTH), generator)
    fitted = maximise(start, seen, held_out, _PROPOSAL_STEPS, budget.share(0.7), generator, _FREE_BATCH)
    points, condition = unseen.values[:, None], proposal_inputs(whitening, unseen.condition)[:, None]
    choices = (densities.widened(fitted.density, factor) for factor in _WIDENINGS)
    return Proposal(whitening, max(choices, key=lambda each: robust_mean(each.log_prob(points, condition))))
