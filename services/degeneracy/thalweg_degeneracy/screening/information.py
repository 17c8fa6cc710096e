"""Weighted mutual information between all pairs of columns.

With each column mapped to a unit normal, it is −½·ln(1 − ρ²) plus how far the pair is from Gaussian. A coarse
histogram measures that remainder, and where it is large, nearest neighbours resolve it.
"""

import numpy as np
from scipy.special import digamma, ndtr, ndtri

from thalweg_degeneracy.samples.record import Floats
from thalweg_degeneracy.table import Indices, Table, thinning

MOST_ROWS = 10_000
EDGES = np.array([-1.8, -1.2, -0.75, -0.35, 0, 0.35, 0.75, 1.2, 1.8])
STEP, REACH = 0.05, 40
"""The edges lie on a lattice of ±REACH steps, so that a look-up table can stand in for a search."""
CURVED = 0.12
"""A remainder, in nats, beyond which the histogram is too coarse."""
NEIGHBOURS = 3
NEIGHBOUR_ROWS = 4000

_BINS = len(EDGES) + 1
_BIN_OF_STEP = np.searchsorted(EDGES, (np.arange(-REACH, REACH) + 0.5) * STEP)
_BIN_SHARES = np.diff(ndtr(np.r_[-np.inf, EDGES, np.inf]))


def mutual_information(table: Table, rng: np.random.Generator) -> Floats:
    """In nats, with zeros on the diagonal."""
    table = table.thinned(MOST_ROWS, rng)
    scores = table.centred(ndtri(table.ranks.clip(1e-6, 1 - 1e-6)))
    scores /= table.std(scores)[:, None] + 1e-300
    sizes = np.maximum(table.effective_sizes(scores), min(100, table.independent_size))
    # Ranks cannot show a relation that is tighter than their own spacing.
    correlations = ((scores * table.weights) @ scores.T).clip(-1 + len(table) ** -2.0, 1 - len(table) ** -2.0)
    information = np.triu(-np.log1p(-(correlations**2)) / 2, 1)
    drawn = thinning(table.weights, NEIGHBOUR_ROWS, rng)[0] & (rng.random(len(table)) < _acceptance(table))
    single = scores.astype(np.float32)
    for i in range(table.width):
        for j in range(i + 1, table.width):
            # One fast column is enough to make the pair's cell counts independent.
            size = max(sizes[i], sizes[j])
            remainder = _remainder(single[i], single[j], float(correlations[i, j]), table.weights, size)
            information[i, j] += remainder - 0.5 / size
            if remainder > CURVED:
                estimate = _by_neighbours(table.ranks[[i, j]][:, drawn], rng)
                information[i, j] = max(information[i, j], estimate)
    return np.maximum(information + information.T, 0)


def _remainder(first: Floats, second: Floats, correlation: float, weights: Floats, size: float) -> float:
    """The divergence of the whitened pair from a unit normal, less what chance alone would give."""
    along = _bins(first + second, (2 + 2 * correlation) ** 0.5)
    across = _bins(first - second, (2 - 2 * correlation) ** 0.5)
    shares = np.bincount(along * _BINS + across, weights, minlength=_BINS**2)
    divergence = shares @ np.log(shares / np.outer(_BIN_SHARES, _BIN_SHARES).ravel() + 1e-300)
    by_chance = (_BINS - 1) ** 2 / (2 * size)
    return float(divergence - by_chance) if divergence > 1.6 * by_chance else 0.0


def _bins(values: Floats, scale: float) -> Indices:
    return _BIN_OF_STEP.take((values * (1 / (scale * STEP)) + REACH).astype(np.intp), mode="clip")


def _acceptance(table: Table) -> Floats:
    """The chance to keep a row that thinning spares, so that the rows kept have nearly equal weights."""
    ceiling = table.quantiles(table.weights, [0.8])[0]
    return np.minimum(np.maximum(table.weights, 1 / NEIGHBOUR_ROWS) / max(ceiling, 1 / NEIGHBOUR_ROWS), 1)


def _by_neighbours(ranks: Floats, rng: np.random.Generator) -> float:
    """Kraskov, Stögbauer and Grassberger's estimate, on rows that share no value, as repeats would inflate it."""
    from scipy.spatial import KDTree

    ranks = rng.permutation(ranks, axis=1)
    for axis in range(2):
        ranks = ranks[:, np.unique(ranks[axis], return_index=True)[1]]
    if ranks.shape[1] < 100:
        return 0.0
    ranks = ranks + rng.uniform(0, 1e-9, ranks.shape)
    radii = KDTree(ranks.T).query(ranks.T, k=[NEIGHBOURS + 1], p=np.inf)[0][:, 0] - 1e-13
    within = [np.searchsorted(np.sort(x), x + radii) - np.searchsorted(np.sort(x), x - radii) for x in ranks]
    return float(digamma(NEIGHBOURS) + digamma(len(radii)) - digamma(within).sum(axis=0).mean())
