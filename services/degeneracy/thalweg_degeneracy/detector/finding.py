"""An equation among some columns, on the rows that it is about, and what it is worth."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from thalweg_degeneracy.detector.conventions import LATITUDE, conventions_of
from thalweg_degeneracy.detector.prepared import PreparedSamples
from thalweg_degeneracy.equations.calculus import evaluate
from thalweg_degeneracy.equations.expression import columns_of, constants_of
from thalweg_degeneracy.equations.forms import is_flat
from thalweg_degeneracy.fitting.description_length import CAP, MEASURABLY, THIN
from thalweg_degeneracy.fitting.fit import Fit, fitted
from thalweg_degeneracy.fitting.selection import SHOWN, Candidate, Selection
from thalweg_degeneracy.grammar.length import FITTED, TERM, USE
from thalweg_degeneracy.samples.record import Floats
from thalweg_degeneracy.screening.precision import COARSEST, TOLERANCE
from thalweg_degeneracy.table import RESOLUTION, Table


@dataclass(frozen=True, eq=False)
class Finding:
    prepared: PreparedSamples = field(repr=False)
    columns: tuple[int, ...]
    """In the prepared samples, for each column of the fit's table."""
    selection: Selection
    mode: int | None = None
    convention: str | None = None

    @cached_property
    def used(self) -> frozenset[int]:
        return frozenset(self.columns[i] for i in columns_of(self.selection.best.fit.equation))

    @cached_property
    def fit(self) -> Fit:
        """On all its rows but the strays."""
        return self._whole if self.is_exact else self._whole.without_strays

    @property
    def outlier_weight(self) -> float:
        return 0.0 if self.is_exact else float(self._whole.table.weights @ ~self._whole.inliers)

    @cached_property
    def information(self) -> float:
        return self.fit.information(np.random.default_rng(0))

    @property
    def constants(self) -> float:
        """The length of its form, counted so that a plane in n columns has n − 1. It is at least 1."""
        return max((self.selection.best.length - USE * len(self.used) - FITTED) / (TERM + FITTED), 1)

    @property
    def is_plain(self) -> bool:
        return self.constants < len(self.used)

    @property
    def is_sure(self) -> bool:
        """Whether it is plain and leaves only noise, or else is the one form that no surface measurably beats."""
        pattern = self.fit.pattern
        is_alone = pattern.in_mean < np.log(MEASURABLY) and not self.selection.is_contested
        return is_alone or (pattern.is_noise and self.is_plain)

    @property
    def worth(self) -> float:
        """In nats for each constant. A law counts whole: sure and plain, and thin or with nothing to fit."""
        is_law = self.is_sure and self.is_plain and (self.information >= THIN or self.constants == 1)
        # A plane has a slope for each column, even where one happens to be round.
        is_own_form = self.is_sure and not is_flat(self.fit.equation)
        slopes = 1 if is_own_form else len(self.used) - 1
        return self.information / (1 if is_law else max(self.constants, slopes))

    @cached_property
    def is_exact(self) -> bool:
        """To the precision that the columns were saved with."""
        fit = self._whole
        errors = np.array(
            [self.prepared.precisions[j].errors(fit.table.columns[i]) for i, j in enumerate(self.columns)]
        )
        arithmetic = RESOLUTION * fit.table.scales[:, None].clip(max=np.abs(fit.table.columns))
        slopes = np.nan_to_num(fit.derivatives.by_column, posinf=0)
        rounding = np.sqrt(
            ((np.hypot(errors, TOLERANCE**2 * arithmetic) * slopes) ** 2).sum(axis=0) @ fit.table.weights
        )
        return bool(fit.scatter < TOLERANCE * rounding and fit.thickness < COARSEST)

    def residuals(self, table: Table) -> Floats:
        """Whitened, on a table of all the columns."""
        values = evaluate(self.fit.equation, table.columns[list(self.columns)]) - self.fit.level
        return table.whitened(np.nan_to_num(values, posinf=0, neginf=0))

    def is_significant(self, tuples: float) -> bool:
        """Whether it saves more nats than it takes to state its form, and to pick it among so many tuples."""
        return bool(self.fit.effective_size * self.information > self.selection.best.length + 2 * np.log(tuples))

    def as_conventional(self) -> Finding:
        """The well-known combination of the same parameters, if with its name it is the shorter description."""
        best, used = self.selection.best, sorted(self.used)
        for convention, places in conventions_of(self.prepared.names(used)):
            usual = convention.equation([self.columns.index(used[i]) for i in places])
            if Fit(usual, best.fit.table, ()).thickness == np.inf:
                continue
            fit = fitted(usual, best.fit.table, best.fit.scatter_in)
            length = USE * len(used) + FITTED * len(constants_of(usual))
            is_near = np.allclose(constants_of(fit.equation), constants_of(usual), rtol=LATITUDE)
            if is_near and length + CAP * np.log(fit.thickness / best.fit.thickness) < best.length:
                others = [
                    each
                    for each in (best, *self.selection.alternatives)
                    if not np.isclose(each.fit.thickness, fit.thickness, 1 / len(fit.table))
                ]
                selection = replace(
                    self.selection, best=Candidate(fit, length), alternatives=others[:SHOWN], is_contested=False
                )
                return replace(self, selection=selection, convention=convention.name)
        return self

    @cached_property
    def _whole(self) -> Fit:
        table = self.prepared.table if self.mode is None else self.prepared.mode(self.mode)
        return replace(self.selection.best.fit, table=table.select(self.columns))
