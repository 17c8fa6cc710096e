"""Whether a table with no names has a column of weights. Where its numbers cannot settle that, the user must."""

from dataclasses import replace

import numpy as np

from thalweg_degeneracy.samples import Draws, Order
from thalweg_degeneracy.samples.record import Floats
from thalweg_service.errors import InvalidInputError

ROWS_TO_STUDY = 2000


def with_guessed_weights(draws: Draws) -> Draws:
    values = draws.values
    if values.shape[1] < 3 or len(values) < 20:
        return draws
    first, last = values[:, 0], values[:, -1]
    likelihood_second = values.shape[1] > 3 and first.min() >= 0 and _second_is_misfit(values)
    if likelihood_second and (_is_normalised(first) or _is_count(first) or _is_lopsided(first)):
        return as_weight_and_misfit(draws).noting("Took the first two columns for the weight and −log likelihood.")
    for i, column, place in ((0, first, "first"), (values.shape[1] - 1, last, "last")):
        if _is_normalised(column):
            note = f"Took the {place} column for the weights, as it sums to 1."
            return replace(draws.without_columns([i]), weights=column.copy()).noting(note)
        if np.ptp(column) > 0 and (_is_count(column) or _spans_decades(column)):
            raise InvalidInputError(
                f"the columns have no names, and the {place} could hold weights. "
                f"Set weight_column to {i + 1} if it does, or to none."
            )
    return draws.noting("Found no column of weights, so the rows count equally.")


def starts_with_weights(values: Floats) -> bool:
    """For a file that is named as GetDist and MultiNest name theirs."""
    return values.shape[1] > 3 and (_is_normalised(values[:, 0]) or _is_count(values[:, 0]))


def as_weight_and_misfit(draws: Draws) -> Draws:
    """The layout of GetDist and MultiNest: the weight, minus the log posterior or twice that, then the parameters."""
    weights, misfit = draws.values[:, 0].copy(), draws.values[:, 1]
    order = Order.MARKOV if draws.order is Order.UNKNOWN and _is_count(weights) and weights.max() > 1 else draws.order
    return replace(draws, values=draws.values[:, 2:], weights=weights, log_posterior=-misfit, order=order)


def _is_normalised(column: Floats) -> bool:
    return bool(column.min() >= 0 and abs(column.sum() - 1) < 2e-3)


def _is_count(column: Floats) -> bool:
    """How long a chain stayed at each point: whole numbers from 1, of which the small ones are the commonest."""
    whole = column.min() == 1 and np.all(column == np.round(column))
    return bool(whole and np.mean(column == 1) >= 0.02 and not np.all(np.diff(column) > 0))


def _is_lopsided(column: Floats) -> bool:
    return bool(np.median(column) < 0.8 * column.mean())


def _spans_decades(column: Floats) -> bool:
    return bool(column.min() >= 0 and np.quantile(column, 0.05) < 1e-12 * column.max() and np.mean(column == 0) < 0.5)


def _second_is_misfit(values: Floats) -> bool:
    """Minus a log-likelihood grows with the distance of the other columns from their middle."""
    rows = values[:: len(values) // ROWS_TO_STUDY + 1, :100]
    ranks = np.argsort(np.argsort(rows, axis=0, kind="stable"), axis=0)[:, 1:] / len(rows) - 0.5
    misfit, others = ranks[:, 0], ranks[:, 1:]
    distance = np.sum(others @ np.linalg.pinv(others.T @ others, rcond=1e-4) * others, axis=1)
    return bool(distance.std() > 0 and np.corrcoef(misfit, distance)[0, 1] > 0.1 + 3 / np.sqrt(len(rows)))
