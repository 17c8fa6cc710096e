"""A beam search for h(target) = a₁·shape₁ + a₂·shape₂ + ..., where the shapes hold only the other columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thalweg_degeneracy.equations.calculus import differentiate, evaluate
from thalweg_degeneracy.equations.expression import Expr, columns_of, constants_of, skeleton
from thalweg_degeneracy.equations.forms import shape_length, weighted_sum
from thalweg_degeneracy.fitting.fit import regression
from thalweg_degeneracy.fitting.library import Library
from thalweg_degeneracy.samples.record import Floats
from thalweg_degeneracy.table import Table

BEAM_PRICE = 0.03
"""Of a unit of length, in the logarithm of the spread."""
TRIED_PER_RESPONSE = 7
KEPT_PER_RESPONSE = 4
COLLINEAR = 1e-11


@dataclass(frozen=True, eq=False)
class Draft:
    """A least-squares fit of the response, `shapes[0]`, on the other shapes."""

    shapes: tuple[Expr, ...]
    basis: Floats
    """Orthonormal rows that span the other shapes."""
    residual: Floats
    log_slope: float
    """The response's mean log Jacobian, which makes the spreads of different responses comparable."""
    length: float

    @cached_property
    def log_spread(self) -> float:
        return float(np.log(self.residual @ self.residual + 1e-300) / 2 - self.log_slope)

    def score(self, price: float = BEAM_PRICE) -> float:
        return self.log_spread + price * self.length

    def extended(self, table: Table, shape: Expr) -> "Draft":
        """The shape's derivatives by its constants join the basis too, which to first order takes it off its grid."""
        if constants_of(shape):
            values, _, tangents = differentiate(shape, table.columns)
            tangents = tangents[np.isfinite(tangents.sum(axis=1))]
        else:
            values, tangents = evaluate(shape, table.columns), np.empty((0, len(table)))
        basis, residual = self.basis, self.residual
        for vector in table.whitened(np.concatenate([values[None], tangents])):
            direction = vector - (basis @ vector) @ basis
            if (size := direction @ direction) > COLLINEAR * (vector @ vector):
                direction /= np.sqrt(size)
                basis = np.concatenate([basis, direction[None]])
                residual = residual - (residual @ direction) * direction
        return Draft((*self.shapes, shape), basis, residual, self.log_slope, self.length + shape_length(shape))

    def equation(self, table: Table) -> Expr:
        vectors = table.whitened(np.array([evaluate(shape, table.columns) for shape in self.shapes]))
        return weighted_sum(self.shapes, [1, *-regression(vectors[1:], vectors[1:] @ vectors[0])])


def drafted(table: Table, response: Expr, shapes: Sequence[Expr] = ()) -> Iterator[Draft]:
    """The draft with these shapes, if they are all defined on the table."""
    (target,) = columns_of(response)
    values, slopes, _ = differentiate(response, table.columns)
    others = np.array([evaluate(shape, table.columns) for shape in shapes]).reshape(-1, len(table))
    if not all(np.abs(array).max(initial=0) < 1e100 for array in (values, slopes, others)) or not np.ptp(values):
        return
    # A response that folds back on itself leaves the target unsure between its branches.
    branches = np.abs(np.diff(values[np.argsort(table.columns[target])])).sum() / np.ptp(values)
    log_slope = np.log(np.abs(slopes[target]) * table.scales[target] + 1e-300) @ table.weights - np.log(branches)
    draft = Draft((response,), np.empty((0, len(table))), table.whitened(values), log_slope, shape_length(response))
    for shape in shapes:
        draft = draft.extended(table, shape)
    yield draft


def search(seeds: Sequence[Draft], library: Library, depth: int) -> list[Draft]:
    """The best drafts that adding up to `depth` shapes to the seeds gives."""
    found, beam = list[Draft](), list(seeds)
    for _ in range(depth):
        best = min(map(Draft.score, beam), default=-np.inf)
        beam = _next_beam(beam, library) if beam else []
        found += beam
        if min(map(Draft.score, beam), default=np.inf) >= best:
            break
    return found


def with_best_pair(draft: Draft, library: Library) -> Draft:
    """The draft with the two shapes that do best together, which adding one at a time would miss."""
    vectors = library.vectors - library.vectors @ draft.basis.T @ draft.basis
    gram, moments = vectors @ vectors.T, vectors @ draft.residual
    sizes = np.diag(gram)
    crossed = np.outer(moments**2, sizes) - gram * np.outer(moments, moments)
    explained = (crossed + crossed.T) / np.maximum(np.outer(sizes, sizes) - gram**2, COLLINEAR)
    first, second = divmod(int(np.triu(explained, 1).argmax()), len(library))
    return draft.extended(library.table, library.shape(first)).extended(library.table, library.shape(second))


def shortlist(drafts: Sequence[Draft], width: int, each: int) -> list[Draft]:
    """Those worth a full fit. A short draft may look loose only because its constants are on a grid."""
    whole = [draft for draft in drafts if len(frozenset().union(*map(columns_of, draft.shapes))) == width]
    chosen = sorted(whole, key=Draft.score)[:each] + sorted(whole, key=lambda draft: draft.score(0.2))[:each]
    for size in sorted({len(draft.shapes) for draft in whole})[:3]:
        chosen += sorted((draft for draft in whole if len(draft.shapes) == size), key=Draft.score)[:each]
    return list(dict.fromkeys(chosen))


def _next_beam(beam: Sequence[Draft], library: Library) -> list[Draft]:
    overlaps = (
        np.concatenate([rows for draft in beam for rows in (draft.residual[None], draft.basis)]) @ library.vectors.T
    )
    ends = np.cumsum([1 + len(draft.basis) for draft in beam])
    moves = []
    for draft, squares in zip(beam, np.split(overlaps**2, ends[:-1]), strict=True):
        variance, novelty = draft.residual @ draft.residual, 1 - squares[1:].sum(axis=0)
        left = np.maximum(variance - squares[0] / np.maximum(novelty, COLLINEAR), 1e-13 * variance) + 1e-300
        scores = np.log(left) / 2 - draft.log_slope + BEAM_PRICE * (draft.length + library.lengths)
        scores[(novelty < COLLINEAR) | (left > 0.97 * variance)] = np.inf
        moves += [(scores[index], draft, index) for index in library.best_of_each_family(scores, TRIED_PER_RESPONSE)]
    children: dict[Expr, dict[frozenset[str], Draft]] = {}
    for _, draft, index in sorted(moves, key=lambda move: move[0]):
        own = children.setdefault(draft.shapes[0], {})
        if len(own) < TRIED_PER_RESPONSE:
            shape = library.shape(index)
            form = frozenset(map(skeleton, (*draft.shapes, shape)))
            if form not in own:
                own[form] = draft.extended(library.table, shape)
    return [draft for own in children.values() for draft in sorted(own.values(), key=Draft.score)[:KEPT_PER_RESPONSE]]
