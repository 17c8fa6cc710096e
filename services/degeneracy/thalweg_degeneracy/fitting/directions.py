"""Which columns scatter about a relation. A fitted slope depends on it, and the residuals can often tell."""

from typing import NamedTuple

import numpy as np

from thalweg_degeneracy.equations.expression import columns_of, constants_of
from thalweg_degeneracy.fitting.fit import Fit, fitted
from thalweg_degeneracy.fitting.residuals import SIGNIFICANT, pattern
from thalweg_degeneracy.samples.record import Floats

MOSTLY = 0.995


class Directions(NamedTuple):
    noisy: tuple[int, ...]
    """The columns to let scatter."""
    possible: tuple[int, ...]
    """The columns whose regression on the others the samples do not rule out."""


def directions(fit: Fit) -> Directions:
    """Those columns scatter whose regression on the others leaves plain noise, or all if none does."""
    used = tuple(sorted(columns_of(fit.equation)))
    regressions = {i: fitted(fit.equation, fit.table, (i,)) for i in used if _is_monotonic(fit, i)}
    patterns = {i: pattern(each) for i, each in regressions.items() if each.thickness < 1.5 * fit.thickness}
    least = max(min((left.in_mean for left in patterns.values()), default=0), 0)
    allowed = tuple(i for i, left in patterns.items() if left.is_noise and left.in_mean < least + SIGNIFICANT)
    return Directions(allowed or used, allowed or tuple(patterns))


def ambiguity(fit: Fit, possible: tuple[int, ...]) -> Floats:
    """For each constant, how far the possible regressions lie from this fit."""
    regressions = [fitted(fit.equation, fit.table, (i,)) for i in possible] or [fit]
    shifts = np.array([constants_of(each.equation) for each in regressions]) - constants_of(fit.equation)
    return np.asarray(np.sqrt(np.mean(shifts**2, axis=0)))


def _is_monotonic(fit: Fit, i: int) -> bool:
    rising = fit.table.weights @ (fit.normal[i] > 0)
    return bool(max(rising, 1 - rising) > MOSTLY)
