"""The reasons to doubt a prediction, in words."""

from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc, chdtrc

from thalweg_inference.estimators.estimator import Prediction
from thalweg_inference.estimators.goodness import FALSE_ALARM
from thalweg_inference.estimators.problem import Problem

_ROWS_NAMED = 5


def warnings_for(prediction: Prediction, problem: Problem) -> list[str]:
    """At most two for the data and two for each parameter, however many observations there are."""
    warnings = warnings_about_data(prediction)
    columns = zip(problem.param_names, problem.ranges, prediction.near_edge.T, prediction.between_modes.T, strict=False)
    for name, (low, high), near, split in columns:
        if near.any():
            warnings.append(
                f"{name} lies near the edge of its prior [{low:.6g}, {high:.6g}]{which_rows(near)}. "
                "The prior pulls the estimate inwards, and the truth may lie outside."
            )
        if split.any():
            warnings.append(
                f"The mean of {name} lies between separate modes of its posterior{which_rows(split)}. "
                "Use posterior samples, not the mean."
            )
    return warnings


def warnings_about_data(prediction: Prediction) -> list[str]:
    """That some observations are not finite, or that more are unfamiliar than chance explains."""
    warnings = []
    if prediction.unusable.any():
        warnings.append(
            f"The data hold NaN or infinity{which_rows(prediction.unusable)}. Their estimate is the prior's."
        )
    unfamiliar = prediction.unfamiliar & ~prediction.unusable
    if unfamiliar.any() and not _by_chance(prediction.p_value[~prediction.unusable]):
        warnings.append(
            f"The data look unlike anything the estimator was trained on{which_rows(unfamiliar)}. "
            "Neither the estimate nor its error bar can be trusted."
        )
    return warnings


def notes_for(prediction: Prediction, problem: Problem) -> list[str]:
    """What is no fault, but is worth knowing."""
    names = ", ".join(compress(problem.param_names, prediction.prior_limited.mean(0) > 0.5))
    return [f"The data hardly measure {names} alone: the prior sets the width."] if names else []


def notes_on_combining(prediction: Prediction, samples: NDArray[np.float64]) -> list[str]:
    """`prediction` is of each observation alone, and `samples` are of them all together."""
    count, size = prediction.mean.shape
    notes = [f"All {count} observations share the estimator's own errors, which do not average down."]
    pulls = (prediction.mean - samples[:, :size].mean(0)) / prediction.std
    if chdtrc(count, np.square(pulls).sum(0).max()) < FALSE_ALARM / size:
        notes.append("The observations disagree with each other by more than their error bars allow.")
    return notes


def _by_chance(p_values: NDArray[np.float64]) -> bool:
    """Whether a batch of the estimator's own simulations would often have as many low p-values, and one as low."""
    count, size = int((p_values < FALSE_ALARM).sum()), len(p_values)
    as_many = float(bdtrc(count - 1, size, FALSE_ALARM))
    return size > 1 and bool(p_values.min() * size > FALSE_ALARM) and as_many > FALSE_ALARM


def which_rows(flags: NDArray[np.bool_]) -> str:
    """A clause that names the first few flagged observations of a batch."""
    if len(flags) == 1:
        return ""
    rows = np.flatnonzero(flags)
    named = ", ".join(map(str, rows[:_ROWS_NAMED])) + (", ..." if len(rows) > _ROWS_NAMED else "")
    return f", in {len(rows)} of {len(flags)} observations (counting from 0: {named})"
