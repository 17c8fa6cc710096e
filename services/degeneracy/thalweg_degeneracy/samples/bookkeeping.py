"""The columns that a sampler writes about itself. Where a name has other meanings too, the numbers decide."""

import re

import numpy as np

from thalweg_degeneracy.samples.record import Draws, Floats

ROWS_TO_STUDY = 2000
COLUMNS_TO_STUDY = 100

_LOG = r"(minus|neg|-)?_?(log|ln)[_ ]?"
# Lp is a luminosity.
_LOG_POSTERIOR = re.compile(r"(?-i:lp)_{0,2}|post|(log|ln)_?(post(erior)?|prob(ability)?|density)", re.IGNORECASE)
# So is logL, as often as not.
_LOG_LIKELIHOOD = re.compile(r"like|(?-i:logl)|lnl|(log|ln)[_ ]?(lik(e|elihood)?|lkl)", re.IGNORECASE)
_OTHERS = re.compile(
    rf"""
    .+__ | (.+--)?(.*_)?chi_?(2|sq|squared?)(_.*)? | .+--.+_like | likelihoods--.+
    | {_LOG}(prior|post(erior)?|prob(ability)?|lik(e|elihood)?)([_.\[].*)? | lprior | nll | deviance
    | (minus|neg|-|m)2?[_*]?(log|ln)_?\(?(l|lkl|like|p|post)\)?
    | prior | posterior | likelihood | (old_|log_)+(weights?|post|like) | logl_birth | n_?live
    | (delta|null)logl\w* | logl[hlvk]1 | (\w\d_)?loglr | logjacobian | log_?vol | log_?(z|wt|vol)_?err
    | timestamp | unnamed:\ \d+ | \('(sample_stats|log_likelihood|log_prior|\w+_predictive)',.*
    """,
    re.IGNORECASE | re.VERBOSE,
)
_COUNT = re.compile(r"\.?(chain(_?id)?|walker|draw|iter(ation)?|it|cycle|step|sample(_?id)?|index)", re.IGNORECASE)
_PERHAPS_DENSITY = re.compile(r"(log|ln)_?[lp]", re.IGNORECASE)
# Beside chi_1, chi_2 is the spin of a second black hole.
_FIRST_SPIN = re.compile(r"(.*chi_?)1(_.*|)", re.IGNORECASE)


def is_log_posterior(name: str) -> bool:
    return bool(_LOG_POSTERIOR.fullmatch(name))


def is_log_likelihood(name: str) -> bool:
    return bool(_LOG_LIKELIHOOD.fullmatch(name))


def names_a_density(name: str) -> bool:
    return any(pattern.fullmatch(name) for pattern in (_LOG_POSTERIOR, _LOG_LIKELIHOOD, _PERHAPS_DENSITY))


def is_bookkeeping_name(name: str) -> bool:
    return is_log_posterior(name) or is_log_likelihood(name) or bool(_OTHERS.fullmatch(name))


def bookkeeping_columns(draws: Draws) -> list[bool]:
    names = draws.names
    spins = {f"{match[1]}2{match[2]}" for name in names if (match := _FIRST_SPIN.fullmatch(name))}
    marks = [
        parameter.bookkeeping
        or (is_bookkeeping_name(parameter.name) and parameter.name not in spins)
        or (bool(_COUNT.fullmatch(parameter.name)) and is_whole(column))
        or _is_counter(column)
        for parameter, column in zip(draws.parameters, draws.values.T, strict=True)
    ]
    unsure = [i for i, name in enumerate(names) if not marks[i] and _PERHAPS_DENSITY.fullmatch(name)]
    others = [i for i in range(len(names)) if not marks[i] and i not in unsure][:COLUMNS_TO_STUDY]
    for i in unsure if len(others) > 1 else ():
        rows = rows_to_study(draws.values)
        marks[i] = rise_with_distance(-rows[:, i], rows[:, others]) > 0.5
    return marks


def is_whole(column: Floats) -> bool:
    return bool(np.all(column == np.round(column)))


def rows_to_study(values: Floats) -> Floats:
    return values[:: len(values) // ROWS_TO_STUDY + 1]


def rise_with_distance(column: Floats, others: Floats) -> float:
    """How a column's ranks correlate with the others' distance from their middle, as minus a log density's do."""
    ranks = np.argsort(np.argsort(np.column_stack([column, others]), axis=0, kind="stable"), axis=0) / len(column) - 0.5
    own, rest = ranks[:, 0], ranks[:, 1:]
    distance = np.sum(rest @ np.linalg.pinv(rest.T @ rest, rcond=1e-4) * rest, axis=1)
    return float(np.corrcoef(own, distance)[0, 1]) if distance.std() > 0 and (column != column[0]).any() else 0


def _is_counter(column: Floats) -> bool:
    """Whole numbers that go up in equal steps, and perhaps start again for each chain or sweep."""
    if len(column) < 3 or not (np.isfinite(column[:2]).all() and is_whole(column[:2]) and column[1] > column[0]):
        return False
    with np.errstate(all="ignore"):
        steps_up = np.diff(column) == column[1] - column[0]
    return bool(np.all(steps_up | (column[1:] == column[0])) and steps_up.mean() > 0.6)
