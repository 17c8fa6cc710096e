"""An equation F = c on a table: its scatter, its thickness, its most likely constants and their errors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from thalweg_degeneracy.equations.calculus import Derivatives, differentiate, evaluate
from thalweg_degeneracy.equations.expression import Expr, columns_of, constants_of, with_constants
from thalweg_degeneracy.fitting.likelihood import FIRST_STEPS, FREEDOM, LEAST_SCALE, AcrossSurface, inverse, maximised
from thalweg_degeneracy.samples.record import Floats, Mask
from thalweg_degeneracy.screening.groups import NOTICEABLE
from thalweg_degeneracy.screening.yardstick import Pattern, Yardstick
from thalweg_degeneracy.table import CLIP, FAR, RESOLUTION, STRAYS, TAIL, Table

MINORITY = 0.2
"""So small a share of the rows says nothing of an equation as a whole."""


@dataclass(frozen=True, eq=False)
class Fit:
    equation: Expr
    table: Table
    scatter_in: tuple[int, ...]
    """The columns that are allowed to scatter."""

    @cached_property
    def derivatives(self) -> Derivatives:
        return differentiate(self.equation, self.table.columns)

    @cached_property
    def level(self) -> float:
        """The c of F = c."""
        return float(self.derivatives.value @ self.table.weights)

    @cached_property
    def residuals(self) -> Floats:
        return self.table.centred(self.derivatives.value)

    @cached_property
    def scatter(self) -> float:
        return float(np.sqrt(self.residuals**2 @ self.table.weights))

    @cached_property
    def normal(self) -> Floats:
        """∇F in standardised coordinates."""
        return np.nan_to_num(self.derivatives.by_column, posinf=0, neginf=0) * self.table.scales[:, None]

    @cached_property
    def thickness(self) -> float:
        """The scatter over the geometric mean of |∇F|. It is infinite where F is undefined on some row."""
        ratio = self.scatter / np.exp(np.log((self.normal**2).sum(axis=0) + 1e-300) @ self.table.weights / 2)
        return max(float(ratio), RESOLUTION) if np.isfinite(ratio) else np.inf

    @cached_property
    def effective_size(self) -> float:
        return self.table.effective_size(self.residuals)

    @cached_property
    def positions(self) -> Floats:
        """Each row moved onto the surface along the columns that scatter, by enough Newton steps to lose its noise."""
        direction, steepness = self._across
        points, levels = self.table.columns, self.derivatives.value - self.residuals
        for _ in range(2 * FIRST_STEPS):
            distances = np.nan_to_num((evaluate(self.equation, points) - levels) / steepness)
            points = points - direction * distances.clip(-CLIP, CLIP)
        return points

    @cached_property
    def pattern(self) -> Pattern:
        """What a flexible fit finds in the residuals."""
        used = sorted(columns_of(self.equation))
        if len(self.scatter_in) > 1:
            return Yardstick(self.table, self.positions[used]).pattern(self.residuals)
        others = [i for i in used if i not in self.scatter_in]
        # In single precision, so that rows with the same inputs are not ranked by what is left of their noise.
        amplitude = (self.positions[self.scatter_in] / self.table.scales[self.scatter_in]).astype(np.float32)
        yardstick = Yardstick(self.table, self.table.columns[others])
        return yardstick.pattern(self.residuals, amplitude.astype(float) if len(others) > 1 else None)

    @cached_property
    def is_folded(self) -> bool:
        """Whether ∇F changes twofold within the scatter. Such an F counts each row on several sheets at once."""
        direction, steepness = self._across
        moved = self.table.columns - CLIP * self.thickness * np.sign(self.residuals) * direction
        change = (differentiate(self.equation, moved).by_column * direction).sum(axis=0) / steepness
        return bool(self.table.weights @ ~((change > 0.5) & (change < 2)) > MINORITY)

    def is_monotonic(self, i: int) -> bool:
        """Whether F can be solved for this column."""
        return bool(np.ptp(np.sign(self.normal[i])) < 2)

    def information(self, rng: np.random.Generator) -> float:
        """In nats, from the scatter of F over what it would be with the columns shuffled.

        That is −½ ln(1 − ρ²) for a Gaussian pair. A wiggly surface gains nothing by it, and as the lesser of the
        ratios of standard and of mean absolute deviations is taken, nor do a few far rows.
        """
        shuffled = self.table.shuffled(rng)
        values = evaluate(self.equation, shuffled.columns)
        if np.isfinite(values).mean() < MINORITY:
            return 0.0
        shuffled, values = shuffled.rows(np.isfinite(values)), values[np.isfinite(values)]
        chance = shuffled.centred(values.clip(*np.quantile(values, [TAIL, 1 - TAIL])))
        ratio = max(self.scatter / chance.std(), np.abs(self.residuals) @ self.table.weights / np.abs(chance).mean())
        return float(-np.log1p(-((1 - np.clip(ratio, RESOLUTION**0.75, 1) ** 2) ** 2)) / 2) if ratio < 1 else 0.0

    @cached_property
    def inliers(self) -> Mask:
        """The rows on which F is defined, and not far from its level."""
        values = self.derivatives.value
        defined = np.abs(values) < 1e150
        if not defined.any():
            return ~defined
        table = self.table.rows(defined)
        deviations = table.centred(values[defined]) if table.groups is not None else values[defined]
        low, high = table.quantiles(deviations, [STRAYS, 1 - STRAYS])
        # The central 90% of a normal is 1.3 times as wide as its central 80%.
        near = np.abs(deviations - (low + high) / 2) <= 1.3 * FAR * (high - low)
        is_material = table.rows(near).std(deviations[near]) < np.exp(-NOTICEABLE) * table.std(deviations)
        defined[defined] = near | (not is_material)
        return np.asarray(defined)

    @cached_property
    def without_strays(self) -> Fit:
        return self if self.inliers.all() else replace(self, table=self.table.rows(self.inliers))

    @cached_property
    def _across(self) -> tuple[Floats, Floats]:
        """At each row, the standardised unit step across the surface in the columns' units, and F's change along it."""
        normal = self.normal * [[i in self.scatter_in] for i in range(self.table.width)]
        steepness = np.sqrt((normal**2).sum(axis=0)) + np.finfo(float).tiny
        return normal / steepness * self.table.scales[:, None], steepness


class EquationResiduals:
    """The values are F's constants, and then a change in c. Each constant turns F about its mean."""

    def __init__(self, equation: Expr, weights: Floats, columns: Floats, owners: Sequence[int] | None = None) -> None:
        """`owners` gives each constant's place among the values, where some of them are one and the same."""
        leaves = np.array(constants_of(equation))
        places = np.arange(len(leaves)) if owners is None else np.array(owners, dtype=int)
        self._ties = np.equal.outer(np.arange(places.max(initial=-1) + 2), places).astype(float)
        self.equation, self.columns = equation, columns
        self.start = self._ties @ leaves / np.maximum(self._ties.sum(axis=1), 1)
        first = differentiate(equation, columns[:, : len(weights)])
        self._level = np.median(np.nan_to_num(first.value))
        self._means = self._ties @ np.nan_to_num(first.by_constant, posinf=0, neginf=0) @ weights
        self._means[-1] = 1

    def __call__(self, values: Floats) -> Floats:
        self._last = with_constants(self.equation, values @ self._ties)
        return np.asarray(evaluate(self._last, self.columns) - self._level - (values - self.start) @ self._means)

    def jacobian(self) -> Floats:
        return np.asarray(self._ties @ differentiate(self._last, self.columns).by_constant - self._means[:, None])


