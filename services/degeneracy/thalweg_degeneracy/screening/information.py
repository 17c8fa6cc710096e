"""Weighted mutual information between all pairs of columns.

With each column mapped to a unit normal, it is −½·ln(1 − ρ²) plus how far the pair is from Gaussian. Two
histograms measure that remainder, and where they disagree, nearest neighbours resolve it.
"""

import numpy as np
from scipy.special import digamma, gammaln, ndtr, ndtri

from thalweg_degeneracy.samples.record import Floats
from thalweg_degeneracy.table import Indices, Table, thinning

MOST_ROWS = 10_000
EDGES = np.array([0.15, 0.35, 0.55, 0.75, 0.95, 1.2, 1.45, 1.8, 2.25])
"""Of the fine histogram, mirrored about 0. The coarse one takes every other."""
STEP, REACH = 0.05, 50
"""The edges lie on a lattice of ±REACH steps, so that a look-up table can stand in for a search."""
UNRESOLVED = 0.08
"""If the fine histogram gains more nats than this on the coarse one, it is itself too coarse."""
TIGHT, FAR_FROM_GAUSSIAN = 0.9, 0.1
"""Past this correlation and this remainder, a pair is a thin band with hard ends, which both histograms blur alike."""
SIGNIFICANT = 3.5
NEIGHBOURS = 4
NEIGHBOUR_ROWS = 5000

_ALL_EDGES = np.r_[-EDGES[::-1], 0, EDGES]
_BINS = len(_ALL_EDGES) + 1
_BIN_OF_STEP = np.searchsorted(_ALL_EDGES, (np.arange(-REACH, REACH) + 0.5) * STEP)
_NORMAL_SHARES = np.outer(*[np.diff(ndtr(np.r_[-np.inf, _ALL_EDGES, np.inf]))] * 2)
_MEAN_COUNTS, _COUNTS = np.geomspace(1e-3, 50, 40), np.arange(1, 120)[:, None]
_POISSON = np.exp(_COUNTS * np.log(_MEAN_COUNTS) - _MEAN_COUNTS - gammaln(_COUNTS + 1))
_CHANCE_PER_CELL = (_POISSON * _COUNTS * np.log(_COUNTS / _MEAN_COUNTS)).sum(axis=0)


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
            coarse, fine = _remainders(single[i], single[j], float(correlations[i, j]), table.weights, size)
            # Halving the bins takes away half of what they miss at a sharp edge, and three quarters elsewhere.
            information[i, j] += fine + 0.5 * max(fine - coarse, 0) - 0.5 / size
            if fine - coarse > UNRESOLVED or (abs(correlations[i, j]) > TIGHT and fine > FAR_FROM_GAUSSIAN):
                information[i, j] = _by_neighbours(scores[[i, j]][:, drawn], rng) or information[i, j]
    return np.asarray(information + information.T).clip(min=0)


def _remainders(first: Floats, second: Floats, correlation: float, weights: Floats, size: float) -> tuple[float, float]:
    """The divergence of the whitened pair from a unit normal, on coarse and on fine bins."""
    along = _bins(first + second, (2 + 2 * correlation) ** 0.5)
    across = _bins(first - second, (2 - 2 * correlation) ** 0.5)
    shares = np.bincount(along * _BINS + across, weights, minlength=_BINS**2).astype(float).reshape(_BINS, _BINS)
    coarse = _divergence(_coarsened(shares), _coarsened(_NORMAL_SHARES), size)
    if coarse < SIGNIFICANT * np.sqrt(2) * (_BINS / 2) / (2 * size):
        return 0.0, 0.0
    return coarse, max(_divergence(shares, _NORMAL_SHARES, size), 0)


def _coarsened(shares: Floats) -> Floats:
    return shares[::2, ::2] + shares[::2, 1::2] + shares[1::2, ::2] + shares[1::2, 1::2]


def _divergence(shares: Floats, expected: Floats, size: float) -> float:
    """Less what Poisson counts would give by chance."""
    seen = shares > 0
    by_chance = np.interp(size * expected, _MEAN_COUNTS, _CHANCE_PER_CELL).sum() - 0.5
    return float(shares[seen] @ np.log(shares[seen] / expected[seen]) - by_chance / size)


def _bins(values: Floats, scale: float) -> Indices:
    return _BIN_OF_STEP.take((values * (1 / (scale * STEP)) + REACH).astype(np.intp), mode="clip")


def _acceptance(table: Table) -> Floats:
    """The chance to keep a row that thinning spares, so that the rows kept have nearly equal weights."""
    ceiling = table.quantiles(table.weights, [0.8])[0]
    return np.minimum(np.maximum(table.weights, 1 / NEIGHBOUR_ROWS) / max(ceiling, 1 / NEIGHBOUR_ROWS), 1)


def _by_neighbours(pair: Floats, rng: np.random.Generator) -> float:
    """Kraskov, Stögbauer and Grassberger's estimate, on rows that share no value, as repeats would inflate it."""
    from scipy.spatial import KDTree

    pair = rng.permutation(pair, axis=1)
    for axis in range(2):
        pair = pair[:, np.unique(pair[axis], return_index=True)[1]]
    if pair.shape[1] < 100:
        return 0.0
    pair = pair + rng.uniform(0, 1 / pair.shape[1], pair.shape)
    radii = np.ravel(KDTree(pair.T).query(pair.T, k=[NEIGHBOURS + 1], p=np.inf)[0]) - 1e-13
    within = [np.diff(np.searchsorted(np.sort(x), [x - radii, x + radii]), axis=0)[0] for x in pair]
    return float(digamma(NEIGHBOURS) + digamma(len(radii)) - digamma(within).sum(axis=0).mean())
