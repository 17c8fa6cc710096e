"""Degeneracies in the Gaussian picture: a Fisher or covariance matrix at a fiducial point, with no samples."""

from typing import Annotated, Self

import numpy as np
from pydantic import ConfigDict, Field, JsonValue, model_validator

from thalweg_degeneracy.equations.digits import rounded_to
from thalweg_degeneracy.equations.expression import call, column, number
from thalweg_degeneracy.equations.forms import Term, as_product, from_terms
from thalweg_degeneracy.equations.printing import LATEX, TEXT, Style, code, latex_name, render, render_measurement
from thalweg_degeneracy.samples.limits import MAX_NAME_LENGTH
from thalweg_degeneracy.samples.record import Floats, column_index
from thalweg_physics.fisher import Combination as Axis
from thalweg_physics.fisher import Fisher
from thalweg_service.errors import InvalidInputError
from thalweg_service.schema import Record, Strict

MAX_SIZE = 100
DAMAGE = 0.05
"""Rounding a coefficient may add this share of the combination's error, in quadrature."""

Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
Names = Annotated[list[Name], Field(min_length=1, max_length=MAX_SIZE)]
Row = Annotated[list[Annotated[float, Field(ge=-1e100, le=1e100)]], Field(min_length=1, max_length=MAX_SIZE)]
Matrix = Annotated[list[Row], Field(min_length=1, max_length=MAX_SIZE)]

_EXAMPLE: JsonValue = {
    "param_names": ["omegam", "sigma8"],
    "fiducial": [0.3, 0.8],
    "covariance": [[9e-4, -1.2e-3], [-1.2e-3, 1.7e-3]],
}


class MatrixRequest(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    param_names: Names
    fiducial: Row
    fisher: Matrix | None = None
    covariance: Matrix | None = None
    """Give this or `fisher`."""
    params: Names | None = None
    """Keep these parameters, and marginalise over the rest."""
    log_mode: bool | None = None
    """Whether to write power laws. By default they are, if every parameter is positive to three standard deviations."""

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if (self.fisher is None) == (self.covariance is None):
            raise ValueError("give exactly one of fisher and covariance")
        size = len(self.param_names)
        if any(len(row) != size for row in [self.fiducial, *(self.fisher or self.covariance or [])]):
            raise ValueError(f"the fiducial point and each row of the matrix need {size} numbers, one for each name")
        return self


class Combination(Record):
    parameters: list[str]
    expression: str
    """F, for SymPy, in which p0, p1, ... stand for `parameters`."""
    constant: float
    """F at the fiducial point."""
    scatter: float | None
    """The error of F as written, or None where the matrix says nothing about it."""
    text: str
    latex: str
    coefficients: dict[str, float]
    """Unrounded, for every parameter. In a power law they are the exponents."""


class Combinations(Record):
    combinations: list[Combination]
    """Uncorrelated, from the best constrained to the worst."""
    errors: dict[str, float | None]
    """Of each parameter, with the others marginalised."""
    log_mode: bool


def combinations(request: MatrixRequest) -> Combinations:
    """The principal axes of a Fisher or covariance matrix, as equations in the parameters' own units.

    The axes are found in units of each parameter's conditional error, so they depend on neither units nor order.
    """
    names = request.params or request.param_names
    point = np.array([request.fiducial[column_index(request.param_names, name)] for name in names])
    try:
        with np.errstate(over="raise", invalid="raise"):
            fisher = _fisher(request).marginalised(names)
            covariance, errors = fisher.covariance(), fisher.errors()
            is_positive = (point > 3 * np.where(np.isfinite(errors), errors, 0)).all()
            in_logs = bool(is_positive if request.log_mode is None else request.log_mode)
            found = [_written(axis, covariance, point, in_logs) for axis in fisher.combinations(point, in_logs)]
    except (ValueError, FloatingPointError) as error:
        raise InvalidInputError(f"This matrix cannot be used: {error}.") from error
    known = {name: float(error) if np.isfinite(error) else None for name, error in zip(names, errors, strict=True)}
    return Combinations(combinations=found, errors=known, log_mode=in_logs)


def _fisher(request: MatrixRequest) -> Fisher:
    if request.covariance is None:
        return Fisher(tuple(request.param_names), np.array(request.fisher))
    return Fisher.from_covariance(request.param_names, request.covariance)


def _written(axis: Axis, covariance: Floats, point: Floats, in_logs: bool) -> Combination:
    slopes = 1 / point if in_logs else np.ones_like(point)
    coefficients, error = _rounded(axis, covariance, slopes)
    used = np.flatnonzero(coefficients)
    shapes = [call("log", column(i)) if in_logs else column(i) for i in range(len(used))]
    equation = from_terms(map(Term, map(number, coefficients[used]), shapes, strict=True))
    level = float(coefficients @ (np.log(point) if in_logs else point))
    if in_logs and abs(level) < 100:
        equation, level, error = as_product(equation), np.exp(level), error * np.exp(level)
    names, scatter = [axis.names[i] for i in used], error if np.isfinite(error) else None

    def statement(labels: list[str], style: Style, unconstrained: str) -> str:
        left = render(equation, labels, style)
        return f"{left} = {render_measurement(level, scatter, style)}" if scatter else left + unconstrained

    return Combination(
        parameters=names,
        expression=code(equation),
        constant=level,
        scatter=scatter,
        text=statement(names, TEXT, " is unconstrained"),
        latex=statement([latex_name(name) for name in names], LATEX, r"\ \mathrm{is\ unconstrained}"),
        coefficients=dict(zip(axis.names, axis.coefficients.tolist(), strict=True)),
    )


def _rounded(axis: Axis, covariance: Floats, slopes: Floats) -> tuple[Floats, float]:
    """The coefficients to the digits that matter, and the error of the combination that they give."""
    if not np.isfinite(covariance).all():
        # A singular matrix leaves no room for error: the least change mixes in what is unconstrained.
        return np.array([rounded_to(value, abs(value), 12) for value in axis.coefficients]), axis.error
    steps = DAMAGE * axis.error / (np.sqrt(np.diag(covariance)) * np.abs(slopes))
    values = np.array([rounded_to(value, step) for value, step in zip(axis.coefficients, steps, strict=True)])
    values = values if values.any() else axis.coefficients
    return values, float(np.sqrt((values * slopes) @ covariance @ (values * slopes)))
