import numpy as np
import pytest
import torch
from pydantic import TypeAdapter, ValidationError
from scipy import stats

from tests.physics.reference import seeded, true_power
from thalweg_physics.gamma import standard_gamma
from thalweg_physics.simulators import FieldSimulator, LognormalSimulator, Simulator, SpectrumSimulator

parse = TypeAdapter(Simulator).validate_python


@pytest.mark.parametrize(("k_max", "bins"), [(1.0, 140), (0.05, 5), (0.7, 98), (0.028, 2)])
def test_bins_run_from_the_third_harmonic_to_k_max(k_max, bins):
    model = SpectrumSimulator(k_max=k_max)
    assert model.data_shape == (bins,)
    assert model.k[0] == pytest.approx(0.021)


def test_a_grid_has_one_mode_a_pixel():
    model = FieldSimulator()
    assert model.modes.sum() == 128**2 - 1
    assert model.modes[model.k <= 0.3].sum() == 7152
    assert FieldSimulator(grid=9).modes.sum() == 80


@pytest.mark.parametrize("kind", ["spectrum", "field"])
@pytest.mark.parametrize("baryons", ["none", "con", "dis"])
def test_power_is_the_broken_power_law(kind, baryons):
    model = parse({"kind": kind, "baryons": baryons})
    theta = model.prior.sample(20, seeded()).double()
    np.testing.assert_allclose(model.power(theta), true_power(model, theta.numpy()), rtol=1e-12)


def test_spectra_scatter_by_cosmic_variance():
    model = SpectrumSimulator(baryons="dis")
    theta, spectra = model.draw(2000, seeded())
    pulls = (spectra.numpy() / true_power(model, theta.numpy()) - 1) * np.sqrt(2 * np.pi) * np.arange(3, 143)
    assert stats.kstest(pulls.ravel(), "norm").pvalue > 1e-3
    assert stats.kstest(1.03 * pulls.ravel(), "norm").pvalue < 1e-3


@pytest.mark.parametrize("grid", [16, 15])
def test_maps_have_the_stated_normalisation_and_no_mean(grid):
    model = FieldSimulator(grid=grid, box_size=200)
    maps = model.simulate(torch.full((3000, 1), 1.1), seeded()).numpy()
    frequency = 2 * np.pi * np.fft.fftfreq(grid, 200 / grid)
    k = np.hypot(frequency[:, None], frequency).ravel()[1:]
    squares = (abs(np.fft.fft2(maps, norm="ortho")) ** 2).mean(0).ravel()
    assert squares[0] < 1e-12
    assert squares[1:] == pytest.approx(1.1 / np.sqrt(k) * grid**2 / 200**2, rel=5 * (2 / 3000) ** 0.5)


@pytest.mark.parametrize("options", [{"grid": 16}, {"grid": 15}, {"grid": 16, "k_max": 0.04}])
def test_shell_power_has_one_distribution_with_and_without_a_map(options):
    model = FieldSimulator(baryons="dis", k_pivot=0.03, **options)
    theta = model.prior.sample(4000, seeded())
    for power in (model.shell_power(model.simulate(theta, seeded(1))), model.simulate_power(theta, seeded(2))):
        quantiles = stats.chi2.cdf(power / model.power(theta) * torch.tensor(model.modes), model.modes)
        assert min(stats.kstest(shell, "uniform").pvalue for shell in quantiles.T) > 1e-5
        assert stats.kstest(quantiles.ravel(), "uniform").pvalue > 1e-3


@pytest.mark.parametrize("shape", [0.5, 1.0, 4.0, 24.0])
def test_gamma_draws_are_exact(shape):
    draws = standard_gamma(torch.full((4,), shape), 50_000, seeded()).ravel()
    assert stats.kstest(draws, stats.gamma(shape).cdf).pvalue > 1e-3
    assert stats.kstest(draws, stats.gamma(1.03 * shape).cdf).pvalue < 1e-3


def test_a_seed_keeps_the_phases():
    model = FieldSimulator(baryons="con", grid=16, k_pivot=0.02)
    first, second = (model.simulate(torch.tensor([theta]), seeded()) for theta in ([0.8, -1.0], [1.2, 1.0]))
    assert (torch.fft.rfft2(first) / torch.fft.rfft2(second)).flatten()[1:].angle().abs().max() < 1e-3
    assert not torch.allclose(first, second)


def test_lognormal_width_changes_the_skewness_and_not_the_power():
    model, n = LognormalSimulator(grid=16), 6000
    for width in (0.1, 0.8):
        maps = model.simulate(torch.tensor([[1.3, width]]).expand(n, -1), seeded())
        ratio = model.shell_power(maps).numpy() * model.k / 1.3
        assert (abs(ratio.mean(0) - 1) < 4.5 * ratio.std(0) / n**0.5).all()
        lognormal_skewness = (np.exp(width**2) + 2) * np.expm1(width**2) ** 0.5
        assert stats.skew(maps.numpy().ravel()) == pytest.approx(lognormal_skewness, rel=0.1)


@pytest.mark.parametrize("model", [SpectrumSimulator(), FieldSimulator(grid=8), LognormalSimulator(grid=8)])
def test_a_simulator_survives_json_and_repeats_with_its_seed(model):
    again = parse(model.model_dump(mode="json"))
    assert again == model
    theta, data = model.draw(3, seeded())
    assert data.shape == (3, *model.data_shape)
    assert theta.shape == (3, len(model.param_names))
    assert torch.equal(data, again.draw(3, seeded())[1])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kind": "spectrum", "k_max": 0.02}, "k_max must be between"),
        ({"kind": "spectrum", "k_max": 90}, "k_max must be between"),
        ({"kind": "spectrum", "kmax": 0.5}, "Extra inputs"),
        ({"kind": "spectrum", "priors": {"A": [2, 1]}}, "high above low"),
        ({"kind": "spectrum", "priors": {"A": [-1, 1]}}, "greater than"),
        ({"kind": "field", "k_max": 0.001}, "k_max must be at least"),
        ({"kind": "field", "box_size": float("nan")}, "finite"),
        ({"kind": "lognormal", "baryons": "con"}, "Extra inputs"),
    ],
)
def test_bad_options_are_refused_with_the_cause(options, cause):
    with pytest.raises(ValidationError, match=cause):
        parse(options)
