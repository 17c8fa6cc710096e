import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from tests.physics.reference import log_likelihood, observe, seeded
from thalweg_physics.posterior import posterior_moments, posterior_samples
from thalweg_physics.simulators import FieldSimulator, SpectrumSimulator

FLOORS = [
    (SpectrumSimulator(k_max=0.05), [1.423, 0.0991]),
    (SpectrumSimulator(k_max=0.1), [0.524, 0.0373]),
    (SpectrumSimulator(k_max=0.2), [0.1506, 0.01351]),
    (SpectrumSimulator(k_max=0.5), [0.02132, 0.003418]),
    (SpectrumSimulator(k_max=0.9), [0.00454, 0.001422]),
    (SpectrumSimulator(), [0.003346, 0.001217]),
    (SpectrumSimulator(baryons="con"), [0.01485, 0.002812]),
    (SpectrumSimulator(baryons="dis"), [0.02129, 0.003416]),
    (FieldSimulator(), [0.01081]),
    (FieldSimulator(baryons="con"), [0.01396]),
    (FieldSimulator(baryons="dis"), [0.01595]),
]

AWKWARD = [
    SpectrumSimulator(k_max=0.028),
    SpectrumSimulator(baryons="dis", k_max=0.05),
    SpectrumSimulator(baryons="dis", k_max=0.505),
    SpectrumSimulator(baryons="dis", k_pivot=0.01),
    SpectrumSimulator(baryons="con", k_pivot=0.022),
    SpectrumSimulator(k_max=0.1, priors={"A": (1e-3, 1e3), "B": (-3, 3)}),
    FieldSimulator(baryons="dis", grid=8, k_pivot=0.01),
    FieldSimulator(baryons="con", grid=33, k_pivot=0.05),
]


@pytest.mark.parametrize(("model", "floor"), FLOORS)
def test_floor_agrees_with_an_independent_calculation(model, floor):
    n = 1024
    unit = torch.quasirandom.SobolEngine(len(model.param_names), scramble=True, seed=0).draw(n).numpy()
    theta = torch.tensor(model.prior.low + unit * (model.prior.high - model.prior.low))
    variance = posterior_moments(model, model.simulate_power(theta, seeded())).std[:, : len(floor)].numpy() ** 2
    sampling_error = variance.std(0) / variance.mean(0) / 2 / n**0.5
    assert (abs(variance.mean(0) ** 0.5 / floor - 1) < 0.005 + 2 * sampling_error).all()


@pytest.mark.parametrize(
    ("model", "truth", "window"),
    [
        (SpectrumSimulator(k_max=0.05), [8.0, -0.8], None),
        (SpectrumSimulator(k_max=0.1), [14.0, -0.3], [(8, 10), (-0.55, -0.35)]),
        (
            SpectrumSimulator(baryons="con", k_max=0.07, k_pivot=0.04),
            [2.0, -0.05, 0.45],
            [(0.1, 3), (-0.8, 0), (0.1, 0.5)],
        ),
        (FieldSimulator(baryons="dis", grid=16, k_pivot=0.03), [1.15, 0.8, 0.75], None),
    ],
)
def test_moments_and_samples_agree_with_a_plain_grid(model, truth, window):
    power = model.simulate_power(torch.tensor([truth], dtype=torch.float64), seeded())
    counts = (600, 300) if len(truth) == 2 else (80, 60, 30)
    edges = [np.linspace(*ends, count + 1) for ends, count in zip(window or model.prior.ranges, counts, strict=True)]
    grid = np.stack(np.meshgrid(*[(edge[1:] + edge[:-1]) / 2 for edge in edges]), -1).reshape(-1, len(truth))
    weights = torch.tensor(log_likelihood(model, grid, power[0].numpy())).softmax(0).numpy()
    mean = weights @ grid
    std = np.sqrt(weights @ (grid - mean) ** 2)

    moments = posterior_moments(model, power)
    assert abs((moments.mean[0].numpy() - mean) / std).max() < 0.02
    assert moments.std[0].numpy() == pytest.approx(std, rel=0.015)

    samples = posterior_samples(model, power, 40_000, seeded())[0].numpy()
    assert len(np.unique(samples, axis=0)) == 40_000
    assert abs((samples.mean(0) - mean) / std).max() < 0.03
    assert samples.std(0) == pytest.approx(std, rel=0.03)


@pytest.mark.parametrize("model", [*AWKWARD, SpectrumSimulator(baryons="dis")])
def test_truth_ranks_uniformly_among_the_samples(model):
    theta, power = observe(model, 500)
    ranks = (posterior_samples(model, power, 99, seeded()) < theta[:, None]).sum(1).numpy() // 10
    assert min(stats.chisquare(np.bincount(column, minlength=10)).pvalue for column in ranks.T) > 1e-4


@pytest.mark.parametrize("model", AWKWARD)
def test_widths_are_honest_where_the_data_leave_much_open(model):
    theta, power = observe(model, 1500)
    mean, std = posterior_moments(model, power)
    pulls = ((mean - theta) / std).numpy()
    assert abs(pulls).max() < 12
    assert (abs((pulls**2).mean(0) - 1) < 4 * (pulls**2).std(0) / len(pulls) ** 0.5).all()


def test_the_wrong_model_gives_dishonest_widths():
    theta, power = observe(SpectrumSimulator(baryons="con"), 50)
    mean, std = posterior_moments(SpectrumSimulator(), power)
    assert ((mean - theta[:, :2]) / std).abs().median() > 10


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.sampled_from(AWKWARD + [model for model, _ in FLOORS[5:]]), st.floats(-25, 25), st.floats(0, 2))
def test_any_positive_power_gives_a_posterior_inside_the_prior(model, decades, roughness):
    _, power = observe(model, 2)
    power = power.double() * 10 ** (decades + roughness * torch.randn(power.shape, generator=seeded()).double())
    mean, std = posterior_moments(model, power)
    assert std.isfinite().all()
    for values in (mean.numpy(), posterior_samples(model, power, 20, seeded()).numpy()):
        assert ((values >= model.prior.low) & (values <= model.prior.high)).all()


def test_an_answer_does_not_depend_on_the_rest_of_the_batch():
    model = SpectrumSimulator(baryons="dis", k_max=0.6)
    _, power = observe(model, 100)
    together, alone = posterior_moments(model, power), posterior_moments(model, power[70:71])
    assert ((together.mean[70] - alone.mean[0]) / alone.std[0]).abs().max() < 1e-3
