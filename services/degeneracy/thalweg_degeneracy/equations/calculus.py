"""Values and derivatives of an expression on columns of samples. Outside its domain they are NaN or infinite."""

from collections.abc import Callable
from functools import reduce
from operator import add, mul
from typing import Any, NamedTuple

import numpy as np

from thalweg_degeneracy.equations.expression import Expr
from thalweg_degeneracy.samples.record import Floats


class Function(NamedTuple):
    value: Callable[[Any], Any]
    slope: Callable[[Any, Any], Any]
    """Of the argument and the value."""


FUNCTIONS = {
    "log": Function(np.log, lambda x, _: 1 / x),
    "log10": Function(np.log10, lambda x, _: 1 / (x * np.log(10))),
    "exp": Function(np.exp, lambda _, y: y),
    "sin": Function(np.sin, lambda x, _: np.cos(x)),
    "cos": Function(np.cos, lambda x, _: -np.sin(x)),
    "tanh": Function(np.tanh, lambda _, y: 1 - y * y),
    "cosh": Function(np.cosh, lambda x, _: np.sinh(x)),
    "atan": Function(np.arctan, lambda x, _: 1 / (1 + x * x)),
    "abs": Function(np.abs, lambda x, _: np.sign(x)),
}


class Derivatives(NamedTuple):
    value: Floats
    by_column: Floats
    """A row a column."""
    by_constant: Floats
    """A row a free constant."""


class _Traced(NamedTuple):
    expr: Expr
    value: Any
    args: list[_Traced]


def evaluate(expr: Expr, columns: Floats) -> Floats:
    """`columns` has a row a parameter."""
    with np.errstate(all="ignore"):
        return np.asarray(_trace(expr, columns).value)


def differentiate(expr: Expr, columns: Floats) -> Derivatives:
    """All first derivatives in one backward pass."""
    by_column = np.zeros(columns.shape)
    by_constant: list[Any] = []

    def pull(node: _Traced, slope: Any) -> None:
        if node.expr.op == "column":
            by_column[node.expr.value] += slope
        elif node.expr.op == "constant":
            by_constant.append(slope)
        for i, arg in enumerate(node.args):
            if arg.expr.op != "number":
                pull(arg, slope if node.expr.op in ("add", "mod") else slope * _partial(node, i))

    with np.errstate(all="ignore"):
        root = _trace(expr, columns)
        pull(root, np.ones(columns.shape[1]))
    return Derivatives(root.value, by_column, np.array(by_constant).reshape(-1, columns.shape[1]))


def _trace(expr: Expr, columns: Floats) -> _Traced:
    if not expr.args:
        return _Traced(expr, columns[expr.value] if expr.op == "column" else expr.value, [])
    args = [_trace(arg, columns) for arg in expr.args]
    values = [arg.value for arg in args]
    match expr.op:
        case "add":
            value = reduce(add, values)
        case "mul":
            value = reduce(mul, values)
        case "pow":
            value = raised(*values)
        case "mod":
            value = np.mod(*values)
        case function:
            value = FUNCTIONS[function].value(*values)
    return _Traced(expr, value, args)


def _partial(node: _Traced, i: int) -> Any:
    values = [arg.value for arg in node.args]
    if node.expr.op == "mul":
        return reduce(mul, values[:i] + values[i + 1 :])
    if node.expr.op == "pow":
        base, exponent = values
        return node.value * np.log(base) if i else exponent * raised(base, exponent - 1)
    return FUNCTIONS[node.expr.op].slope(values[0], node.value)


def raised(base: Any, exponent: Any) -> Any:
    """NumPy's general power is fifty times slower than multiplying when the base is negative."""
    if isinstance(exponent, float) and exponent in (-3, -2, 3, 4):
        product = reduce(mul, [np.asarray(base)] * abs(int(exponent)))
        return product if exponent > 0 else 1 / product
    return np.asarray(base) ** exponent
