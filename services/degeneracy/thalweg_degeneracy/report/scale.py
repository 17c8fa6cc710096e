"""One axis of a panel: its range, its ticks and its title."""

from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple, Self

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from thalweg_degeneracy.samples.record import Floats

TAIL = 0.001
MARGIN = 0.07
MOST_DIGITS = 6
SHORTEST_GAP, DIGIT_GAP = 0.2, 0.07
"""Inches between ticks, and more for each digit."""
END_ROOM = 0.07
"""Inches at each end that hold no tick, which would run into those of the next panel."""


class Ticks(NamedTuple):
    values: Floats
    texts: list[str]
    title: str


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    title: str = ""

    @classmethod
    def around(cls, values: Floats, title: str = "") -> Self:
        """Room for all but the farthest strays."""
        finite = values[np.isfinite(values)]
        low, high = np.quantile(finite, [TAIL, 1 - TAIL]) if len(finite) else (0.0, 0.0)
        margin = max(MARGIN * (high - low), 1e-14 * abs(low)) or 1.0
        return cls(float(low - margin), float(high + margin), title)

    @property
    def span(self) -> float:
        return self.high - self.low

    def place(self, values: ArrayLike) -> Floats:
        """From 0 at the low end to 1 at the high end."""
        return np.asarray((np.asarray(values, float) - self.low) / self.span)

    def grid(self, size: int) -> Floats:
        return np.linspace(self.low, self.high, size)

    def ticks(self, inches: float) -> Ticks:
        """For an axis this long. An origin and a unit, both named in the title, keep the texts short."""
        is_narrow = self.span < max(abs(self.low), abs(self.high)) * 10.0 ** (2 - MOST_DIGITS)
        origin = round(self.low, -int(np.ceil(np.log10(self.span)))) if is_narrow else 0.0
        magnitude = int(np.floor(np.log10(max(abs(self.low - origin), abs(self.high - origin)))))
        power = 0 if -2 <= magnitude < MOST_DIGITS else magnitude
        inset = self.span * min(END_ROOM / inches, 0.15)
        first, last = (np.array([self.low + inset, self.high - inset]) - origin) / 10.0**power
        locator = MaxNLocator(int(np.clip(2.5 * inches + 1.5, 3, 6)), steps=[1, 2, 5, 10], min_n_ticks=2)
        values = np.asarray(locator.tick_values(first, last))
        decimals = max(-Decimal(f"{values[1] - values[0]:.1g}").adjusted(), 0)
        values = values[(values >= first) & (values <= last)]
        if len(values) * (SHORTEST_GAP + DIGIT_GAP * max(decimals, magnitude - power)) > inches and len(values) > 3:
            values = values[np.rint(values / (values[1] - values[0])) % 2 == 0]
        texts = [f"{round(value, decimals) + 0.0:.{decimals}f}".replace("-", "−") for value in values]
        shift = f" {'−' if origin > 0 else '+'} {abs(origin):.15g}" if origin else ""
        unit = f" [$10^{{{power}}}$]" if power else ""
        return Ticks(origin + values * 10.0**power, texts, self.title + shift + unit)
