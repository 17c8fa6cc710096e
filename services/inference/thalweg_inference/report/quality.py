"""Figures of one estimator's accuracy, calibration and training."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import bdtr

from thalweg_inference.estimators.training import TrainingRecord
from thalweg_inference.records import Evaluation
from thalweg_inference.report.drawing import panels, symbol
from thalweg_inference.studies.evaluation import Examples
from thalweg_service.reporting.style import BLUE, FAINT, GREY, INK, PALE_BLUE, RED

ERROR_BARS = 60


def estimates_against_truth(names: list[str], examples: Examples) -> Figure:
    """For each parameter, the estimates and then their errors."""
    figure, pairs = _pairs_of_panels(len(names), height=2.5)
    columns = (np.array(table).T for table in (examples.truth, examples.mean, examples.std))
    for name, (left, right), truth, mean, std in zip(names, pairs, *columns, strict=True):
        left.plot([truth.min(), truth.max()], [truth.min(), truth.max()], color=INK, linewidth=0.7)
        left.scatter(truth, mean, s=3, color=BLUE, alpha=0.6, linewidths=0)
        left.set(xlabel=f"true {symbol(name)}", ylabel=f"estimated {symbol(name)}")
        some = np.argsort(truth)[:: max(1, len(truth) // ERROR_BARS)]
        right.axhline(0, color=INK, linewidth=0.7)
        right.scatter(truth, mean - truth, s=3, color=PALE_BLUE, linewidths=0)
        right.errorbar(truth[some], (mean - truth)[some], std[some], fmt="o", color=BLUE, markersize=2, elinewidth=0.7)
        right.set(xlabel=f"true {symbol(name)}", ylabel="estimate − truth")
    return figure


def calibration(evaluation: Evaluation) -> Figure:
    """For each parameter, the rank histogram and then the coverage of central intervals."""
    figure, pairs = _pairs_of_panels(len(evaluation.parameters), height=2.2)
    for score, (ranks, coverage) in zip(evaluation.parameters, pairs, strict=True):
        counts = np.array(score.rank_histogram)
        bins, total = len(counts), max(1, int(counts.sum()))
        band = np.searchsorted(bdtr(np.arange(total + 1), total, 1 / bins), [0.005, 0.995])
        ranks.axhspan(*band * bins / total, color=FAINT, linewidth=0)
        ranks.stairs(counts * bins / total, np.linspace(0, 1, bins + 1), color=BLUE, linewidth=1.3, baseline=None)
        top = max(2, 1.1 * counts.max() * bins / total)
        ranks.set(xlim=(0, 1), ylim=(0, top), xlabel=f"rank of the true {symbol(score.name)}", ylabel="density")
        outwards = counts[bins // 2 :] + counts[: bins // 2][::-1]
        coverage.plot([0, 1], [0, 1], color=GREY, linewidth=0.7)
        coverage.plot(np.linspace(0, 1, bins // 2 + 1), np.append(0, outwards.cumsum()) / total, "o-", markersize=3)
        coverage.set(xlim=(0, 1), ylim=(0, 1), xlabel=f"stated level for {symbol(score.name)}", ylabel="coverage")
    return figure


def loss_curve(record: TrainingRecord) -> Figure:
    figure, [axes] = panels(1, height=2.4, widest=4.6)
    samples = [point.samples for point in record.loss_curve]
    training = np.array([point.training_loss for point in record.loss_curve], dtype=float)
    held_out = np.array([point.validation_loss for point in record.loss_curve], dtype=float)
    axes.plot(samples, training, color=RED, linewidth=0.8, label="training")
    axes.plot(samples, held_out, color=BLUE, label="held out")
    axes.set(xlabel="simulations seen", ylabel="loss [nats a parameter]")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.locator_params("x", nbins=5)
    axes.legend()
    return figure


def _pairs_of_panels(count: int, height: float) -> tuple[Figure, list[tuple[Axes, Axes]]]:
    """A pair to a row, or two smaller pairs where there are many."""
    figure, axes = panels(2 * count, columns=2, height=height) if count <= 2 else panels(2 * count, 4, height=1.8)
    return figure, list(zip(axes[::2], axes[1::2], strict=True))
