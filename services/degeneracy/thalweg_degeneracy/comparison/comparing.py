"""A whole comparison, from the runs' samples to its result."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from itertools import combinations

import numpy as np
from threadpoolctl import threadpool_limits

from thalweg_degeneracy.comparison.crossing import on_other_run
from thalweg_degeneracy.comparison.difference import Difference
from thalweg_degeneracy.comparison.dilution import idle_combinations, what_counts
from thalweg_degeneracy.comparison.directions import Directions, directions
from thalweg_degeneracy.comparison.matching import Matching
from thalweg_degeneracy.comparison.options import CompareOptions
from thalweg_degeneracy.comparison.posterior import Posterior
from thalweg_degeneracy.comparison.result import Comparison, Degeneracy, Estimate, Run, Significance, Tension
from thalweg_degeneracy.comparison.tension import significance, significance_at_equal
from thalweg_degeneracy.detector import detect
from thalweg_degeneracy.options import Options
from thalweg_degeneracy.result import Result
from thalweg_degeneracy.samples import Samples
from thalweg_degeneracy.samples.record import listed
from thalweg_service.progress import Progress, silent

DRAWS_A_PARAMETER = 20
OTHER_UNITS = 5
"""Values that are this many σ apart, and this many times as large, are more often in other units than in tension."""


def compare(runs: Sequence[Samples], options: CompareOptions | None = None, progress: Progress = silent) -> Comparison:
    """The tension between each pair of independent posteriors, and what each does to the others' degeneracies.

    The tension is the probability of a parameter shift (Raveri and Doux 2021, arXiv:2105.03324).

    Args:
        runs: Two to six posteriors that share no data.
        options: Which parameters to compare, and how to match their names and units.
        progress: Is told the share of the work that is done.

    Raises:
        InvalidInputError: The runs have no parameter in common, or too many free ones.
    """
    # The matrices are small, so more threads of BLAS would only spin against the threads that fit the two runs.
    with threadpool_limits(1, user_api="blas"):
        return _comparison(runs, options or CompareOptions(), progress)


def _comparison(runs: Sequence[Samples], options: CompareOptions, progress: Progress) -> Comparison:
    matching, rng = Matching.of(runs, options), np.random.default_rng(options.seed)
    posteriors = [Posterior.of(*each, rng) for each in zip(matching.labels, matching.samples(), strict=True)]
    pairs, results = list(combinations(posteriors, 2)), list[Result | None]()
    found = [directions(*pair) for pair in pairs]
    # The searches spend their time in the interpreter, and the tensions in NumPy, so they overlap on two cores.
    pool = ThreadPoolExecutor(1)
    try:
        pending = [pool.submit(tension, *pair, each, options) for pair, each in zip(pairs, found, strict=True)]
        for place, run in enumerate(posteriors):
            progress(0.8 * place / len(runs), f"Searching {run.name} for degeneracies")
            results.append(detect(run.samples, Options(seed=options.seed)) if len(matching.names) > 1 else None)
        progress(0.8, "Measuring the tension")
        tensions = [each.result() for each in pending]
    finally:
        pool.shutdown(cancel_futures=True)
    largest = max(tensions, key=lambda each: each.sigma)
    return Comparison(
        summary=_summary(largest, len(tensions)),
        tension=largest,
        tensions=tensions,
        param_names=list(matching.names),
        runs=list(map(_described, posteriors, results, strict=True)),
        degeneracies=list(_degeneracies(posteriors, results, options.seed)),
        notes=[
            *dict.fromkeys(note for pair, each in zip(pairs, tensions, strict=True) for note in _notes(*pair, each)),
            *matching.unmatched(),
        ],
        options=options,
        version=version("thalweg"),
    )


def tension(first: Posterior, second: Posterior, found: Directions, options: CompareOptions) -> Tension:
    """In the parameters that the others do not determine and that the data of at least one run constrain."""
    names = first.samples.names
    unasked = {i for i in found.prior_only if names[i] not in (options.params or ())}
    chosen = tuple(i for i in found.free if i not in unasked) or found.free
    difference = Difference((first, second), chosen)
    whole = significance(difference, options.seed)
    suspects = [place for place, i in enumerate(chosen) if i in (*found.prior_only, *found.suspect)]
    return Tension(
        **dict(whole),
        runs=[first.name, second.name],
        determined=[names[i] for i in found.determined],
        defined_differently=[names[i] for i in found.unlike],
        prior_only=[names[i] for i in found.prior_only],
        undiluted=_undiluted(difference, suspects, whole, options.seed),
    )


def _undiluted(difference: Difference, suspects: list[int], whole: Significance, seed: int) -> Significance | None:
    """Only where it is a tension worth stating, and is higher by more than its error. Both share any extrapolation."""
    if not (idle := idle_combinations(difference, suspects)).size:
        return None
    found = significance_at_equal(difference, idle, seed)
    if found.sigma < max(1, whole.sigma + (0 if found.extrapolated else found.error)):
        return None
    return found.model_copy(update=what_counts(difference, idle, suspects))


def _degeneracies(runs: Sequence[Posterior], results: Sequence[Result | None], seed: int) -> Iterator[Degeneracy]:
    for own, result in zip(runs, results, strict=True):
        for relation in result.headlines if result else ():
            others = [
                on_other_run(relation, own.samples, run.samples, run.name, seed) for run in runs if run is not own
            ]
            yield Degeneracy(run=own.name, relation=relation, others=others)


def _described(run: Posterior, result: Result | None) -> Run:
    estimates = {}
    for name, column, unit in zip(run.samples.names, run.samples.values.T, run.stds, strict=True):
        mean = np.average(column, weights=run.samples.weights)
        variance = np.average(np.square((column - mean) / unit), weights=run.samples.weights)
        estimates[name] = Estimate(mean=mean, std=unit * np.sqrt(variance))
    return Run(
        label=run.name,
        n_samples=len(run.samples.weights),
        effective_samples=round(run.effective_size, 1),
        estimates=estimates,
        mutual_information=result.mutual_information if result else [[0]],
        notes=list(run.samples.notes),
    )


def _summary(largest: Tension, pairs: int) -> str:
    first, second = largest.runs
    subject = f"The tension between {first} and {second}" + (f", the largest of {pairs} pairs," if pairs > 1 else "")
    summary = f"{subject} is {largest.written()} in {largest.scope}."
    if (undiluted := largest.undiluted) is None:
        return summary
    return f"{summary} Without what only a prior seems to constrain, it is {undiluted} in {undiluted.scope}."


def _notes(first: Posterior, second: Posterior, found: Tension) -> Iterator[str]:
    pair = f"{first.name} and {second.name}"
    if found.determined:
        yield f"For {pair}, left out as functions of the other parameters: {listed(found.determined, most=12)}."
    if found.defined_differently:
        unlike = listed(found.defined_differently, most=12)
        yield f"In {pair}, these are not the same functions of the others, which no tension counts: {unlike}."
    for run in (first, second):
        if run.effective_size < DRAWS_A_PARAMETER * len(found.parameters):
            yield f"{run.name} is worth only {run.effective_size:.0f} independent samples, so its tensions are rough."
    if left_out := [name for name in found.prior_only if name not in found.parameters]:
        yield f"For {pair}, left out as only the prior constrains them: {listed(left_out, most=12)}."
    if found.undiluted:
        yield (
            f"The data of {first.name} or {second.name} seem to constrain only {found.undiluted.scope}. If so, the "
            f"rest dilutes their tension, which is {found.undiluted}. If not, {found.written()} stands."
        )
    if found.extrapolated:
        yield f"Too few samples of {pair} reach each other, so their {found.sigma:.1f}σ rests on the tails of a fit."
    shifts = np.abs(first.means - second.means) / np.hypot(first.stds, second.stds)
    sizes = np.abs(np.log(np.hypot(first.means, first.stds) / np.hypot(second.means, second.stds)))
    if odd := np.flatnonzero((shifts > OTHER_UNITS) & (sizes > np.log(OTHER_UNITS))).tolist():
        yield f"{pair} may give {listed([first.samples.names[i] for i in odd])} in different units. If so, set maps."
    if first.columns.shape == second.columns.shape and np.array_equal(first.samples.values, second.samples.values):
        yield f"{pair} are the same samples, and a tension needs independent ones."
