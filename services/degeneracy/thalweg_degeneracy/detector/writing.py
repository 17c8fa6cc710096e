"""A fitted equation in the user's names and units: as code, as text and in LaTeX."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from thalweg_degeneracy.detector.coordinates import Coordinate
from thalweg_degeneracy.equations.calculus import evaluate
from thalweg_degeneracy.equations.digits import plainest
from thalweg_degeneracy.equations.expression import (
    Expr,
    call,
    column,
    columns_of,
    constants_of,
    joined,
    number,
    operands,
    with_columns,
    with_constants,
    with_sums_in_order,
)
from thalweg_degeneracy.equations.forms import (
    Term,
    as_product,
    components,
    from_terms,
    is_product,
    is_weighted_sum,
    terms,
)
from thalweg_degeneracy.equations.printing import LATEX, TEXT, Style, code, render, render_measurement, render_number
from thalweg_degeneracy.fitting.fit import Fit
from thalweg_degeneracy.grammar.forms import LARGEST_LOGARITHM
from thalweg_degeneracy.labels import latex_label, short_name
from thalweg_degeneracy.result import Equation, Formula, Pivoted
from thalweg_degeneracy.samples import Parameter
from thalweg_degeneracy.screening.precision import TOLERANCE
from thalweg_degeneracy.table import RESOLUTION


@dataclass(frozen=True)
class Writer:
    parameters: Sequence[Parameter]
    """For each column of the fit's table."""
    coordinates: Sequence[Coordinate]
    order: Sequence[int]
    """The table's columns that become p0, p1, ..."""
    among: Sequence[Parameter]
    """All that a short name must tell these from."""
    remarks: Sequence[str] = ()
    """What must be said wherever the equation is shown."""

    @property
    def names(self) -> list[str]:
        return [self.parameters[i].name for i in self.order]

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
            return self._measured(render(self._in_own_terms(shown.equation), names, style), shown, style)

        text, latex = self._both(statement)
        return Equation(
            **self.formula(written).model_dump(), text=text, latex=latex, length=length, thickness=written.thickness
        )

    def pivoted(self, fit: Fit, errors: Sequence[float]) -> Pivoted | None:
        """For a power law whose first exponent is 1, about a round value near the middle of each other parameter."""
        if not _reads_as_product(fit) or any(self.coordinates[i] != Coordinate() for i in self.order):
            return None
        lead, *rest = parts = terms(fit.equation)
        if (
            any(term.shape.args[0].op != "column" for term in parts)
            or lead.coefficient.value != 1
            or len(rest) != len(errors)
        ):
            return None
        places, table = [term.shape.args[0].value for term in rest], fit.table.ungrouped()
        pivots = [plainest(table.means[i], min(table.scales[i] / 2, table.means[i] / 4)) for i in places]
        scaled = {i: column(i) / pivot for i, pivot in zip(places, pivots, strict=True)}
        shown = Fit(with_columns(as_product(fit.equation), scaled), fit.table, fit.scatter_in)

        def statement(names: list[str], style: Style) -> str:
            factors = [render(column(self.order.index(lead.shape.args[0].value)), names, style)]
            for i, pivot, term, error in zip(places, pivots, rest, errors, strict=True):
                base = style.brackets.format(style.over.format(names[self.order.index(i)], render_number(pivot, style)))
                exponent = render_measurement(term.coefficient.value, error, style)
                factors.append(style.power.format(base, style.brackets.format(exponent) if style.is_flat else exponent))
            return self._measured(style.times.join(factors), shown, style)

        text, latex = self._both(statement)
        return Pivoted(text=text, latex=latex)

    def form(self, fit: Fit, constants: Sequence[str] | None = None) -> str:
        """With c1, c2, ... for its constants, unless they have names."""
        count, first = len(constants_of(fit.equation)), len(self.order)
        symbolic = with_constants(self._in_own_terms(fit.equation), map(column, range(first, first + count)))
        names = [*self._spelt(short_name), *(constants or (f"c{i + 1}" for i in range(count)))]
        return render(as_product(symbolic) if _reads_as_product(fit) else symbolic, names, TEXT)

    def components(self, fit: Fit) -> list[str] | None:
        parts = components(fit.equation) if is_weighted_sum(fit.equation) else None
        return [code(self._in_own_terms(parts[i])) for i in self.order] if parts else None

    def remarking(self, *remarks: str) -> Writer:
        return replace(self, remarks=(*self.remarks, *remarks))

    def _both(self, statement: Callable[[list[str], Style], str]) -> tuple[str, str]:
        text, latex = statement(self._spelt(short_name), TEXT), statement(self._spelt(latex_label), LATEX)
        if not self.remarks:
            return text, latex
        remark = f"({'; '.join(self.remarks)})"
        return f"{text} {remark}", latex + r"\quad\mathrm{" + remark.replace(" ", r"\ ").replace("%", r"\%") + "}"

    @staticmethod
    def _measured(left: str, shown: Fit, style: Style) -> str:
        """Each group has a constant of its own, so that only the scatter can be given."""
        if shown.table.groups is None:
            return f"{left} = {render_measurement(shown.level, shown.scatter, style)}"
        constant = "const" if style.is_flat else r"\mathrm{const}"
        return f"{left} = {style.measured.format(constant, render_number(float(f'{shown.scatter:.2g}'), style))}"

    def _spelt(self, spelling: Callable[[Parameter, Sequence[Parameter]], str]) -> list[str]:
        return [spelling(self.parameters[i], self.among) for i in self.order]

    def _in_own_terms(self, expr: Expr) -> Expr:
        own = {i: self.coordinates[i].applied_to(column(place)) for place, i in enumerate(self.order)}
        return with_sums_in_order(with_columns(expr, own))


def as_shown(fit: Fit) -> Fit:
    """A sum of logarithms is shown as a product."""
    if not _reads_as_product(fit):
        return fit
    factors = map(_with_own_sign, operands("mul", as_product(fit.equation)))
    return Fit(joined("mul", factors), fit.table, fit.scatter_in)


def _with_own_sign(power: Expr) -> Expr:
    """A negative column needs its sign turned only under a fractional exponent."""
    match power.args:
        case Expr("mul", (Expr("number", _, -1), base)), Expr("number", _, exponent) if exponent.is_integer():
            return base ** float(exponent)
    return power


def _reads_as_product(fit: Fit) -> bool:
    """Unless it scatters by half an e-fold, which a ± does not describe, or its square would overflow."""
    is_narrow = fit.scatter < 0.5 and np.abs(fit.derivatives.value).max() < LARGEST_LOGARITHM / 3
    return is_weighted_sum(fit.equation) and is_product(fit.equation) and bool(is_narrow)


def _solved(written: Fit, subject: int) -> tuple[Expr, Expr] | None:
    """The two sides of a definition, with its subject alone on the left."""
    if not is_weighted_sum(written.equation):
        return None
    (_, left), *rest = terms(written.equation)
    if not rest or columns_of(left) != {subject} or subject in columns_of(from_terms(rest)):
        return None
    right = from_terms(Term(-term.coefficient, term.shape) for term in rest)
    reach = TOLERANCE * max(
        written.scatter, TOLERANCE * RESOLUTION * np.abs(evaluate(left, written.table.columns)).max()
    )
    if left.op == "log" and abs(written.level) < LARGEST_LOGARITHM:
        factor = plainest(np.exp(written.level), np.exp(written.level) * reach)
        return left.args[0], number(factor) * (as_product(right) if is_product(right) else call("exp", right))
    offset = plainest(written.level, reach)
    return left, right + offset if offset else right
