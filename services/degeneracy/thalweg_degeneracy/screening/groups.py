"""The smallest set of columns that pins a target down: grown one or two at a time, and then pruned."""

from collections.abc import Sequence

import numpy as np

from thalweg_degeneracy.options import MAX_COUPLING_DEPTH
from thalweg_degeneracy.screening.surfaces import Splines, Surface

LOOSEST_GROUP = 0.22
"""The most variance that a group of three or more may leave unexplained."""
NEEDED = 1.6
"""Without any one member, at least this many times more must be unexplained."""
EXACT = 1e-9
PRODUCT_ROWS = 750
"""The fewest rows on which products are screened. There are so many in a wide table that it cannot have them all."""


def grown(splines: Splines, target: int, pool: Sequence[int]) -> Surface | None:
    """The target's group among the pool's columns, if it has one of three or more."""
    surface = Surface(splines, target, ())
    while (room := MAX_COUPLING_DEPTH - len(surface.columns)) > 1 and surface.unexplained > EXACT:
        outside = [i for i in pool if i not in surface.columns]
        larger = _enlarged(surface, outside, room) if outside else None
        if larger is None:
            break
        surface = larger
    while len(surface.members) > 1 and surface.unexplained < LOOSEST_GROUP:
        idle = idlest(surface)
        if idle is None:
            return surface
        surface = Surface(splines, target, [i for i in surface.members if i != idle])
    return None


def idlest(surface: Surface) -> int | None:
    """The member that matters least, unless all are needed."""
    without = {member: surface.unexplained_without(member) for member in surface.members}
    member = min(without, key=without.__getitem__)
    return member if without[member] < NEEDED * surface.unexplained else None


def _enlarged(surface: Surface, outside: list[int], room: int) -> Surface | None:
    splines = surface.splines
    for best_move in (_best_column, _best_product):
        added, share = best_move(surface, outside)
        # A share too small to add up to a relation in the room that is left ends the search as surely as chance.
        by_chance = (2 * splines.vectors.shape[1] + 4 * np.log(len(outside)) + 5) / splines.table.independent_size
        if share > max(by_chance, 0.4 / room):
            larger = Surface(splines, surface.target, (*surface.members, *added))
            if larger.unexplained < (1 - 0.3 / room) * surface.unexplained:
                return larger
    return None


def _best_column(surface: Surface, outside: list[int]) -> tuple[list[int], float]:
    """The column whose spline leaves least of any residual, and the share by which that beats the present."""
    if not surface.members:
        explained = (surface.splines.overlaps[outside, :, surface.target, :2] ** 2).sum(axis=1).max(axis=1)
        return [outside[explained.argmax()]], float(explained.max())
    moments, shared = surface.overlaps(outside)
    novelty = (1 + 1e-8) * np.eye(shared.shape[1]) - shared @ shared.mT
    variances = (surface.residuals**2).sum(axis=1)
    left = (variances - (moments * np.linalg.solve(novelty, moments)).sum(axis=1)).min(axis=1)
    return [outside[left.argmin()]], float(1 - left.min() / variances[0])


def _best_product(surface: Surface, outside: list[int]) -> tuple[list[int], float]:
    """The one or two new columns in the product that follows the residual best. Neither need show on its own."""
    among, table = [*outside, *surface.members], surface.splines.table
    stride = max(min(len(among) // 40, len(table) // PRODUCT_ROWS), 1)
    factors = surface.splines.factors[among, :, ::stride].reshape(3 * len(among), -1)
    residual = surface.residuals[0] * np.sqrt(table.weights) / (np.linalg.norm(surface.residuals[0]) or 1)
    moments = (factors[: 3 * len(outside)] * (stride * residual[::stride]).astype(np.float32)) @ factors.T
    shares = (moments**2).reshape(len(outside), 3, len(among), 3).sum(axis=(1, 3))
    np.fill_diagonal(shares, 0)
    pair = np.unravel_index(shares.argmax(), shares.shape)
    # Fewer rows give chance a larger share.
    return [outside[i] for i in dict.fromkeys(pair) if i < len(outside)], float(shares.max()) / stride
