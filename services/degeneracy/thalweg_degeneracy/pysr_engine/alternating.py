"""The alternating fit of g₁(θ₁) + ... + g_k(θ_k) = c: each g in turn is regressed on what the others leave."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from thalweg_degeneracy.equations.calculus import evaluate
from thalweg_degeneracy.equations.expression import Expr, column, columns_of, constant, joined
from thalweg_degeneracy.equations.parsing import parse
from thalweg_degeneracy.options import Options
from thalweg_degeneracy.pysr_engine.process import PYSR, Proposal
from thalweg_degeneracy.pysr_engine.units import in_own_units
from thalweg_degeneracy.samples.record import Floats
from thalweg_degeneracy.table import Table
from thalweg_service.errors import InvalidInputError
from thalweg_service.progress import Progress

ROWS = 500
MOST_ROUNDS = 5
CONVERGED = 0.8
"""The fit ends with a round that leaves more than this share of the last one's mean squared error."""
PRICE = 0.015
"""One more node in a formula must take this share off its mean squared error."""


def propose(table: Table, options: Options, progress: Progress) -> list[Expr]:
    rng = np.random.default_rng(options.seed)
    table = table.thinned(ROWS, rng)
    scores = Table(table.centred(table.columns) / table.scales[:, None], table.weights)
    return [
        joined(
            "add",
            map(in_own_units, components, range(table.width), table.means.tolist(), table.scales.tolist(), strict=True),
        )
        for components in _rounds(scores, fitting_order(scores), options, rng, progress)
    ]


def fitting_order(scores: Table) -> list[int]:
    """The column that the others predict best comes last, so that they are first fitted against its plain z-score."""
    ranks = np.array([scores.rank(values) for values in scores.columns])
    powers = scores.whitened(np.vander((2 * ranks - 1).ravel(), 6).T[:-1].reshape(5, scores.width, -1))

    def unexplained(index: int) -> float:
        others = np.delete(powers, index, axis=1).reshape(-1, len(scores)).T
        target = scores.whitened(scores.columns[index])
        return float(np.sum((target - others @ np.linalg.lstsq(others, target)[0]) ** 2))

    return sorted(range(scores.width), key=unexplained, reverse=True)


def _rounds(
    scores: Table, order: Sequence[int], options: Options, rng: np.random.Generator, progress: Progress
) -> Iterator[list[Expr]]:
    """The components of the best plane, then those of each round. Each is in its own z-score, called p0."""
    components, values, error = [column(0)] * scores.width, scores.columns.copy(), np.inf
    plane = np.linalg.svd(scores.whitened(scores.columns), full_matrices=False).U[:, -1]
    yield [constant(slope) * column(0) for slope in plane.tolist()]
    for round_ in range(MOST_ROUNDS):
        for step, i in enumerate(order):
            doing = f"PySR is fitting component {step + 1} of {scores.width}, in round {round_ + 1}"
            progress(1 - 0.5 ** (round_ + step / scores.width), doing if PYSR.is_warm else "Starting PySR and Julia")
            target = -scores.centred(values.sum(axis=0) - values[i])
            components[i] = _regressed(scores.select([i]), target, options, rng) or components[i]
            values[i] = evaluate(components[i], scores.columns[[i]])
        yield list(components)
        # Each regression shrinks its component, so the error is measured against their size.
        last_error, error = error, scores.std(values.sum(axis=0)) ** 2 / np.sum(scores.std(values) ** 2)
        if error > CONVERGED * last_error:
            return


def _regressed(score: Table, target: Floats, options: Options, rng: np.random.Generator) -> Expr | None:
    """PySR sees a target of unit variance, whatever size the components have shrunk to."""
    size, seed = float(score.std(target)) or 1.0, int(rng.integers(2**31))
    operators = sorted(set(options.operators))
    proposals = PYSR.regress(score.columns[0], target / size, score.weights, operators, options.niterations, seed)
    best = best_proposal(proposals, score, target / size)
    return best and constant(size) * best


def best_proposal(proposals: Sequence[Proposal], score: Table, target: Floats) -> Expr | None:
    """Of those that vary and are finite on every row, the best for its length."""
    costs = {}
    for formula, complexity in proposals:
        with suppress(InvalidInputError), np.errstate(all="ignore"):  # SymPy may answer with zoo or I
            function = parse(formula, free=True)
            error = (evaluate(function, score.columns) - target) ** 2 @ score.weights
            if columns_of(function) and np.isfinite(error):
                costs[function] = np.log(error) + PRICE * complexity
    return min(costs, key=costs.__getitem__, default=None)
