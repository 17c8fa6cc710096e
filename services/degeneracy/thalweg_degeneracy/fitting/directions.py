"""Which columns scatter about a relation. A fitted slope depends on it, and the residuals can often tell."""

from typing import NamedTuple

import numpy as np

from thalweg_degeneracy.equations.expression import columns_of, constants_of
from thalweg_degeneracy.fitting.fit import Fit, fitted
from thalweg_degeneracy.fitting.residuals import SIGNIFICANT, pattern
from thalweg_degeneracy.samples.record import Floats

MOSTLY = 0.995


class Settled(NamedTuple):
    fit: Fit
    ambiguity: Floats
    """For each constant, how far the regressions that the samples allow lie from this fit."""


def settled(fit: Fit) -> Settled:
    """Let those columns scatter whose regression on the others leaves plain noise, or all if none does."""
    used = tuple(sorted(columns_of(fit.equation)))
    regressions = [fitted(fit.equation, fit.table, (i,)) for i in used if _is_monotonic(fit, i)]
    regressions = [each for each in regressions if each.thickness < 1.5 * fit.thickness]
    patterns = {each: pattern(each) for each in regressions}
    least = min((left.in_mean for left in patterns.values()), default=0.0)
    allowed = [each for each, left in patterns.items() if left.is_noise and left.in_mean < max(least, 0) + SIGNIFICANT]
    final = fitted(fit.equation, fit.table, tuple(each.noisy[0] for each in allowed) or used)
    values = np.array(constants_of(final.equation))
    shifts = np.array([constants_of(each.equation) for each in allowed or regressions or [final]]) - values
    return Settled(final, np.sqrt(np.mean(shifts**2, axis=0)))


def _is_monotonic(fit: Fit, i: int) -> bool:
    rising = fit.table.weights @ (fit.normal[i] > 0)
    return bool(max(rising, 1 - rising) > MOSTLY)
