"""An equation F = c is held as F, a weighted sum of shapes. Here are its parts, its length and its plainer forms."""

from collections.abc import Iterable
from itertools import groupby, pairwise
from math import isclose
from typing import NamedTuple

from thalweg_degeneracy.equations.expression import (
    Expr,
    columns_of,
    constant,
    constants_of,
    joined,
    nodes,
    number,
    operands,
)

# Description lengths, in units of one use of a parameter.
LENGTHS = {
    "column": 1.0,
    "constant": 2.0,
    "number": 0.0,
    "add": 0.25,
    "mul": 0.25,
    "pow": 0.75,
    "log": 0.5,
    "log10": 0.5,
    "exp": 0.75,
    "sin": 1.0,
    "cos": 1.0,
    "tanh": 1.5,
    "atan": 2.0,
    "abs": 1.5,
}
COEFFICIENT_LENGTH = 1.0
POWER_LAW_LENGTH = 0.1
"""All the logarithms of a power law together, as it is written with none."""
SHIFT_SAVING = 0.5
"""So that (x − a)² is shorter than x² − 2·a·x."""
SHIFT_BY_ONE_LENGTH = 1.25
"""x + 1 holds in one system of units only, so it is longer than x + y, which holds in any."""
SHARED_EXPONENT_SAVING = 0.75
"""Two factors with the same exponent need it written only once."""


class Term(NamedTuple):
    coefficient: Expr
    shape: Expr


def weighted_sum(shapes: Iterable[Expr], coefficients: Iterable[float]) -> Expr:
    """F, scaled so that its first coefficient is fixed at 1. The others are free."""
    first, *rest = coefficients
    leaves = [number(1), *(constant(float(value / first)) for value in rest)]
    return from_terms(map(Term, leaves, shapes))


def from_terms(parts: Iterable[Term]) -> Expr:
    return Expr("add", tuple(Expr("mul", (term.coefficient, term.shape)) for term in parts))


def terms(equation: Expr) -> list[Term]:
    """The inverse of `from_terms`."""
    return [Term(*term.args) for term in equation.args]


def shapes_of(equation: Expr) -> list[Expr]:
    return [term.shape for term in terms(equation)]


def led_by(equation: Expr, lead: int) -> Expr:
    """The same equation with term `lead` first, and so with the coefficient 1."""
    parts = terms(equation)
    parts.insert(0, parts.pop(lead))
    return weighted_sum([term.shape for term in parts], [term.coefficient.value for term in parts])


def as_equation(expr: Expr) -> Expr:
    """Any expression as a weighted sum: numeric factors become coefficients, and terms without a column go."""
    shapes, coefficients = zip(*_summands(expr, 1.0), strict=True)
    return weighted_sum(shapes, coefficients)


def is_coefficient(equation: Expr) -> list[bool]:
    """For each free constant, whether F is linear in it."""
    return [
        flag
        for term in terms(equation)
        for flag in [True] * (term.coefficient.op == "constant") + [False] * len(constants_of(term.shape))
    ]


def shape_length(shape: Expr) -> float:
    """What one more term of this shape adds to an equation's length."""
    parts = nodes(shape)
    sums = [node for node in parts if node.op == "add"]
    shifts = sum(node.args[-1].op == "constant" for node in sums)
    by_one = sum(node.args[-1].op == "number" and not constants_of(node) for node in sums)
    adjustment = by_one * SHIFT_BY_ONE_LENGTH - shifts * SHIFT_SAVING
    return COEFFICIENT_LENGTH + sum(LENGTHS[node.op] for node in parts) + adjustment


def length(equation: Expr) -> float:
    shapes = shapes_of(equation)
    total = sum(map(shape_length, shapes)) - COEFFICIENT_LENGTH
    if not is_product(equation):
        return total
    exponents = sorted(term.coefficient.value for term in terms(equation))
    shared = sum(isclose(a, b, rel_tol=0.005) for a, b in pairwise(exponents)) if len(shapes) > 2 else 0
    return total - len(shapes) * LENGTHS["log"] + POWER_LAW_LENGTH - shared * SHARED_EXPONENT_SAVING


def excess_length(equation: Expr) -> float:
    """Beyond that of a straight line through the same columns."""
    return max(length(equation) - (2 * len(columns_of(equation)) - 1), 0)


def is_product(equation: Expr) -> bool:
    return all(shape.op == "log" for shape in shapes_of(equation))


def as_product(equation: Expr) -> Expr:
    """exp(F) for a sum of logarithms. Neighbours with the same fractional exponent share it."""
    factors = []
    for exponent, run in groupby(terms(equation), key=lambda term: term.coefficient):
        bases = [term.shape.args[0] for term in run]
        is_whole = exponent.is_numeric and float(exponent.value).is_integer()
        factors += [base**exponent for base in (bases if is_whole else [joined("mul", bases)])]
    return joined("mul", factors)


def components(equation: Expr) -> dict[int, Expr] | None:
    """For each column the g in g₁ + ... + g_k = c, or None where a term mixes columns."""
    parts: dict[int, list[Term]] = {}
    for term in terms(equation):
        used = columns_of(term.shape)
        if len(used) > 1:
            return None
        parts.setdefault(min(used), []).append(term)
    return {index: from_terms(own) for index, own in parts.items()}


def _summands(expr: Expr, scale: float) -> list[tuple[Expr, float]]:
    if not columns_of(expr):
        return []
    if expr.op == "add":
        return [summand for arg in expr.args for summand in _summands(arg, scale)]
    factors = operands("mul", expr)
    rest = [factor for factor in factors if not factor.is_numeric]
    for factor in factors:
        scale *= factor.value if factor.is_numeric else 1
    return _summands(rest[0], scale) if len(rest) == 1 < len(factors) else [(joined("mul", rest), scale)]