def fitted(equation: Expr, table: Table, scatter_in: tuple[int, ...]) -> Fit:
    """By maximum likelihood, from the equation's present constants."""
    estimate = constants_of(equation) and maximised(_model(Fit(equation, table, scatter_in)), table, LEAST_SCALE)
    return Fit(with_constants(equation, estimate.values[:-1]) if estimate else equation, table, scatter_in)


def covariance(fit: Fit) -> Floats:
    return sandwich(_model(fit), fit.table)


def sandwich(model: AcrossSurface, table: Table) -> Floats:
    """The covariance of the constants (Huber 1967), with each one's influence taken as a correlated series."""
    if len(model.start) == 1:
        return np.empty((0, 0))
    residuals = table.centred(model(model.start))
    slopes = table.centred(np.nan_to_num(model.jacobian()[:-1], posinf=0, neginf=0))
    squares = (residuals / max(table.std(residuals), LEAST_SCALE)) ** 2
    response = ((FREEDOM - squares) / (FREEDOM + squares) ** 2) @ table.weights
    influence = inverse((slopes * table.weights) @ slopes.T) @ slopes * residuals / (FREEDOM + squares) / response
    whitened = table.whitened(influence) / np.sqrt(table.effective_sizes(influence))[:, None]
    return np.asarray(whitened @ whitened.T)


def _model(fit: Fit) -> AcrossSurface:
    return AcrossSurface(partial(EquationResiduals, fit.equation, fit.table.weights), fit.table, fit.scatter_in)
