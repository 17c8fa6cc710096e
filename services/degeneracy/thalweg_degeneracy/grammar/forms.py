"""The grammar's three records, and the ways to walk and rebuild them."""

import math
from collections.abc import Callable, Iterator
from functools import reduce
from typing import NamedTuple

from thalweg_degeneracy.equations.expression import Expr, call, column, joined, number
from thalweg_degeneracy.grammar.numbers import ROUND_COEFFICIENTS, is_round

BRACKETS = "brackets"
"""The function that does nothing, for a plain power of a sum."""
LARGEST_LOGARITHM = 690.0
"""Of a number that double precision can hold."""


class Factor(NamedTuple):
    """function(inner) ** power."""

    function: str
    inner: Sum
    power: float = 1.0


class Term(NamedTuple):
    """coefficient × Π column ** exponent × Π factors, with an exponent for every column."""

    coefficient: float
    exponents: tuple[float, ...]
    factors: tuple[Factor, ...] = ()

    @property
    def is_constant(self) -> bool:
        return not self.factors and not any(self.exponents)

    @property
    def logarithm_of(self) -> Sum | None:
        """u, if this is a number times ln u."""
        match self.factors:
            case [Factor("log", inner, 1.0)] if not any(self.exponents):
                return inner
        return None

    def scaled(self, by: float) -> Term:
        return Term(self.coefficient * by, self.exponents, self.factors)

    def times(self, other: Term) -> Term:
        exponents = tuple([a + b for a, b in zip(self.exponents, other.exponents, strict=True)])
        return Term(self.coefficient * other.coefficient, exponents, self.factors + other.factors)

    def without(self, factor: Factor) -> Term:
        return self._replace(factors=tuple(each for each in self.factors if each is not factor))

    def raised(self, power: float) -> Term:
        """The sign is kept where a power of it is undefined."""
        sign = -1 if self.coefficient < 0 and power % 2 else 1
        factors = tuple(each._replace(power=each.power * power) for each in self.factors)
        size = math.exp(min(max(power * math.log(abs(self.coefficient)), -LARGEST_LOGARITHM), LARGEST_LOGARITHM))
        return Term(sign * size, tuple([each * power for each in self.exponents]), factors)


Sum = tuple[Term, ...]
Path = tuple[int, ...]
"""A term's place in its sum, then a factor's place in that term, and so on. An even length names a sum."""


def constant_term(value: float, width: int) -> Term:
    return Term(value, (0.0,) * width)


def power_term(index: int, exponent: float, width: int, coefficient: float = 1.0) -> Term:
    return Term(coefficient, tuple(float(exponent) if i == index else 0.0 for i in range(width)))


def function_term(function: str, inner: Sum, power: float = 1.0, coefficient: float = 1.0) -> Term:
    return Term(coefficient, (0.0,) * len(inner[0].exponents), (Factor(function, inner, power),))


def sums(form: Sum) -> list[tuple[Path, Sum]]:
    """The form and every sum within it, outermost first."""
    found: list[tuple[Path, Sum]] = [((), form)]
    for path, terms in found:
        found += [((*path, i, j), each.inner) for i, term in enumerate(terms) for j, each in enumerate(term.factors)]
    return found


def all_terms(form: Sum) -> Iterator[tuple[Path, Term]]:
    return (((*path, i), term) for path, terms in sums(form) for i, term in enumerate(terms))


def columns_in(form: Sum) -> frozenset[int]:
    return frozenset(i for _, term in all_terms(form) for i, exponent in enumerate(term.exponents) if exponent)


def is_plane(form: Sum) -> bool:
    """In the columns, or in their logarithms."""
    is_linear = all([each for each in term.exponents if each] in ([], [1]) for term in form)
    return not any(term.factors for term in form) and (len(form) == 1 or is_linear)


def with_sum(form: Sum, path: Path, replacement: Sum) -> Sum:
    if not path:
        return replacement
    i, j = path[:2]
    factors = list(form[i].factors)
    factors[j] = factors[j]._replace(inner=with_sum(factors[j].inner, path[2:], replacement))
    return (*form[:i], form[i]._replace(factors=tuple(factors)), *form[i + 1 :])


def with_term(form: Sum, path: Path, *replacements: Term) -> Sum:
    terms = dict(sums(form))[path[:-1]]
    return with_sum(form, path[:-1], (*terms[: path[-1]], *replacements, *terms[path[-1] + 1 :]))


def as_expression(form: Sum, fitted: Callable[[float], Expr] = number) -> Expr:
    """`fitted` makes each number that is not round."""

    def applied(function: str, inner: Sum) -> Expr:
        """With exp(n·ln u) as uⁿ."""
        for factor in inner[0].factors if function == "exp" and len(inner) == 1 else ():
            if (factor.function, factor.power) == ("log", 1):
                return as_expression(factor.inner, fitted) ** product(inner[0].without(factor))
        argument = as_expression(inner, fitted)
        return argument if function == BRACKETS else call(function, argument)

    def product(term: Term) -> Expr:
        bases = [(column(i), exponent) for i, exponent in enumerate(term.exponents) if exponent]
        for function, inner, power in term.factors:
            bases.append((applied(function, inner), power))
        parts = [
            base if power == 1 else base ** (number if is_round(power) else fitted)(power) for base, power in bases
        ]
        scale = (number if abs(term.coefficient) in ROUND_COEFFICIENTS else fitted)(term.coefficient)
        return joined("mul", parts if parts and term.coefficient == 1 else [scale, *parts])

    return joined("add", map(product, form))


def from_expression(expr: Expr, width: int) -> Sum:
    """Any expression but one with `mod`. The result is not yet simplified."""
    if expr.is_numeric:
        return (constant_term(float(expr.value), width),)
    if expr.op == "column":
        return (power_term(expr.value, 1, width),)
    parts = [from_expression(arg, width) for arg in expr.args]
    match expr.op:
        case "add":
            return tuple(term for part in parts for term in part)
        case "mul":
            factors = (part[0] if len(part) == 1 else function_term(BRACKETS, part) for part in parts)
            return (reduce(Term.times, factors),)
        case "pow" if expr.args[1].is_numeric:
            return (function_term(BRACKETS, parts[0], float(expr.args[1].value)),)
        case "pow":
            return from_expression(call("exp", expr.args[1] * call("log", expr.args[0])), width)
    return (function_term(expr.op, parts[0]),)
