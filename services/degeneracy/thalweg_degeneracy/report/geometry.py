"""What the figures draw, as plain arrays: a relation's curves and solutions, and the contours of a density."""

from collections.abc import Sequence

import numpy as np
from contourpy import contour_generator

from thalweg_degeneracy.report.scale import Scale
from thalweg_degeneracy.result import Formula
from thalweg_degeneracy.samples.record import Floats, Rows

NEWTON_STEPS = 12
DENSITY_CELLS = 96
CREDIBLE = (0.95, 0.68)
GAUSSIAN_QUARTER = 0.637
"""The length of the shortest interval that holds a quarter of a unit Gaussian."""


def level_curve(
    formula: Formula, scales: Sequence[Scale], pair: Sequence[int], held: Floats, shift: float = 0.0, size: int = 90
) -> Floats:
    """Where F = constant + shift as two parameters vary and the rest are `held`.

    There is a row for each parameter, and NaN between the curve's pieces.
    """

    def lifted(x: Floats, y: Floats) -> Floats:
        points = np.multiply.outer(held, np.ones_like(x))
        points[list(pair)] = x, y
        return points

    x, y = np.meshgrid(*(scales[i].grid(size) for i in pair))
    level = formula.constant + shift
    heights = np.ma.masked_invalid(formula.evaluate(lifted(x, y)) - level)
    pieces = contour_generator(x, y, heights).lines(0.0)
    if not pieces:
        return np.empty((len(held), 0))
    curve = lifted(*np.vstack([np.vstack([np.asarray(piece), [np.nan] * 2]) for piece in pieces]).T)
    # F also changes sign across a pole, and where an angle wraps.
    is_root = np.abs(formula.evaluate(curve) - level) < 0.05 * np.median(np.abs(heights.compressed()))
    return np.where(is_root, curve, np.nan)


def solved_for(formula: Formula, columns: Floats, subject: int, levels: Floats | None = None) -> Floats:
    """For each row, the value of one parameter that makes F = constant, given the others. NaN where none is found.

    `levels` gives each row a constant of its own.
    """
    constant = formula.constant if levels is None else levels
    points = columns.copy()
    with np.errstate(all="ignore"):
        for _ in range(NEWTON_STEPS):
            step = (formula.evaluate(points) - constant) / formula.gradient(points)[subject]
            points[subject] -= step
    return np.asarray(np.where(np.abs(step) <= 1e-2 * columns[subject].std(), points[subject], np.nan))


def credible_regions(pair: Floats, information: float, effective_size: float) -> list[list[Floats]]:
    """For each share in `CREDIBLE`, the outlines of the densest region that holds it.

    The kernel is shaped like the samples' covariance, and narrows where the mutual information shows that they lie
    on something thinner than that, so that no degeneracy is smoothed away.
    """
    bounds = np.quantile(pair, [0.0005, 0.9995], axis=1)[..., None]
    pair = pair[:, ((pair >= bounds[0]) & (pair <= bounds[1])).all(axis=0)]
    centre, spread = pair.mean(axis=1, keepdims=True), pair.std(axis=1, keepdims=True)
    if not spread.all():
        return [[] for _ in CREDIBLE]
    scores = (pair - centre) / spread
    correlation = np.clip(np.mean(scores[0] * scores[1]), -1 + 1e-12, 1 - 1e-12)
    root = np.linalg.cholesky([[1, correlation], [correlation, 1]])
    white = np.linalg.inv(root) @ scores
    bandwidth = 1.25 * effective_size ** (-1 / 6) * np.exp(-max(information + np.log(root[1, 1]), 0))
    (x, across, along_x), (y, up, along_y) = (_smoothing(values, bandwidth * _peak_width(values)) for values in white)
    counts = np.bincount(up * DENSITY_CELLS + across, minlength=DENSITY_CELLS**2).reshape(DENSITY_CELLS, -1)
    density = along_y @ counts @ along_x
    regions = contour_generator(x, y, density, fill_type="OuterOffset")
    outlines = []
    for share in CREDIBLE:
        level = float(np.quantile(density[up, across], 1 - share))
        polygons = zip(*regions.filled(level, np.inf), strict=True)
        rings = [ring for points, offsets in polygons for ring in np.split(np.asarray(points), offsets[1:-1])]
        outlines.append([ring @ root.T * spread.T + centre.T for ring in rings])
    return outlines


def density(values: Floats, effective_size: float) -> tuple[Floats, Floats]:
    """Points and a smooth density that peaks at 1. It ends where the samples do, without sagging at a prior's edge."""
    scale = Scale.around(values)
    values = values[(values >= scale.low) & (values <= scale.high)]
    counts, edges = np.histogram(scale.place(values), DENSITY_CELLS)
    kernel = _kernel(effective_size**-0.2 * _peak_width(scale.place(values)) / (edges[1] - edges[0]))
    heights = kernel @ counts / kernel.sum(axis=1)
    return scale.low + scale.span * (edges[1:] + edges[:-1]) / 2, heights / heights.max()


def _peak_width(values: Floats) -> float:
    """The standard deviation, or less where separate peaks or long tails inflate it."""
    knots = np.quantile(values[:: len(values) // 4000 + 1], np.linspace(0, 1, 17))
    densest_quarter = np.min(knots[4:] - knots[:-4])
    return float(min(values.std(), densest_quarter / GAUSSIAN_QUARTER))


def _smoothing(values: Floats, bandwidth: float) -> tuple[Floats, Rows, Floats]:
    """A grid, the cell of each value, and the matrix that smooths along that grid."""
    margin = 2 * bandwidth + 0.03 * np.ptp(values) + 1e-9
    grid, step = np.linspace(values.min() - margin, values.max() + margin, DENSITY_CELLS, retstep=True)
    return grid, np.rint((values - grid[0]) / step).astype(int), _kernel(bandwidth / step)


def _kernel(cells: float) -> Floats:
    steps = np.arange(DENSITY_CELLS)
    return np.exp(-0.5 * (np.subtract.outer(steps, steps) / max(cells, 0.9)) ** 2)
