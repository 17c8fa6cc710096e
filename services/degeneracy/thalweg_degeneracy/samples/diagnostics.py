"""How many independent draws a weighted chain is worth, and whether several chains agree."""

from collections.abc import Sequence

import numpy as np

from thalweg_degeneracy.samples.record import Floats, Rows, chain_slices

# Longer series are summed in blocks first, which keeps the variance of their total and shortens the transform.
LONGEST_SERIES = 2**13
# Ranks need a sort, so long chains are thinned first. These many rows fix R-hat to about 0.003.
ROWS_FOR_RANKS = 20_000
ROWS_A_HALF_CHAIN = 200
FEWEST_IN_TAIL = 20
LEAST_TAIL_RATIO = 4


def kish_size(weights: Floats) -> float:
    """(Σw)² / Σw², the effective size of independent draws with these weights (Kish 1965)."""
    scaled = weights / weights.max()
    return float(scaled.sum() ** 2 / (scaled @ scaled))


def pareto_shape(weights: Floats) -> float:
    """The shape k of a generalised Pareto distribution fitted to the largest importance weights.

    This is the diagnostic of Vehtari et al. (2024, arXiv:1507.02646), with the estimator of Zhang and Stephens (2009).
    Above 1/2 the weights have no finite variance, because the proposal was narrower than the posterior.

    Args:
        weights: Shape (rows,), in any normalisation.

    Returns:
        k, or −inf if the largest weights are too few or too alike to make a tail.
    """
    count = int(min(len(weights) / 5, 3 * np.sqrt(len(weights))))
    largest = np.sort(np.partition(weights, -count - 1)[-count - 1 :])
    if len(np.unique(largest)) <= max(FEWEST_IN_TAIL, count / 2) or largest[-1] < LEAST_TAIL_RATIO * largest[0]:
        return -np.inf
    excess = (largest[1:] - largest[0]) / (largest[-1] - largest[0])
    # The likelihood is profiled over a grid of minus the ratio of shape to scale, and that ratio is averaged.
    grid = np.arange(30 + int(np.sqrt(count))) + 0.5
    ratios = 1 + (1 - np.sqrt(len(grid) / grid)) / (3 * np.quantile(excess[excess > 0], 0.25))
    shapes = np.log1p(-np.outer(ratios, excess)).mean(axis=1)
    log_likelihood = count * (np.log(-ratios / shapes) - shapes - 1)
    ratio = np.average(ratios, weights=np.exp(log_likelihood - log_likelihood.max()))
    return float(np.log1p(-ratio * excess).mean())


def effective_sizes(values: Floats, weights: Floats, chain_lengths: Sequence[int]) -> Floats:
    """How many independent draws would fix each column's mean as well as these rows do.

    The variance of the weighted mean comes from the initial monotone sequence of Geyer (1992), pooled over the chains
    about their common mean, so chains that disagree lower the size. It describes the mean, and not the tails.

    Args:
        values: Shape (rows, columns) or (rows,). They may be any functions of the rows, such as a fit's residuals.
        weights: Shape (rows,).
        chain_lengths: The rows in each chain, or empty for independent draws.

    Returns:
        Shape (columns,), from 1 to `kish_size(weights)`.
    """
    columns = values.reshape(len(values), -1).T
    independent = kish_size(weights)
    if not chain_lengths:
        return np.full(len(columns), independent)
    shares = weights / weights.sum()
    block = -(-max(chain_lengths) * len(chain_lengths) // LONGEST_SERIES)
    block_starts = [np.arange(chain.start, chain.stop, block) for chain in chain_slices(chain_lengths)]
    starts, blocks_per_chain = np.concatenate(block_starts), np.array([len(each) for each in block_starts])
    sizes = np.full(len(columns), independent)
    for i, column in enumerate(columns):
        deviations = _deviations(column, shares)
        terms = shares * deviations
        variance_of_mean = _variance_of_sum(np.add.reduceat(terms, starts), blocks_per_chain)
        if variance_of_mean > 0:
            sizes[i] = np.clip(terms @ deviations / variance_of_mean, 1, independent)
    return sizes


def r_hat(values: Floats, weights: Floats, chain_lengths: Sequence[int]) -> Floats:
    """Rank-normalised, folded split R-hat (Vehtari et al. 2021, arXiv:1903.08008), with weights.

    Args:
        values: Shape (rows, columns), with the chains laid end to end.
        weights: Shape (rows,).
        chain_lengths: The rows in each chain.

    Returns:
        For each column, the larger of the R-hats of its normal scores and of those of its distance from the median.
    """
    halves = [half for length in chain_lengths for half in (length // 2, length - length // 2) if half]
    step = max(1, len(values) // max(ROWS_FOR_RANKS, ROWS_A_HALF_CHAIN * len(halves)))
    half_of_row = np.repeat(np.arange(len(halves)), halves)[::step]
    shares = weights[::step] / weights[::step].sum()
    half_shares = np.maximum(np.bincount(half_of_row, shares), np.finfo(float).tiny)
    count = len(np.unique(half_of_row))

    def of_scores(scores: Floats) -> float:
        deviations = scores - shares @ scores
        total = shares @ deviations**2
        between = (np.bincount(half_of_row, shares * deviations) ** 2 / half_shares).sum()
        ratio = between / max(total - between, 1e-12 * total) if total > 1e-12 else 0
        return float(np.sqrt((1 + ratio * count / max(count - 1, 1)) * max(1 - count / len(shares), 0.5)))

    ratios = np.empty(values.shape[1])
    for i, column in enumerate(values[::step].T):
        scores = normal_scores(column, shares)
        folded = np.abs(column / 2 - column[np.abs(scores).argmin()] / 2)
        ratios[i] = max(of_scores(scores), of_scores(normal_scores(folded, shares)))
    return ratios


def normal_scores(column: Floats, shares: Floats) -> Floats:
    """The quantiles of a unit normal at each value's weighted rank. Ties share their middle rank."""
    from scipy.special import ndtri  # It is slow to import.

    places = np.unique(column, return_inverse=True)[1]
    of_values = np.bincount(places, shares)
    least = 0.1 / len(column)
    return np.asarray(ndtri(np.clip(np.cumsum(of_values) - of_values / 2, least, 1 - least))[places])


def lagged_products(series: Floats) -> Floats:
    """The sum of x[t]·x[t + lag] for each lag, added over the rows of `series`."""
    length = series.shape[1]
    padded = 1 << (2 * length - 1).bit_length()
    spectrum = np.fft.rfft(series, padded)
    return np.fft.irfft((spectrum.real**2 + spectrum.imag**2).sum(axis=0), padded)[:length]


def _deviations(column: Floats, shares: Floats) -> Floats:
    """Distances from the mean, scaled so that their squares neither overflow nor vanish."""
    deviations: Floats = column - shares @ column
    deviations /= max(deviations.max(), -deviations.min()) or 1
    return deviations


def _variance_of_sum(terms: Floats, lengths: Rows) -> float:
    """Geyer's initial monotone sequence estimate, pooled over chains that share one mean."""
    width = int(lengths.max() + lengths.max() % 2)
    padded = np.zeros((len(lengths), width))
    padded[np.arange(width) < lengths[:, None]] = terms
    products = lagged_products(padded)
    pairs = np.minimum.accumulate(products[::2] + products[1::2])
    return float(2 * pairs[pairs > 0].sum() - products[0])
