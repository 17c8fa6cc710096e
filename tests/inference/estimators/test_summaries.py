import pytest
import torch

from thalweg_inference.estimators.problem import Problem
from thalweg_inference.estimators.scales import Rescale, UnitBox
from thalweg_inference.estimators.sources import SimulatorSource
from thalweg_inference.estimators.summaries import Summary
from thalweg_physics.simulators import FieldSimulator
from thalweg_service.progress import silent


@pytest.fixture
def generator():
    return torch.Generator().manual_seed(0)


def problem(shape, **more):
    return Problem(**{"param_names": ["a"], "ranges": [(0, 1)], "data_shape": shape} | more)


@pytest.mark.parametrize("shape", [(16, 16), (3, 17, 17), (2, 8, 21)])
@pytest.mark.parametrize("periodic", [True, False])
def test_a_summary_sees_no_flip_or_turn_and_no_shift_of_a_periodic_map(shape, periodic, generator):
    summary = Summary(problem(shape, periodic=periodic), "default")
    maps = torch.randn(2, *shape, generator=generator).exp()
    features = summary(maps)
    assert features.shape == (2, summary.size)
    for moved in [maps.flip(-1), maps.flip(-2), *([maps.mT] if shape[-1] == shape[-2] else [])]:
        assert torch.allclose(summary(moved), features, atol=1e-4)
    assert torch.allclose(summary(maps.roll(3, -1)), features, atol=1e-4) == periodic


def test_only_the_default_summary_tells_a_map_from_its_negative(generator):
    maps = torch.randn(1, 32, 32, generator=generator).exp()
    for architecture, blind in [("band_powers", True), ("default", False)]:
        summary = Summary(problem((32, 32)), architecture)
        assert torch.allclose(summary(maps), summary(-maps), atol=1e-3) == blind


@pytest.mark.parametrize("k_max", [None, 0.06])
def test_band_powers_drawn_directly_are_those_of_the_maps(k_max, generator):
    source = SimulatorSource(FieldSimulator(baryons="dis", grid=24, k_pivot=0.04, k_max=k_max))
    summary = Summary(source.problem, "default")
    direct = source.features(summary, silent, torch.inf).training(4000, generator)[1]
    measured = summary(source.simulator.draw(4000, generator)[1])
    assert ((direct.mean(0) - measured.mean(0)).abs() < 4 * direct.std(0) * (2 / 4000) ** 0.5).all()
    assert torch.allclose(direct.std(0), measured.std(0), rtol=0.08)


def test_each_column_is_compressed_only_if_that_helps(generator):
    cause, noise = torch.rand(2000, 1, generator=generator), torch.randn(2000, 1, generator=generator)
    linear, decades, signed = 1 + 9 * cause + 0.1 * noise, (20 * cause + noise).exp(), (3 * noise).sinh()
    columns = torch.cat([linear, decades, signed, noise, 0 * noise], 1).double()
    rescale = Rescale(problem((5,)))
    rescale.fit(columns, cause.double(), (columns > 0).all(0))
    assert rescale.logged.tolist() == [False, True, False, False, False]
    assert rescale.softened.tolist() == [False, False, True, False, False]
    assert rescale(columns).std(0).tolist() == pytest.approx([1, 1, 1, 1, 0], abs=1e-4)


def test_a_parameter_that_acts_as_a_factor_is_taken_in_its_logarithm(generator):
    box = UnitBox(problem((2,), param_names=["factor", "term"], ranges=[(1, 3), (1, 3)]))
    theta = 1 + 2 * torch.rand(1000, 2, generator=generator, dtype=torch.float64)
    box.fit(theta, torch.stack([theta[:, 0].log(), theta[:, 1]], 1) + 0.02 * torch.randn(1000, 2, generator=generator))
    assert box.logged.tolist() == [True, False]
    assert torch.allclose(box.from_unit(box.to_unit(theta))[0], theta)
