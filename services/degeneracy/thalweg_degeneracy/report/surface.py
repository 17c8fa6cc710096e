"""A relation of three parameters, in three dimensions."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d import Axes3D

from thalweg_degeneracy.report.geometry import level_curve
from thalweg_degeneracy.report.panel import fitting
from thalweg_degeneracy.report.scale import Scale
from thalweg_degeneracy.result import Relation
from thalweg_degeneracy.samples.record import Floats
from thalweg_service.reporting.style import BLUE, RED

SLICES = 13
ELEVATION = 20
AZIMUTHS = [quarter + turn for quarter in range(-180, 180, 90) for turn in (15, 25, 65, 75)]
GLANCING = 0.25
"""The sine of the angle at which the surface is best seen: both its bends and the scatter about it show."""


def surface(relation: Relation, dots: Floats, scales: Sequence[Scale], size: tuple[float, float]) -> Figure:
    upright = relation.parameters.index(relation.subject)
    order = [*(i for i in range(3) if i != upright), upright]
    figure = Figure(figsize=size)
    axes = Axes3D(figure, (0.11, 0.1, 0.78, 0.95), computed_zorder=False)
    figure.add_axes(axes)

    def placed(columns: Floats) -> Floats:
        places = np.array([scales[i].place(columns[i]) for i in order])
        return np.where((np.abs(places - 0.5) <= 0.501).all(axis=0), places, np.nan)

    axes.plot(*placed(_slices(relation, scales, order[:2])), color=RED, linewidth=0.4, alpha=0.75)
    axes.plot(*placed(dots), ".", color=BLUE, markersize=3, markeredgewidth=0, alpha=0.5)
    for axis, i in zip((axes.xaxis, axes.yaxis, axes.zaxis), order, strict=True):
        values, texts, title = scales[i].ticks(0.8)
        longest = max(map(len, texts), default=0)
        axis.set_ticks(scales[i].place(values), texts)
        axis.set_tick_params(labelsize=7.5, pad=0.7 * longest - 4)
        axis.set_label_text(title, fontsize=fitting(title, 10, 1.5))
        axis.labelpad = 1.6 * longest - 6
        axis.set_pane_color((0.95, 0.96, 0.975, 1))
    axes.set(xlim=(0, 1), ylim=(0, 1), zlim=(0, 1))
    axes.grid(False)
    axes.set_box_aspect((1, 1, 0.95))
    axes.view_init(ELEVATION, _azimuth((relation.gradient(dots).T * [scale.span for scale in scales])[:, order]))
    return figure


def _slices(relation: Relation, scales: Sequence[Scale], along: Sequence[int]) -> Floats:
    """Slices also suit a surface that folds back or closes."""
    curves = (
        level_curve(relation, scales, [i for i in range(3) if i != held], np.full(3, value), size=40)
        for held in along
        for value in scales[held].grid(SLICES)
    )
    return np.hstack(list(curves))


def _azimuth(gradients: Floats) -> float:
    normals = np.nan_to_num(gradients / (np.linalg.norm(gradients, axis=1, keepdims=True) + np.finfo(float).tiny))
    around, up = np.radians(AZIMUTHS), np.radians(ELEVATION)
    sights = [np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.full(len(around), np.sin(up))]
    return AZIMUTHS[int(np.abs(np.abs(normals @ sights).mean(axis=0) - GLANCING).argmin())]
