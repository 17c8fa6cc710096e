"""One form fitted to one response: let go of all its numbers, fit them, and make round those that can be."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from thalweg_degeneracy.equations.expression import Expr
from thalweg_degeneracy.fitting import snapping
from thalweg_degeneracy.fitting.fit import Fit
from thalweg_degeneracy.fitting.likelihood import MOST_STEPS, AcrossSurface, Estimate, Residuals, inverse, maximised
from thalweg_degeneracy.fitting.snapping import snapped
from thalweg_degeneracy.grammar.algebra import simplified, skeleton
from thalweg_degeneracy.grammar.equation import as_equation
from thalweg_degeneracy.grammar.forms import Sum, Term, columns_in, is_plane, power_term
from thalweg_degeneracy.grammar.length import length, sum_length
from thalweg_degeneracy.grammar.program import COEFFICIENTS, EVERYTHING, FITTED_ONLY, Freedom, Points, Program
from thalweg_degeneracy.samples.record import Floats
from thalweg_degeneracy.table import RESOLUTION, Table

EXPONENT_REACH = 0.5
"""A priori, a change in one exponent scatters its term by about this many e-folds. Tuned on the Feynman laws."""
USUAL_NUMBERS = 25
"""Up to so many free numbers, the calls into NumPy take a fit's time. A larger fit counts as several."""


class Response(NamedTuple):
    """The left side of lead = form, and how it scatters."""

    column: int
    lead: Term
    """The column itself, unless the equation is implicit."""
    is_relative: bool = False
    is_implicit: bool = False
    """Whether all columns scatter. The form may then hold the lead's column too."""

    @classmethod
    def of(cls, column: int, width: int, is_relative: bool = False) -> Response:
        return cls(column, power_term(column, 1, width), is_relative)


class FormResiduals:
    def __init__(self, program: Program, response: Response) -> None:
        self.program, self.start, self._is_relative = program, program.start, response.is_relative
        self._observed = program.points.values_of(response.lead)

    def __call__(self, values: Floats) -> Floats:
        self.fitted = self.program(values)
        return np.log(self._observed / self.fitted) if self._is_relative else self._observed - self.fitted

    @property
    def slope(self) -> Floats | float:
        """Of a residual along the form's value."""
        return -1 / self.fitted if self._is_relative else -1.0

    def jacobian(self) -> Floats:
        return self.program.jacobian(self.slope)


@dataclass(frozen=True, eq=False)
class Regression:
    table: Table
    response: Response
    program: Program
    model: Residuals
    estimate: Estimate
    misfit: float
    """Minus the information that the form gives about its response, in nats; or ln thickness, if it is implicit."""

    @cached_property
    def form(self) -> Sum:
        return self.program.form(self.program.numbers(self.estimate.values)[0])

    @cached_property
    def length(self) -> float:
        return sum_length((self.response.lead,)) + length(self.form, self.response.is_relative)

    @cached_property
    def columns(self) -> frozenset[int]:
        return columns_in(self.form) | {self.response.column}

    @cached_property
    def equation(self) -> Expr:
        """F of F = c."""
        return as_equation(self.response.lead, self.form, self.response.is_relative, self.program.points)

    @cached_property
    def fit(self) -> Fit:
        scatter_in = tuple(sorted(self.columns)) if self.response.is_implicit else (self.response.column,)
        return Fit(self.equation, self.table, scatter_in)

    @property
    def information(self) -> float:
        """In nats. Across a standardised pair, the scatter is that of either column over √2."""
        return -self.misfit - float(np.log(2)) / 2 * self.response.is_implicit

    @cached_property
    def is_plane(self) -> bool:
        return is_plane(self.form)

    @property
    def is_folded(self) -> bool:
        return self.response.is_implicit and self.fit.without_strays.is_folded

    @cached_property
    def key(self) -> Hashable:
        return self.response, skeleton(self.form)


