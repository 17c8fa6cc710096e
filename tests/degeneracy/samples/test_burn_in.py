import numpy as np
import pytest

from tests.degeneracy.samples.chains import autoregressive, nested_run, noted
from thalweg_degeneracy.samples import Draws, Order, Overrides, Parameter, from_arrays, prepare
from thalweg_service.errors import InvalidInputError


def markov(chains, with_posterior=True, overrides=None, **fields):
    values = np.concatenate(chains)
    fields = {"order": Order.MARKOV, "log_posterior": -(values**2).sum(axis=1) / 2 if with_posterior else None} | fields
    draws = Draws(values, tuple(map(Parameter, "abc")), chain_lengths=tuple(map(len, chains)), **fields)
    return prepare(draws, overrides or Overrides())


@pytest.fixture
def chains():
    rng = np.random.default_rng(0)
    return [autoregressive(rng, (3000, 3), 0.97, start) for start in (100, 0.5, -15)]


@pytest.mark.parametrize("with_posterior", [True, False])
def test_each_chain_loses_its_own_burn_in(chains, with_posterior):
    samples = markov(chains, with_posterior)
    far, near, between = (3000 - length for length in samples.chain_lengths)
    assert near == 0 < between < far < 700
    assert max(100 * 0.97**far, 15 * 0.97**between) < 0.2, "standard deviations left of the start"
    assert noted(samples, "burn-in")


def test_a_plain_table_loses_its_burn_in_too(chains):
    assert 100 * 0.97 ** (3000 - len(from_arrays(chains[0], "abc").values)) < 0.2


def test_a_start_off_a_thin_ridge_is_burn_in_though_each_value_is_typical():
    along, across, other = autoregressive(np.random.default_rng(1), (3000, 3), 0.95, [0, 100, 0]).T
    a, b, _ = from_arrays(np.column_stack([along, along + 0.01 * across, other]), "abc").values.T
    assert np.abs(a - b).max() < 0.045


@pytest.mark.parametrize(("burn_in", "kept"), [(0, 3000), (0.3, 2100), (10, 2990)])
def test_the_user_may_set_the_cut(chains, burn_in, kept):
    assert markov(chains, overrides=Overrides(burn_in=burn_in)).chain_lengths == (kept,) * 3


def test_thinning_follows_the_cut(chains):
    samples = markov(chains, overrides=Overrides(burn_in=1000, thin=7))
    np.testing.assert_array_equal(samples.values, np.concatenate([chain[1000::7] for chain in chains]))


def test_files_may_say_that_it_is_done(chains):
    assert markov(chains, burn_in_removed=True).chain_lengths == (3000,) * 3


def test_nested_samples_have_none():
    points = nested_run(np.random.default_rng(2))[0]
    draws = Draws(points, (Parameter("x"), Parameter("y")), order=Order.INDEPENDENT)
    assert len(prepare(draws, Overrides()).values) == len(points)
    with pytest.raises(InvalidInputError, match="no burn-in"):
        prepare(draws, Overrides(burn_in=0.3))


@pytest.mark.parametrize("seed", range(30))
def test_independent_draws_lose_nothing(seed):
    rng = np.random.default_rng(seed)
    heavy_tails, blobs = rng.standard_cauchy((1000, 3)), rng.normal(size=(1000, 3))
    blobs[:300] += rng.uniform(2, 20)
    assert len(from_arrays(heavy_tails, "abc").values) == len(from_arrays(blobs, "abc").values) == 1000


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("width", [2, 5])
def test_draws_in_order_of_likelihood_lose_nothing(seed, width):
    values = np.random.default_rng(seed).normal(size=(2000, width))
    assert len(from_arrays(values[np.argsort(-(values**2).sum(axis=1))], "abcde"[:width]).values) == 2000


def test_walkers_that_start_in_a_ball_are_cut_until_it_has_grown():
    steps = autoregressive(np.random.default_rng(3), (600, 30, 3), 0.98, start=0)
    lengths = markov(list(steps.swapaxes(0, 1))).chain_lengths
    # The variance has grown to 90% after 57 steps.
    assert 300 < min(lengths) <= max(lengths) < 600 - 57


def test_a_stuck_walker_is_dropped():
    steps = autoregressive(np.random.default_rng(4), (300, 12, 3), 0.8)
    steps[:, 4] += 30
    samples = markov(list(steps.swapaxes(0, 1)))
    assert len(samples.chain_lengths) == 11
    assert noted(samples, "near the peak: 5")


@pytest.mark.parametrize("seed", range(5))
def test_sorted_draws_that_close_in_from_one_side_lose_nothing(seed):
    rng = np.random.default_rng(seed)
    bounded, gaussian = rng.exponential(size=(3000, 3)), rng.normal(size=(3000, 3))
    for values in (bounded[np.argsort(-bounded.sum(axis=1))], gaussian[np.argsort(gaussian.sum(axis=1))]):
        samples = from_arrays(values, "abc")
        assert len(samples.values) == 3000
        assert noted(samples, "as if sorted")


def test_a_plain_table_may_lose_a_long_burn_in():
    chain = autoregressive(np.random.default_rng(5), (1500, 3), 0.98, start=300)
    assert 300 * 0.98 ** (1500 - len(from_arrays(chain, "abc").values)) < 0.5
