import numpy as np
import pytest
import torch

from benchmarks import two_moons
from thalweg_inference.evaluation.evaluate import evaluate_on_data, evaluate_on_simulator
from thalweg_physics.simulators import LognormalSimulator, SpectrumSimulator


def scores(estimator, theta, data):
    return evaluate_on_data(estimator, [(torch.as_tensor(theta), torch.as_tensor(data))]).parameters


@pytest.mark.slow
def test_uploaded_spectra_come_near_the_floor(suite_of, trained):
    model = SpectrumSimulator(baryons="con")
    theta, data = model.draw(4000, torch.Generator().manual_seed(0))
    estimator = trained(suite_of(data, theta, param_names=model.param_names), ["A", "B"], max_samples=30_000)
    assert all(score.excess < 0.01 for score in evaluate_on_simulator(estimator, model, n=512).parameters)


@pytest.mark.parametrize("copies", [1, 10])
def test_many_features_and_few_simulations_give_no_false_confidence(suite_of, trained, rng, copies):
    def simulate(n, copies=1):
        theta = rng.random((n, 2))
        data = (theta[:, :1] + rng.normal(size=(n, 300))).repeat(copies, 0)
        return theta.repeat(copies, 0), data + 0.1 * rng.normal(size=data.shape)

    theta, data = simulate(300, copies)
    felt, unfelt = scores(trained(suite_of(data, theta), max_samples=10_000), *simulate(2000))
    assert felt.rmse < 1.2 / np.sqrt(300)
    assert felt.coverage_95 > 0.9
    assert not unfelt.learned
    assert unfelt.tightening > 0.95


@pytest.mark.parametrize(("offset", "unit"), [(0, 1e45), (0, 1e-45), (1187008882.0, 1e-3)])
def test_units_make_no_difference(suite_of, trained, rng, offset, unit):
    theta = rng.uniform(-1, 1, (400, 1))
    data = np.concatenate([theta + 0.1 * rng.normal(size=(400, 4)), np.zeros((400, 1))], 1)
    theta, data = offset + unit * theta, offset + unit * data
    mean, std, *_ = trained(suite_of(data, theta), max_samples=2000).predict(torch.tensor(data))
    assert np.std((mean - theta) / unit) == pytest.approx(0.05, rel=0.15)
    assert np.mean(std / unit) == pytest.approx(0.05, rel=0.25)


@pytest.mark.slow
def test_the_default_measures_the_skewness_that_band_powers_cannot(suite_of, trained):
    model, generator = LognormalSimulator(grid=32), torch.Generator().manual_seed(0)
    theta, data = model.draw(1500, generator)
    suite, test = suite_of(data, theta), model.draw(1000, generator)
    estimators = [trained(suite, architecture=name) for name in ("default", "band_powers")]
    default, band_powers = (scores(estimator, *test)[1] for estimator in estimators)
    assert default.tightening > 4
    assert default.calibrated
    assert band_powers.tightening < 1.1

    # These maps' means are rounding errors, from which nothing may be learnt.
    plain, offset = (estimators[0].predict(maps) for maps in (test[1], test[1] + 1e-3 * data.std()))
    assert np.sqrt(np.mean(((offset.mean - plain.mean) / plain.std) ** 2)) < 0.1
    assert offset.unfamiliar.mean() < 0.02


@pytest.mark.slow
@pytest.mark.parametrize("architecture", ["default", "cnn"])
def test_what_lies_only_between_channels_is_learnt(suite_of, trained, rng, architecture):
    def simulate(n):
        correlation = rng.uniform(-0.8, 0.8, (n, 1, 1))
        first, other = rng.normal(size=(2, n, 16, 20))
        second = correlation * first + np.sqrt(1 - correlation**2) * other
        return correlation[:, 0], 1e12 * np.exp(3 * np.stack([first, second], 1))

    theta, data = simulate(1000)
    [score] = scores(trained(suite_of(data, theta), architecture=architecture, max_samples=20_000), *simulate(500))
    assert score.tightening > 5


@pytest.mark.slow
def test_a_posterior_of_two_crescents_is_found(suite_of, trained, rng):
    theta, data = two_moons.simulate(10_000, rng)
    observation = np.array([0.0, 0.1])
    samples = trained(suite_of(data, theta)).sample(torch.tensor(observation)[None], 2000, torch.Generator())[0].numpy()
    assert np.mean(samples.sum(1) > 0) == pytest.approx(0.5, abs=0.07)
    assert two_moons.two_sample_accuracy(samples, two_moons.exact_posterior(observation, 2000, rng)) < 0.6
    normal = rng.multivariate_normal(samples.mean(0), np.cov(samples.T), 2000)
    assert two_moons.two_sample_accuracy(normal, two_moons.exact_posterior(observation, 2000, rng)) > 0.9
