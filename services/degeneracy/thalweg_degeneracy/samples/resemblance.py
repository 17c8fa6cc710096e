"""What a column's numbers look like, for where its name does not say what it is."""

import numpy as np

from thalweg_degeneracy.samples.limits import MIN_EFFECTIVE_SAMPLES
from thalweg_degeneracy.samples.record import Floats

ROWS_TO_STUDY = 2000
COLUMNS_TO_STUDY = 100


def rows_to_study(values: Floats) -> Floats:
    return values[:: (len(values) - 1) // ROWS_TO_STUDY + 1]


def is_whole(column: Floats) -> bool:
    return bool(np.all(column == np.round(column)))


def sums_to_one(column: Floats) -> bool:
    return bool(column.min() >= 0 and abs(column.sum() - 1) < 2e-3)


def is_multiplicity(column: Floats) -> bool:
    """How long a chain stayed at each point: whole numbers from 1, which unlike chain or row numbers have no order."""
    if column.min() != 1 or not is_whole(column) or np.mean(column == 1) < 0.02:
        return False
    steps = np.diff(column)
    return bool(np.ptp(column) == 0 or not (np.all(steps >= 0) or np.mean(steps == 1) > 0.6))


def spans_decades(column: Floats) -> bool:
    return bool(column.min() >= 0 and np.quantile(column, 0.05) < 1e-12 * column.max() and np.mean(column == 0) < 0.5)


def logs_sum_to_one(column: Floats) -> bool:
    return bool(np.abs(np.logaddexp.reduce(np.nan_to_num(column, nan=np.inf, neginf=-np.inf))) < 1e-4)


def piles_up_at_zero(column: Floats) -> bool:
    """Whether a positive column is as lopsided as an exponential, the most that a log-concave one can be."""
    if not 0 <= column.min() < (largest := column.max()) < np.inf:
        return False
    scaled = column / largest
    return bool(scaled.std() > 0.9 * scaled.mean())


def could_be_a_parameter(weights: Floats) -> bool:
    """Whether it lacks every sign of weights: piling up at zero, being counts, or a sum, mean or largest of 1."""
    largest = weights.max()
    if not 0 <= weights.min() < largest < np.inf:
        return False
    if piles_up_at_zero(weights) or largest == 1 or is_multiplicity(weights) or sums_to_one(weights):
        return False
    scaled = weights / largest
    return bool(abs(largest * scaled.mean() - 1) > 3 * scaled.std() / scaled.mean() / np.sqrt(len(weights)))


def scatters_about_a_trend(column: Floats, others: Floats) -> bool:
    """Whether a column rises or falls with the others, with noise, as a parameter in a degeneracy does.

    Importance weights peak among the samples, or else follow a trend exactly.
    """
    table = np.column_stack([rows_to_study(column), rows_to_study(others)[:, :COLUMNS_TO_STUDY]])
    if len(table) < 5 * table.shape[1] or not np.abs(table).max() < 1e150:
        return False
    ranks = np.argsort(np.argsort(table, axis=0, kind="stable"), axis=0)
    return _share_left_by_a_plane(ranks.astype(float)) < 0.5 and _share_left_by_a_plane(table) > 1e-6


def _share_left_by_a_plane(table: Floats) -> float:
    """Of the variance of the first column, by a linear regression on the rest."""
    own, *rest = _standardised(table).T
    return float(np.mean((own - np.linalg.lstsq(np.transpose(rest), own)[0] @ rest) ** 2))


def _standardised(table: Floats) -> Floats:
    centred = table - table.mean(axis=0)
    return np.asarray(centred / np.maximum(centred.std(axis=0), np.finfo(float).tiny))


def could_be_log_weights(column: Floats, others: Floats) -> bool:
    """Whether a column with no name looks like logarithms of weights, and unlike a parameter or a log-likelihood."""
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
    if 0.6 < spread < 1.5 or not rise_with_distance(-column, others) > 0.5:
        return False
    return not scatters_about_a_parabola(column, others)


def scatters_about_a_parabola(column: Floats, others: Floats) -> bool:
    """Whether a column is a parabola in one of the others plus noise, as a parameter in a degeneracy may be.

    Log weights follow their parabola exactly, or else fall away from it with a long tail.
    """
    table = np.column_stack([rows_to_study(column), rows_to_study(others)[:, :COLUMNS_TO_STUDY]])
    if not np.abs(table).max() < 1e150:
        return False
    own, *rest = _standardised(table).T
    bases = (np.vander(each, 3) for each in rest)
    left = min((own - basis @ np.linalg.lstsq(basis, own)[0] for basis in bases), key=np.var)
    return bool(1e-6 < left.var() < 0.3 and np.mean(left**4) < 4.5 * left.var() ** 2)


def second_is_misfit(values: Floats) -> bool:
    """Whether the second column grows with the later ones' distance from their middle, as −ln L does."""
    if values.shape[1] < 4 or not values[:, 0].min() >= 0:
        return False
    chance = 3 / np.sqrt(min(len(values), ROWS_TO_STUDY))
    return bool(rise_with_distance(values[:, 1], values[:, 2:]) > 0.1 + chance)


def is_counter(column: Floats) -> bool:
    """Whole numbers that go up in equal steps, and perhaps start again for each chain or sweep."""
    if len(column) < 3 or not (np.isfinite(column[:2]).all() and is_whole(column[:2]) and column[1] > column[0]):
        return False
    with np.errstate(all="ignore"):
        steps_up = np.diff(column) == column[1] - column[0]
    return bool(np.all(steps_up | (column[1:] == column[0])) and steps_up.mean() > 0.6)


def rises_and_falls(log_weights: Floats) -> bool:
    """Whether log weights rise smoothly from next to nothing, as nested sampling's do."""
    logs = log_weights[np.isfinite(log_weights)]
    if len(logs) < 50 or np.ptp(logs) < 7:
        return False
    return bool(np.median(np.abs(np.diff(logs))) < 0.03 * logs.std() and np.median(logs[:10]) < logs.max() - 7)


def rise_with_distance(column: Floats, others: Floats) -> float:
    """How a column's ranks correlate with the others' distance from their middle, as minus a log density's do."""
    table = np.column_stack([rows_to_study(column), rows_to_study(others)[:, :COLUMNS_TO_STUDY]])
    ranks = np.argsort(np.argsort(table, axis=0, kind="stable"), axis=0) / len(table) - 0.5
    own, rest = ranks[:, 0], ranks[:, 1:]
    distance = np.sum(rest @ np.linalg.pinv(rest.T @ rest, rcond=1e-4) * rest, axis=1)
    return float(np.corrcoef(own, distance)[0, 1]) if distance.std() > 0 and (column != column[0]).any() else 0
