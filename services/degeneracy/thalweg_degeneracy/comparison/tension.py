"""The tension between two independent posteriors, from the distribution of the difference of their parameters.

Its p-value is the share of that distribution that is less dense than the point of no difference (Raveri and Doux 2021,
arXiv:2105.03324). Each posterior is fitted by a Gaussian mixture, so the difference's density has a closed form.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.linalg import null_space
from scipy.special import logsumexp, ndtri_exp

from thalweg_degeneracy.comparison.difference import Difference
from thalweg_degeneracy.comparison.mixture import Mixture, evenly_drawn
from thalweg_degeneracy.comparison.result import Significance
from thalweg_degeneracy.samples import kish_size
from thalweg_degeneracy.samples.record import Floats

MODEL_DRAWS = 20_000
REPLICATE_DRAWS = 3000
FEWEST_PAIRS, MOST_PAIRS = 20_000, 200_000
WANTED_HITS = 400
# To resolve a tail, this many pairs must lie in it, from this many blocks of each run.
FEWEST_HITS, FEWEST_BLOCKS = 20, 4
# If none of n independent draws lies in a region, it holds under 3/n, with 95% confidence.
UNSEEN_DRAWS = 3
# Further out, the edge of a posterior that is not Gaussian is drawn by too few samples, and the fit blurs it.
MOST_SIGMA_OF_A_MIXTURE = 3


def significance(difference: Difference, seed: int) -> Significance:
    """The fit says which differences are less likely than none, and pairs of rows say how many those are."""
    fitted, shift, rng = difference.mixtures[0], difference.shift, np.random.default_rng(seed)
    log_p, error = _fitted_tail(difference.mixtures, -shift, seed)
    count = int(np.clip(WANTED_HITS / math.exp(log_p), FEWEST_PAIRS, MOST_PAIRS)) if log_p > -14 else FEWEST_PAIRS
    drawn = {run: rng.permutation(evenly_drawn(run.weights, count)) for run in difference.runs}
    one, other = ((difference.whitening(run) @ run.scores[list(difference.chosen)])[:, drawn[run]] for run in drawn)
    hits = fitted.log_density(one - other) < fitted.log_density(-shift[:, None])
    resolved = hits.sum() >= FEWEST_HITS and all(
        kish_size(np.bincount(run.blocks[rows[hits]]).astype(float)) >= FEWEST_BLOCKS for run, rows in drawn.items()
    )
    sigma = to_sigma(log_p)
    if resolved:
        counted = to_sigma(math.log(hits.mean()))
        sigma, error = counted, math.hypot(error, counted - sigma)
    resolved = resolved and (len(fitted.shares) == 1 or sigma <= MOST_SIGMA_OF_A_MIXTURE)
    unseen = UNSEEN_DRAWS / min(*(run.effective_size for run in drawn), count)
    return _stated(difference, sigma, error, None if resolved else hits.mean() + unseen, shift, seed)


def significance_at_equal(difference: Difference, combinations: Floats, seed: int) -> Significance:
    """Where the two runs have the same values of some combinations. No pair of rows does, so it rests on the fit.

    For Gaussians that is the tension without them. Summing over them would also blur a degeneracy that curves.
    """
    count = combinations.shape[1]
    rotation = np.hstack([null_space(combinations.T), combinations]).T
    shift, fixed = np.split(rotation @ difference.shift, [-count])
    slices = [
        each.mapped(rotation).moved(np.pad(fixed, (len(shift), 0))).at_zero(count) for each in difference.mixtures
    ]
    log_p, error = _fitted_tail(slices, -shift, seed)
    sigma, unseen = to_sigma(log_p), UNSEEN_DRAWS / min(run.effective_size for run in difference.runs)
    resolved = math.exp(log_p) > unseen and (len(slices[0].shares) == 1 or sigma <= MOST_SIGMA_OF_A_MIXTURE)
    return _stated(difference, sigma, error, None if resolved else unseen, shift, seed)


def _fitted_tail(mixtures: Sequence[Mixture], point: Floats, seed: int) -> tuple[float, float]:
    """The logarithm of the p-value, and the standard error of its σ, from a `Difference`'s mixtures."""
    same, coarser, *again = (to_sigma(_log_tail(each, point, REPLICATE_DRAWS, seed)) for each in mixtures)
    return _log_tail(mixtures[0], point, MODEL_DRAWS, seed), math.hypot(np.std(again, ddof=1), coarser - same)


def _stated(
    difference: Difference, sigma: float, error: float, p_at_most: float | None, shift: Floats, seed: int
) -> Significance:
    """`p_at_most` is what the samples bear out, where they do not resolve `sigma`."""
    at_least = None
    if p_at_most is not None:
        borne_out = to_sigma(math.log(p_at_most))
        at_least = min(max(sigma - 2 * error, 0), borne_out)
        if len(difference.mixtures[0].shares) > 1:
            # Refits share the fit's tails, and cannot show them wrong. So two errors span all that rests on them.
            error = math.hypot(error, (sigma - min(sigma, borne_out, MOST_SIGMA_OF_A_MIXTURE)) / 2)
    return Significance(
        parameters=difference.names,
        sigma=sigma,
        error=error,
        p_value=math.erfc(sigma / math.sqrt(2)),
        extrapolated=p_at_most is not None,
        at_least=at_least,
        gaussian_sigma=to_sigma(_log_tail(Mixture.unit_normal(len(shift)), shift, MODEL_DRAWS, seed)),
    )


def to_sigma(log_p: float) -> float:
    """The distance from its mean beyond which, on both sides, a unit normal has probability p."""
    return abs(float(ndtri_exp(min(log_p, 0) - math.log(2))))


def _log_tail(mixture: Mixture, point: Floats, count: int, seed: int) -> float:
    """The logarithm of the share of the mixture that is less dense than it is at `point`.

    Each draw has a component, a direction and a radius. The radii are spread evenly to well past that density, and
    weighted by the χ distribution, so that a far tail is sampled as well as the middle.
    """
    size, rng = len(point), np.random.default_rng(seed)
    level = mixture.log_density(point[:, None])[0]
    reach = math.sqrt(2 * max(mixture.log_peaks.max() - level, 0) + 2 * size + 30)
    radii = (np.arange(count) + 0.5) / count * reach
    directions = rng.normal(size=(count, size))
    steps = directions * (radii / np.linalg.norm(directions, axis=1))[:, None]
    # Light components often hold the tails, so they are drawn more than their share.
    own = rng.permutation(evenly_drawn(np.sqrt(mixture.shares), count))
    points = mixture.means[own]
    for i in range(size):
        points += mixture.roots[own, :, i] * steps[:, i, None]
    log_weights = (size - 1) * np.log(radii) - radii**2 / 2 + np.log(mixture.shares[own]) / 2
    outside = mixture.log_density(points.T) < level
    return float(logsumexp(log_weights[outside]) - logsumexp(log_weights)) if outside.any() else -(reach**2) / 2
