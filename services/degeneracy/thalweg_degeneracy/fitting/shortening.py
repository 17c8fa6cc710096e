"""The forms one edit shorter than a fitted one."""

from collections.abc import Iterator

import numpy as np

from thalweg_degeneracy.equations.calculus import evaluate
from thalweg_degeneracy.equations.expression import Expr, call, constant, joined, number
from thalweg_degeneracy.equations.forms import shapes_of, terms, weighted_sum
from thalweg_degeneracy.fitting.fit import Fit, regression

LARGEST_DAMAGE = 4.0
"""An edit that widens the scatter by more than this, before the constants are refitted, is not worth the fit."""


def shortened(fit: Fit) -> Iterator[Expr]:
    lead, *rest = shapes_of(fit.equation)
    edits = [[lead, *rest[:i], *rest[i + 1 :]] for i in range(len(rest)) if len(rest) > 1]
    edits += [[lead, *rest[:i], shape, *rest[i + 1 :]] for i, old in enumerate(rest) for shape in _edits(old)]
    edits += [[shape, *rest] for shape in _edits(lead)]
    edits += _completed_squares(fit)
    for shapes in edits if rest else ():
        with np.errstate(all="ignore"):
            vectors = fit.table.whitened(np.array([evaluate(shape, fit.table.columns) for shape in shapes]))
        if np.abs(vectors).max() < 1e100:
            coefficients = np.array([1, *-regression(vectors[1:], vectors[1:] @ vectors[0])])
            if np.linalg.norm(coefficients @ vectors) < LARGEST_DAMAGE * fit.scatter:
                yield weighted_sum(shapes, coefficients)


def _completed_squares(fit: Fit) -> Iterator[list[Expr]]:
    coefficients = {term.shape: term.coefficient.value for term in terms(fit.equation)}
    for shape, slope in coefficients.items():
        if len(coefficients) > 2 and coefficients.get(shape**2):
            square = (shape + constant(slope / (2 * coefficients[shape**2]))) ** 2
            yield [square if other == shape**2 else other for other in coefficients if other != shape]


def _edits(expr: Expr) -> Iterator[Expr]:
    """With one constant gone, here or further in."""
    for i, arg in enumerate(expr.args):
        before, after = expr.args[:i], expr.args[i + 1 :]
        if arg.op != "constant":
            yield from (Expr(expr.op, (*before, edited, *after)) for edited in _edits(arg))
        elif expr.op == "add":
            yield joined("add", before + after)
        elif expr.op == "mul" and 0.7 < abs(arg.value) < 1.4:
            yield joined("mul", before + after) if arg.value > 0 else -joined("mul", before + after)
        elif expr.op == "pow" and i == 1 and (exponent := round(2 * arg.value) / 2):
            yield before[0] if exponent == 1 else before[0] ** number(exponent)
    if expr.op == "sin" and expr.args[0].op == "add" and expr.args[0].args[-1].op == "constant":
        yield call("cos", joined("add", expr.args[0].args[:-1]))
