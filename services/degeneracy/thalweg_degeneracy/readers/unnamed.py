"""Whether a table has weights that no name gives away. Where its numbers cannot settle that, the user must."""

import re
from dataclasses import replace

import numpy as np

from thalweg_degeneracy.samples import Draws, Order
from thalweg_degeneracy.samples.bookkeeping import COLUMNS_TO_STUDY, is_whole, rise_with_distance, rows_to_study
from thalweg_degeneracy.samples.record import Floats
from thalweg_service.errors import InvalidInputError

TOOK_TWO_COLUMNS = "Took the first two columns for the weight and −log likelihood, as GetDist and MultiNest write them."
_PERHAPS_WEIGHT = re.compile(r"w|p|prob(s|ability)?|counts?|arr_\d+|.+_weights?|weights?_.+", re.IGNORECASE)


def with_guessed_weights(draws: Draws) -> Draws:
    values = draws.values
    if values.shape[1] < 3 or len(values) < 20:
        return draws
    first, last = values[:, 0], values[:, -1]
    if _second_is_misfit(values):
        if is_normalised(first) or _is_count(first) or _spans_decades(first):
            return as_weight_and_misfit(draws).noting(TOOK_TWO_COLUMNS)
        raise InvalidInputError(
            "the columns have no names, and the first two could hold a weight and a likelihood. "
            "Set param_names to name the others if they do, or weight_column to none."
        )
    for i, column, place in ((0, first, "first"), (values.shape[1] - 1, last, "last")):
        if is_normalised(column):
            note = f"Took the {place} column for the weights, as it sums to 1."
            return replace(draws.without_columns([i]), weights=column.copy()).noting(note)
        if np.ptp(column) > 0 and (_is_count(column) or _spans_decades(column)):
            raise InvalidInputError(
                f"the columns have no names, and the {place} could hold weights. "
                f"Set weight_column to {i + 1} if it does, or to none."
            )
    return draws.noting("Found no column of weights, so the rows count equally.")


def unlabelled_weights(draws: Draws, before_misfit: bool) -> int | None:
    """The column of a named table that holds weights under a name such as w, p or N, if its numbers say so."""
    for i, (name, column) in enumerate(zip(draws.names, draws.values.T, strict=True)):
        leads = i == 0 and before_misfit
        if not (leads or _PERHAPS_WEIGHT.fullmatch(name)) or not column.min() < column.max():
            continue
        if is_normalised(column) or (leads and _is_count(column)):
            return i
        if _spans_decades(column) or (name.lower() != "p" and _is_count(column)):
            raise InvalidInputError(f"{name} could hold weights. Set weight_column to {name} if it does, or to none.")
    return None


def is_getdist_chain(name: str, values: Floats) -> bool:
    """A file that is named as GetDist and MultiNest name theirs needs less evidence."""
    if not name.endswith(".txt") or values.shape[1] < 4 or len(values) == 0:
        return False
    numbered = re.search(r"[._]\d+\.txt$", name) is not None
    return is_normalised(values[:, 0]) or _is_count(values[:, 0]) or (numbered and _second_is_misfit(values))


def as_weight_and_misfit(draws: Draws) -> Draws:
    """The layout of GetDist and MultiNest: the weight, minus the log posterior or twice that, then the parameters."""
    weights, misfit = draws.values[:, 0].copy(), draws.values[:, 1]
    order = Order.MARKOV if draws.order is Order.UNKNOWN and _is_count(weights) and weights.max() > 1 else draws.order
    return replace(draws, values=draws.values[:, 2:], weights=weights, log_posterior=-misfit, order=order)


def is_normalised(column: Floats) -> bool:
    return bool(column.min() >= 0 and abs(column.sum() - 1) < 2e-3)


def _is_count(column: Floats) -> bool:
    """How long a chain stayed at each point: whole numbers from 1, which unlike chain or row numbers have no order."""
    if column.min() != 1 or not is_whole(column) or np.mean(column == 1) < 0.02:
        return False
    steps = np.diff(column)
    return bool(np.ptp(column) == 0 or not (np.all(steps >= 0) or np.mean(steps == 1) > 0.6))


def _spans_decades(column: Floats) -> bool:
    return bool(column.min() >= 0 and np.quantile(column, 0.05) < 1e-12 * column.max() and np.mean(column == 0) < 0.5)


def _second_is_misfit(values: Floats) -> bool:
    """Minus a log-likelihood grows with the distance of the other columns from their middle."""
    if values.shape[1] < 4 or not values[:, 0].min() >= 0:
        return False
    rows = rows_to_study(values)[:, :COLUMNS_TO_STUDY]
    return bool(rise_with_distance(rows[:, 1], rows[:, 2:]) > 0.1 + 3 / np.sqrt(len(rows)))
