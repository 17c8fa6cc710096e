import numpy as np
import pytest
import torch
from scipy import optimize

from tests.physics.reference import log_likelihood, observe
from thalweg_physics.maximum import maximum_likelihood
from thalweg_physics.simulators import FieldSimulator, SpectrumSimulator


@pytest.mark.parametrize("bounded", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        SpectrumSimulator(k_max=0.05),
        SpectrumSimulator(baryons="dis", k_max=0.1, k_pivot=0.05),
        FieldSimulator(baryons="dis", grid=16, k_pivot=0.03),
    ],
)
def test_a_general_optimiser_finds_nothing_better(model, bounded):
    _, power = observe(model, 8)
    fit = maximum_likelihood(model, power)
    peaks = (fit.bounded_peak if bounded else fit.peak).numpy()
    bounds = [(1e-3, None) if name in "Ar" else (None, None) for name in model.param_names]
    for peak, measured in zip(peaks, power.double().numpy(), strict=True):

        def cost(theta, measured=measured):
            return -log_likelihood(model, theta, measured)[0]

        other = optimize.minimize(cost, model.prior.centre, bounds=model.prior.ranges if bounded else bounds)
        assert cost(peak) <= other.fun + 1e-5
    assert not bounded or ((peaks >= model.prior.low) & (peaks <= model.prior.high)).all()


def test_error_on_large_scales_is_the_known_one():
    model = SpectrumSimulator(k_max=0.05)
    theta, power = observe(model, 100_000)
    error = (maximum_likelihood(model, power).peak - theta).square().mean(0).sqrt()
    assert error.numpy() == pytest.approx([3.30, 0.139], rel=0.025)


def test_parameters_that_no_bin_sees_are_not_made_up():
    model = SpectrumSimulator(baryons="dis", k_max=0.3)
    _, power = observe(model, 5)
    peaks = maximum_likelihood(model, power).peak
    assert peaks[:, 2:].isnan().all()
    torch.testing.assert_close(peaks[:, :2], maximum_likelihood(SpectrumSimulator(k_max=0.3), power).peak)


def test_a_spectrum_far_outside_the_prior_is_fitted_or_held_at_the_edge():
    model = SpectrumSimulator()
    power = model.power(torch.tensor([[3e4, -2.0]], dtype=torch.float64))
    fit = maximum_likelihood(model, power)
    assert fit.peak[0].numpy() == pytest.approx([3e4, -2.0], rel=1e-3)
    np.testing.assert_allclose(fit.bounded_peak[0], [10, -1])
    assert (fit.misfit.item(), fit.outside_prior.item()) == (False, True)
