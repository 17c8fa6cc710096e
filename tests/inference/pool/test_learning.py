"""Whole trainings with no options, against posteriors that are known."""

import numpy as np
import pytest
import torch
from scipy import special, stats

from thalweg_inference.estimators.warnings import notes_for, warnings_for
from thalweg_inference.evaluation.evaluate import evaluate_on_data

pytestmark = pytest.mark.slow


def draws(estimator, observation, n=4000):
    return estimator.sample(estimator.checked(np.array(observation)), n, torch.Generator().manual_seed(0))[0].numpy()


def predicted(estimator, data):
    return estimator.predict(estimator.checked(np.array(data)))


def test_mirrored_peaks_are_learned_and_their_mean_is_flagged(suite_of, trained, rng):
    theta = rng.uniform(-1, 1, (2000, 3))
    suite = suite_of(theta**2 + 0.03 * rng.normal(size=theta.shape), theta)
    estimator = trained(suite)
    samples = draws(estimator, [0.49] * 3)
    assert (np.abs(samples).mean(), np.abs(samples).std()) == pytest.approx((0.7, 0.0215), abs=0.004)
    assert np.bincount((samples > 0) @ [1, 2, 4]) == pytest.approx([500] * 8, rel=0.25)
    assert all(score.learned for score in evaluate_on_data(estimator, suite.tests_for(estimator, "test")).parameters)
    assert "between separate modes" in warnings_for(predicted(estimator, [0.49] * 3), estimator.problem)[0]


def test_an_ordered_prior_is_never_left(suite_of, trained, rng):
    theta = np.sort(rng.random((2000, 2)), 1)
    samples = draws(trained(suite_of(theta + 0.15 * rng.normal(size=theta.shape), theta)), [0.55, 0.45])
    exact = rng.normal([0.55, 0.45], 0.15, (100_000, 2))
    assert (samples[:, 0] < samples[:, 1]).all()
    assert samples.mean(0) == pytest.approx(exact[exact[:, 0] < exact[:, 1]].mean(0), abs=0.02)


def test_a_parameter_of_whole_numbers_keeps_them(suite_of, trained, rng):
    theta = np.column_stack([rng.integers(1, 6, 2000), rng.random(2000)])
    suite = suite_of(theta + [0.5, 0.05] * rng.normal(size=theta.shape), theta)
    estimator, levels, data = trained(suite), np.arange(1.0, 6), [2.3, 0.5]
    chances = special.softmax(stats.norm.logpdf(2.3, levels, 0.5))
    assert (draws(estimator, data)[:, :1] == levels).mean(0) == pytest.approx(chances, abs=0.05)
    assert predicted(estimator, data).std[0, 0] == pytest.approx(
        np.sqrt(np.cov(levels, aweights=chances, ddof=0)), rel=0.1
    )
    log_prob = estimator.log_prob(torch.tensor([data]), torch.tensor([*levels, 2.5])[:, None])
    assert log_prob.exp().numpy() == pytest.approx([*chances, 0], abs=0.06)
    evaluation = evaluate_on_data(estimator, suite.tests_for(estimator, "test"))
    assert evaluation.notes == []


def test_heavy_tails_cost_no_precision(suite_of, trained, rng):
    theta, grid = rng.uniform(-5, 5, (4500, 1)), np.linspace(-5, 5, 501)
    data = theta + rng.standard_t(2, (4500, 10))
    exact = special.softmax(stats.t.logpdf(data[:500, :, None] - grid, 2).sum(1), 1) @ grid
    mean = predicted(trained(suite_of(data[500:], theta[500:])), data[:500]).mean[:, 0]
    assert np.std(mean - exact) < 0.25 * np.std(exact - theta[:500, 0])


K = np.linspace(0.1, 1, 20)


def spectra(theta, rng, bump=0.0):
    mean = theta[:, :1] * K ** theta[:, 1:2] / (1 + theta[:, 2:] * K**2) * (1 + bump * np.sin(9 * K))
    return mean * (1 + 0.003 * rng.normal(size=mean.shape))


@pytest.fixture
def precise(suite_of, trained):
    """An estimator of a thousand spectra, and 500 new rows of parameters."""

    def made(rng):
        theta = rng.uniform([1, -1, 0], [3, 0, 1], (1500, 3))
        return trained(suite_of(spectra(theta[500:], rng), theta[500:])), theta[:500]

    return made


