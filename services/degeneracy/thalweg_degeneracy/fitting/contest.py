"""Choosing among forms: the shortest true one if there is one, and else the plainest that is practically as tight."""

from collections.abc import Iterable
from functools import cache
from math import log

import numpy as np

from thalweg_degeneracy.equations.expression import columns_of
from thalweg_degeneracy.fitting.engine import Candidate
from thalweg_degeneracy.fitting.fit import MOST_STEPS, Fit, refined
from thalweg_degeneracy.fitting.residuals import SIGNIFICANT, SUSPICIOUS, blocks, is_folded, looseness, pattern
from thalweg_degeneracy.samples.record import Floats
from thalweg_degeneracy.table import Table

NATS_PER_LENGTH = 3.0
"""What a unit of length must gain in log-likelihood. Trying a thousand terms gains about twice this by luck."""
LEAST_PRICE = 0.004
PRACTICAL_PRICE = 0.05
"""Where no form is exact, a unit of length must make the relation 5% thinner."""
SPRAWL_PRICE = 0.02
"""Times the square of the excess length: any smooth surface can be made thinner by terms that nobody would read."""
LONGEST = 14
TOLERANCE = 1.01
STRAIGHT_TOLERANCE = 1.03
UNBENT_TOLERANCE = 1.12
"""For a line or power law whose residuals show no bend, or whose rival is not exact either."""
LOOSEST_ENTRY = 0.75
RESAMPLINGS = 200


class Contest:
    """The best fit so far of each form to one table."""

    def __init__(self, table: Table, rng: np.random.Generator, most_steps: int = MOST_STEPS) -> None:
        self.table = table
        self.shuffled = table.shuffled(rng)
        self.pattern = cache(pattern)
        self._most_steps = most_steps
        self._thinnest: Fit | None = None
        self._fits: dict[tuple[str, tuple[int, ...]], Fit] = {}

    @property
    def fits(self) -> list[Fit]:
        return list(self._fits.values())

    def enter(self, candidates: Iterable[Candidate]) -> None:
        for equation, target in candidates:
            used = columns_of(equation)
            noisy = (target,) if target is not None and target in used else tuple(sorted(used))
            start = Fit(equation, self.table, noisy)
            if len(used) < 2 or start.excess_length > LONGEST + len(used):
                continue
            known = self._fits.get((start.form, noisy))
            if known is None or start.spread < 0.95 * known.spread:
                self._admit(refined(start, self._most_steps))

    def winner(self) -> Fit | None:
        """Likelihood decides only for forms that leave plain noise. Real posteriors seldom follow one."""
        exact = [fit for fit in self.champions() if self.pattern(fit).is_noise]
        plainest = min(self.fits, key=self.practical_score, default=None)
        # Uneven noise does not make a form untrue.
        if plainest and (not exact or self.pattern(plainest).in_mean < SUSPICIOUS):
            exact.append(plainest)
        best = min(exact, key=self.practical_score, default=None)
        return best and min((fit for fit in self.fits if self._is_as_good(fit, best)), key=self.practical_score)

    def champions(self) -> list[Fit]:
        """For each choice of the columns that scatter, the form of least description length."""
        best: dict[tuple[int, ...], Fit] = {}
        for fit in sorted(self.fits, key=self.statistical_score):
            best.setdefault(fit.noisy, fit)
        return list(best.values())

    def finalists(self, each: int) -> list[Fit]:
        """The best by either score, and the thinnest of each length."""
        by_likelihood = sorted(self.fits, key=self.statistical_score)
        chosen = sorted(self.fits, key=self.practical_score)[:each] + self.trade_off()
        for champion in self.champions():
            if champion.thickness < 1.3 * chosen[0].thickness:
                chosen += [fit for fit in by_likelihood if fit.noisy == champion.noisy][:each]
        return list(dict.fromkeys(chosen))

    def trade_off(self) -> list[Fit]:
        """From the shortest form to the thinnest, each at least 2% thinner than the last."""
        front: list[Fit] = []
        for fit in sorted(self.fits, key=lambda fit: (round(fit.length), fit.thickness)):
            if not front or fit.thickness < 0.98 * front[-1].thickness:
                front.append(fit)
        return front

    def stability(self, winner: Fit, rng: np.random.Generator) -> float:
        """The share of block bootstraps in which the winner's form wins again, with all constants held."""
        is_exact = self.pattern(winner).is_noise and winner in self.champions()
        rivals = [fit for fit in self.fits if not is_exact or fit.noisy == winner.noisy]
        scores = np.array([(self.statistical_score if is_exact else self.practical_score)(fit) for fit in rivals])
        block = blocks(winner, most=100)
        draws = rng.poisson(size=(RESAMPLINGS, block.max() + 1)) - 1
        shifts = [draws @ np.bincount(block, _influence(fit, is_exact) * self.table.weights) for fit in rivals]
        same = np.array([fit.form == winner.form for fit in rivals])
        return float(same[(scores[:, None] + shifts).argmin(axis=0)].mean())

    def statistical_score(self, fit: Fit) -> float:
        return log(fit.spread) + max(self._price, LEAST_PRICE) * fit.length

    def practical_score(self, fit: Fit) -> float:
        return log(fit.thickness) + max(self._price, PRACTICAL_PRICE) * fit.length + SPRAWL_PRICE * fit.excess_length**2

    @property
    def _price(self) -> float:
        return NATS_PER_LENGTH / (self._thinnest or self.fits[0]).effective_size

    def _is_as_good(self, fit: Fit, best: Fit) -> bool:
        """Whether a shorter form is practically as tight. Lines and power laws are what people know how to read."""
        if fit.length >= best.length:
            return fit is best
        ratio = fit.thickness / best.thickness
        if fit.excess_length > 0.2 or ratio > UNBENT_TOLERANCE:
            return ratio < TOLERANCE
        return ratio < STRAIGHT_TOLERANCE or self.pattern(fit).in_mean < SIGNIFICANT or not self.pattern(best).is_noise

    def _admit(self, fit: Fit) -> None:
        if not np.isfinite(fit.spread) or looseness(fit, self.shuffled) > LOOSEST_ENTRY:
            return
        if len(fit.noisy) == 1 or not is_folded(fit):
            self._fits[fit.form, fit.noisy] = fit
            self._thinnest = min(fit, self._thinnest or fit, key=lambda each: each.thickness)


def _influence(fit: Fit, along_noisy: bool) -> Floats:
    """How each row's weight moves the logarithm of the spread, or of the thickness."""
    normal = fit.normal[list(fit.noisy)] if along_noisy else fit.normal
    squares = (fit.residuals / (fit.scatter or 1)) ** 2
    return fit.table.centred(squares - np.log((normal**2).sum(axis=0) + 1e-300)) / 2
