import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path

from tests.degeneracy.report.planted import result_of, samples_of
from thalweg_degeneracy.report.cloud import Cloud
from thalweg_degeneracy.report.geometry import credible_regions, density, level_curve, solved_for
from thalweg_degeneracy.report.scale import Scale
from thalweg_degeneracy.result import Formula, Mode

SQUARE = [Scale(-2, 2)] * 3


def formula(expression, constant):
    return Formula(expression=expression, constant=constant, scatter=0)


def inside(outlines, pair):
    return sum(Path(outline).contains_points(pair.T) for outline in outlines) % 2 == 1


def area(outlines):
    return sum(x[:-1] @ y[1:] - x[1:] @ y[:-1] for x, y in (outline.T for outline in outlines)) / 2


def test_a_slice_of_a_sphere_is_a_whole_circle():
    x, y, z = level_curve(formula("p0**2 + p1**2 + p2**2", 1), SQUARE, [0, 2], np.full(3, 0.6))[:, :-1]
    np.testing.assert_allclose(np.hypot(x, z), 0.8, atol=1e-3)
    assert (y == 0.6).all()
    assert np.nansum(np.hypot(np.diff(x), np.diff(z))) == pytest.approx(2 * np.pi * 0.8, rel=1e-3)


@pytest.mark.parametrize("expression", ["p1 - 1/p0", "p1 - Mod(p0, 1.7)", "p1 - log(p0)"])
def test_no_curve_is_drawn_along_a_pole_or_a_wrap(expression):
    curve = level_curve(formula(expression, 0), SQUARE[:2], [0, 1], np.zeros(2))
    misses = formula(expression, 0).evaluate(curve)
    assert np.isfinite(misses).sum() > 80
    assert np.nanmax(np.abs(misses)) < 0.1


def test_a_parameter_is_solved_for_on_its_own_branch_or_not_at_all():
    columns = np.array([[0.6, 0.6, 1.1], [0.7, -0.9, 0.1]])
    np.testing.assert_allclose(solved_for(formula("p0**2 + p1**2", 1), columns, 1), [0.8, -0.8, np.nan])


@pytest.mark.parametrize("correlation", [0, -0.9, 0.99999])
def test_the_regions_of_a_gaussian_have_its_areas(correlation):
    pair = np.random.default_rng(0).multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], 20_000).T
    narrowing = np.sqrt(1 - correlation**2)
    for share, outlines in zip((0.95, 0.68), credible_regions(pair, -np.log(narrowing), 10_000), strict=True):
        assert inside(outlines, pair).mean() == pytest.approx(share, abs=0.01)
        assert area(outlines) == pytest.approx(-2 * np.pi * np.log(1 - share) * narrowing, rel=0.05)


def test_a_ring_keeps_its_hole():
    rng = np.random.default_rng(0)
    angle, radius = rng.uniform(0, 2 * np.pi, 20_000), rng.normal(1, 0.03, 20_000)
    outlines = credible_regions(radius * np.array([np.cos(angle), np.sin(angle)]), 1.8, 10_000)[0]
    assert area(outlines) == pytest.approx(2 * np.pi * 4 * 0.03, rel=0.15)
    assert not inside(outlines, np.array([[0, 0.85], [0, 0]])).any()


def test_separate_blobs_are_not_smeared_towards_each_other():
    pair = np.random.default_rng(0).normal(size=(2, 20_000)) + np.outer([20, 0], np.arange(20_000) < 10_000)
    assert area(credible_regions(pair, 0, 3000)[0]) == pytest.approx(2 * -2 * np.pi * np.log(0.05), rel=0.1)


def test_a_flat_density_does_not_sag_at_its_edges():
    points, heights = density(np.linspace(3, 5, 20_000), 2000)
    assert heights.min() > 0.99
    assert (points[0], points[-1]) == pytest.approx((3, 5), abs=0.02)


@given(st.floats(-1e10, 1e10), st.integers(-12, 3), st.floats(1, 10), st.floats(0.7, 5), st.integers(-30, 0))
def test_ticks_are_short_and_say_where_they_are(centre, narrowness, digits, inches, power):
    low = centre * 10.0**power
    span = digits * 10.0**narrowness * max(abs(low), 1e-30)
    values, texts, title = Scale(low, low + span).ticks(inches)
    shift, _, unit = title.replace("−", "-").replace(" ", "").partition("[$10^{")
    read = np.array([float(text.replace("−", "-")) for text in texts]) * 10.0 ** int(unit[:-3] or 0) - float(shift or 0)
    np.testing.assert_allclose(read, values, rtol=0, atol=1e-3 * span)
    assert len(values) >= 2
    assert max(map(len, texts)) <= 9


def test_figures_see_the_weights():
    x, y = np.random.default_rng(0).uniform(0, 1, (2, 50_000))
    samples = samples_of({"x": x, "y": y}, weights=x**3)
    drawn = Cloud(result_of(samples, []), samples).columns(["x", "y"])
    assert drawn.mean(axis=1) == pytest.approx([0.8, 0.5], abs=0.01)


def test_a_mode_is_drawn_from_its_own_samples():
    x, y = np.random.default_rng(0).normal(size=(2, 4000))
    samples = samples_of({"x": x + 20 * (np.arange(4000) % 4 == 0), "y": y})
    modes = [Mode(weight=weight, mean={"x": mean}, std={"x": 1}) for weight, mean in [(0.75, 0), (0.25, 20)]]
    (drawn,) = Cloud(result_of(samples, [], modes=modes), samples).columns(["x"], mode=1)
    assert len(drawn) == 5000
    assert drawn.min() > 15
