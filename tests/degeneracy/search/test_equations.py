import numpy as np
import pytest
import sympy
from hypothesis import assume, given
from hypothesis import strategies as st

from thalweg_degeneracy.equations.calculus import FUNCTIONS, differentiate, evaluate
from thalweg_degeneracy.equations.digits import measurement
from thalweg_degeneracy.equations.expression import call, column, constant, constants_of, with_constants
from thalweg_degeneracy.equations.forms import as_product, components, weighted_sum
from thalweg_degeneracy.equations.parsing import parse
from thalweg_degeneracy.equations.printing import LATEX, TEXT, code, latex_name, render
from thalweg_service.errors import InvalidInputError

POINTS = np.random.default_rng(0).uniform(0.5, 2, (3, 20))

numbers = st.sampled_from([-2.0, -1.0, -0.5, -1 / 3, 0.5, 0.6, 1.0, 3.0, 1.7, 2.5e-7]).map(constant)
expressions = st.recursive(
    st.integers(0, 2).map(column),
    lambda inner: st.one_of(
        st.builds(lambda a, b: a + b, inner, inner | numbers),
        st.builds(lambda a, b: a - b, inner, inner),
        st.builds(lambda a, b: a * b, inner | numbers, inner),
        st.builds(lambda a, b: a / b, inner | numbers, inner),
        st.builds(lambda a, b: a**b, inner, numbers | inner),
        st.builds(call, st.sampled_from(sorted(FUNCTIONS)), inner),
    ),
    max_leaves=6,
)


def equation(shapes, weights):
    return weighted_sum(map(parse, shapes), weights)


def is_tame(expr):
    return all(np.abs(array).max(initial=0) < 1e3 for array in differentiate(expr, POINTS))


@given(expressions)
def test_printed_code_means_the_same_to_sympy_and_to_the_parser(expr):
    assume(is_tame(expr))
    by_sympy = sympy.lambdify(sympy.symbols("p0:3"), sympy.sympify(code(expr)))(*POINTS)
    assert np.allclose(by_sympy, evaluate(expr, POINTS))
    assert np.allclose(evaluate(parse(code(expr)), POINTS), evaluate(expr, POINTS))


@given(expressions)
def test_derivatives_match_differences(expr):
    assume(is_tame(expr))
    value, by_column, by_constant = differentiate(expr, POINTS)
    for slope, step in zip(by_column, 1e-8 * np.eye(3), strict=True):
        assert np.allclose(slope, (evaluate(expr, POINTS + step[:, None]) - value) / 1e-8, rtol=1e-3, atol=1e-3)
    for slope, step in zip(by_constant, 1e-8 * np.eye(len(by_constant)), strict=True):
        moved = with_constants(expr, constants_of(expr) + step)
        assert np.allclose(slope, (evaluate(moved, POINTS) - value) / 1e-8, rtol=1e-3, atol=1e-3)


def test_a_sum_of_logarithms_is_written_as_a_product():
    product = as_product(equation(["log(p0)", "log(p1)", "log(p2)", "log(p0 + p1)"], [1, 0.6, 0.6, -2]))
    assert render(product, "abc", TEXT) == "a * (b * c)^(3/5) / (a + b)^2"
    assert render(product, "abc", LATEX) == r"\frac{a\,\left(b\,c\right)^{3/5}}{\left(a + b\right)^{2}}"


def test_a_label_with_an_exponent_is_bracketed_before_it_takes_another():
    assert render(parse("p0**3"), [r"\Omega h^2"], LATEX) == r"\left(\Omega h^2\right)^{3}"


def test_a_name_cannot_break_out_of_latex():
    assert latex_name(r"a_1}\x%") == r"\mathrm{a\_1\}\backslash x\%}"


def test_only_separable_forms_have_components():
    parts = components(equation(["p0**3", "p0", "p1"], [1, -3, 1]))
    assert {i: code(part) for i, part in parts.items()} == {0: "p0**3 - 3*p0", 1: "p1"}
    assert components(equation(["p0*p1", "p2"], [1, 1])) is None


@pytest.mark.parametrize(
    ("scale", "text"),
    [
        (2 * np.pi, "2π * a / b"),
        (1 / (4 * np.pi), "a / (4π * b)"),
        (4 * np.pi / 3, "4π * a / (3 * b)"),
        (6.28, "6.28 * a / b"),
    ],
)
def test_a_multiple_of_pi_is_written_as_one(scale, text):
    assert render(constant(scale) * column(0) / column(1), "ab", TEXT) == text


@pytest.mark.parametrize(
    ("value", "scatter", "expected"),
    [
        (96331.2, 287.0, ("96330", "290", 0)),
        (-0.002, 0.0996, ("0.00", "0.10", 0)),
        (2.00021e-9, 4.9e-12, ("2.0002", "0.0049", -9)),
        (1187008882.42871, 0.0004, ("1187008882.42871", "0.00040", 0)),
    ],
)
def test_digits_match_the_scatter(value, scatter, expected):
    assert measurement(value, scatter) == expected


@pytest.mark.parametrize("text", ["open('x')", "p0.real", "omega", "p0 +"])
def test_anything_but_a_formula_is_refused(text):
    with pytest.raises(InvalidInputError):
        parse(text)


@pytest.mark.parametrize(
    ("scale", "shape", "text"),
    [(1 / 3, "p0/p1", "a / (3 * b)"), (-2 / 3, "p0/p1", "-2 * a / (3 * b)"), (1 / 3, "p0*p1", "1/3 * a * b")],
)
def test_thirds_are_never_written_as_endless_decimals(scale, shape, text):
    assert render(constant(scale) * parse(shape), "ab", TEXT) == text