class Regressor:
    """Fits forms to one table."""

    def __init__(self, table: Table, positive: frozenset[int], entropies: Floats) -> None:
        self.table, self.entropies = table, entropies
        self.points = Points(table.columns, positive)
        self.fits = 0.0
        """So far. It is a measure of time that is the same on every machine."""

    def fitted(
        self, response: Response, form: Sum, freedom: Freedom = FITTED_ONLY, steps: int = MOST_STEPS
    ) -> Regression | None:
        if not form or (response.is_implicit and not columns_in(form) - {response.column}):
            return None
        programs = []

        def residuals_at(columns: Floats) -> FormResiduals:
            points = self.points if columns is self.table.columns else Points(columns, self.points.positive)
            programs.append(Program(form, points, freedom, held=response.column))
            return FormResiduals(programs[0], response)

        if response.is_implicit:
            model: Residuals = AcrossSurface(residuals_at, self.table, sorted(columns_in(form) | {response.column}))
        else:
            model = residuals_at(self.table.columns)
        return self._regression(response, programs[0], model, steps)

    def continued(self, regression: Regression) -> Regression | None:
        return self._regression(
            regression.response, regression.program, regression.model, MOST_STEPS, regression.estimate.values
        )

    def rounded(self, regression: Regression, coefficients: bool, temperature: float = 1) -> Sum:
        """Its form, simplified, with round exponents, and with round coefficients if asked."""
        program, estimate = regression.program, regression.estimate
        numbers, units = program.numbers(estimate.values)
        first, count = program.parts[1].start, len(numbers)
        if not count:
            return regression.form
        # A coefficient that can be traded for another may make up for a rounding only within about its own size.
        reach = np.where(np.arange(count) < first, 1 / (estimate.values**2 + 1e-300), 0)
        covariance = inverse(estimate.curvature / temperature + np.diag(reach))
        if coefficients:
            jacobian = program.written_jacobian(numbers, units)
            kinds = [(snapping.COEFFICIENTS, range(first)), (snapping.EXPONENTS, range(first, count))]
            numbers = snapped(numbers, jacobian @ covariance @ jacobian.T, kinds)
        else:
            offsets = (numbers - estimate.values) * (np.arange(count) >= first)
            rounded = snapped(estimate.values + offsets, covariance, [(snapping.EXPONENTS, range(first, count))])
            numbers = np.r_[program.numbers(rounded - offsets)[0][:first], rounded[first:]]
        return simplified(program.form(numbers), self.points.positive) if np.isfinite(numbers).all() else ()

    def settled(self, response: Response, form: Sum, temperature: float = 1) -> Regression | None:
        """From a form whose exponents are round, to one whose coefficients are too."""
        loose = self.fitted(response, form, COEFFICIENTS)
        return loose and self.fitted(response, self.rounded(loose, True, temperature))

    def polished(self, response: Response, form: Sum) -> Regression | None:
        relaxed = self.fitted(response, form, EVERYTHING)
        return relaxed and self.settled(response, self.rounded(relaxed, coefficients=False))

    def _regression(
        self, response: Response, program: Program, model: Residuals, steps: int, start: Floats | None = None
    ) -> Regression | None:
        i, precisions = response.column, np.zeros(len(program.start))
        precisions[program.parts[1]] = self._log_variances[program.exponent_columns] / EXPONENT_REACH**2
        is_plain = not (response.is_relative or response.is_implicit)
        resolution = RESOLUTION * (self.table.scales[i] if is_plain else 1)
        estimate = maximised(model, self.table, resolution, steps, start, precisions)
        self.fits += max(len(program.start) / USUAL_NUMBERS, 1)
        if estimate is None or not np.isfinite(estimate.log_scatter):
            return None
        jacobian = self._log_sizes[i] if response.is_relative else 0
        misfit = estimate.log_scatter + (0 if response.is_implicit else jacobian - self.entropies[i])
        return Regression(self.table, response, program, model, estimate, misfit)

    @cached_property
    def _log_sizes(self) -> Floats:
        return np.asarray(self.points.logarithms @ self.table.weights)

    @cached_property
    def _log_variances(self) -> Floats:
        return np.asarray((self.points.deviations**2).mean(axis=1))
