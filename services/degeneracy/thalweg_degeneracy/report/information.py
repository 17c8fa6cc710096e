"""The mutual-information matrix."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from thalweg_degeneracy.report.cloud import Cloud
from thalweg_degeneracy.report.panel import Panel, fitting
from thalweg_degeneracy.report.scale import Scale
from thalweg_degeneracy.samples.record import Floats
from thalweg_service.reporting.style import INK

MOST_WITH_VALUES = 12
MOST_WITH_NAMES = 110
LEAST_VALUE_SHOWN = 0.05
DARKEST = 3.0
"""In nats. A definition has far more, which would leave all else pale."""
MARGIN, BAR_ROOM, LEAST_CELL = 0.95, 0.95, 0.12


def information_matrix(cloud: Cloud, names: Sequence[str]) -> Figure:
    matrix, count = cloud.information(names), len(names)
    side = max(float(np.clip(0.36 * count, 1.8, 5.3)), LEAST_CELL * min(count, MOST_WITH_NAMES))
    cell, top = side / count, float(np.clip(matrix.max(), 0.5, DARKEST))
    figure = Figure(figsize=(MARGIN + side + BAR_ROOM, MARGIN + side + 0.1))
    panel = Panel(figure, MARGIN, MARGIN, side, side, Scale(0, count), Scale(0, count))
    colours = _shades(matrix / top)
    colours[np.diag_indices(count)] = 0.86, 0.87, 0.89, 1
    panel.cells(colours[::-1])
    panel.frame()
    for i, name in enumerate(names if count <= MOST_WITH_NAMES else ()):
        title, middle = cloud.title(name), (i + 0.5) * cell
        size = fitting(title, min(10, 50 * cell), MARGIN - 0.1)
        panel.text(-0.05, side - middle, title, size, ha="right", va="center")
        turn = {"rotation": 45 if count <= MOST_WITH_VALUES else 90, "rotation_mode": "anchor"}
        panel.text(middle, -0.07, title, size, ha="right", va="center", **turn)
    for i, j in np.argwhere(matrix >= LEAST_VALUE_SHOWN).tolist() if count <= MOST_WITH_VALUES else ():
        colour = "white" if matrix[i, j] > 0.36 * top else INK
        place = (j + 0.5) * cell, side - (i + 0.5) * cell
        panel.text(*place, f"{matrix[i, j]:.2f}", 8, ha="center", va="center_baseline", color=colour)
    title = "mutual information [nats]" + (f", cut at {top:g}" if matrix.max() > top else "")
    bar = Panel(figure, MARGIN + side + 0.7, MARGIN, 0.14, side, Scale(0, 1), Scale(0, top, title))
    bar.cells(_shades(np.linspace(0, 1, 100)[:, None]))
    bar.frame()
    bar.y_axis()
    return figure


def _shades(shares: Floats) -> Floats:
    """The square root keeps weak dependence visible beside strong."""
    return np.asarray(colormaps["Blues"](np.sqrt(shares.clip(0, 1))))
