"""What is fitted after the network: a suite's pool of models and its prior, and the goodness of fit."""

import time
from collections.abc import Callable

import torch
from torch import Tensor

from thalweg_inference.estimators.estimator import Estimator, Fitted
from thalweg_inference.estimators.goodness import calibrate
from thalweg_inference.estimators.inference import PooledInference, Seen
from thalweg_inference.estimators.marginals import Marginals
from thalweg_inference.estimators.network import Frame, Network
from thalweg_inference.estimators.pool.fitting import Observed, fit_pool, simulations_of, with_emulator_refitted
from thalweg_inference.estimators.pool.maximum_likelihood import Budget
from thalweg_inference.estimators.preparation import Supply
from thalweg_inference.estimators.sources import Draw, Source
from thalweg_service.progress import Progress

_FEWEST_ROWS, _MOST_ROWS, _MOST_VALUES, _MOST_HELD_OUT = 512, 2**15, 2**24, 1024
_ROWS_TO_COMPARE = 128
_FEW_HELD_OUT, _FOLDS = 256, 4
"""With fewer held-out observations, the goodness of fit is also calibrated by cross-validation."""
_ROWS_A_SECOND = 1000
"""Under a time limit, the pool is fitted to no more rows than this for each second that is left."""


def has_pool(network: Network) -> bool:
    """Whether likelihoods are learnt beside the network, as they are for a suite if it has a joint posterior."""
    return network.design.has_joint and not network.problem.simulated


@torch.no_grad()
def complete(
    network: Network, source: Source, supply: Supply, budget: Budget, generator: torch.Generator, progress: Progress
) -> Estimator:
    """`network` and `generator` are on the training device. The estimator is on the CPU."""
    if not has_pool(network):
        return Estimator(network.cpu(), Fitted(calibrate(supply.misfits.cpu())))
    affordable = min(_MOST_VALUES // network.summary.size, _ROWS_A_SECOND * (budget.deadline - time.monotonic()))
    rows = int(max(_FEWEST_ROWS, min(_MOST_ROWS, affordable)))
    stream = supply.features if network.problem.has_maps else source.data()
    training = Observed(*(each.cpu() for each in stream.training(rows, generator)))
    observed = stream if network.guided else source.data()
    theta, seen = _seen(network.eval(), observed.validation, min(_MOST_HELD_OUT, rows // 4), generator)
    seed = int(torch.randint(2**62, (), generator=generator, device=generator.device))
    few = len(theta) < _FEW_HELD_OUT
    to_check = min(_MOST_HELD_OUT, rows // 2) if few else _ROWS_TO_COMPARE
    their_theta, trained_on = _seen(network, observed.training, to_check, generator)

    network, generator = network.cpu(), torch.Generator().manual_seed(seed)
    pool = fit_pool(network, training, Observed(theta, seen.values), seen.frame, budget, generator, progress)
    marginals = Marginals.of(
        network.box.snapped(pool.prior.sample(2**15, generator).T), network.box.low, network.box.high
    )
    both = Observed(torch.cat([training.theta, theta]), torch.cat([training.values, seen.values]))

    def refitted(rows: Observed) -> PooledInference:
        return PooledInference(network, with_emulator_refitted(pool, network, rows, budget.deadline, generator))

    final = refitted(both)
    misfits = _held_out_misfits(PooledInference(network, pool), final, seen, trained_on)
    if few and pool.likelihoods[0].emulator:
        misfits = _with_cross_validated(
            misfits, their_theta, trained_on, lambda left_out: refitted(both.without(left_out)), budget
        )
    return Estimator(network, Fitted(calibrate(misfits), marginals, final.pool))


def _held_out_misfits(first: PooledInference, final: PooledInference, held_out: Seen, trained_on: Seen) -> Tensor:
    """Only the `first` pool has never seen the held-out simulations, so their misfits are taken under it.

    Those are scaled up if the `final` pool, with its emulator fitted again, finds larger ones. So they are if the
    training simulations have larger ones, as they do along principal components that were found in them.
    """
    misfits, some = first.moments(held_out).misfits, slice(_ROWS_TO_COMPARE)
    growth = _growth(misfits[some], final.moments(held_out.take(some)).misfits)
    if final.pool.features.axes is not None:
        growth = growth.maximum(_growth(misfits, final.moments(trained_on.take(some)).misfits))
    return misfits * growth


def _with_cross_validated(
    held_out: Tensor, theta: Tensor, trained_on: Seen, without: Callable[[Tensor], PooledInference], budget: Budget
) -> Tensor:
    """Add the training simulations' misfits, each under an emulator that was fitted `without` its parameters.

    A hundred misfits say little of how large one in two hundred is. The pool's other models have seen these
    simulations, so their misfits are scaled up to be typically as large as the `held_out` ones.
    """
    fold, folds = simulations_of(theta)[0] % _FOLDS, []
    for rows in (fold == each for each in torch.unique(fold)):
        inference = without(theta[rows])
        if time.monotonic() > budget.deadline:
            return held_out
        folds.append(inference.moments(trained_on.take(rows)).misfits)
    misfits = torch.cat(folds)
    return torch.cat([held_out, misfits * _growth(misfits, held_out)])


def _growth(misfits: Tensor, others: Tensor) -> Tensor:
    """How many times larger each of the `others` typically is, and one if it is smaller."""
    return (others.median(0).values / misfits.median(0).values).nan_to_num(1.0, 1.0).clamp(min=1)


def _seen(network: Network, draw: Draw, rows: int, generator: torch.Generator) -> tuple[Tensor, Seen]:
    """`draw` gives summaries if those are all that the network reads of a map, and otherwise the data."""
    has_maps = network.problem.has_maps
    if network.guided and has_maps:
        theta, summary = draw(rows, generator)
        data = summary
    else:
        theta, data = draw(min(rows, max(10, 2**26 // network.problem.data_size)), generator)
        summary = network.summary(data)
    size = network.rows_at_once(data.device)
    frames, misfits = zip(
        *map(network.look, torch.split(summary, size), torch.split(data, size), strict=True), strict=True
    )
    frame = Frame(*(torch.cat(field).cpu() for field in zip(*frames, strict=True)))
    return theta.cpu(), Seen(frame, torch.cat(misfits).cpu(), (summary if has_maps else data).cpu())
