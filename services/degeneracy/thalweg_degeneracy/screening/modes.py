"""Separate blobs, and angles whose samples wrap around."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from thalweg_degeneracy.samples.record import Floats, Mask
from thalweg_degeneracy.screening.groups import NOTICEABLE
from thalweg_degeneracy.screening.precision import STEPS_PER_RANGE
from thalweg_degeneracy.table import STRAYS, TAIL, Indices, Table

MOST_MODES = 8
"""As many as three mirror symmetries make."""
BINS = 60
"""Across the samples, so that a blob a tenth of the range wide has six."""
DEEP = 0.05
"""A valley this far below the lower of its two peaks separates them, as it does normal blobs 5σ apart."""
SEAM = 0.2
"""An angle is cut at a valley this deep. It need not separate blobs, as it only moves a cut that is there already."""
WINDOW = 3
"""The bins over which a density is taken: the fewest that have a middle one."""
MOSTLY = 0.8
"""A column that fills this share of a range, or tells the sides of a valley for this share of rows, does so."""
GAP = 1.5
"""Across a gap, quantiles spread out by at least this much more than around it. Set on planted curves and blobs."""
LEAST_WEIGHT = 0.02
"""A lighter blob is taken for strays. It has only the least peak count in a chain of a thousand rows."""
LEAST_PEAK_COUNT = 25
"""In a peak with fewer rows, an empty valley beside it is under 5σ."""
GRID_SIZES = range(5, STEPS_PER_RANGE)
"""A column with so few values was stepped through, and its gaps separate nothing. With fewer still, each is a mode."""
ANGLE_RANGES = ((0, 2 * np.pi), (-np.pi, np.pi), (0, np.pi), (-np.pi / 2, np.pi / 2), (0, 360), (-180, 180))
"""Those that samplers use."""


class Valley(NamedTuple):
    position: float
    depth: float
    """Its density over that of the lower peak."""


def mode_labels(table: Table) -> Indices:
    """The mode of each row, with 0 for the heaviest."""
    labels = np.zeros(len(table), dtype=np.intp)
    mode, count = 0, 1
    while mode < count < MOST_MODES:
        rows = np.flatnonzero(labels == mode)
        beyond = _split(table.rows(rows))
        if beyond is None:
            mode += 1
        else:
            labels[rows[beyond]] = count
            count += 1
    return np.argsort(np.argsort(-np.bincount(labels, table.weights)))[labels]


def period_of(values: Floats, stated: float | None) -> float | None:
    """Of an angle whose samples reach both ends of its range."""
    low, high = values.min(), values.max()
    filled = [b - a for a, b in ANGLE_RANGES if a <= low < a + (b - a) * TAIL and b - (b - a) * TAIL < high <= b]
    period = stated or next(iter(filled), None)
    return period if period and MOSTLY * period < high - low <= period else None


def wrapping(table: Table, values: Floats, stated: float | None) -> tuple[float, float] | None:
    """Where to cut, and the period, for an angle whose samples lie on both sides of its seam."""
    if (period := period_of(values, stated)) is None:
        return None
    valley = _deepest_valley(table, values)
    return (valley.position, period) if valley.depth < SEAM else None


def _split(table: Table) -> Mask | None:
    directions = list(_directions(table))
    valleys = [_deepest_valley(table, values) for values in directions]
    for i in sorted(range(len(valleys)), key=lambda i: valleys[i].depth):
        beyond: Mask = directions[i] > valleys[i].position
        if valleys[i].depth < DEEP and not any(_bridges(table, values, beyond) for values in table.columns):
            return beyond
    return None


def _directions(table: Table) -> Iterator[Floats]:
    """Each column, and its diagonal with the column that it follows most."""
    yield from table.columns
    scores = table.centred(table.columns) / (table.scales[:, None] + 1e-300)
    correlations = (scores * table.weights) @ scores.T
    np.fill_diagonal(correlations, 0)
    for i, j in sorted({tuple(sorted(pair)) for pair in enumerate(np.abs(correlations).argmax(axis=1))}):
        if -np.log1p(-(correlations[i, j] ** 2)) / 2 > 2 * NOTICEABLE:
            yield scores[i] + np.sign(correlations[i, j]) * scores[j]


def _deepest_valley(table: Table, values: Floats) -> Valley:
    order = np.argsort(values)
    ordered, below = values[order], np.cumsum(table.weights[order])
    low, high = np.interp([TAIL / 2, 1 - TAIL / 2], below, ordered)
    edges = np.linspace(low, high, BINS + 1)
    cumulative = np.r_[0, below][np.searchsorted(ordered, edges, side="right")]
    cumulative[0] = 0
    density, side = cumulative[WINDOW:] - cumulative[:-WINDOW], (cumulative[WINDOW:] + cumulative[:-WINDOW]) / 2
    peak = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
    size = min(table.independent_size, int(np.count_nonzero(np.diff(ordered))))
    eligible = (np.minimum(side, 1 - side) > LEAST_WEIGHT) & (peak * size > LEAST_PEAK_COUNT)
    depths = np.where(eligible, (density + 0.5 / max(size, 1)) / (peak + 1e-300), 1)
    floor = np.flatnonzero(depths <= depths.min())
    deepest = floor[len(floor) // 2]
    return Valley(float(edges[deepest] + edges[deepest + WINDOW]) / 2, float(depths[deepest]))


def _bridges(table: Table, values: Floats, beyond: Mask) -> bool:
    """Whether this column runs from one side to the other without a dip, as it does along a steep curve."""
    share = float(table.weights @ beyond)
    ranks = table.rank(values)
    for border, guess in ((share, ranks < share), (1 - share, ranks > 1 - share)):
        if table.weights @ (guess != beyond) < (1 - MOSTLY) * min(share, 1 - share):
            if len(np.unique(values)) in GRID_SIZES:
                return True
            reach = MOSTLY * min(share, 1 - share)
            outer, inner = (
                np.ptp(table.quantiles(values, [border - r, border + r])) / r for r in (reach, reach * STRAYS)
            )
            return bool(0 < inner < GAP * outer)
    return False
