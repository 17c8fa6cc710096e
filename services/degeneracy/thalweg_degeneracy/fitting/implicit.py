"""Forms that are solved for no column: closed curves, and sums inside powers that hold every column.

Each set of shapes is fitted by Taubin's method: least var(F) / mean |∇F|², a small generalised eigenproblem.
"""

from collections.abc import Iterator
from itertools import combinations, combinations_with_replacement

import numpy as np

from thalweg_degeneracy.equations.calculus import differentiate
from thalweg_degeneracy.equations.expression import Expr, call, column, columns_of, constant
from thalweg_degeneracy.equations.forms import shape_length, weighted_sum
from thalweg_degeneracy.fitting.shapes import logarithm
from thalweg_degeneracy.samples.record import Floats
from thalweg_degeneracy.table import Indices, Table, extensions

BEAM_WIDTH = 30
KEPT_PER_SIZE = 3
PRICE = 0.05


def implicit_forms(table: Table) -> Iterator[Expr]:
    shapes = _Shapes(table, list(_vocabulary(table)))
    yield from _products(shapes)
    every_shape = np.arange(len(shapes.exprs))
    beam = every_shape[:, None]
    for _ in range(table.width + 1):
        subsets = extensions(beam, every_shape)
        ratios, coefficients = shapes.taubin(subsets)
        best = np.argsort(np.log(ratios) / 2 + PRICE * shapes.lengths[subsets].sum(axis=1))
        beam = subsets[best[:BEAM_WIDTH]]
        whole = [i for i in best[: 2 * BEAM_WIDTH] if shapes.uses[subsets[i]].any(axis=0).all()]
        whole.sort(key=lambda i: shapes.score(subsets[i], coefficients[i]))
        yield from (shapes.equation(subsets[i], coefficients[i]) for i in whole[:KEPT_PER_SIZE])


def quadrics(table: Table) -> Iterator[Expr]:
    """The best surface of second degree about its own centre, with and without its cross terms."""
    offsets = [column(i) + constant(-mean) for i, mean in enumerate(table.means)]
    pairs = list(combinations_with_replacement(range(table.width), 2))
    shapes = _Shapes(table, [offsets[i] * offsets[j] for i, j in pairs] + offsets)
    if len(shapes.exprs) < len(pairs) + table.width:
        return
    coefficients = shapes.taubin(np.arange(len(shapes.exprs))[None])[1][0] / shapes.sizes
    hessian = np.zeros((table.width, table.width))
    hessian[tuple(np.transpose(pairs))] = coefficients[: len(pairs)]
    hessian += hessian.T
    centre = table.means - np.linalg.lstsq(hessian, coefficients[len(pairs) :])[0]
    squares = [(column(i) + constant(-value)) ** 2 for i, value in enumerate(centre)]
    if hessian[0, 0]:
        yield weighted_sum(squares, np.diag(hessian))
        monomials = [column(i) ** 2 if i == j else column(i) * column(j) for i, j in pairs]
        linear = [column(i) for i in range(table.width)]
        yield weighted_sum(monomials + linear, [*coefficients[: len(pairs)], *-hessian @ centre])


def _products(shapes: "_Shapes") -> Iterator[Expr]:
    """A power law times a power of each sum. The beam would miss that a product is written more briefly."""
    logarithms = [i for i, shape in enumerate(shapes.exprs) if shape.op == "log"]
    powers = [i for i in logarithms if shapes.uses[i].sum() == 1]
    subsets = np.array([[*powers, i] for i in logarithms if i not in powers])
    if len(powers) == shapes.uses.shape[1] and len(subsets):
        ratios, coefficients = shapes.taubin(subsets)
        yield from (shapes.equation(subsets[i], coefficients[i]) for i in np.argsort(ratios)[:KEPT_PER_SIZE])


def _vocabulary(table: Table) -> Iterator[Expr]:
    for x in map(column, range(table.width)):
        yield from (x, logarithm(table, x), x**2, x**3, x**4, x**-1)
    for x, y in combinations(map(column, range(table.width)), 2):
        yield from (x * y, x * y**2, y * x**2, logarithm(table, x + y), logarithm(table, x - y))
        yield from (call("log", x**2 + y**2), (x**2 + y**2) ** 2)


class _Shapes:
    """Those of some shapes that are defined on a table, with the Gram matrices of their values and gradients."""

    def __init__(self, table: Table, exprs: list[Expr]) -> None:
        derivatives = [differentiate(expr, table.columns) for expr in exprs]
        values = np.array([each.value for each in derivatives])
        normals = np.array([each.by_column for each in derivatives]) * table.scales[:, None]
        with np.errstate(all="ignore"):
            sizes = table.std(values)
            smooth = np.abs(normals).max(axis=(1, 2)) < 1e4 * sizes
        self.exprs = [expr for expr, is_smooth in zip(exprs, smooth, strict=True) if is_smooth]
        self.weights, self.sizes = table.weights, sizes[smooth]
        self.values = table.whitened(values[smooth]) / self.sizes[:, None]
        self.normals = normals[smooth] / self.sizes[:, None, None]
        self.lengths = np.array([shape_length(expr) for expr in self.exprs])
        self.uses = np.array([[i in columns_of(expr) for i in range(table.width)] for expr in self.exprs])
        slopes = (self.normals * np.sqrt(table.weights)).reshape(len(self.exprs), -1)
        # Shapes that are collinear to rounding get a ratio of 10, and so never look tight.
        self.covariance = self.values @ self.values.T + 1e-12 * np.eye(len(slopes))
        self.steepness = slopes @ slopes.T
        self.steepness += 1e-13 * np.diag(np.diag(self.steepness))

    def taubin(self, subsets: Indices) -> tuple[Floats, Floats]:
        """For each subset, the least ratio and the coefficients that give it."""
        block = subsets[:, :, None], subsets[:, None, :]
        inverse_root = np.linalg.inv(np.linalg.cholesky(self.covariance[block]))
        values, vectors = np.linalg.eigh(inverse_root @ self.steepness[block] @ inverse_root.mT)
        return 1 / values[:, -1], (vectors[:, None, :, -1] @ inverse_root)[:, 0]

    def score(self, subset: Indices, coefficients: Floats) -> float:
        """By the geometric mean of |∇F|, which unlike its mean square gains nothing from squaring a relation."""
        residual = coefficients @ self.values[subset]
        squares = (np.tensordot(coefficients, self.normals[subset], 1) ** 2).sum(axis=0)
        log_thickness = (np.log(residual @ residual + 1e-300) - np.log(squares + 1e-300) @ self.weights) / 2
        return float(log_thickness + PRICE * self.lengths[subset].sum())

    def equation(self, subset: Indices, coefficients: Floats) -> Expr:
        order = np.argsort(-np.abs(coefficients))
        return weighted_sum([self.exprs[i] for i in subset[order]], (coefficients / self.sizes[subset])[order])
