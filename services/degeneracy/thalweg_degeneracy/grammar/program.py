"""A form compiled for fitting: its value on a set of points, and its slope along each number that is let go."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from thalweg_degeneracy.equations.calculus import FUNCTIONS, raised
from thalweg_degeneracy.grammar.forms import BRACKETS, LARGEST_LOGARITHM, Factor, Path, Sum, Term, sums
from thalweg_degeneracy.grammar.numbers import ROUND_COEFFICIENTS, is_round
from thalweg_degeneracy.samples.record import Floats


@dataclass(frozen=True, eq=False)
class Points:
    columns: Floats
    """(columns, rows)."""
    positive: frozenset[int]
    """The columns that may take any exponent. A stray row on which one is negative is undefined there."""

    @cached_property
    def logarithms(self) -> Floats:
        sizes = np.abs(self.columns)
        return np.asarray(np.log(np.maximum(sizes, 1e-100 * sizes.max(axis=1, keepdims=True))))

    @cached_property
    def centres(self) -> Floats:
        return np.asarray(self.logarithms.mean(axis=1))

    @cached_property
    def deviations(self) -> Floats:
        return self.logarithms - self.centres[:, None]

    @cached_property
    def negative(self) -> Floats | None:
        return (self.columns < 0).astype(float) if self.columns.min() < 0 else None

    def monomials(self, exponents: Floats) -> Floats:
        """(monomials, rows), from (monomials, columns)."""
        sizes: Floats = np.exp(exponents @ self.logarithms)
        if self.negative is None:
            return sizes
        flips = exponents @ self.negative
        return np.asarray(np.where(flips % 1, np.nan, sizes * (1 - 2 * (flips % 2))))

    def values_of(self, *terms: Term) -> Floats:
        """Of their sum."""
        if terms not in self._values:
            self._values[terms] = Program(terms, self).term_values[: len(terms)].sum(axis=0)
        return self._values[terms]

    @cached_property
    def _values(self) -> dict[Sum, Floats]:
        return {}


class Freedom(NamedTuple):
    """What is let go, beside the numbers that are not round."""

    coefficients: bool = False
    exponents: bool = False
    """Each term may then take up any positive column."""
    powers: bool = False
    rigid: frozenset[Term] = frozenset()
    """Terms that keep their round numbers all the same."""


FITTED_ONLY, COEFFICIENTS, EVERYTHING = Freedom(), Freedom(coefficients=True), Freedom(True, True, True)


class Program:
    """The free numbers are the coefficients' multipliers, then changes in exponents, then changes in powers."""

    def __init__(self, form: Sum, points: Points, freedom: Freedom = FITTED_ONLY, held: int | None = None) -> None:
        """The exponents of the column `held` are never free."""
        self.points, self.sums = points, sums(form)
        self.terms = [term for _, terms in self.sums for term in terms]
        self.factors = [(k, each) for k, term in enumerate(self.terms) for each in term.factors]
        ends = np.cumsum([len(terms) for _, terms in self.sums]).tolist()
        self.spans = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
        self._exponents = np.array([term.exponents for term in self.terms])
        self._start = points.monomials(self._exponents) * np.array([[term.coefficient] for term in self.terms])
        self._powers = [each.power for _, each in self.factors]
        self._evaluate(self._start.copy(), self._powers)
        self._choose_free(freedom, held)

    def _choose_free(self, freedom: Freedom, held: int | None) -> None:
        """Brackets can trade any monomial with their term, so one term within them stays as it is."""
        fixed_scale, fixed_shape = set(), {k for k, term in enumerate(self.terms) if term.is_constant}
        self.free_powers = []
        for j, ((owner, factor), span) in enumerate(zip(self.factors, self.spans[1:], strict=True)):
            members = range(span.start, span.stop)
            is_power = factor.function in (BRACKETS, "abs")
            if is_power or self._trades_with_offset(owner):
                sizes = np.abs(self.term_values).sum(axis=1)
                largest = max(members, key=lambda k: (abs(self.terms[k].coefficient) == 1, sizes[k]))
                fixed_scale.add(largest)
                fixed_shape |= {largest} if is_power and fixed_shape.isdisjoint(members) else set()
            may_vary = factor.function == "abs" or (factor.function != "exp" and not self._bases[j].min() <= 0)
            if may_vary and (freedom.powers or not is_round(factor.power)):
                self.free_powers.append(j)
        self.free_coefficients, self.free_exponents = [], []
        columns = sorted(self.points.positive - {held})
        for k, term in enumerate(self.terms):
            is_loose = not freedom.rigid or term not in freedom.rigid
            if k not in fixed_scale and (
                (freedom.coefficients and is_loose) or abs(term.coefficient) not in ROUND_COEFFICIENTS
            ):
                self.free_coefficients.append(k)
            if freedom.exponents and is_loose:
                self.free_exponents += [(k, i) for i in columns if k not in fixed_shape]
            else:
                self.free_exponents += [(k, i) for i in columns if not is_round(term.exponents[i])]
        self._owners, self.exponent_columns = np.array(self.free_exponents, dtype=np.intp).reshape(-1, 2).T
        # Where the coefficient is free, an exponent turns about the column's centre, which makes the two independent.
        self._origins = np.tile(self.points.centres, (len(self.terms), 1))
        self._origins[self.free_coefficients] = 0
        self._logarithms = (
            self.points.deviations[self.exponent_columns] + self._origins[self._owners, self.exponent_columns, None]
        )
        first, second = len(self.free_coefficients), len(self.free_coefficients) + len(self.free_exponents)
        self.parts = slice(0, first), slice(first, second), slice(second, second + len(self.free_powers))
        self.start = np.zeros(self.parts[2].stop)
        self.start[:first] = 1

    def _trades_with_offset(self, k: int) -> bool:
        """Whether this term is a lone logarithm beside a constant, so that a scale within it changes nothing."""
        (siblings,) = (self.terms[span] for span in self.spans if span.start <= k < span.stop)
        return self.terms[k].logarithm_of is not None and any(each.is_constant for each in siblings)

    def __call__(self, values: Floats) -> Floats:
        self._multipliers = values[self.parts[0]]
        terms, powers = self._start.copy(), list(self._powers)
        terms[self.free_coefficients] *= self._multipliers[:, None]
        if self.free_exponents:
            changes = self._changes(values)
            terms *= np.exp(changes @ self.points.deviations + (changes * self._origins).sum(axis=1, keepdims=True))
        for j, change in zip(self.free_powers, values[self.parts[2]].tolist(), strict=True):
            powers[j] += change
        return self._evaluate(terms, powers)

    def sensitivities(self, outer: Floats | float = 1.0) -> tuple[list[Floats], Floats]:
        """At the last values: the slope along an addition to each sum, and along the logarithm of each term."""
        by_sum, by_term = [outer * np.ones(self.term_values.shape[1])], self.term_values.copy()
        by_term[self.spans[0]] *= outer
        for j, (k, factor) in enumerate(self.factors):
            slope = by_term[k] * self._last_powers[j]
            if factor.function not in (BRACKETS, "exp"):
                slope *= FUNCTIONS[factor.function].slope(self._arguments[j], self._bases[j])
            by_sum.append(slope if factor.function == "exp" else slope / self._bases[j])
            by_term[self.spans[j + 1]] *= by_sum[-1]
        return by_sum, by_term

    def jacobian(self, outer: Floats | float = 1.0) -> Floats:
        """(free numbers, rows) at the last values, times the slope of whatever takes the form's value."""
        by_term = self.sensitivities(outer)[1]
        jacobian = np.empty((len(self.start), by_term.shape[1]))
        np.divide(by_term[self.free_coefficients], self._multipliers[:, None], out=jacobian[self.parts[0]])
        np.multiply(by_term[self._owners], self._logarithms, out=jacobian[self.parts[1]])
        for row, j in enumerate(self.free_powers, self.parts[2].start):
            jacobian[row] = by_term[self.factors[j][0]] * np.log(self._bases[j])
        return jacobian

    def numbers(self, values: Floats) -> tuple[Floats, Floats]:
        """Each free number as it is written, and its change for a unit change in its value."""
        shifts = ((self._changes(values) * (self._origins - self.points.centres)).sum(axis=1))[self.free_coefficients]
        units = np.ones(len(values))
        units[self.parts[0]] = [self.terms[k].coefficient for k in self.free_coefficients]
        units[self.parts[0]] *= np.exp(shifts.clip(-LARGEST_LOGARITHM / 2, LARGEST_LOGARITHM / 2))
        written = values * units
        written[self.parts[1]] += self._exponents[self._owners, self.exponent_columns]
        written[self.parts[2]] += [self._powers[j] for j in self.free_powers]
        return written, units

    def written_jacobian(self, numbers: Floats, units: Floats) -> Floats:
        """Of the written numbers along the values. A coefficient makes up for its exponents' turning."""
        jacobian = np.diag(units)
        turning = np.equal.outer(self.free_coefficients, self._owners) * self.points.centres[self.exponent_columns]
        jacobian[self.parts[0], self.parts[1]] = -numbers[self.parts[0], None] * turning
        return jacobian

    def form(self, numbers: Floats) -> Sum:
        """With these for its free numbers, as they are written."""
        coefficients, exponents = np.array([term.coefficient for term in self.terms]), self._exponents.copy()
        powers = np.array(self._powers)
        coefficients[self.free_coefficients] = numbers[self.parts[0]]
        exponents[self._owners, self.exponent_columns] = numbers[self.parts[1]]
        powers[self.free_powers] = numbers[self.parts[2]]
        terms = [Term(c, tuple(each)) for c, each in zip(coefficients.tolist(), exponents.tolist(), strict=True)]
        for j in reversed(range(len(self.factors))):
            k, factor = self.factors[j]
            built = Factor(factor.function, tuple(terms[self.spans[j + 1]]), float(powers[j]))
            terms[k] = terms[k]._replace(factors=(built, *terms[k].factors))
        return tuple(terms[self.spans[0]])

    @property
    def term_paths(self) -> list[Path]:
        return [(*path, i) for path, terms in self.sums for i in range(len(terms))]

    def _changes(self, values: Floats) -> Floats:
        changes = np.zeros(self._exponents.shape)
        changes[self._owners, self.exponent_columns] = values[self.parts[1]]
        return changes

    def _evaluate(self, terms: Floats, powers: list[float]) -> Floats:
        """From the innermost factor outwards."""
        arguments, bases = [], []
        for j in reversed(range(len(self.factors))):
            k, factor = self.factors[j]
            arguments.append(argument := terms[self.spans[j + 1]].sum(axis=0))
            bases.append(argument if factor.function == BRACKETS else FUNCTIONS[factor.function].value(argument))
            terms[k] *= raised(bases[-1], powers[j])
        self.term_values, self._last_powers = terms, powers
        self._arguments, self._bases = arguments[::-1], bases[::-1]
        return np.asarray(terms[self.spans[0]].sum(axis=0))
