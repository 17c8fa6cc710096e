"""The tension against exact values, and the parameters that it is measured in."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks.known_tensions import PAIRS, Pair, Truth, banana, blob
from tests.degeneracy.samples.chains import autoregressive
from thalweg_degeneracy.comparison.comparing import tension
from thalweg_degeneracy.comparison.directions import directions
from thalweg_degeneracy.comparison.matching import Matching
from thalweg_degeneracy.comparison.options import CompareOptions
from thalweg_degeneracy.comparison.posterior import Posterior
from thalweg_degeneracy.samples import Overrides, from_arrays
from thalweg_service.errors import InvalidInputError

NAMES = "abcdefghijklmnop"


def between(*runs, **options):
    runs = [from_arrays(run, NAMES[: run.shape[1]]) if isinstance(run, np.ndarray) else run for run in runs]
    options, rng = CompareOptions(**options), np.random.default_rng(0)
    posteriors = [Posterior.of("", run, rng) for run in Matching.of(runs, options).samples()]
    return tension(*posteriors, directions(*posteriors), options)


def gaussians(rng, sigma, size, rows=5000):
    first, second = rng.normal(size=(2, size, size))
    distance = np.sqrt(stats.chi2.isf(2 * stats.norm.sf(sigma), size) / size)
    shift = np.linalg.cholesky(first @ first.T + second @ second.T) @ np.full(size, distance)
    return rng.normal(size=(rows, size)) @ first.T, rng.normal(size=(rows, size)) @ second.T + shift


@pytest.mark.parametrize(("sigma", "size"), [(0.5, 2), (2, 4), (3, 12), (6, 3), (30, 2)])
def test_gaussians(sigma, size):
    found = between(*gaussians(np.random.default_rng(size), sigma, size))
    assert found.sigma == pytest.approx(sigma, abs=4 * found.error)
    assert found.error < 0.04 + 0.015 * sigma
    assert found.extrapolated == (sigma > 5)
    assert found.at_least is None or 3 < found.at_least < 4


@pytest.mark.parametrize(("name", "size"), [("a blob inside a banana", 4), ("lensing and a blob", 2)])
def test_curved_posteriors_where_the_gaussian_formula_fails(name, size):
    truth = Truth(PAIRS[name], size)
    shift = truth.shift_for(2.5)
    found = between(*truth.draw(np.random.default_rng(0), 8000, shift))
    assert found.sigma == pytest.approx(truth.sigma(shift), abs=0.2)
    assert found.gaussian_sigma < truth.sigma(shift) - 1


@pytest.mark.parametrize(("name", "size"), [("a blob under a banana", 2), ("two modes and a box", 6)])
def test_the_error_of_an_extrapolated_tension_reaches_the_truth(name, size):
    truth = Truth(PAIRS[name], size)
    shift = truth.shift_for(4.5)
    found = between(*truth.draw(np.random.default_rng(0), 8000, shift))
    assert found.extrapolated
    assert found.at_least < truth.sigma(shift) == pytest.approx(found.sigma, abs=2 * found.error)
    assert found.error < 1


def test_a_short_chain_keeps_its_bend():
    rng, truth = np.random.default_rng(0), Truth(Pair(banana, blob, 0.35, (0, -1)), 2)
    shift, found = truth.shift_for(2.5), []
    for _ in range(6):
        x, *noise = autoregressive(rng, (3000,), 0.98), *rng.normal(0, 0.35, (2, 3000, 2))
        found.append(between(np.column_stack([x, x**2 / 2]) + noise[0], shift + noise[1]))
    # Each chain is worth about 30 draws along its length, which leaves about 0.2σ of scatter.
    assert np.mean([each.sigma for each in found]) == pytest.approx(truth.sigma(shift), abs=0.25)
    assert np.mean([each.gaussian_sigma for each in found]) < truth.sigma(shift) - 0.5


def test_the_error_of_short_chains_is_their_scatter():
    rng = np.random.default_rng(0)
    chains = ([autoregressive(rng, (2000, 2), 0.8) + shift for shift in (0, 2)] for _ in range(25))
    found = [between(*pair) for pair in chains]
    # Both sides are good to about 15%. Rows taken as independent would give a third of the error.
    assert np.mean([each.error for each in found]) == pytest.approx(np.std([each.sigma for each in found]), rel=0.45)


def test_weights_count():
    rng = np.random.default_rng(0)
    wide = rng.normal(size=(30_000, 2)) * 3
    weighted = from_arrays(
        wide, "ab", np.exp(-np.square(wide - [4, 0]).sum(axis=1) / 2 + np.square(wide).sum(axis=1) / 18)
    )
    exact = stats.norm.isf(stats.chi2.sf(8, 2) / 2)
    assert between(weighted, rng.normal(size=(5000, 2))).sigma == pytest.approx(exact, abs=0.1)


@settings(max_examples=5)
@given(seed=st.integers(0, 1000), power=st.integers(-100, 100))
def test_neither_units_nor_the_order_of_the_runs_matter(seed, power):
    first, second = gaussians(np.random.default_rng(seed), 2, 3, rows=2000)
    units, origin = np.array([[10.0**power, -1, 1e-4], [0, 0, 1e9]])
    scaled = between((second + origin) * units, (first + origin) * units)
    assert scaled.sigma == pytest.approx(between(first, second).sigma, abs=0.2)


def test_one_parameter_and_an_angle_that_wraps():
    rng = np.random.default_rng(0)
    runs = [rng.normal([centre, 0], 0.1, (4000, 2)) % [2 * np.pi, 1e3] for centre in (-0.1, 0.2)]
    angles = [from_arrays(run, "ab", overrides=Overrides(periods={"a": 2 * np.pi})) for run in runs]
    assert between(*angles, params=["a"]).sigma == pytest.approx(0.3 / 0.1 / np.sqrt(2), abs=0.1)


def test_a_function_of_the_others_is_left_out_and_a_tight_degeneracy_is_not():
    rng = np.random.default_rng(0)
    first, second = (rng.normal([0.3 + shift, 0.8], [0.03, 0.05], (4000, 2)) for shift in (0, 0.1))
    with_s8 = [np.column_stack([run, run[:, 1] * np.sqrt(run[:, 0] / 0.3)]) for run in (first, second)]
    found = between(*with_s8)
    assert (found.determined, found.sigma) == (["c"], pytest.approx(between(first, second).sigma, abs=0.1))
    assert (found.defined_differently, between(with_s8[0], with_s8[1] * [1, 1, 0.55]).defined_differently) == (
        [],
        ["c"],
    )
    x = rng.normal(5, 1, (2, 4000))
    thin = [np.column_stack([x[i], x[i] + 1e-3 * rng.normal(5 * i, 1, 4000)]) for i in range(2)]
    assert between(*thin).sigma == pytest.approx(stats.norm.isf(stats.chi2.sf(12.5, 2) / 2), abs=0.15)


@pytest.mark.parametrize("prior", ["flat", "stated", "sampled", "unknown"])
def test_parameters_that_only_the_prior_constrains_never_dilute_unseen(prior):
    rng, runs = np.random.default_rng(0), []
    for table in gaussians(rng, 3, 2):
        idle = rng.uniform(size=(5000, 8)) if prior == "flat" else rng.normal(size=(5000, 8))
        run = from_arrays(np.column_stack([table, idle]), NAMES[:10])
        if prior == "stated":
            run = replace(run, parameters=(*run.parameters[:2], *(replace(p, prior_std=1) for p in run.parameters[2:])))
        if prior == "sampled":
            run = replace(run, prior=from_arrays(rng.normal(size=(500, 10)) * [50, 50, *[1] * 8], NAMES[:10]))
        runs.append(run)
    found = between(*runs)
    undiluted = found.undiluted if prior == "unknown" else found
    assert (undiluted.parameters, undiluted.sigma) == (["a", "b"], pytest.approx(3, abs=0.15))
    assert prior != "unknown" or found.sigma < 2


def test_a_flat_parameter_along_a_degeneracy_is_kept():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (2, 5000))
    found = between(*(np.column_stack([x[i], x[i] ** 2 + rng.normal(0.3 * i, 0.02, 5000)]) for i in range(2)))
    assert (found.parameters, found.prior_only) == (["a", "b"], [])


def with_prior(table, **stated):
    run = from_arrays(table, NAMES[: table.shape[1]])
    return replace(run, parameters=tuple(replace(each, **stated) for each in run.parameters))


@pytest.mark.parametrize("stated", [{}, {"prior_std": 1}])
def test_combinations_that_only_the_prior_constrains_never_dilute_unseen(stated):
    rng, rotation = np.random.default_rng(0), stats.ortho_group.rvs(5, random_state=0)
    tables = (np.column_stack([0.02 * each, rng.normal(size=(5000, 3))]) for each in gaussians(rng, 3, 2))
    found = between(*(with_prior(table @ rotation, **stated) for table in tables))
    assert found.sigma < 2.3
    assert found.undiluted.sigma == pytest.approx(3, abs=0.15)
    assert "only a prior" in str(found)
    counted = np.array([[each.get(name, 0) for name in "abcde"] for each in found.undiluted.combinations])
    assert counted @ rotation[2:].T == pytest.approx(np.zeros((2, 3)), abs=0.01)


@pytest.mark.parametrize("bend", [0, 1])
def test_the_length_of_a_degeneracy_that_the_prior_sets_never_dilutes_unseen(bend):
    rng, runs = np.random.default_rng(0), []
    for shift in (0, 2.5 * 0.1 * np.sqrt(2)):
        x = rng.uniform(-1, 1, 5000)
        runs.append(np.column_stack([x, bend * x**2 - x + rng.normal(shift, 0.1, 5000)]))
    found = between(*runs)
    assert found.sigma < 2.2
    assert found.undiluted.sigma == pytest.approx(2.5, abs=0.2)


def test_combinations_that_one_run_leaves_to_its_prior_never_dilute_unseen():
    rng, rotation = np.random.default_rng(0), stats.ortho_group.rvs(4, random_state=0)
    loose, tight = rng.normal(0, [0.03, 1, 1, 1], (5000, 4)), rng.normal([0.15, 0, 0, 0], 0.04, (5000, 4))
    found = between(*(with_prior(table @ rotation, prior_std=1) for table in (loose, tight)))
    assert (found.sigma < 2, found.undiluted.sigma) == (True, pytest.approx(3, abs=0.15))


def test_runs_of_equal_widths_far_inside_their_prior_are_not_called_diluted():
    rng = np.random.default_rng(0)
    tables = [rng.normal(shift, 1, (5000, 3)) for shift in (0, 2)]
    assert between(*tables).undiluted
    assert between(*(with_prior(table, lower=-100, upper=100) for table in tables)).undiluted is None


def test_too_few_samples_for_the_parameters_are_refused():
    with pytest.raises(InvalidInputError, match=r"more than 10 free parameters.*so few samples"):
        between(*np.random.default_rng(0).normal(size=(2, 31, 16)))
