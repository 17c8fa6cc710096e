"""The vocabulary of the built-in engine. A shape whose constants hold grids stands for a whole family."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations, product

import numpy as np
from numpy.typing import ArrayLike

from thalweg_degeneracy.equations.calculus import evaluate
from thalweg_degeneracy.equations.expression import Expr, call, column, constant, number
from thalweg_degeneracy.samples.record import Floats
from thalweg_degeneracy.table import Table

EXPONENTS = (-3.5, -2.5, -1.5, -0.75, -0.3, 0.3, 0.75, 1.3, 1.7, 2.5, 3.5, 5.0)
RATES = (0.15, 0.3, 0.5, 0.75, 1.0, 1.4, 2.0, 3.0, 5.0)
"""Per standard deviation."""
POLE_DISTANCES = (0.003, 0.01, 0.03, 0.07, 0.15, 0.3, 0.6, 1.5)
"""Beyond the samples, in units of their range."""
WIDTHS = (0.1, 0.2, 0.35, 0.6, 1.0, 1.7)
"""In standard deviations."""
PHASES = (-1.18, -0.39, 0.39, 1.18)
MIXTURES = (-2.5, -1.0, -0.4, 0.4, 1.0, 2.5)
"""Of one standardised column into another."""


def logarithm(table: Table, argument: Expr) -> Expr:
    return call("log", _magnitude(table, argument))


def simple(table: Table, i: int) -> list[Expr]:
    """The functions of one column that have no constant. Any that are undefined on the samples are dropped later."""
    x, size = column(i), _magnitude(table, column(i))
    shapes = [x, call("log", size), x**2, x**-1, size**0.5, x**3, x**4, x**-2, size**-0.5]
    if table.scales[i] > 0.1 and abs(table.means[i]) + table.scales[i] < 12:
        shapes += [call("exp", x), call("exp", -x), call("sin", x), call("cos", x)]
    return shapes


def plain(table: Table, among: Sequence[int]) -> Iterator[Expr]:
    """Constant-free shapes of one to three columns."""
    for i in among:
        yield from simple(table, i)
        yield from (column(i) * logarithm(table, column(i)), logarithm(table, column(i)) ** 2, call("abs", column(i)))
    for i, j in combinations(among, 2):
        x, y = column(i), column(j)
        yield from (x * y, logarithm(table, x + y), logarithm(table, x - y), call("log", x**2 + y**2))
        yield from (logarithm(table, x**-1 + y**-1), (x**-1 + y**-1) ** -1)
    for i, j in permutations(among, 2):
        factors = simple(table, j)[1:] if len(among) <= 5 else [column(j) ** -1]
        yield from (column(i) * factor for factor in factors)
        yield column(i) / (column(i) + column(j))
    for x, y, z in combinations(map(column, among) if len(among) <= 5 else (), 3):
        yield from (x * y * z, x * y / z, x * z / y, y * z / x, x / y / z, y / x / z, z / x / y)
        yield from (logarithm(table, x + y + z), x / (y + z), y / (x + z), z / (x + y))


def curves(table: Table, u: Expr, coarse: bool = False) -> Iterator[Expr]:
    """Functions of `u` with constants inside, on grids that suit its range. `coarse` leaves out the rarer ones."""
    values = evaluate(u, table.columns)
    if not np.isfinite(values).all() or not np.ptp(values):
        return
    low, high, scale = values.min(), values.max(), table.std(values)
    rates, poles, widths = (
        _both_signs(RATES) / scale,
        np.multiply(POLE_DISTANCES, high - low),
        np.multiply(WIDTHS, scale),
    )
    below, above = u + _grid(poles - low), -u + _grid(poles + high)
    cycles = np.arange(0.3, 3 if coarse else 8, 0.25 if coarse else 0.2)
    frequencies, phases = _grids(2 * np.pi * cycles / min(high - low, 5 * scale), PHASES)
    yield from (_magnitude(table, u) ** _grid(EXPONENTS), call("exp", _grid(rates) * u), call("log", below))
    yield from (below**-1, call("sin", frequencies * u + phases), call("tanh", _grid(1 / widths) * u))
    yield from (call("exp", _grid(-0.5 / widths**2) * u**2), (u**2 + _grid(widths**2)) ** -1)
    if coarse:
        yield from (u**2, _magnitude(table, u) ** 0.5, logarithm(table, u), u**-1)
        return
    centres = -table.quantiles(values, np.linspace(0.04, 0.96, 13))
    vertices = u + _grid([*centres, *(poles[2:] - low), *(-poles[2:] - high)])
    yield from (vertices**2, vertices**3, call("abs", u + _grid(centres)), call("atan", _grid(1 / widths) * u))
    yield from (call("log", above), (u + _grid(-poles - high)) ** -1, below**0.5, above**0.5)
    yield from (call("log", u**2 + _grid(widths**2)), (u**2 + _grid(widths**2)) ** 0.5)
    shift, exponent = _grids(poles[1::2] - low, EXPONENTS[1::2])
    yield (u + shift) ** exponent
    centre, width = _grids(centres[::2], widths[1:5])
    yield call("tanh", constant(1 / width.value) * (u + centre))
    yield call("exp", constant(-0.5 / width.value**2) * (u + centre) ** 2)
    yield ((u + centre) ** 2 + constant(width.value**2)) ** -1
    if low > 0:
        yield call("exp", _grid(_both_signs(RATES) / table.std(1 / values)) / u)
        yield (call("log", u) + _grid(-np.log(-centres))) ** 2
        knee, exponent = _grids(-centres[1::2], (1.5, 2.5, 4))
        yield call("log", u**exponent + constant(knee.value**exponent.value))
        yield (u**exponent + constant(knee.value**exponent.value)) ** -1


def compounds(table: Table, among: Sequence[int]) -> Iterator[Expr]:
    """A column times a curve, and curves of a product, ratio or sum of two columns."""
    for j in among:
        family = list(curves(table, column(j), coarse=len(among) > 2))
        yield from (column(i) * curve for i in among for curve in family)
        yield from (curve / column(j) for curve in family)
    for i, j in combinations(among, 2):
        x, y, ratio = column(i), column(j), table.scales[i] / table.scales[j]
        first, second = _grids(EXPONENTS[1:-2], EXPONENTS[1:-2])
        yield _magnitude(table, x) ** first * _magnitude(table, y) ** second
        yield from (a * b for a, b in product(simple(table, i)[1:], simple(table, j)[1:]))
        mixtures = [x + constant(mixture * ratio) * y for mixture in MIXTURES] if len(among) <= 3 else []
        for argument in (x * y, x / y, y / x, x + y, x - y, x**2 + y**2, *mixtures):
            yield from curves(table, argument, coarse=True)


def variations(table: Table, shape: Expr, among: Sequence[int]) -> Iterator[Expr]:
    """A shape that already fits, times something more."""
    yield shape
    for i in among:
        yield from (shape * factor for factor in simple(table, i))
        yield shape * call("exp", _grid(_both_signs(RATES) / table.scales[i]) * column(i))
        yield shape * _magnitude(table, column(i)) ** _grid(EXPONENTS)


def _magnitude(table: Table, argument: Expr) -> Expr:
    """The argument, negated if that makes it positive."""
    return number(-1) * argument if evaluate(argument, table.columns).max() < 0 else argument


def _both_signs(values: Sequence[float]) -> Floats:
    return np.concatenate([np.negative(values), values])


def _grid(values: ArrayLike) -> Expr:
    return constant(np.reshape(values, (-1, 1)))


def _grids(first: ArrayLike, second: ArrayLike) -> tuple[Expr, Expr]:
    """Every pairing of two grids."""
    a, b = np.meshgrid(first, second)
    return _grid(a), _grid(b)
