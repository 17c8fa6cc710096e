"""The distribution of the difference of two independent posteriors, in coordinates where it has unit covariance."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thalweg_degeneracy.comparison.mixture import Mixture
from thalweg_degeneracy.comparison.posterior import Posterior
from thalweg_degeneracy.samples.record import Floats


@dataclass(frozen=True, eq=False)
class Difference:
    runs: tuple[Posterior, Posterior]
    chosen: tuple[int, ...]
    """The columns that it is in. They must have a joint density in at least one of the runs."""

    @property
    def names(self) -> list[str]:
        return [self.runs[0].samples.names[i] for i in self.chosen]

    @cached_property
    def units(self) -> Floats:
        first, second = self.runs
        return np.asarray(np.hypot(first.stds, second.stds)[list(self.chosen)])

    @cached_property
    def root(self) -> Floats:
        """From the coordinates to the chosen columns in their `units`."""
        scaled = (run.correlations(self.chosen) * np.outer(*2 * [self._scales(run)]) for run in self.runs)
        return np.asarray(np.linalg.cholesky(sum(scaled)))

    def whitening(self, run: Posterior) -> Floats:
        """From a run's chosen scores to the coordinates."""
        return np.asarray(np.linalg.inv(self.root) * self._scales(run))

    def covariance(self, run: Posterior) -> Floats:
        """The two runs' add up to the identity."""
        return np.asarray(self.whitening(run) @ run.correlations(self.chosen) @ self.whitening(run).T)

    @cached_property
    def shift(self) -> Floats:
        """The mean. `mixtures` are centred on it."""
        first, second = self.runs
        return np.asarray(np.linalg.solve(self.root, (first.means - second.means)[list(self.chosen)] / self.units))

    @cached_property
    def mixtures(self) -> list[Mixture]:
        """From the runs' best fits, from their coarser ones, and from each pair of replicates."""
        with ThreadPoolExecutor(2) as pool:  # The fits are most of the work, and NumPy releases the interpreter's lock.
            mine, theirs = pool.map(self._fits, self.runs)
        return list(map(Mixture.minus, mine, theirs, strict=True))

    def _fits(self, run: Posterior) -> list[Mixture]:
        best, coarser, replicates = run.fits(self.chosen)
        return [each.mapped(self.whitening(run)) for each in (best, coarser, *replicates)]

    def _scales(self, run: Posterior) -> Floats:
        return np.asarray(run.stds[list(self.chosen)] / self.units)
