"""The constants of a given form, by maximum likelihood.

F − c is taken as Gaussian, so that the samples' likelihood carries the Jacobian |∇F|. The fit therefore minimises
std(F) over the geometric mean of |∇F|, with the gradient in standardised coordinates and along the columns that are
allowed to scatter. One such column gives least squares with the Box–Cox factor; all give a symmetric fit.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thalweg_degeneracy.equations.calculus import Derivatives, differentiate
from thalweg_degeneracy.equations.expression import Expr, columns_of, constants_of, skeleton, with_constants
from thalweg_degeneracy.equations.forms import excess_length, is_coefficient, length, shapes_of, terms
from thalweg_degeneracy.fitting.engine import Candidate
from thalweg_degeneracy.samples.record import Floats
from thalweg_degeneracy.table import Table

MOST_STEPS = 20
NEGLIGIBLE_GAIN = 0.02
"""In nats, over the whole table."""
DAMPINGS = (1e-13, 1e-4, 1e-2, 1.0)
NUDGE = 1e-4
EXACT = 1e-9
"""A relation that is thinner than this has no noise, whatever the precision of its columns."""
FINEST = 1e-11
"""Relations that are thinner than this differ only by rounding."""


@dataclass(frozen=True, eq=False)
class Fit:
    equation: Expr
    table: Table
    noisy: tuple[int, ...]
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
        return self.derivatives.value - self.level

    @cached_property
    def scatter(self) -> float:
        return float(np.sqrt(self.residuals**2 @ self.table.weights))

    @cached_property
    def normal(self) -> Floats:
        """∇F in standardised coordinates."""
        return self.derivatives.by_column * self.table.scales[:, None]

    @cached_property
    def spread(self) -> float:
        """What the fit minimises. Infinite where F is undefined on some row."""
        return self._scatter_over_slope(self.normal[list(self.noisy)])

    @cached_property
    def thickness(self) -> float:
        """The spread with all columns allowed to scatter, which any two forms can be compared by."""
        return self._scatter_over_slope(self.normal)

    @cached_property
    def form(self) -> str:
        """The same for equations that differ only in their constants and their order."""
        return "+".join(sorted(map(skeleton, shapes_of(self.equation))))

    @cached_property
    def length(self) -> float:
        return length(self.equation)

    @cached_property
    def excess_length(self) -> float:
        return excess_length(self.equation)

    @cached_property
    def effective_size(self) -> float:
        return float(self.table.effective_sizes(self.residuals[None])[0])

    @property
    def is_noiseless(self) -> bool:
        return self.thickness < EXACT and self._cancels()

    @property
    def candidate(self) -> Candidate:
        return Candidate(self.equation, self.noisy[0] if len(self.noisy) == 1 else None)

    def sensitivities(self) -> Floats:
        """For each constant, how it moves the residuals once the change in |∇F| is divided out."""
        slopes = self.derivatives.by_constant
        if self._constants_change_slope():
            direction, steepness = self.scatter_direction()
            nudged = differentiate(self.equation, self.table.columns + NUDGE * direction).by_constant
            stretch = np.nan_to_num((nudged - slopes) / (NUDGE * steepness), posinf=0, neginf=0) @ self.table.weights
            slopes = slopes - stretch[:, None] * self.residuals
        return self.table.centred(slopes)

    def scatter_direction(self) -> tuple[Floats, Floats]:
        """At each row, the standardised unit step across the surface in the columns' units, and F's change along it."""
        normal = self.normal * [[i in self.noisy] for i in range(self.table.width)]
        steepness = np.sqrt((normal**2).sum(axis=0)) + np.finfo(float).tiny
        return normal / steepness * self.table.scales[:, None], steepness

    def _constants_change_slope(self) -> bool:
        return any(
            (term.coefficient.op == "constant" or constants_of(term.shape)) and columns_of(term.shape) & set(self.noisy)
            for term in terms(self.equation)
        )

    def _scatter_over_slope(self, normal: Floats) -> float:
        with np.errstate(all="ignore"):
            squares = (normal**2).sum(axis=0)
            slope = np.exp(np.log(squares + 1e-300) @ self.table.weights / 2)
            ratio = self.scatter / slope
        if not (np.isfinite(ratio) and np.isfinite(slope)):
            return np.inf
        return FINEST if ratio < FINEST and self._cancels() else float(ratio)

    def _cancels(self) -> bool:
        """Whether the scatter is tiny beside F's parts. Over tens of decades, any relation is thin by the scales."""
        parts = np.abs(self.table.columns * self.derivatives.by_column).sum(axis=0)
        return bool(self.scatter <= 100 * EXACT * (np.nan_to_num(parts) @ self.table.weights))


def fitted(equation: Expr, table: Table, noisy: tuple[int, ...]) -> Fit:
    return refined(Fit(equation, table, noisy))


def refined(fit: Fit, most_steps: int = MOST_STEPS) -> Fit:
    """Levenberg–Marquardt from the equation's present constants."""
    with np.errstate(all="ignore"):
        for _ in range(most_steps if constants_of(fit.equation) and np.isfinite(fit.spread) else 0):
            better = _improved(fit)
            if better is None:
                break
            fit = better
    return fit


def covariance(fit: Fit) -> Floats:
    """Of the constants: the sandwich estimate, with each one's influence on the rows taken as a correlated series."""
    if not constants_of(fit.equation):
        return np.empty((0, 0))
    slopes = np.nan_to_num(fit.sensitivities(), posinf=0, neginf=0)
    influence = regression(fit.table.whitened(slopes), slopes * fit.residuals)
    whitened = fit.table.whitened(influence) / np.sqrt(fit.table.effective_sizes(influence))[:, None]
    return whitened @ whitened.T


def regression(design: Floats, moments: Floats, damping: float = DAMPINGS[0]) -> Floats:
    """Solve the normal equations of `design`, whose rows may differ in size by many decades."""
    gram = design @ design.T
    sizes = np.sqrt(np.diag(gram)) + np.finfo(float).tiny ** 0.25
    scaled = gram / np.outer(sizes, sizes) + damping * np.eye(len(gram))
    solution: Floats = (np.linalg.solve(scaled, (moments.T / sizes).T).T / sizes).T
    return solution


def _improved(fit: Fit) -> Fit | None:
    root = np.sqrt(fit.table.weights)
    design = fit.sensitivities() * root
    moments = design @ (fit.residuals * root)
    if not np.isfinite(moments).all():
        return None
    for damping in DAMPINGS:
        step = -regression(design, moments, damping)
        if not -step @ moments * len(fit.table) / 2 > NEGLIGIBLE_GAIN * fit.scatter**2:
            return None
        trial = _stepped(fit, step)
        if trial.spread < fit.spread:
            return trial
    return None


def _stepped(fit: Fit, step: Floats) -> Fit:
    """Take the step, then let the coefficients make up for its nonlinearity, as in variable projection."""
    values = constants_of(fit.equation) + step
    trial = Fit(with_constants(fit.equation, values), fit.table, fit.noisy)
    linear = np.array(is_coefficient(fit.equation))
    if linear.all() or not linear.any():
        return trial
    shapes = fit.table.whitened(trial.derivatives.by_constant[linear])
    surprise = trial.residuals - fit.residuals - step @ fit.derivatives.by_constant
    moments = shapes @ fit.table.whitened(surprise)
    if np.isfinite(moments).all():
        values[linear] -= regression(shapes, moments)
    return Fit(with_constants(fit.equation, values), fit.table, fit.noisy)
