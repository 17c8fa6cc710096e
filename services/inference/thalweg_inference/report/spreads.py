"""Figures of where estimates fall, over the prior or at fixed parameters."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from thalweg_inference.report.drawing import (
    BARYON_COLOURS,
    METHOD_COLOURS,
    METHOD_LABELS,
    key,
    legend_above,
    panels,
    symbol,
)
from thalweg_inference.studies.spread import Distribution, Marginal, Method, Spread
from thalweg_inference.studies.transfer import Transfer
from thalweg_physics.information import fisher_at
from thalweg_physics.priors import Box
from thalweg_service.reporting.style import BLUE, FAINT, GREY, INK, PAGE_WIDTH, RED

Style = Literal["solid", "dashed"]
RIVALS: dict[Method, Style] = {"network": "solid", "maximum_likelihood": "dashed"}


def densities(spread: Spread, prior: Box, methods: Sequence[Method]) -> Figure:
    """Each method's estimates of two parameters, with the prior's box."""
    figure, axes = panels(len(methods), height=2.9 if len(methods) < 3 else 2.4)
    most = max(np.max(spread.methods[method].joint_histogram or 1) for method in methods)
    for method, panel in zip(methods, axes, strict=True):
        x, y = spread.methods[method].parameters
        counts = np.ma.masked_equal(np.transpose(spread.methods[method].joint_histogram or [[0]]), 0)
        image = panel.imshow(
            counts, "viridis", LogNorm(1, int(most) + 1), origin="lower", aspect="auto", extent=(*x.range, *y.range)
        )
        _outline(panel, prior)
        panel.set(title=METHOD_LABELS[method], xlabel=symbol(x.name), ylabel=symbol(y.name))
    figure.colorbar(image, ax=axes, label="estimates in a cell")
    return figure


def contours_at_points(spreads: Sequence[Spread], prior: Box) -> Figure:
    """The network's estimates of two parameters, a panel for each true point."""
    figure, axes = panels(len(spreads), height=1.9)
    # Estimates that are all tight would vanish in a view of the whole prior.
    show_prior = any(_share_of_prior(spread, prior) > 0.05 for spread in spreads)
    for spread, panel in zip(spreads, axes, strict=True):
        x, y = spread.methods["network"].parameters
        _contours(panel, spread.methods["network"], BLUE)
        _mark_truth(panel, spread)
        if show_prior:
            _outline(panel, prior)
        panel.use_sticky_edges = False
        panel.locator_params(nbins=4)
        panel.set(title=_title(spread), xlabel=symbol(x.name), ylabel=symbol(y.name))
    return figure


def corners(spreads: Mapping[str, Spread]) -> Figure:
    """The network beside maximum likelihood at one point: a corner plot for each title."""
    figure = Figure(figsize=(PAGE_WIDTH, 3.7), layout="constrained")
    halves = figure.add_gridspec(1, len(spreads))
    for column, (title, spread) in enumerate(spreads.items()):
        grid = halves[column].subgridspec(2, 2, width_ratios=(3, 1), height_ratios=(1, 3))
        joint = figure.add_subplot(grid[1, 0])
        top, side = figure.add_subplot(grid[0, 0], sharex=joint), figure.add_subplot(grid[1, 1], sharey=joint)
        for method, style in RIVALS.items():
            (x, y), colour = spread.methods[method].parameters, METHOD_COLOURS[method]
            _contours(joint, spread.methods[method], colour, style)
            top.stairs(*_density(x), color=colour, linestyle=style)
            side.stairs(*_density(y), color=colour, linestyle=style, orientation="horizontal")
        _mark_truth(joint, spread)
        joint.set(xlabel=symbol(x.name), ylabel=symbol(y.name))
        joint.locator_params(nbins=4)
        top.set(title=title, yticks=[])
        side.set(xticks=[])
        top.tick_params(labelbottom=False)
        side.tick_params(labelleft=False)
    rivals = [key(METHOD_LABELS[method], METHOD_COLOURS[method], style) for method, style in RIVALS.items()]
    legend_above(figure, [*rivals, key("truth", INK, "", "*")])
    return figure


