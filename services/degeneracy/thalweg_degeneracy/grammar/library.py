"""The atoms that a move can bring into a form: monomials, and functions of a monomial or of two columns' sum.

An atom only has to be near enough for a fit to start from, as its exponents and constants are then let go.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import combinations, islice, product
from math import e
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thalweg_degeneracy.equations.calculus import FUNCTIONS
from thalweg_degeneracy.grammar.forms import (
    BRACKETS,
    Sum,
    Term,
    columns_in,
    constant_term,
    function_term,
    power_term,
    sums,
)
from thalweg_degeneracy.grammar.length import FITTED, TERM, USE, exponent_length, sum_length
from thalweg_degeneracy.grammar.length import FUNCTIONS as FUNCTION_LENGTHS
from thalweg_degeneracy.grammar.program import Points
from thalweg_degeneracy.samples.record import Floats
from thalweg_degeneracy.table import ONE_SIGMA

MONOMIALS = 1500
"""The shortest ones. Scoring an atom takes about a microsecond, so these cost as much as one fit."""
ARGUMENTS = 200
"""The shortest monomials, of which functions are taken. A tenth of them also get every frequency."""
FREQUENCIES = np.arange(1, 17)
"""In radians a standard deviation. The nearest is out by half a radian at most, which a fit can make up."""
PLACES = (0.1, 0.3, 0.5, 0.7, 0.9)
"""The quantiles at which a bend, a step or a peak may start out."""


class Shape(NamedTuple):
    """A function of a sum, on numbers and as a term."""

    value: Callable[[NDArray[np.float32]], NDArray[np.float32]]
    term: Callable[[Sum], Term]
    length: float


def _function(name: str) -> Shape:
    return Shape(FUNCTIONS[name].value, lambda inner: function_term(name, inner), FUNCTION_LENGTHS[name])


def _logarithm(name: str) -> Shape:
    """Whose exponential is a power of the function."""
    value, term, length = _function(name)
    return Shape(lambda u: np.log(value(u)), lambda inner: function_term("log", (term(inner),)), length + 1)


def _log_of_exponential_less_one(sign: float) -> Shape:
    def term(inner: Sum) -> Term:
        one = constant_term(-sign, len(inner[0].exponents))
        return function_term("log", (function_term("exp", inner, 1.0, sign), one))

    return Shape(lambda u: np.log(sign * np.expm1(u)), term, 6)


def _log_of_square_and_one(inner: Sum) -> Term:
    return function_term("log", (function_term(BRACKETS, inner, 2.0), constant_term(1.0, len(inner[0].exponents))))


SHAPES = {name: _function(name) for name in ("log", "exp", "sin", "cos", "tanh", "abs")} | {
    "log sin": _logarithm("sin"),
    "log cosh": _logarithm("cosh"),
    "log growth": _log_of_exponential_less_one(1.0),
    "log saturation": _log_of_exponential_less_one(-1.0),
    "log resonance": Shape(lambda u: np.log1p(u * u), _log_of_square_and_one, 5),
    "monomial": Shape(lambda u: u, lambda inner: inner[0], 0),
    "square": Shape(np.square, lambda inner: function_term(BRACKETS, inner, 2.0), 2),
    "peak": Shape(
        lambda u: np.exp(-u * u), lambda inner: function_term("exp", (function_term(BRACKETS, inner, 2.0, -1.0),)), 5
    ),
}


class Arguments(NamedTuple):
    sums: Sequence[Sum]
    values: Floats
    """(arguments, rows)."""

    @classmethod
    def of(cls, forms: Sequence[Sum], points: Points) -> Arguments:
        return cls(
            forms, np.reshape([points.values_of(*each) for each in forms], (len(forms), points.columns.shape[1]))
        )

    def first(self, count: int) -> Arguments:
        return Arguments(self.sums[:count], self.values[:count])


class Library:
    """Atoms of the kind shape(scale × argument + shift), each standardised over the rows."""

    def __init__(self, singles: Sequence[Sum], plain: Arguments, inner: Arguments, located: Arguments) -> None:
        """Atoms are the `plain` arguments, functions of the `inner` ones, and shifted functions of the `located`."""
        self._singles = singles
        blocks = [*_plain(plain), *_scaled(inner, len(inner.sums)), *_scaled(located, 0), *_located(located)]
        self._recipes: list[tuple[str, Sum, float, float]] = []
        values, lengths, families = [], [], []
        for shape, arguments, scales, shifts, fitted in blocks:
            scales, shifts = np.broadcast_arrays(scales, shifts, np.ones((len(arguments.sums), 1)))[:2]
            inputs = scales[..., None] * arguments.values[:, None] + shifts[..., None]
            if shape == "monomial":
                units = np.abs(inputs).max(axis=2, initial=0, keepdims=True)
                inputs, scales = inputs / units, scales / units[..., 0]
            atoms = SHAPES[shape].value(inputs.astype(np.float32))
            spread = np.ptp(atoms, axis=2)
            rows, places = np.nonzero((spread > 1e-4 * np.abs(atoms).max(axis=2)) & (spread < 1e15) & (spread > 1e-15))
            recipes = zip(rows.tolist(), scales[rows, places].tolist(), shifts[rows, places].tolist(), strict=True)
            self._recipes += [(shape, arguments.sums[row], scale, shift) for row, scale, shift in recipes]
            own = np.array([_length(each) for each in arguments.sums])[rows]
            values.append(atoms[rows, places])
            lengths.append(own + SHAPES[shape].length + fitted)
            families.append(np.full(len(rows), list(SHAPES).index(shape)))
        atoms = np.concatenate(values)
        self.means = atoms.mean(axis=1)
        atoms -= self.means[:, None]
        self.squares = atoms * atoms
        self.values, self.lengths, shapes = atoms, np.concatenate(lengths), np.concatenate(families)
        self.families = [np.flatnonzero(shapes == shape) for shape in np.unique(shapes)]

    @classmethod
    def of(cls, points: Points, columns: Sequence[int]) -> Library:
        width = len(points.columns)
        exponents = np.zeros((len(own := _monomials(tuple(i in points.positive for i in columns))), width))
        exponents[:, columns] = own
        monomials = Arguments([(Term(1.0, tuple(each)),) for each in exponents.tolist()], points.monomials(exponents))
        singles = [(power_term(i, 1, width),) for i in columns]
        pairs = [(*a, b[0].scaled(sign)) for a, b in combinations(singles, 2) for sign in (-1, 1)]
        positive = [each for i, each in zip(columns, singles, strict=True) if i in points.positive]
        logarithms = [(function_term("log", each),) for each in positive]
        located = Arguments.of([*singles, *logarithms, *pairs][:ARGUMENTS], points)
        ratios = [(a.times(b.raised(-1)),) for (a,), (b,) in combinations(positive, 2)]
        powers = Arguments.of(_as_exponents(singles, [*positive, *ratios], points)[: 2 * ARGUMENTS], points)
        plain = Arguments([*monomials.sums, *powers.sums], np.vstack([monomials.values, powers.values]))
        return cls(singles, plain, monomials.first(ARGUMENTS), located)

    def within(self, form: Sum, points: Points) -> Library:
        """Other functions of what the form's own functions hold, as laws tend to use a combination twice."""
        own = [inner for path, inner in sums(form) if path]
        powers = Arguments.of(_as_exponents(self._singles, [each for each in own if len(each) > 1], points), points)
        own += [(term,) for inner in own for term in inner if not term.is_constant]
        own += [(inner[0]._replace(coefficient=1.0),) for inner in own if len(inner) == 1]
        arguments = Arguments.of(list(dict.fromkeys(own)), points)
        return Library(self._singles, powers, arguments, arguments.first(0))

    def term(self, index: int) -> Term:
        shape, argument, scale, shift = self._recipes[index]
        inner = tuple(term.scaled(scale) for term in argument)
        return SHAPES[shape].term((*inner, constant_term(shift, len(inner[0].exponents))) if shift else inner)


