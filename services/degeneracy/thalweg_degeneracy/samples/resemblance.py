"""What a column's numbers look like, for where its name does not say what it is."""

import numpy as np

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


def could_be_a_parameter(weights: Floats) -> bool:
    """A measured mass keeps well away from zero. Weights that do are counts, or their sum, mean or largest is 1."""
    largest = weights.max()
    if not 0 <= weights.min() < largest < np.inf:
        return False
    scaled = weights / largest
    relative_spread = scaled.std() / scaled.mean()
    if relative_spread > 0.3 or largest == 1 or is_multiplicity(weights) or sums_to_one(weights):
        return False
    return bool(abs(largest * scaled.mean() - 1) > 3 * relative_spread / np.sqrt(len(weights)))


def is_counter(column: Floats) -> bool:
    """Whole numbers that go up in equal steps, and perhaps start again for each chain or sweep."""
    if len(column) < 3 or not (np.isfinite(column[:2]).all() and is_whole(column[:2]) and column[1] > column[0]):
        return False
    with np.errstate(all="ignore"):
        steps_up = np.diff(column) == column[1] - column[0]
    return bool(np.all(steps_up | (column[1:] == column[0])) and steps_up.mean() > 0.6)


def rises_and_falls(log_weights: Floats) -> bool:
    """As nested sampling's do: smoothly, from next to nothing."""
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
