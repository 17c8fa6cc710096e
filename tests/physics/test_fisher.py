import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.physics.reference import log_likelihood, seeded, true_power
from thalweg_physics.fisher import Fisher
from thalweg_physics.information import average_covariance, average_errors, average_fisher, fisher_at
from thalweg_physics.simulators import FieldSimulator, SpectrumSimulator


def test_the_algebra_imports_without_torch():
    code = "import sys, thalweg_physics.fisher; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10**6))
def test_marginalising_keeps_the_errors_in_any_units(seed):
    rng = np.random.default_rng(seed)
    root, units = rng.normal(size=(4, 8)), 10 ** rng.uniform(-10, 10, 4)
    covariance = root @ root.T * np.outer(units, units)
    fisher = Fisher.from_covariance("abcd", covariance)
    np.testing.assert_allclose(fisher.covariance(), covariance, rtol=1e-7)
    np.testing.assert_allclose(fisher.marginalised("db").errors(), np.sqrt(np.diag(covariance))[[3, 1]], rtol=1e-7)
    for combination in fisher.combinations(np.zeros(4)):
        assert combination.error == pytest.approx(
            np.sqrt(combination.coefficients @ covariance @ combination.coefficients)
        )


def test_an_exact_degeneracy_gives_its_power_law_and_infinite_errors():
    point = np.array([0.3, 70.0, 2.0])
    gradient = np.array([1, 3, 0]) / point
    fisher = Fisher(("x", "y", "z"), np.outer(gradient, gradient) / 0.01**2 + np.diag([0, 0, 4.0]))
    assert fisher.errors() == pytest.approx([np.inf, np.inf, 0.5])
    assert fisher.marginalised("x").errors() == [np.inf]
    best, *_, worst = fisher.combinations(point, logarithmic=True)
    assert best.coefficients == pytest.approx([1, 3, 0])
    assert (np.exp(best.value), best.error) == pytest.approx((0.3 * 70**3, 0.01))
    assert worst.error == np.inf


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        ([[1, 0.5], [0, 1]], "symmetric"),
        ([[1, 2], [2, 1]], "negative"),
        ([[1]], "2 × 2"),
        ([[np.nan] * 2] * 2, "finite"),
    ],
)
def test_a_matrix_that_is_no_fisher_matrix_is_refused(matrix, cause):
    with pytest.raises(ValueError, match=cause):
        Fisher(("a", "b"), np.array(matrix, dtype=float))


@pytest.mark.parametrize(
    "model",
    [SpectrumSimulator(baryons="dis", k_max=0.06, k_pivot=0.04), FieldSimulator(baryons="dis", grid=8, k_pivot=0.02)],
)
def test_information_is_the_covariance_of_the_score(model):
    point, n = model.prior.centre + 0.1, 100_000
    data = true_power(model, point) * model.noise(n, seeded()).numpy()
    steps = 1e-5 * np.eye(len(point))
    scores = [(log_likelihood(model, point + h, data) - log_likelihood(model, point - h, data)) / 2e-5 for h in steps]
    np.testing.assert_allclose(np.cov(scores), fisher_at(model, point).matrix, rtol=0.03)


def test_averaged_errors_of_fields_are_the_known_ones():
    assert average_errors(FieldSimulator())[0] == pytest.approx(0.01112, rel=5e-4)
    assert average_errors(FieldSimulator(baryons="dis"))[0] == pytest.approx(0.01683, rel=5e-4)


def test_prior_averages_agree_with_sampling():
    model = SpectrumSimulator(baryons="dis", k_max=0.6, priors={"A": (1, 3)})
    points = [fisher_at(model, theta) for theta in model.prior.sample(1000, seeded()).numpy()]
    np.testing.assert_allclose(np.mean([f.matrix for f in points], 0), average_fisher(model).matrix, rtol=0.07)
    np.testing.assert_allclose(
        np.mean([f.covariance() for f in points], 0), average_covariance(model), rtol=0.07, atol=1e-12
    )


def test_large_scales_measure_the_power_at_the_mode_weighted_wavenumber():
    model = SpectrumSimulator(k_max=0.1)
    best = fisher_at(model, [5, -0.5]).combinations([5, -0.5], logarithmic=[True, False])[0]
    assert best.coefficients == pytest.approx([1, np.average(np.log(model.k), weights=model.modes)], rel=0.01)
