"""Which of a search's finalists is reported, and how sure that choice is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from thalweg_degeneracy.fitting.description_length import CAP, MEASURABLY, THIN
from thalweg_degeneracy.fitting.finalists import Finalists
from thalweg_degeneracy.fitting.likelihood import row_losses
from thalweg_degeneracy.fitting.regression import Regression
from thalweg_degeneracy.grammar.algebra import outline
from thalweg_degeneracy.grammar.length import FITTED, MOVE, TERM, plane_length
from thalweg_degeneracy.table import BLOCKS


class Choice(NamedTuple):
    """The winner by description length is reported if it may be a law. Otherwise its bend must be worth reading."""

    finalists: Finalists
    best: Regression
    rivals: list[Regression]
    """Forms of other shapes, from the next best."""
    is_contested: bool
    """Whether two shapes describe the samples about equally well."""

    @classmethod
    def of(cls, finalists: Finalists) -> Choice | None:
        if not finalists or len(finalists.best.columns) < 2:
            return None
        ranked, rows = finalists.ranked(), len(finalists.table)
        winner = ranked[0]
        within = [each for each in finalists if len(each.columns) > 1 and each.columns <= winner.columns]
        within.sort(key=finalists.cost)
        choice = cls(finalists, winner, [], False)
        if rivals := _distinct(ranked if winner.is_plane else [winner, *within], rows)[1:]:
            choice = choice._replace(is_contested=finalists.cost(rivals[0]) < finalists.cost(winner) + FITTED)
        planes = (each for each in within if each.is_plane)
        plane = min(planes, key=lambda each: each.length + 2 * CAP * each.misfit, default=None)
        best = plane if plane and plane.misfit - winner.misfit < choice._least_gain(winner, plane) else winner
        return choice._replace(best=best, rivals=_distinct([best, *ranked, *within], rows)[1:])

    @property
    def is_law(self) -> bool:
        return self.finalists.pattern(self.best).is_noise and not self.is_contested

    def yields_to(self, symmetric: Choice) -> bool:
        """A law yields only to a shorter one. Otherwise the two compare by thickness, which both have."""
        old, new = self.best, symmetric.best
        if self.is_law:
            return _credible_length(new) < _credible_length(old) and not symmetric.finalists.pattern(new).in_mean
        gain = np.log(old.fit.without_strays.thickness / new.fit.without_strays.thickness)
        is_shorter = _credible_length(new) - CAP * gain < _credible_length(old) + TERM * new.is_plane
        return bool(is_shorter and (new.is_plane or not old.is_plane or gain > symmetric._least_gain(new, old)))

    def stability(self, rng: np.random.Generator) -> float:
        """The share of block bootstraps in which no rival would be reported instead, with all numbers held."""
        table, forms = self.finalists.table, [self.best, *self.rivals]
        blocks = np.arange(len(table)) * BLOCKS // len(table)
        losses = [row_losses(each.estimate.residuals, each.estimate.scale) for each in forms]
        sums = np.array([np.bincount(blocks, table.centred(each) * table.weights, BLOCKS) for each in losses])
        shifts = (rng.poisson(size=(BLOCKS**2, BLOCKS)) - 1) @ (sums - sums[0]).T
        misfits = shifts + [each.misfit for each in forms]
        costs = self.finalists.costs(np.array([each.length for each in forms]), misfits)
        least = [self._least_gain(each, self.best) if self.best.is_plane else -np.inf for each in forms]
        wins = (costs < costs[:, :1]) & (misfits[:, :1] - misfits > least)
        return float(1 - wins.any(axis=1).mean())

    def _least_gain(self, form: Regression, plane: Regression) -> float:
        """The nats a row by which a form must beat a plane or a power law, beside having the shorter description.

        Among thousands of forms, some short one follows any gentle bend by luck, and its numbers then mean nothing.
        """
        pattern, width = self.finalists.pattern(form), len(form.columns)
        extra = _credible_length(form) - plane.length
        is_lucky = self.finalists.cost(plane) < self.finalists.cost(form) + _credible_length(form) - form.length
        if form.is_plane:
            return extra / (2 * CAP) if pattern.in_mean else -np.inf
        if not (self.is_contested or pattern.in_mean or (is_lucky and width == 2)):
            return -np.inf
        if width == 2:
            # A curve can be shown in a figure, and so its constants pay half.
            extra /= 2
        elif pattern.in_mean < np.log(MEASURABLY) and form.information > THIN:
            extra *= form.length > plane_length(width)
        else:
            # A surface that is no law is read from its formula alone, which gets harder with each column.
            extra = width * (extra + MOVE) / 2
        # A form that doubles the plane's information is always worth it.
        return float(max(min(extra / CAP, plane.information), np.log(MEASURABLY)))


def _credible_length(regression: Regression) -> float:
    """Beside a line or a power law, a curve counts as no shorter."""
    is_curve = len(regression.columns) == 2 and not regression.is_plane
    return max(regression.length, plane_length(2) * is_curve)


def _distinct(ranked: Sequence[Regression], rows: int) -> list[Regression]:
    """The first of each outline, without those that are only the very first written another way."""
    found = {outline(ranked[0].form): ranked[0]}
    for each in ranked:
        if abs(each.misfit - ranked[0].misfit) * rows > 1:
            found.setdefault(outline(each.form), each)
    return list(found.values())
