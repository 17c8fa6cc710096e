"""The vocabulary of the built-in engine. A shape whose constants hold grids stands for a whole family."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, permutations, product

import numpy as np
from numpy.typing import ArrayLike

from thalweg_degeneracy.equations.calculus import evaluate
from thalweg_degeneracy.equations.expression import Expr, call, column, constant, number
from thalweg_degeneracy.samples.record import Floats
from thalweg_degeneracy.table import Table

EXPONENTS = (-3.5, -2.5, -1.5, -0.75, -0.3, 0.3, 0.75, 1.3, 1.7, 2.5, 3.5, 5.0)
STEEP_EXPONENTS = tuple(half / 2 for half in range(-28, 29) if half)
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
    return shapes + _transcendental(table, i)


def plain(table: Table, among: Sequence[int]) -> Iterator[Expr]:
    """Constant-free shapes of one to three columns."""
    for i in among:
        yield from simple(table, i)
        for wave in _waves(table, i):
            yield from (wave**2, logarithm(table, wave))
        yield from (column(i) * logarithm(table, column(i)), logarithm(table, column(i)) ** 2, call("abs", column(i)))
        yield from map(partial(logarithm, table), _about_one(table, i))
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
    if not (np.abs(values).max() < 1e100 and np.ptp(values)):
        return
    scale = table.std(values)
    cycles = np.arange(0.3, 3, 0.25) if coarse else np.arange(0.3, 8, 0.2)
    frequencies, phases = _grids(2 * np.pi * cycles / min(np.ptp(values), 5 * scale), PHASES)
    widths = np.multiply(WIDTHS, scale)
    yield from (call("sin", frequencies * u + phases), call("exp", _grid(_both_signs(RATES) / scale) * u))
    yield from (call("tanh", _grid(1 / widths) * u), call("exp", _grid(-0.5 / widths**2) * u**2))
    yield (u**2 + _grid(widths**2)) ** -1
    yield from _near_poles(table, u)
    if values.min() > 0 or values.max() < 0:
        size = _magnitude(table, u)
        yield from (size ** _grid(EXPONENTS), size**0.5, call("log", size), u**-1)
    yield u**2
    if not coarse:
        centres = table.quantiles(values, np.linspace(0.04, 0.96, 13))
        yield from _about_centres(u, centres, widths)
        yield from _of_positive(u, centres, table.std(1 / values)) if values.min() > 0 else ()


def _near_poles(table: Table, u: Expr) -> Iterator[Expr]:
    """Functions of the distance from a point beyond the samples, on either side."""
    values = evaluate(u, table.columns)
    poles = np.multiply(POLE_DISTANCES, np.ptp(values))
    for distance in (u + _grid(poles - values.min()), -u + _grid(poles + values.max())):
        yield from (call("log", distance), distance**-1, distance**0.5)


def _about_centres(u: Expr, centres: Floats, widths: Floats) -> Iterator[Expr]:
    """Vertices, steps and peaks."""
    beyond = np.multiply(POLE_DISTANCES[3:], np.ptp(centres))
    vertices = u - _grid([*centres, *(centres[0] - beyond), *(centres[-1] + beyond)])
    yield from (vertices**2, vertices**3, call("abs", u - _grid(centres)), call("atan", _grid(1 / widths) * u))
    yield from (call("log", u**2 + _grid(widths**2)), (u**2 + _grid(widths**2)) ** 0.5)
    centre, width = _grids(centres[::2], widths[1:5])
    yield call("tanh", constant(1 / width.value) * (u - centre))
    yield call("exp", constant(-0.5 / width.value**2) * (u - centre) ** 2)
    yield ((u - centre) ** 2 + constant(width.value**2)) ** -1
    origin, exponent = _grids(centres[0] - beyond * 1.5, EXPONENTS[1::2])
    yield (u - origin) ** exponent


def _of_positive(u: Expr, knees: Floats, scale_of_inverse: float) -> Iterator[Expr]:
    """Activation laws, running power laws, broken ones, and the Bose–Einstein factor."""
    yield from (
        call("exp", _grid(_both_signs(RATES) / scale_of_inverse) / u),
        (call("log", u) - _grid(np.log(knees))) ** 2,
    )
    knee, exponent = _grids(knees, (1.4, 2.0, 2.7, 3.6, 5.0))
    broken = (constant(1 / knee.value) * u) ** exponent + 1
    yield from (call("log", broken), broken**-1)
    occupation = call("exp", _grid(np.geomspace(0.1, 20, 12) / np.median(knees)) * u) - 1
    yield from (call("log", occupation), occupation**-1)


def alike_in_pairs(table: Table, i: int) -> Iterator[Expr]:
    """Families of which a law may hold two members that nearly cancel, as in r⁻¹² − 2·r⁻⁶."""
    yield _magnitude(table, column(i)) ** _grid(STEEP_EXPONENTS)
    yield call("exp", _grid(_both_signs(RATES) / table.scales[i]) * column(i))


def compounds(table: Table, among: Sequence[int]) -> Iterator[Expr]:
    """A column times a curve, and curves of a product, ratio or sum of two columns."""
    for j in among:
        family = list(curves(table, column(j), coarse=len(among) > 2))
        yield from (column(i) * curve for i in among for curve in family)
        yield from (curve / column(j) for curve in family)
        inner = [column(j) ** 2, column(j) ** 3, *_transcendental(table, j), *(wave**2 for wave in _waves(table, j))]
        yield from (shape for u in inner for shape in _near_poles(table, u))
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


def _transcendental(table: Table, i: int) -> list[Expr]:
    """With no constant inside, these make sense only for a column of order one."""
    x, is_of_order_one = column(i), table.scales[i] > 0.1 and abs(table.means[i]) + table.scales[i] < 12
    return [call("exp", x), call("exp", -x), call("sin", x), call("cos", x)] if is_of_order_one else []


def _about_one(table: Table, i: int) -> list[Expr]:
    """As in 1 + z and 1 − β², for a column that may be a pure number."""
    x, is_small = column(i), table.scales[i] > 0.01 and np.abs(table.columns[i]).max() < 12
    return [x + 1, -x + 1, -(x**2) + 1] if is_small else []


def _waves(table: Table, i: int) -> list[Expr]:
    return [shape for shape in _transcendental(table, i) if shape.op != "exp"]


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