def test_precise_nonlinear_data_give_the_exact_width(precise, rng):
    estimator, theta = precise(rng)
    own = predicted(estimator, spectra(theta, rng))
    slopes = np.column_stack([np.full(20, 1 / 2), np.log(K), -(K**2) / (1 + K**2 / 2)]) / 0.003
    fisher = estimator.fisher(torch.tensor([2, -0.5, 0.5], dtype=torch.float64)).numpy()
    assert np.linalg.eigvals(np.linalg.solve(slopes.T @ slopes, fisher)).real == pytest.approx(1, abs=0.25)
    assert ((own.mean - theta) / own.std).std(0) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("seed", [0, 2])
def test_precise_nonlinear_data_show_another_model(precise, seed):
    """A χ² test of the true model finds the bump 99% of the time. A hundred held-out spectra alone can find 63%."""
    rng = np.random.default_rng(seed)
    estimator, theta = precise(rng)
    own, other = (predicted(estimator, spectra(theta, rng, bump)) for bump in (0, 0.01))
    assert own.unfamiliar.mean() < 0.03 < 0.9 < other.unfamiliar.mean()


def test_few_simulations_with_many_observations_each_keep_their_rate_of_false_alarms(suite_of, trained, rng):
    def observed(theta):
        return np.sin(theta @ response) + 0.05 * rng.normal(size=(len(theta), 8))

    response, theta = rng.normal(size=(2, 8)), rng.uniform(-1, 1, (1120, 2))
    estimator = trained(suite_of(observed(theta[:120].repeat(8, 0)), theta[:120], per_simulation=8))
    new = observed(theta[120:])
    assert predicted(estimator, new).unfamiliar.mean() < 0.025
    assert predicted(estimator, new[:100] + 0.2 * rng.normal(size=(100, 8))).unfamiliar.mean() > 0.9


def test_many_observations_together_claim_no_more_than_a_small_suite_can_know(suite_of, trained, rng):
    def observed(theta):
        return theta[:, :1] * np.exp(-theta[:, 1:2] * np.linspace(0, 1, 20)) + rng.normal(0, 0.02, (len(theta), 20))

    theta = rng.uniform(1, 2, (500, 3))
    estimator, truths = trained(suite_of(observed(theta), theta)), rng.uniform(1, 2, (8, 3))
    batches = (estimator.checked(observed(np.tile(truth, (200, 1)))) for truth in truths)
    generator = torch.Generator().manual_seed(0)
    samples = torch.stack([estimator.sample_combined(each, 256, generator) for each in batches]).numpy()
    pulls = (samples.mean(1) - truths) / samples.std(1)
    assert np.sqrt(np.mean(pulls**2)) < 1.4  # which 24 unit normals exceed once in 300 times
    assert samples.std(1)[:, :2].mean() < 0.5 * predicted(estimator, observed(truths)).std[:, :2].mean()


def test_a_zero_count_is_predicted_and_a_wide_log_uniform_prior_raises_no_alarm(suite_of, trained, rng):
    theta = 10 ** rng.uniform([1, -3], [4, 3], (1000, 2))
    estimator = trained(suite_of(rng.poisson(theta[:, :1], (1000, 3)).clip(min=1), theta, param_names=["rate", "idle"]))
    assert predicted(estimator, [0, 12, 9]).mean[0, 0] < 20
    prediction = predicted(estimator, [95, 104, 101])
    assert (prediction.mean[0, 0], prediction.std[0, 0]) == pytest.approx((100, 5.8), abs=2.5)
    assert warnings_for(prediction, estimator.problem) == []
    assert notes_for(prediction, estimator.problem) == ["The data hardly measure idle alone: the prior sets the width."]


@pytest.mark.parametrize(("simulations", "values"), [(3000, 200), (100, 2000)])
def test_a_wide_suite_finds_its_own_rows_and_new_ones_familiar(suite_of, trained, rng, simulations, values):
    response, theta = rng.normal(size=(4, values)), rng.uniform(-1, 1, (simulations + 500, 4))
    data = np.sin(theta @ response) + rng.normal(size=(len(theta), values))
    estimator = trained(suite_of(data[500:], theta[500:]))
    own, new, noisier = (predicted(estimator, rows) for rows in (data[500:1000], data[:500], 1.5 * data[:100]))
    assert max(own.unfamiliar.mean(), new.unfamiliar.mean()) < 0.025
    assert noisier.unfamiliar.mean() > 0.9
