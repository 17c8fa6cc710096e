"""The few rows that lie so far off that they alone would set a relation's scatter."""

import numpy as np

from thalweg_degeneracy.samples.record import Floats, Mask
from thalweg_degeneracy.screening.surfaces import Splines, surfaces
from thalweg_degeneracy.table import Table

FAR = 7.0
"""In robust standard deviations."""
MOST_WEIGHT = 0.05
STRAY = 3.0
"""In units of a column's central range, beyond that range."""


def within_range(table: Table) -> Mask:
    low, high = np.transpose([table.quantiles(values, [0.005, 0.995]) for values in table.columns])[..., None]
    return np.asarray((np.abs(table.columns - (low + high) / 2) <= (STRAY + 0.5) * (high - low)).all(axis=0))


def inliers(table: Table, residuals: Floats) -> Mask:
    """All rows, unless leaving a few out halves the residuals' scatter."""
    deviations = np.abs(residuals - table.quantiles(residuals, [0.5]))
    near: Mask = deviations <= FAR * table.quantiles(deviations, [0.68])
    is_few = table.weights @ ~near <= MOST_WEIGHT
    return near if is_few and table.rows(near).std(residuals[near]) < table.std(residuals) / 2 else np.ones_like(near)


def near_a_surface(table: Table) -> Mask:
    """A first guess, with no equation. A smooth surface that fits well misses only sharp features, so these stay."""
    smooth = surfaces(Splines(table), range(table.width))
    if min(surface.unexplained for surface in smooth) < 0.02:
        return np.ones(len(table), dtype=bool)
    misses = (surface.residuals[1] / np.sqrt(table.weights) for surface in smooth)
    return inliers(table, min(misses, key=lambda miss: table.quantiles(np.abs(miss), [0.5])[0]))
