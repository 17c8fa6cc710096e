"""An equation as a physicist would write it: a natural leading term, round exponents and no idle digits."""

from fractions import Fraction

import numpy as np

from thalweg_degeneracy.equations.digits import rounded_to
from thalweg_degeneracy.equations.expression import (
    Expr,
    call,
    column,
    columns_of,
    constant,
    constants_of,
    joined,
    number,
    skeleton,
    uses,
    with_constants,
)
from thalweg_degeneracy.equations.forms import (
    LENGTHS,
    Term,
    from_terms,
    is_product,
    led_by,
    shape_length,
    shapes_of,
    terms,
)
from thalweg_degeneracy.fitting.fit import FINEST, Fit, fitted
from thalweg_degeneracy.samples.record import Floats

ALLOWED = 2.5
"""A constant may move this many standard errors to become round."""
CHANCE = 0.5
"""A constant may move at most CHANCE / q³ to become p/q. With more room, some fraction would always be near."""
LARGEST_ROUND = 12
UNRESOLVED = 1e-8
"""A relative change in a constant that the fit of an exact relation does not converge to."""
PRECISE = 1e-3
"""A constant with a smaller relative error is not near 10000 or 0.03 by chance."""
ODDNESS = {1: 0, -1: 0, 0.5: 0.4, 2: 0.5, -2: 0.4, -3: 0.6, -0.5: 0.7, -4: 0.7, -1.5: 0.8, 3: 1.0}
PRICE_OF_UNITS = 1.3
MAGNITUDE_FACTORS = (2.5, 5)


def arranged(fit: Fit, subject: int | None = None) -> Expr:
    """The same equation, led by the term that makes the other coefficients simplest, or else by the subject."""
    count = len(terms(fit.equation))
    options = [_in_magnitudes(led_by(fit.equation, lead)) for lead in range(count)]
    lead, *rest = terms(min(options, key=lambda equation: _awkwardness(equation, fit.noisy, subject)))
    rest.sort(key=lambda term: (len(columns_of(term.shape)), -shape_length(term.shape), -term.coefficient.value))
    equation = from_terms([lead, *rest])
    return _of_degree_one(equation) if subject is None and _has_units(equation) else equation


def rounded(fit: Fit, covariance: Floats, ambiguities: Floats | None = None) -> list[float]:
    """Fix the constants one at a time, round ones first, and let those still free make up for each."""
    values = np.array(constants_of(fit.equation))
    if whole := _dimensional_exponents(fit):
        return whole
    ambiguities = np.zeros_like(values) if ambiguities is None else ambiguities
    covariance = covariance + np.diag((FINEST * values) ** 2 + 1e-300)
    free = list(range(len(values)))
    while free:
        errors = np.sqrt(np.maximum(np.diag(covariance), (FINEST * values) ** 2 + 1e-300))
        fractions = {i: near for i in free if (near := _round_value(values[i], errors[i], ambiguities[i]))}
        if fractions:
            chosen = min(fractions, key=lambda i: (fractions[i].denominator, abs(fractions[i] - values[i]) / errors[i]))
            values[chosen] = fractions[chosen]
        else:
            chosen = free[-1]
            values[chosen] = rounded_to(values[chosen], min(errors[chosen], abs(values[chosen]) / 10))
        free.remove(chosen)
        along = covariance[chosen] / max(errors[chosen], *np.abs(covariance[chosen]) / errors)
        covariance = covariance - np.outer(along, along)
        leaves = [constant(value) if i in free else number(value) for i, value in enumerate(values)]
        values[free] = constants_of(fitted(with_constants(fit.equation, leaves), fit.table, fit.noisy).equation)
    return [float(value) for value in values]


def _round_value(value: float, error: float, ambiguity: float) -> Fraction | None:
    """A fraction that the error bar allows, or that another direction of regression would give."""
    error = max(error, UNRESOLVED * abs(value))
    for denominator in range(1, 6):
        near = Fraction(round(value * denominator), denominator)
        for reach, room in ((ALLOWED * error, CHANCE), (ambiguity + error, CHANCE / 2)):
            if 0 < abs(near.numerator) <= LARGEST_ROUND and abs(near - value) <= reach < room / denominator**3:
                return near
    near = Fraction(f"{value:.1g}")
    return near if abs(near - value) <= ALLOWED * error < PRECISE * abs(value) else None


def _awkwardness(equation: Expr, noisy: tuple[int, ...], subject: int | None) -> float:
    lead, *rest = terms(equation)
    own = columns_of(lead.shape)
    total = (
        shape_length(lead.shape)
        - LENGTHS["log"] * (lead.shape.op == "log")
        + 2.0 * sum(uses(equation)[i] - 1 for i in own)
        - 100 * (own == {subject})
    )
    is_straight = is_product(equation) or all(term.shape.op in ("column", "log", "log10") for term in (lead, *rest))
    total -= (0.8 if is_straight else 2) * (own == set(noisy))
    return total + float(np.mean([_oddness(term) for term in rest])) * (3 if is_straight else 1) if rest else total


def _oddness(term: Term) -> float:
    """Low for coefficients that people like to read. σ₈·Ωm^½ beats Ωm·σ₈², yet y / x² beats x / √y."""
    value = term.coefficient.value
    near = [oddness for liked, oddness in ODDNESS.items() if abs(value / liked - 1) < 0.06]
    return min([*near, 0.0 if term.shape.op == "log10" else 1.5 if 0 < value < 1 or value < -1 else 1.8])


def _in_magnitudes(equation: Expr) -> Expr:
    """Write a·ln x as 2.5·log₁₀ x or 5·log₁₀ x, where that is what it is."""
    parts = terms(equation)
    logarithms = [i for i, term in enumerate(parts) if term.shape.op == "log"]
    if parts[0].shape.op == "column" and len(logarithms) == 1:
        coefficient, shape = parts[logarithms[0]]
        value = coefficient.value * np.log(10)
        if any(abs(abs(value) / factor - 1) < 0.005 for factor in MAGNITUDE_FACTORS):
            parts[logarithms[0]] = Term(constant(value), call("log10", *shape.args))
    return from_terms(parts)


def _has_units(equation: Expr) -> bool:
    """Whether it is a product whose parameters are also all added up, and so share their units."""
    bases = [shape.args[0] for shape in shapes_of(equation)] if is_product(equation) else []
    total = joined("add", map(column, columns_of(equation)))
    return any(skeleton(base) == skeleton(total) for base in bases)


def _of_degree_one(product: Expr) -> Expr:
    """Raised to the power that gives it the units of its parameters, as a chirp mass has."""
    lead, *rest = parts = terms(product)
    degree = sum(term.coefficient.value for term in parts)
    scale = _near_fraction(1 / degree) if abs(degree) > 0.2 else None
    if scale is None:
        return product
    scaled = (Term(constant(scale * term.coefficient.value), term.shape) for term in rest)
    return from_terms([Term(number(scale), lead.shape), *scaled])


def _dimensional_exponents(fit: Fit) -> list[float] | None:
    """Units that come out right are worth a somewhat wider scatter, even where the error bars say otherwise."""
    near = [fraction for value in constants_of(fit.equation) if (fraction := _near_fraction(value))]
    if not _has_units(fit.equation) or len(near) < len(constants_of(fit.equation)):
        return None
    thickness = Fit(with_constants(fit.equation, near), fit.table, fit.noisy).thickness
    return near if thickness < PRICE_OF_UNITS * fit.thickness else None


def _near_fraction(value: float) -> float | None:
    fraction = float(Fraction(value).limit_denominator(6))
    return fraction if abs(fraction - value) < 0.02 * abs(value) else None
