"""A fitted equation in the user's names and units: as code, as text and in LaTeX."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from thalweg_degeneracy.detector.space import Space
from thalweg_degeneracy.equations.calculus import evaluate
from thalweg_degeneracy.equations.digits import plainest
from thalweg_degeneracy.equations.expression import (
    Expr,
    call,
    column,
    columns_of,
    constants_of,
    number,
    with_columns,
    with_constants,
    with_sums_in_order,
)
from thalweg_degeneracy.equations.forms import Term, as_product, components, from_terms, is_product, terms
from thalweg_degeneracy.equations.printing import LATEX, TEXT, Style, code, render, render_measurement
from thalweg_degeneracy.fitting.fit import Fit
from thalweg_degeneracy.labels import latex_label, short_name
from thalweg_degeneracy.result import Equation, Formula
from thalweg_degeneracy.samples import Parameter

SHOWN_PRECISION = 1e-9
LARGEST_LOGARITHM = 100


@dataclass(frozen=True)
class Writer:
    space: Space
    columns: Sequence[int]
    """In the space, for each column of the fit's table."""
    order: Sequence[int]
    """The table's columns that become p0, p1, ..."""

    @property
    def names(self) -> list[str]:
        return self.space.names(self.columns[i] for i in self.order)

    def formula(self, fit: Fit) -> Formula:
        shown = as_shown(fit)
        return Formula(expression=code(self._in_own_terms(shown.equation)), constant=shown.level, scatter=shown.scatter)

    def equation(self, written: Fit, length: float, subject: int | None = None) -> Equation:
        """A definition is solved for its subject, where it can be."""
        shown = as_shown(written)
        sides = None if subject is None else _solved(written, subject)

        def statement(names: list[str], style: Style) -> str:
            if sides:
                return " = ".join(render(self._in_own_terms(side), names, style) for side in sides)
            measured = render_measurement(shown.level, shown.scatter, style)
            return f"{render(self._in_own_terms(shown.equation), names, style)} = {measured}"

        return Equation(
            **self.formula(written).model_dump(),
            text=statement(self._spelt(short_name), TEXT),
            latex=statement(self._spelt(latex_label), LATEX),
            length=length,
            thickness=written.thickness,
        )

    def form(self, fit: Fit) -> str:
        count, first = len(constants_of(fit.equation)), len(self.order)
        symbolic = with_constants(self._in_own_terms(fit.equation), map(column, range(first, first + count)))
        names = self._spelt(short_name) + [f"c{i + 1}" for i in range(count)]
        return render(as_product(symbolic) if _reads_as_product(fit) else symbolic, names, TEXT)

    def components(self, fit: Fit) -> list[str] | None:
        parts = components(fit.equation)
        return [code(self._in_own_terms(parts[i])) for i in self.order] if parts else None

    def _spelt(self, spelling: Callable[[Parameter, Sequence[Parameter]], str]) -> list[str]:
        parameters = self.space.parameters
        return [spelling(parameters[self.columns[i]], parameters) for i in self.order]

    def _in_own_terms(self, expr: Expr) -> Expr:
        coordinates = self.space.coordinates
        own = {i: coordinates[self.columns[i]].applied_to(column(place)) for place, i in enumerate(self.order)}
        return with_sums_in_order(with_columns(expr, own))


def as_shown(fit: Fit) -> Fit:
    """A sum of logarithms is shown as a product."""
    return Fit(as_product(fit.equation), fit.table, fit.noisy) if _reads_as_product(fit) else fit


def _reads_as_product(fit: Fit) -> bool:
    return is_product(fit.equation) and fit.scatter < 0.5 and np.abs(fit.derivatives.value).max() < LARGEST_LOGARITHM


def _solved(written: Fit, subject: int) -> tuple[Expr, Expr] | None:
    """The two sides of a definition, with its subject alone on the left."""
    (_, left), *rest = terms(written.equation)
    if not rest or columns_of(left) != {subject} or subject in columns_of(from_terms(rest)):
        return None
    right = from_terms(Term(-term.coefficient, term.shape) for term in rest)
    reach = 3 * written.scatter
    if left.op == "log" and abs(written.level) < LARGEST_LOGARITHM:
        factor = plainest(np.exp(written.level), np.exp(written.level) * max(reach, SHOWN_PRECISION))
        return left.args[0], number(factor) * (as_product(right) if is_product(right) else call("exp", right))
    offset = plainest(written.level, max(reach, SHOWN_PRECISION * np.abs(evaluate(left, written.table.columns)).max()))
    return left, right + offset if offset else right
