"""The reasons to doubt a prediction, in words."""

import numpy as np
from numpy.typing import NDArray

from thalweg_inference.estimators.estimator import Prediction
from thalweg_inference.estimators.problem import Problem

_ROWS_NAMED = 5


def warnings_for(prediction: Prediction, problem: Problem) -> list[str]:
    """At most one for the data and one for each parameter, however many observations there are."""
    warnings = []
    if prediction.unfamiliar.any():
        warnings.append(
            f"The data look unlike anything the estimator was trained on{which_rows(prediction.unfamiliar)}. "
            "Neither the estimate nor its error bar can be trusted."
        )
    for name, (low, high), near in zip(problem.param_names, problem.ranges, prediction.near_edge.T, strict=False):
        if near.any():
            warnings.append(
                f"{name} lies near the edge of its prior [{low:.6g}, {high:.6g}]{which_rows(near)}. "
                "The prior pulls the estimate inwards, and the truth may lie outside."
            )
    return warnings


def which_rows(flags: NDArray[np.bool_]) -> str:
    """A clause that names the first few flagged observations of a batch."""
    if len(flags) == 1:
        return ""
    rows = np.flatnonzero(flags)
    named = ", ".join(map(str, rows[:_ROWS_NAMED])) + (", ..." if len(rows) > _ROWS_NAMED else "")
    return f", in {len(rows)} of {len(flags)} observations (counting from 0: {named})"
