"""The names that samplers give to the columns that they write about themselves."""

import re

import numpy as np

from thalweg_degeneracy.samples.record import Floats

_LOG = r"(minus|neg|-)?_?(log|ln)_?"
_LOG_POSTERIOR = re.compile(r"lp_{0,2}|post|(log|ln)_?(post(erior)?|prob(ability)?)", re.IGNORECASE)
_LOG_LIKELIHOOD = re.compile(r"like|logl|lnl|(log|ln)_?lik(e|elihood)?", re.IGNORECASE)
_OTHERS = re.compile(
    rf"""
    .+__ | (.+--)?(.*_)?chi_?(2|sq|squared?)(_.*)? | .+--.+_like | likelihoods--.+
    | {_LOG}(prior|post(erior)?|prob(ability)?|lik(e|elihood)?)([_.\[].*)? | lprior
    | (minus|neg|-|m)2?[_*]?(log|ln)_?\(?(l|lkl|like|p|post)\)?
    | prior | posterior | likelihood | (old_|log_)+(weights?|post|like) | logl_birth | n_?live
    | (delta|null)logl\w* | logl[hlvk]1 | log_?(z|wt|vol)_?err
    | chain(_?id)? | walker | draw | iter(ation)? | cycle | \.(chain|draw|iteration) | unnamed:\ \d+
    """,
    re.IGNORECASE | re.VERBOSE,
)


def is_log_posterior(name: str) -> bool:
    return bool(_LOG_POSTERIOR.fullmatch(name))


def is_log_likelihood(name: str) -> bool:
    # logL is as often a luminosity, so only the spelling of LALInference counts.
    return name != "logL" and bool(_LOG_LIKELIHOOD.fullmatch(name))


def is_bookkeeping(name: str, column: Floats) -> bool:
    return is_log_posterior(name) or is_log_likelihood(name) or bool(_OTHERS.fullmatch(name)) or _is_row_number(column)


def _is_row_number(column: Floats) -> bool:
    """Counting up from 0 or 1, and perhaps starting again for each chain."""
    if column[:3].tolist() not in ([0, 1, 2], [1, 2, 3]):
        return False
    steps_up = np.diff(column) == 1
    return bool(np.all(steps_up | (column[1:] == column[0])) and steps_up.mean() > 0.9)
