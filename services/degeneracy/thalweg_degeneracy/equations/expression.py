"""The expression tree, and the ways to walk and rewrite it."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Expr:
    """A leaf (`column`, fixed `number` or free `constant`), or `add`, `mul`, `pow`, `mod` or a function of `args`."""

    op: str
    args: tuple[Expr, ...] = ()
    value: Any = None
    """A column's index or a number. A constant may hold an (m, 1) array, to evaluate m expressions at once."""

    def __add__(self, other: Expr | float) -> Expr:
        return joined("add", (self, _lifted(other)))

    def __sub__(self, other: Expr | float) -> Expr:
        return self + -_lifted(other)

    def __mul__(self, other: Expr | float) -> Expr:
        return joined("mul", (self, _lifted(other)))

    def __truediv__(self, other: Expr | float) -> Expr:
        return self * _lifted(other) ** -1

    def __pow__(self, other: Expr | float) -> Expr:
        return Expr("pow", (self, _lifted(other)))

    def __neg__(self) -> Expr:
        return Expr(self.op, value=-self.value) if self.is_numeric else number(-1) * self

    @property
    def is_numeric(self) -> bool:
        return self.op in ("number", "constant")


def column(index: int) -> Expr:
    return Expr("column", value=index)


def number(value: float) -> Expr:
    """A number that fitting leaves alone."""
    return Expr("number", value=float(value))


def constant(value: Any) -> Expr:
    """A number that fitting adjusts, starting from `value`."""
    return Expr("constant", value=value)


def call(function: str, argument: Expr) -> Expr:
    return Expr(function, (argument,))


def joined(op: str, parts: Iterable[Expr]) -> Expr:
    """One flat sum or product."""
    args = tuple(arg for part in parts for arg in operands(op, part))
    return args[0] if len(args) == 1 else Expr(op, args)


def operands(op: str, expr: Expr) -> tuple[Expr, ...]:
    """The terms of a sum or the factors of a product. Anything else is its own only one."""
    return expr.args if expr.op == op else (expr,)


def nodes(expr: Expr) -> list[Expr]:
    """Each before its arguments."""
    found, waiting = [], [expr]
    while waiting:
        found.append(node := waiting.pop())
        waiting += node.args[::-1]
    return found


def columns_of(expr: Expr) -> frozenset[int]:
    return frozenset(node.value for node in nodes(expr) if node.op == "column")


def uses(expr: Expr) -> Counter[int]:
    """How often each column occurs, in the order of their first appearance."""
    return Counter(node.value for node in nodes(expr) if node.op == "column")


def constants_of(expr: Expr) -> list[Any]:
    """The free constants from left to right, which is their order everywhere."""
    return [node.value for node in nodes(expr) if node.op == "constant"]


def with_constants(expr: Expr, values: Iterable[float | Expr]) -> Expr:
    """Give each free constant a new value, or put an expression in its place."""
    replacements = (value if isinstance(value, Expr) else constant(float(value)) for value in values)
    return _with_leaves(expr, "constant", lambda _: next(replacements))


def with_columns(expr: Expr, replacements: Mapping[int, Expr]) -> Expr:
    return _with_leaves(expr, "column", lambda leaf: replacements.get(leaf.value, leaf))


def with_sums_in_order(expr: Expr) -> Expr:
    """With p1 + p0 as p0 + p1."""
    if expr.op == "add" and all(arg.op == "column" for arg in expr.args):
        return Expr("add", tuple(sorted(expr.args, key=lambda arg: arg.value)))
    return Expr(expr.op, tuple(map(with_sums_in_order, expr.args)), expr.value)


def skeleton(expr: Expr) -> str:
    """The same for expressions that differ only in their constants, or in the order of terms and factors."""
    if not expr.args:
        return "c" if expr.op == "constant" else f"{expr.op}{expr.value}"
    parts = [skeleton(arg) for arg in expr.args]
    return f"{expr.op}({','.join(sorted(parts) if expr.op in ('add', 'mul') else parts)})"


def _with_leaves(expr: Expr, op: str, replace: Callable[[Expr], Expr]) -> Expr:
    if not expr.args:
        return replace(expr) if expr.op == op else expr
    return Expr(expr.op, tuple([_with_leaves(arg, op, replace) for arg in expr.args]))


def _lifted(value: Expr | float) -> Expr:
    return value if isinstance(value, Expr) else number(value)
