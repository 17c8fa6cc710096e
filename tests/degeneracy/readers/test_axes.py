"""Arrays whose axes come in any order."""

from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.degeneracy.samples.chains import autoregressive
from thalweg_degeneracy.readers import ReadOptions, read
from thalweg_service.errors import InvalidInputError

# Walkers, steps and parameters.
ALIKE = autoregressive(np.random.default_rng(0), (200, 12, 3), 0.8).swapaxes(0, 1)


@pytest.fixture
def samples_of(tmp_path):
    def samples_of(array, names=None, **beside):
        np.savez(tmp_path / "a.npz", samples=array, **beside)
        return read([tmp_path], ReadOptions(burn_in=0, param_names=names)).samples

    return samples_of


@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
@pytest.mark.parametrize(
    ("chain", "names"),
    [(ALIKE + np.array([0, 3, 70]), None), (ALIKE * [0.01, 1, 30], None), (ALIKE, ("a", "b", "c"))],
    ids=["apart", "of other widths", "alike, with names"],
)
def test_the_axes_of_a_chain_are_found(samples_of, order, chain, names):
    samples = samples_of(chain.transpose(order), names)
    assert samples.chain_lengths == (200,) * 12
    assert_array_equal(samples.values, chain.reshape(-1, 3))


def test_an_array_that_cannot_tell_is_refused(samples_of):
    assert_array_equal(samples_of(ALIKE).values, ALIKE.reshape(-1, 3))
    with pytest.raises(InvalidInputError, match="more than one axis"):
        samples_of(ALIKE.transpose(2, 0, 1))
    burning_in = autoregressive(np.random.default_rng(1), (30, 100, 3), 0.9, start=20)
    with pytest.raises(InvalidInputError, match="more than one axis"):
        samples_of(burning_in)


def test_a_wrong_count_of_names_does_not_turn_walkers_into_parameters(samples_of):
    with pytest.raises(InvalidInputError, match="4 names for 3 columns"):
        samples_of(ALIKE[:4] + np.array([0, 3, 70]), tuple("abcd"))


@pytest.mark.parametrize("layout", [np.asarray, np.transpose, np.ravel])
def test_weights_follow_their_draws(samples_of, layout):
    steps = ALIKE.swapaxes(0, 1)
    samples = samples_of(steps, weights=layout(np.exp(steps[..., 0])))
    assert_array_equal(samples.weights, np.exp(samples.values[:, 0]))


def test_a_wide_matrix_is_told_from_a_transposed_one(samples_of):
    rng = np.random.default_rng(1)
    twins = rng.normal(size=400) + 0.1 * rng.normal(size=(2, 400))
    assert samples_of(twins).values.shape == samples_of(twins, ("a", "b")).values.shape == (400, 2)
    assert samples_of(rng.normal(np.arange(400), size=(30, 400))).values.shape == (30, 400)
    assert samples_of(rng.normal(np.arange(30), size=(400, 30)).T).values.shape == (400, 30)
    with pytest.raises(InvalidInputError, match="more than one axis"):
        samples_of(rng.normal(np.arange(30), size=(100, 30)).T)
