"""Where each Markov chain has forgotten its start. A chain that starts among typical rows loses none."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from thalweg_degeneracy.samples.record import Draws, Floats, Order, Rows

OfRows = Callable[[Rows], Floats]

REFERENCE_ROWS = 2000
MOST_COLUMNS = 60
FEWEST_WALKERS = 6
FIRST_ROWS = 10
QUICK_ARRIVAL = 30
# In steps from the median to the upper quartile. Of draws from a Gaussian, about one in a thousand lies this far out.
FAR = 9


@dataclass(frozen=True)
class _Misfit:
    """A measure of how untypical rows are, counted from its median."""

    measure: OfRows
    median: float
    far: float

    @classmethod
    def of(cls, measure: OfRows, typical: Rows) -> _Misfit:
        median, quartile = np.quantile(measure(typical), [0.5, 0.75])
        return cls(measure, median, FAR * (quartile - median))

    def approach(self, rows: Rows) -> Floats:
        """The misfit until it first reaches the median. Empty unless the first row is far out."""
        if not self.measure(rows[:1])[0] - self.median > self.far > 0:
            return np.empty(0)
        pieces: list[Floats] = []
        for start in range(0, len(rows), REFERENCE_ROWS):
            piece = self.measure(rows[start : start + REFERENCE_ROWS]) - self.median
            if (reached := piece <= 0).any():
                return np.concatenate([*pieces, piece[: reached.argmax()]])
            pieces.append(piece)
        return np.concatenate(pieces)


def burn_in_rows(draws: Draws) -> list[int] | None:
    """How many rows to cut from each chain, or None if the rows drift and may not be a chain at all.

    Two misfits are followed: minus the log posterior, and the Mahalanobis distance from the chains' last thirds.
    A chain that starts far out by either has arrived when it first reaches that misfit's median.
    """
    chains, weights = [np.arange(chain.start, chain.stop) for chain in draws.chains], draws.row_weights
    late = np.concatenate([rows[len(rows) - len(rows) // 3 :] for rows in chains])
    late = late[weights[late] > 0]
    late = late[:: len(late) // REFERENCE_ROWS + 1]
    if len(late) < 20 or not len(columns := _columns_to_follow(draws, late)):
        return [0] * len(chains)
    offsets = _whitened(draws.values, columns, late)
    distance = _Misfit.of(lambda rows: np.square(offsets(rows)).sum(axis=1), late)
    misfits = [(distance, False)]
    if (log_posterior := draws.log_posterior) is not None and np.isfinite(log_posterior[late]).all():
        misfits.append((_Misfit.of(lambda rows: -log_posterior[rows], late), draws.order is Order.MARKOV))
    spreading, negligible = _steps_to_spread(draws, columns), 0.01 * weights.mean()
    cuts = []
    for rows in chains:
        # A start that has next to no weight, as in nested sampling, does no harm.
        counts = weights[rows[:FIRST_ROWS]].max(initial=0) > negligible
        arrival = max(spreading, *(_arrival(*misfit, offsets, rows) if counts else 0 for misfit in misfits))
        if draws.order is not Order.MARKOV and _may_be_sorted(arrival, offsets, rows):
            return None
        # The first touch of the median comes a little early, so as much again goes, if the chain can spare it.
        cuts.append(arrival + min(arrival, (len(rows) - arrival) // 4))
    return cuts


def _columns_to_follow(draws: Draws, late: Rows) -> Rows:
    sampled = (i for i, parameter in enumerate(draws.parameters) if not (parameter.bookkeeping or parameter.derived))
    return np.fromiter(islice((i for i in sampled if _wanders(draws.values[late, i])), MOST_COLUMNS), np.intp)


def _wanders(column: Floats) -> bool:
    """A clock or a running total moves one way only, so its start would always look far out."""
    if not (np.abs(column).max() < 1e150 and column.std() > 0):
        return False
    steps = np.diff(column)
    moves = np.count_nonzero(steps)
    return bool(0.1 * moves < np.count_nonzero(steps > 0) < 0.9 * moves)


def _whitened(values: Floats, columns: Rows, late: Rows) -> OfRows:
    reference = values[late[:, None], columns]
    centre, scale = reference.mean(axis=0), reference.std(axis=0)
    standard = (reference - centre) / scale
    variances, directions = np.linalg.eigh(standard.T @ standard / len(late))
    whitening = directions / np.sqrt(np.maximum(variances, 1e-6))

    def offsets(rows: Rows) -> Floats:
        raw = np.nan_to_num(np.clip(values[rows[:, None], columns] - centre, -1e9 * scale, 1e9 * scale))
        return np.asarray(raw / scale @ whitening)

    return offsets


def _arrival(misfit: _Misfit, conclusive: bool, offsets: OfRows, rows: Rows) -> int:
    """Unless a far start is conclusive, the rows must also be seen to walk in from it."""
    approach = misfit.approach(rows)
    if len(approach) == 0 or not (conclusive or (_descends(approach) and _walks(offsets(rows[:FIRST_ROWS])))):
        return 0
    if len(approach) < len(rows):
        return len(approach)
    # It never arrives: either it is stuck, or it explores a mode of its own.
    stuck = conclusive and len(rows) > 20 and approach.min() > 2 * misfit.far
    return len(rows) if stuck else int(np.argmax(approach < misfit.far))


def _descends(approach: Floats) -> bool:
    """Neither a lone outlier nor a block of draws from another mode falls steadily."""
    few = max(3, len(approach) // 10)
    return len(approach) >= 2 * few and bool(np.quantile(approach[:few], 0.25) > 4 * np.median(approach[-few:]) + 10)


def _walks(offsets: Floats) -> bool:
    """A chain comes in from one side. Independent draws sorted by likelihood close in from all sides."""
    return bool(np.square(offsets.mean(axis=0)).sum() > 0.65 * np.square(np.linalg.norm(offsets, axis=1).mean()))


def _may_be_sorted(arrival: int, offsets: OfRows, rows: Rows) -> bool:
    """Sorted draws drift to the very end, and a chain that forgets each step at once does not take long to arrive."""
    if arrival <= max(len(rows) / 10, QUICK_ARRIVAL):
        return False
    last = offsets(rows[-min(len(rows) // 3, REFERENCE_ROWS) :])
    return bool(arrival > len(rows) / 2 or np.square(np.diff(last, axis=0)).mean() > last.var(axis=0).mean())


def _steps_to_spread(draws: Draws, columns: Rows) -> int:
    """Walkers often start in a tiny ball, which takes time to grow as wide as the posterior."""
    walkers = len(draws.chain_lengths)
    if walkers < FEWEST_WALKERS or max(draws.chain_lengths) - min(draws.chain_lengths) > 1:
        return 0
    rows = np.add.outer([chain.start for chain in draws.chains], np.arange(min(draws.chain_lengths)))
    steps = [0]
    for i in columns:
        spread = np.clip(draws.values[:, i][rows], -1e150, 1e150).std(axis=0)
        final = np.median(spread[-len(spread) // 3 :])
        if spread[0] < 0.1 * final:
            steps.append(int(np.argmax(spread >= 0.9 * final)))
    return max(steps)
