"""Weights in a table that has no names. Where its numbers cannot settle which they are, the user must."""

from dataclasses import replace

import numpy as np

from thalweg_degeneracy.readers.weights import from_logs
from thalweg_degeneracy.samples import Draws, Order
from thalweg_degeneracy.samples.limits import MIN_EFFECTIVE_SAMPLES
from thalweg_degeneracy.samples.record import Floats
from thalweg_degeneracy.samples.resemblance import (
    ROWS_TO_STUDY,
    is_multiplicity,
    rise_with_distance,
    rises_and_falls,
    spans_decades,
    sums_to_one,
)
from thalweg_service.errors import InvalidInputError

TOOK_TWO_COLUMNS = "Took the first two columns for the weight and −log likelihood, as GetDist and MultiNest write them."


def with_guessed_weights(draws: Draws) -> Draws:
    """Look for GetDist's layout, and then for weights or their logarithms in the first or the last column."""
    values = draws.values
    if values.shape[1] < 3 or len(values) < MIN_EFFECTIVE_SAMPLES:
        return draws
    if second_is_misfit(values):
        if not (sums_to_one(values[:, 0]) or _could_be_weights(values[:, 0])):
            raise InvalidInputError(
                "the columns have no names, and the first two could hold a weight and a likelihood. "
                "Set param_names to name the others if they do, or weight_column to none."
            )
        return as_weight_and_misfit(draws).noting(TOOK_TWO_COLUMNS)
    for i, place in ((0, "first"), (values.shape[1] - 1, "last")):
        column, rest = values[:, i], draws.without_columns([i])
        if sums_to_one(column):
            note = f"Took the {place} column for the weights, as it sums to 1."
            return replace(rest, weights=column.copy()).noting(note)
        if abs(np.logaddexp.reduce(np.nan_to_num(column, nan=np.inf, neginf=-np.inf))) < 1e-4:
            note = f"Took the {place} column for log weights, as its exponentials sum to 1."
            return replace(rest, weights=from_logs(column)).noting(note)
        if column.min() < column.max() and _could_be_weights(column):
            raise _doubt(place, "weights", f"weight_column to {i + 1}")
        if _could_be_log_weights(column, rest.values):
            raise _doubt(place, "log weights", f"log_weight_column to {i + 1}")
    return draws.noting("Found no column of weights, so the rows count equally.")


def as_weight_and_misfit(draws: Draws) -> Draws:
    """The layout of GetDist and MultiNest: the weight, minus the log posterior or twice that, then the parameters."""
    weights, misfit = draws.values[:, 0].copy(), draws.values[:, 1]
    markov = draws.order is Order.UNKNOWN and is_multiplicity(weights) and weights.max() > 1
    order = Order.MARKOV if markov else draws.order
    return replace(draws, values=draws.values[:, 2:], weights=weights, log_posterior=-misfit, order=order)


def second_is_misfit(values: Floats) -> bool:
    """Minus a log-likelihood grows with the distance of the other columns from their middle."""
    if values.shape[1] < 4 or not values[:, 0].min() >= 0:
        return False
    chance = 3 / np.sqrt(min(len(values), ROWS_TO_STUDY))
    return bool(rise_with_distance(values[:, 1], values[:, 2:]) > 0.1 + chance)


def _could_be_weights(column: Floats) -> bool:
    return is_multiplicity(column) or spans_decades(column)


def _could_be_log_weights(column: Floats, others: Floats) -> bool:
    finite = column[np.isfinite(column)]
    if len(finite) < MIN_EFFECTIVE_SAMPLES:
        return False
    low, lower, median, upper, high = np.quantile(finite, [0.01, 0.25, 0.5, 0.75, 0.99])
    # Zero weights, or a largest weight of 1.
    if lower < upper and (np.isneginf(column).any() or (finite.max() == 0 and np.mean(finite == 0) < 0.1)):
        return True
    if not median - low > high - median:  # Log weights trail off downwards.
        return False
    if rises_and_falls(column) and finite[-1] < np.quantile(finite, 0.9):  # Sorted likelihoods never fall again.
        return True
    # A log-likelihood peaks in the middle too, but over its own posterior's draws it varies by about √(d/2).
    spread = (upper - lower) / 1.35 / np.sqrt(others.shape[1] / 2)
    return bool(spread > 2 and rise_with_distance(-column, others) > 0.5)


def _doubt(place: str, what: str, setting: str) -> InvalidInputError:
    return InvalidInputError(
        f"the columns have no names, and the {place} could hold {what}. "
        f"Set {setting} if it does, or weight_column to none."
    )