def _as_exponents(singles: Sequence[Sum], bases: Sequence[Sum], points: Points) -> list[Sum]:
    """n·ln u and (ln u)/n for each column n. As a factor, the exponential of one raises u to that column."""
    exponents = [term for (term,) in singles]
    exponents += [term.raised(-1) for term in exponents if columns_in((term,)) <= points.positive]
    return [(each.times(function_term("log", base)),) for base in bases for each in exponents]


class _Block(NamedTuple):
    shape: str
    arguments: Arguments
    scales: Floats | float
    shifts: Floats | float
    """Each a number, or (arguments, variants), or (variants,)."""
    length: float
    """Of the scale and the shift."""


def _plain(arguments: Arguments) -> Iterator[_Block]:
    yield _Block("monomial", arguments, 1, 0, 0)


def _scaled(arguments: Arguments, count: int) -> Iterator[_Block]:
    """In the argument's own units, and in those of its typical size."""
    for shape in ("log", "tanh", "abs", "square") if not count else ("log", "tanh"):
        yield _Block(shape, arguments, 1, 0, 0)
    yield _Block("log", arguments, np.array([1.0, -1.0]), 1, TERM)
    yield _Block("exp", arguments, np.array([1.0, -1.0]), 0, 0)
    typical = np.median(np.abs(arguments.values), axis=1, keepdims=True)
    yield _Block("log", arguments, np.array([1 / e, e]) / typical, 1, TERM + FITTED)
    yield _Block("exp", arguments, -1 / typical, 0, FITTED)
    yield _Block("tanh", arguments, 1 / typical, 0, FITTED)
    yield _Block("log cosh", arguments, 1, 0, 0)
    yield _Block("log sin", arguments, np.array([0.5, 1]), 0, 1)
    for shape, sign in (("log growth", 1), ("log saturation", -1)):
        yield _Block(shape, arguments, sign, 0, 1)
        yield _Block(shape, arguments, sign / typical, 0, FITTED)
    waves = arguments.first(ARGUMENTS // 3)
    for shape in ("sin", "cos"):
        yield _Block(shape, arguments, np.array([1.0, 2.0]), 0, 1)
        yield _Block(shape, waves, FREQUENCIES / _widths(waves), 0, FITTED)


def _located(arguments: Arguments) -> Iterator[_Block]:
    arguments = arguments.first(ARGUMENTS // 10)
    places, widths = np.quantile(arguments.values, PLACES, axis=1).T, _widths(arguments)
    for shape in ("abs", "square"):
        yield _Block(shape, arguments, 1, -places, TERM + FITTED)
    for shape, sharpness in product(("tanh", "peak", "log resonance"), (1, 3)):
        yield _Block(shape, arguments, sharpness / widths, -sharpness * places / widths, TERM + 2 * FITTED)
    for sign in (1, -1):
        edges = (sign * arguments.values).min(axis=1, keepdims=True, initial=np.inf)
        yield _Block("log", arguments, sign, widths * np.array([0.1, 1]) - edges, TERM + FITTED)


def _widths(arguments: Arguments) -> Floats:
    low, high = np.quantile(arguments.values, ONE_SIGMA, axis=1, keepdims=True)
    return np.asarray((high - low) / 2)


_length = cache(sum_length)


@cache
def _monomials(are_positive: tuple[bool, ...]) -> Floats:
    """Exponents, (monomials, columns), from the shortest. Only a positive column may divide, or take a root."""
    options = [(1, -1, 2, -2, 0.5, 3, -3) if each else (1, 2, 3, 4) for each in are_positive]
    found: list[tuple[float, tuple[float, ...]]] = [(0.0, ())]
    for choices in options:
        grown = (
            (cost + (each and exponent_length(each) - USE / 2), (*start, each))
            for cost, start in found
            for each in (0, *choices)
        )
        found = sorted(grown, key=lambda each: round(each[0], 6))[: MONOMIALS + 1]
    return np.array([exponents for _, exponents in islice(found, 1, None)], dtype=float)
