"""An equation F = c is held as F, a weighted sum of shapes. Here are its parts, and its other arrangements."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from thalweg_degeneracy.equations.expression import Expr, columns_of, constant, joined, nodes, number


class Term(NamedTuple):
    coefficient: Expr
    shape: Expr


def weighted_sum(shapes: Iterable[Expr], coefficients: Iterable[float]) -> Expr:
    """F, scaled so that its first coefficient is fixed at 1. The others are free."""
    first, *rest = coefficients
    leaves = [number(1), *(constant(float(value / first)) for value in rest)]
    return from_terms(map(Term, leaves, shapes, strict=True))


def from_terms(parts: Iterable[Term]) -> Expr:
    return Expr("add", tuple(Expr("mul", (term.coefficient, term.shape)) for term in parts))


def is_weighted_sum(expr: Expr) -> bool:
    return expr.op == "add" and all(
        each.op == "mul" and len(each.args) == 2 and each.args[0].is_numeric for each in expr.args
    )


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


def is_product(equation: Expr) -> bool:
    return all(shape.op == "log" for shape in shapes_of(equation))


def is_flat(equation: Expr) -> bool:
    """Whether it has no functions but logarithms, and no sum within a term."""
    parts = (node for term in equation.args for node in nodes(term))
    return all(not node.args or node.op in ("log", "mul", "pow") for node in parts)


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