def histograms_at_points(spreads: Sequence[Spread], prior: Box) -> Figure:
    """The network's estimates of the first parameter at each true value, against the Fisher bound."""
    figure, [axes] = panels(1, height=2.9, widest=PAGE_WIDTH)
    for spread in spreads:
        marginal = spread.methods["network"].parameters[0]
        _against_fisher(axes, spread, spread.fisher.get(marginal.name, np.inf), BLUE, INK)
        text = f"{marginal.mean:#.5g}\n± {marginal.std:#.3g}"
        axes.text(marginal.mean, 0.97, text, transform=axes.get_xaxis_transform(), ha="center", va="top", size=8.5)
    left, right = axes.get_xlim()
    for outside in ((left, prior.ranges[0][0]), (prior.ranges[0][1], right)):
        if outside[0] < outside[1]:
            axes.axvspan(*outside, color=FAINT, alpha=0.6, linewidth=0, zorder=0)
    axes.set(xlim=(left, right), ylim=(0, 1.2 * axes.get_ylim()[1]))
    keys = [key("network", BLUE), key("Fisher bound", INK, "--"), key("outside the prior", FAINT, "", "s")]
    legend_above(figure, keys)
    return figure


def histograms_by_training(transfer: Transfer) -> Figure:
    """Each estimator on the same data, against the Fisher bound of the data that it was trained on."""
    figure, [axes] = panels(1, height=3.2, widest=6.2)
    keys = []
    for baryons, spread in ((cell.trained_on, cell.at_centre) for cell in transfer.cells if cell.at_centre):
        marginal, colour = spread.methods["network"].parameters[0], BARYON_COLOURS[baryons]
        model = transfer.simulator.model_copy(update={"baryons": baryons})
        _against_fisher(axes, spread, fisher_at(model, model.prior.centre).errors()[0], colour, colour)
        keys.append(key(f"trained on {baryons}: {marginal.mean:#.5g} ± {marginal.std:#.3g}", colour))
    axes.set_ylim(0)
    legend_above(figure, [*keys, key("Fisher bounds", GREY, "--")], columns=2)
    return figure


def _against_fisher(axes: Axes, spread: Spread, error: float, colour: str, bound_colour: str) -> None:
    marginal = spread.methods["network"].parameters[0]
    axes.stairs(*_density(marginal), color=colour, linewidth=1.1)
    if np.isfinite(error):
        offsets = np.linspace(-4, 4, 100)
        values = spread.point[marginal.name] + error * offsets
        gaussian = np.exp(-(offsets**2) / 2) / (np.sqrt(2 * np.pi) * error)
        axes.plot(values, gaussian, "--", color=bound_colour, linewidth=0.9)
    axes.set(xlabel=f"estimated {symbol(marginal.name)}", ylabel="density")


def _density(marginal: Marginal) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    counts = np.array(marginal.histogram)
    edges = np.linspace(*marginal.range, len(counts) + 1)
    return counts / counts.sum() / np.diff(edges), edges


def _contours(axes: Axes, distribution: Distribution, colour: str, style: Style = "solid") -> None:
    """Around 68% and 95% of the estimates."""
    counts = np.array(distribution.joint_histogram, dtype=float)
    smooth = np.pad(gaussian_filter(counts, 0.8), 1).T
    cells = (np.arange(-1, len(counts) + 1) + 0.5) / len(counts)
    x, y = (each.range[0] + cells * np.ptp(each.range) for each in distribution.parameters)
    falling = np.sort(smooth.ravel())[::-1]
    levels = np.unique(falling[np.searchsorted(falling.cumsum(), np.array([0.95, 0.68]) * falling.sum())])
    if style == "solid":
        axes.contourf(x, y, smooth, [*levels, falling[0] + 1], colors=[(colour, 0.2), (colour, 0.45)][: len(levels)])
    axes.contour(x, y, smooth, levels, colors=colour, linewidths=0.8, linestyles=style)


def _share_of_prior(spread: Spread, prior: Box) -> float:
    """The width of the network's estimates over the prior's, in the parameter where that is least."""
    marginals = spread.methods["network"].parameters
    return float(min(np.ptp(each.range) / np.ptp(ends) for each, ends in zip(marginals, prior.ranges, strict=False)))


def _mark_truth(axes: Axes, spread: Spread) -> None:
    x, y = (spread.point[each.name] for each in spread.methods["network"].parameters)
    axes.plot(x, y, "*", color=INK, markersize=7, markeredgewidth=0)


def _outline(axes: Axes, prior: Box) -> None:
    (left, right), (bottom, top) = prior.ranges[:2]
    axes.add_patch(Rectangle((left, bottom), right - left, top - bottom, fill=False, color=RED, linewidth=0.8))
    axes.use_sticky_edges = False
    axes.autoscale()


def _title(spread: Spread) -> str:
    return ", ".join(f"${name} = {value:.4g}$" for name, value in spread.point.items())
