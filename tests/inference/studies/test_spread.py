import numpy as np
import pytest

from tests.inference.evaluation.predictors import Exact
from thalweg_inference.studies.spread import default_points, measure_spread
from thalweg_physics.priors import Point
from thalweg_physics.simulators import FieldSimulator, SpectrumSimulator

MODEL = SpectrumSimulator(k_max=0.3)


def test_inside_the_prior_the_optimal_estimator_is_unbiased_and_at_the_fisher_bound():
    spread = measure_spread(Exact(MODEL), MODEL, Point(A=5, B=-0.5), n=1000, seed=0)
    for distribution in spread.methods.values():
        assert np.sum(distribution.joint_histogram) > 985
        for each in distribution.parameters:
            assert abs(each.bias) < 4 * each.std / 1000**0.5
            assert each.std == pytest.approx(spread.fisher[each.name], rel=4 / 2000**0.5)


def test_at_the_edge_the_prior_biases_the_posterior_mean_and_not_maximum_likelihood():
    spread = measure_spread(Exact(MODEL), MODEL, Point(A=10, B=-0.5), n=500, seed=0)
    network, likelihood = (spread.methods[method].parameters[0] for method in ("network", "maximum_likelihood"))
    assert network.bias < -0.7 * spread.fisher["A"]
    assert network.std < 0.6 * spread.fisher["A"]
    assert abs(likelihood.bias) < 0.2 * spread.fisher["A"]


def test_default_points_span_the_prior():
    assert [point.A for point in default_points(FieldSimulator())] == [0.8, 0.9, 1.0, 1.1, 1.2]
    assert [len(point.given) for point in default_points(MODEL)] == [0] + [2] * 9
