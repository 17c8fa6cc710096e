"""How many independent draws a weighted chain is worth, and whether several chains agree."""

from collections.abc import Sequence

import numpy as np

from thalweg_degeneracy.samples.record import Floats, chain_slices

# Longer series are summed in blocks first, which keeps the variance of their total and shortens the transform.
LONGEST_SERIES = 2**13


def kish_size(weights: Floats) -> float:
    """The effective size of independent draws with these weights."""
    scaled = weights / weights.max()
    return float(scaled.sum() ** 2 / (scaled @ scaled))


def effective_sizes(values: Floats, weights: Floats, chain_lengths: Sequence[int]) -> Floats:
    """For each column, how many independent draws would fix its mean as well. Never more than `kish_size`.

    The columns may be any functions of the rows, such as the residuals of a fit.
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
    """For each column, the weighted split R-hat: the spread of all rows over the spread within half a chain."""
    halves = [half for length in chain_lengths for half in (length // 2, length - length // 2) if half]
    starts = [half.start for half in chain_slices(halves)]
    shares = weights / weights.sum()
    half_shares = np.maximum(np.add.reduceat(shares, starts), np.finfo(float).tiny)
    ratios = np.empty(values.shape[1])
    for i, column in enumerate(values.T):
        deviations = _deviations(column, shares)
        terms = shares * deviations
        total = terms @ deviations
        between = (np.add.reduceat(terms, starts) ** 2 / half_shares).sum()
        ratios[i] = total / max(total - between, 1e-12 * total) if total > 0 else 1
    return np.sqrt(ratios)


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


def _variance_of_sum(terms: Floats, lengths: Floats) -> float:
    """Geyer's initial monotone sequence estimate, pooled over chains that share one mean."""
    width = int(lengths.max() + lengths.max() % 2)
    padded = np.zeros((len(lengths), width))
    padded[np.arange(width) < lengths[:, None]] = terms
    products = lagged_products(padded)
    pairs = np.minimum.accumulate(products[::2] + products[1::2])
    return float(2 * pairs[pairs > 0].sum() - products[0])
