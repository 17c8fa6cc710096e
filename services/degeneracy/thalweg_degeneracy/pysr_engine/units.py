"""A function of one z-score, rewritten in the column's own units."""

from functools import reduce
from operator import add, mul

import numpy as np
from numpy.polynomial import Polynomial

from thalweg_degeneracy.equations.digits import rounded_to
from thalweg_degeneracy.equations.expression import Expr, call, column, constant, joined, number

HIGHEST_POWER = 9
FARTHEST_ORIGIN = 30
"""In standard deviations. Powers about an origin farther off than this all but cancel, so a nearer one is taken."""


def in_own_units(function: Expr, index: int, mean: float, scale: float) -> Expr:
    """With polynomials multiplied out, and without the constants that logarithms and exponentials make redundant."""
    origin = rounded_to(mean, scale) if abs(mean) > FARTHEST_ORIGIN * scale else 0.0
    variable = column(index) - origin if origin else column(index)
    z_score = Polynomial([(origin - mean) / scale, 1 / scale])

    def rewritten(expr: Expr) -> Expr:
        if not expr.args and expr.op != "column":
            return expr
        if (whole := _polynomial(expr, z_score)) is not None:
            return _written(whole, variable)
        inner = _polynomial(expr.args[0], z_score)
        if inner is not None and expr.op == "exp":
            return constant(float(np.exp(inner.coef[0]))) * call("exp", _written(inner - inner.coef[0], variable))
        if inner is not None and expr.op in ("log", "pow") and (lead := abs(float(inner.coef[-1]))):
            monic = _written(inner / lead, variable)
            if expr.op == "log":
                return call("log", monic) + constant(float(np.log(lead)))
            if expr.args[1].is_numeric:
                return constant(float(np.power(lead, expr.args[1].value))) * monic ** expr.args[1]
        args = [rewritten(arg) for arg in expr.args]
        return joined(expr.op, args) if expr.op in ("add", "mul") else Expr(expr.op, tuple(args))

    with np.errstate(all="ignore"):
        return rewritten(function)


def _polynomial(expr: Expr, variable: Polynomial) -> Polynomial | None:
    if not expr.args:
        return variable if expr.op == "column" else Polynomial([expr.value])
    parts = [part for arg in expr.args if (part := _polynomial(arg, variable)) is not None]
    if len(parts) < len(expr.args):
        return None
    if expr.op == "pow" and expr.args[1].value in range(1, HIGHEST_POWER + 1) and expr.args[1].is_numeric:
        return parts[0] ** int(expr.args[1].value)
    return reduce(add if expr.op == "add" else mul, parts) if expr.op in ("add", "mul") else None


def _written(polynomial: Polynomial, variable: Expr) -> Expr:
    """Highest power first."""
    terms = []
    for power, value in enumerate(map(float, polynomial.coef)):
        coefficient = number(value) if power and abs(value) == 1 else constant(value)
        if value:
            terms.append(coefficient * (variable**power if power > 1 else variable) if power else coefficient)
    return joined("add", reversed(terms or [number(0)]))
