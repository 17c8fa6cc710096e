"""The precision that a column was saved with, read from its digits."""

from typing import NamedTuple, Self

import numpy as np

from thalweg_degeneracy.samples.record import Floats

TOLERANCE = 3.0
"""An exact relation scatters by no more than this many times its columns' rounding errors: three sigma."""
COARSEST = 0.02
"""However coarse the rounding, in standard deviations: that of a column with fifteen steps to each."""
FINE = COARSEST / 10
"""What the solvers of real codes leave of a column, in standard deviations."""
SAMPLED = 200
"""Values that are looked at. So many are never all round by chance."""
STEPS_PER_RANGE = 50
"""A column with fewer steps than this in its range holds whole numbers or another grid. Saved numbers have more."""
SLACK = 0.02
"""Of a step: how far binary arithmetic may leave a saved decimal from its multiple."""


class Precision(NamedTuple):
    """Typical rounding errors."""

    absolute: float
    """From saving so many decimals."""
    relative: float
    """From saving so many significant digits, or in single or double precision."""

    @classmethod
    def of(cls, values: Floats) -> Self:
        sample = values[:: max(len(values) // SAMPLED, 1)]
        sizes = np.abs(sample[sample != 0]) if sample.any() else np.abs(values[values != 0])
        decades = 10.0 ** np.floor(np.log10(sizes))
        tenths = 10.0 ** -np.arange(13)[:, None]
        with np.errstate(all="ignore"):
            single = np.spacing(sizes.astype(np.float32)).astype(float)
            fixed = _kept_to(tenths * decades.max(), sizes, np.ptp(values))
            floating = _kept_to(np.vstack([tenths * decades, single]), sizes, np.ptp(values))
        relative = np.sqrt(np.mean((floating / sizes) ** 2, axis=1) / 12).max(initial=2 * np.finfo(float).eps)
        return cls(absolute=float(fixed.max(initial=0) / np.sqrt(12)), relative=float(relative))

    def errors(self, values: Floats) -> Floats:
        return np.maximum(self.absolute, self.relative * np.abs(values))


def _kept_to(steps: Floats, sizes: Floats, extent: float) -> Floats:
    """The rows of steps of which all the sizes are multiples."""
    are_multiples = (np.abs(sizes / steps - np.round(sizes / steps)) < SLACK).all(axis=1)
    return np.asarray(steps[are_multiples & (steps.max(axis=1) < extent / STEPS_PER_RANGE)])
