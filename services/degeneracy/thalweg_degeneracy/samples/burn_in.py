"""Where each Markov chain has forgotten its start. A chain that starts among typical rows loses none."""

from collections.abc import Callable

import numpy as np

from thalweg_degeneracy.samples.record import Draws, Floats, Order

REFERENCE_ROWS = 2000
MOST_COLUMNS = 60
FEWEST_WALKERS = 6
# In steps from the median to the upper quartile. Of draws from a Gaussian, at most about one in 400 lies this far out.
FAR = 9


def burn_in_rows(draws: Draws) -> list[int]:
    """How many rows to cut from each chain.

    Two measures of misfit are followed: minus the log posterior, and the Mahalanobis distance from the chains' last
    thirds. A chain that starts far out by either has arrived when it first reaches that measure's median.
    """
    chains = draws.chains
    late = np.concatenate([np.arange(chain.stop - (chain.stop - chain.start) // 3, chain.stop) for chain in chains])
    late = late[draws.row_weights[late] > 0]
    late = late[:: len(late) // REFERENCE_ROWS + 1]
    columns = _columns_to_follow(draws, late)
    if len(late) < 20 or not columns:
        return [0] * len(chains)
    arrivals = [_arrivals(_distance(draws.values, columns, late), chains, late, must_descend=True)]
    if (log_posterior := draws.log_posterior) is not None and np.isfinite(log_posterior[late]).all():
        # Rows in an unknown order may be one mode after another, so a low start alone proves nothing.
        arrivals.append(_arrivals(lambda rows: -log_posterior[rows], chains, late, draws.order is not Order.MARKOV))
    lengths = np.array([chain.stop - chain.start for chain in chains])
    arrival = np.maximum(np.max(arrivals, axis=0), _steps_to_spread(draws, columns))
    # The first touch of the median comes a little early, so as much again goes, if the chain can spare it.
    cuts: list[int] = (arrival + np.minimum(arrival, (lengths - arrival) // 4)).tolist()
    return cuts


def _columns_to_follow(draws: Draws, late: np.ndarray) -> list[int]:
    sampled = [i for i, parameter in enumerate(draws.parameters) if not (parameter.bookkeeping or parameter.derived)]
    usable = (i for i in sampled if len(late) and _is_tame(draws.values[late, i]))
    return [i for i, _ in zip(usable, range(MOST_COLUMNS), strict=False)]


def _is_tame(column: Floats) -> bool:
    return bool(np.abs(column).max() < 1e150 and column.std() > 0)


def _distance(values: Floats, columns: list[int], late: np.ndarray) -> Callable[[np.ndarray], Floats]:
    reference = values[np.ix_(late, columns)]
    centre, scale = reference.mean(axis=0), reference.std(axis=0)
    standard = (reference - centre) / scale
    variances, directions = np.linalg.eigh(standard.T @ standard / len(late))
    whitening = directions / np.sqrt(np.maximum(variances, 1e-6))

    def squared_distance(rows: np.ndarray) -> Floats:
        offsets = np.nan_to_num(np.clip(values[np.ix_(rows, columns)] - centre, -1e9 * scale, 1e9 * scale))
        return np.asarray(np.square(offsets / scale @ whitening).sum(axis=1))

    return squared_distance


def _arrivals(
    misfit: Callable[[np.ndarray], Floats], chains: list[slice], late: np.ndarray, must_descend: bool
) -> list[int]:
    median, quartile = np.quantile(misfit(late), [0.5, 0.75])
    far = median + FAR * (quartile - median)
    arrivals = []
    for chain in chains:
        rows = np.arange(chain.start, chain.stop)
        if len(rows) == 0 or far == median or not misfit(rows[:1])[0] > far:
            arrivals.append(0)
            continue
        trace = _until(misfit, rows, median)
        if len(trace) == len(rows):
            # It never arrives: either it is stuck, or it explores a mode of its own.
            stuck = not must_descend and len(rows) > 20 and trace.min() > 2 * far - median
            arrivals.append(len(rows) if stuck else int(np.argmax(trace < far)) * _descends(trace))
        else:
            arrivals.append(len(trace) if not must_descend or _descends(trace) else 0)
    return arrivals


def _until(misfit: Callable[[np.ndarray], Floats], rows: np.ndarray, level: float) -> Floats:
    """The misfit of the rows before the first that is at or below the level."""
    pieces = []
    for start in range(0, len(rows), REFERENCE_ROWS):
        piece = misfit(rows[start : start + REFERENCE_ROWS])
        if (reached := piece <= level).any():
            return np.concatenate([*pieces, piece[: reached.argmax()]])
        pieces.append(piece)
    return np.concatenate(pieces)


def _descends(trace: Floats) -> bool:
    """Whether the trace falls steadily, as neither a lone outlier nor a block of draws from another mode does."""
    if len(trace) < 6:
        return False
    early, later = trace[: max(3, len(trace) // 10)], trace[len(trace) // 2 :]
    return bool(np.quantile(early, 0.25) > np.quantile(later, 0.9) and np.median(early) > np.median(later) + 10)


def _steps_to_spread(draws: Draws, columns: list[int]) -> int:
    """Walkers often start in a tiny ball, which takes time to grow as wide as the posterior."""
    walkers = len(draws.chain_lengths)
    if walkers < FEWEST_WALKERS or len(set(draws.chain_lengths)) > 1:
        return 0
    steps = [0]
    for i in columns:
        spread = np.clip(draws.values[:, i], -1e150, 1e150).reshape(walkers, -1).std(axis=0)
        final = np.median(spread[-len(spread) // 3 :])
        if spread[0] < 0.1 * final:
            steps.append(int(np.argmax(spread >= 0.9 * final)))
    return max(steps)
