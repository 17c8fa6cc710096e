"""Which numbers become round: those for which that shortens the description by more than it costs in likelihood."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from thalweg_degeneracy.grammar.length import TERM, USE
from thalweg_degeneracy.grammar.numbers import ROUND_COEFFICIENTS, ROUND_EXPONENTS
from thalweg_degeneracy.samples.record import Floats

PRECISE = 8.0
"""A coefficient is taken for a multiple of π only if it has so many nats, which is an error under 0.3%."""


class RoundNumbers(NamedTuple):
    values: Floats
    prices: Floats
    unit: float
    """A fitted number's digits are counted from this size, or from its own if that is larger."""

    @classmethod
    def of(cls, sizes: Mapping[float, float], zero: float, unit: float) -> RoundNumbers:
        prices = {0.0: zero, **sizes, **{-size: price for size, price in sizes.items()}}
        return cls(np.array(list(prices)), np.array(list(prices.values())), unit)


EXPONENTS = RoundNumbers.of(ROUND_EXPONENTS, zero=-USE, unit=1)
COEFFICIENTS = RoundNumbers.of(ROUND_COEFFICIENTS, zero=-TERM - USE, unit=0)


def snapped(numbers: Floats, covariance: Floats, kinds: Sequence[tuple[RoundNumbers, Sequence[int]]]) -> Floats:
    """Fix them one at a time, the surest first, and let the others make up for each as their covariance says.

    `kinds` pairs a set of round numbers with the places that may take one of them.
    """
    numbers, covariance = numbers.copy(), covariance.copy()
    most = max(len(kind.values) for kind, _ in kinds)
    values, prices = np.zeros((len(numbers), most)), np.full((len(numbers), most), np.inf)
    units = np.zeros(len(numbers))
    for kind, places in kinds:
        values[places, : len(kind.values)], prices[places, : len(kind.values)], units[places] = kind
    for _ in range(sum(len(places) for _, places in kinds)):
        variances = np.maximum(covariance.diagonal(), 1e-26 * numbers**2 + 1e-300)
        # A number with a wide error bar has few digits to pay for, and some round one is always near it.
        fitted = np.log(100 * np.maximum(numbers**2, units) / variances).clip(0) / 2
        costs = (values - numbers[:, None]) ** 2 / (2 * variances[:, None]) + prices - fitted[:, None]
        costs[(prices > 0) & (values * 12 % 1 > 0) & (units == 0)[:, None] & (fitted < PRECISE)[:, None]] = np.inf
        i, choice = divmod(int(costs.argmin()), most)
        if not costs[i, choice] < 0:
            break
        along = covariance[i] / variances[i]
        numbers += along * (values[i, choice] - numbers[i])
        numbers[i], prices[i] = values[i, choice], np.inf
        covariance -= np.outer(along, covariance[i])
        covariance[i] = covariance[:, i] = 0
    return numbers
