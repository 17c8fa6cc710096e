"""The one rule for which column holds the weights, where neither the format nor the user has said.

A column's name or place makes it a sure or a possible holder, and its numbers then settle it. Where the two leave
doubt, the user is asked. Arrays that lie beside a matrix are columns like any other by the time they come here.
"""

import re
from dataclasses import replace

import numpy as np

from thalweg_degeneracy.readers.options import ReadOptions
from thalweg_degeneracy.readers.weights import from_contours
from thalweg_degeneracy.samples import Draws, Order
from thalweg_degeneracy.samples.bookkeeping import MISFIT, is_bookkeeping_name
from thalweg_degeneracy.samples.cleaning import A_FEW_CELLS
from thalweg_degeneracy.samples.groups import group_codes
from thalweg_degeneracy.samples.limits import MIN_EFFECTIVE_SAMPLES
from thalweg_degeneracy.samples.record import Floats, column_index, listed
from thalweg_degeneracy.samples.resemblance import (
    could_be_a_parameter,
    could_be_log_weights,
    is_multiplicity,
    logs_sum_to_one,
    piles_up_at_zero,
    rise_with_distance,
    rows_to_study,
    scatters_about_a_trend,
    second_is_misfit,
    spans_decades,
    sums_to_one,
)
from thalweg_degeneracy.samples.scans import from_logs, weighted_by_likelihood
from thalweg_service.errors import InvalidInputError

WEIGHT = re.compile(r"(sample_|importance_|posterior_)*weights?|wts?|mult(iplicity)?", re.IGNORECASE)
LOG_WEIGHT = re.compile(r"\.?(log|ln)[_ ]?(weights?|wts?|w)", re.IGNORECASE)
# A body's weight, or a mixture's.
_ALSO_A_PARAMETER = re.compile(r"((log|ln)_?)?weight|wt|mult", re.IGNORECASE)
# w is as often dark energy's equation of state.
_HINTS_AT_WEIGHT = re.compile(r"w|.+_weights?|weights?_.+", re.IGNORECASE)
_SAYS_LITTLE = re.compile(r"p|prob(s|ability)?|counts?|arr_\d+", re.IGNORECASE)


def names_weights(name: str) -> bool:
    return bool(WEIGHT.fullmatch(name) or LOG_WEIGHT.fullmatch(name))


def may_name_weights(name: str) -> bool:
    return names_weights(name) or bool(_HINTS_AT_WEIGHT.fullmatch(name) or _SAYS_LITTLE.fullmatch(name))


def with_weights(draws: Draws, options: ReadOptions, unnamed: int = 0) -> Draws:
    """The draws with their weights settled, as asked or as found. The first `unnamed` columns had no names."""
    if options.likelihood_column:
        return weighted_by_likelihood(draws, column_index(draws.names, options.likelihood_column))
    if options.asked_weights:
        return _as_asked(draws, options.asked_weights, logarithmic=bool(options.log_weight_column))
    if draws.weights is not None:
        return draws
    if found := _sure_holder(draws) or _possible_holder(draws, unnamed):
        return found
    columns = draws.columns_in_lower_case()
    if "logl" in columns and "logl_birth" in columns:
        draws = replace(draws, weights=from_contours(columns["logl"], columns["logl_birth"]), order=Order.INDEPENDENT)
        return draws.noting("The weights come from the birth contours.")
    if hinted := [draws.names[i] for i in draws.columns_named(_HINTS_AT_WEIGHT) if draws.values[:, i].min() >= 0]:
        return draws.noting(f"Took {listed(hinted)} for a parameter. If it holds the weights, set weight_column.")
    return _with_equal_weights_noted(draws, unnamed) if unnamed > 2 else draws


def _with_equal_weights_noted(draws: Draws, unnamed: int) -> Draws:
    """Log weights that vary just as a log-likelihood would cannot be told from one."""
    note, rows = "Found no column of weights, so the rows count equally.", rows_to_study(draws.values)
    for i in (0, unnamed - 1) if len(rows) >= MIN_EFFECTIVE_SAMPLES else ():
        if rise_with_distance(-rows[:, i], np.delete(rows, i, axis=1)) > 0.5:
            note += f" Column {i + 1} looks like a log-likelihood. If it holds log weights, set log_weight_column."
    return draws.noting(note)


def _as_asked(draws: Draws, asked: str, logarithmic: bool) -> Draws:
    """`asked` is a name, a number from 1, or none."""
    if asked == "none":
        equal = replace(draws, weights=np.ones(len(draws.values)))
        return equal.noting("Did not use the files' own weights, as asked.") if np.ptp(draws.row_weights) else equal
    if asked not in draws.names:
        if draws.weights is not None and asked in ("weight", "1") and not logarithmic:  # The reader has taken them.
            return draws
        if draws.weights is None and asked.isdecimal() and 1 <= int(asked) <= len(draws.names):
            return _weighted_by(draws, int(asked) - 1, logarithmic)
    return _weighted_by(draws, column_index(draws.names, asked), logarithmic)


def _sure_holder(draws: Draws) -> Draws | None:
    """A column named as weights holds them, unless another disagrees or it looks like a parameter."""
    plain, logs = draws.columns_named(WEIGHT), draws.columns_named(LOG_WEIGHT)
    # A download names its weights sample_weight if a parameter has taken the name weight.
    plain = [i for i in plain if draws.names[i].startswith("sample_")][:1] or plain
    if not (candidates := plain + logs):
        return None
    weights, *others = (from_logs(draws.values[:, i]) if i in logs else draws.values[:, i] for i in candidates)
    if not all(_proportional(weights, other) for other in others):
        rivals = listed([draws.names[i] for i in candidates])
        raise InvalidInputError(f"any of {rivals} could hold the weights. Set weight_column or log_weight_column.")
    if not others and _may_be_a_parameter(draws, candidates[0]):
        name = draws.names[candidates[0]]
        raise InvalidInputError(
            f"{name} could be a parameter or the weights of the rows. "
            f"Set weight_column to none if it is a parameter, or else {'log_weight_column ' * (not plain)}to {name}."
        )
    return _weighted_by(draws.with_bookkeeping(candidates), candidates[0], logarithmic=not plain)


def _may_be_a_parameter(draws: Draws, i: int) -> bool:
    if not _ALSO_A_PARAMETER.fullmatch(draws.names[i]) or draws.order is Order.INDEPENDENT or _leads(draws, i):
        return False
    column = draws.values[:, i]
    if LOG_WEIGHT.fullmatch(draws.names[i]):
        return not logs_sum_to_one(column) and _looks_degenerate(draws, i, column)
    if _is_normalised(draws, column) or is_multiplicity(column):
        return False
    # Stan's draws have no weights, though its users may add some.
    if "lp__" in draws.names or could_be_a_parameter(column):
        return True
    return bool(column.min() > 0 and column.max() != 1 and _looks_degenerate(draws, i, np.log(column)))


def _looks_degenerate(draws: Draws, i: int, logs: Floats) -> bool:
    """Whether column `i`, whose logarithms these are, moves with the parameters as one of them would."""
    others = [j for j in draws.analysed if j != i and not is_bookkeeping_name(draws.names[j])]
    rows = rows_to_study(draws.values)[:, others]
    return bool(others) and not spans_decades(from_logs(logs)) and scatters_about_a_trend(rows_to_study(logs), rows)


def _possible_holder(draws: Draws, unnamed: int) -> Draws | None:
    """A column with a name such as w, or with none at either end of the table, holds weights if it is normalised."""
    if len(draws.values) < MIN_EFFECTIVE_SAMPLES:
        return None
    ends = {0: "first", unnamed - 1: "last"} if unnamed > 2 else {}
    for i, (name, column) in enumerate(zip(draws.names, draws.values.T, strict=True)):
        if not (i in ends or may_name_weights(name) or _leads(draws, i)) or not column.min() < column.max():
            continue
        if _is_normalised(draws, column) or (_leads(draws, i) and is_multiplicity(column)):
            return _weighted_by(draws, i, logarithmic=False)
        nameless = i in ends or name.startswith("arr_")
        if nameless and logs_sum_to_one(column):
            return _weighted_by(draws, i, logarithmic=True)
        subject, setting = (f"the {ends[i]} column, which has no name,", str(i + 1)) if i in ends else (name, name)
        if _resembles_weights(name, column):
            raise _doubt(f"{subject} could hold weights", f"weight_column to {setting}")
        if nameless and could_be_log_weights(column, draws.without_columns([i]).values):
            raise _doubt(f"{subject} could hold log weights", f"log_weight_column to {setting}")
    return None


def _is_normalised(draws: Draws, column: Floats) -> bool:
    return sums_to_one(column) or (draws.groups is not None and sums_to_one(column / len(group_codes(draws.groups)[1])))


def _resembles_weights(name: str, column: Floats) -> bool:
    if _HINTS_AT_WEIGHT.fullmatch(name) and piles_up_at_zero(column):
        return True
    return spans_decades(column) or (name.lower() != "p" and is_multiplicity(column))


def _doubt(finding: str, setting: str) -> InvalidInputError:
    return InvalidInputError(f"{finding}. Set {setting} if it does, or weight_column to none.")


def _leads(draws: Draws, i: int) -> bool:
    """Samplers write the weight first, and minus the log posterior next."""
    return i == 0 and len(draws.names) > 1 and bool(MISFIT.fullmatch(draws.names[1]))


def _proportional(one: Floats, other: Floats) -> bool:
    shares = [weights / (weights.max() or 1) for weights in np.nan_to_num([one, other])]
    return bool(np.allclose(shares[0], shares[1], rtol=1e-3, atol=1e-6))


def _weighted_by(draws: Draws, i: int, logarithmic: bool) -> Draws:
    weights = from_logs(draws.values[:, i], draws.groups) if logarithmic else draws.values[:, i].copy()
    if (negative := weights < 0).any():
        raise InvalidInputError(
            f"the weight in {draws.names[i]} is negative in row {negative.argmax() + 1}. "
            "Set log_weight_column to it if it holds logarithms, or weight_column to none if it is a parameter."
        )
    name = str(i + 1) if draws.names[i] == f"param{i + 1}" else draws.names[i]
    note = f"The {'log ' * logarithmic}weights are in column {name}."
    if 0 < np.count_nonzero(missing := np.isnan(weights)) <= max(A_FEW_CELLS, len(weights) / 100):
        weights[missing] = 0
        note += " Where it is NaN, the weight counts as zero."
    return replace(draws.without_columns([i]), weights=weights).noting(note)


def as_weight_and_misfit(draws: Draws) -> Draws:
    """The layout of GetDist and MultiNest: the weight, minus the log posterior or twice that, then the parameters."""
    weights, misfit = draws.values[:, 0].copy(), draws.values[:, 1]
    markov = draws.order is Order.UNKNOWN and is_multiplicity(weights) and weights.max() > 1
    order = Order.MARKOV if markov else draws.order
    return replace(draws, values=draws.values[:, 2:], weights=weights, log_posterior=-misfit, order=order)


def in_getdist_layout(draws: Draws) -> Draws:
    note = "Took the first two columns for the weight and −log likelihood, as GetDist and MultiNest write them."
    return as_weight_and_misfit(draws).noting(note)


def starts_as_a_chain(values: Floats, numbered: bool) -> bool:
    """Whether a bare table has that layout, given that its file is named as theirs are."""
    if values.shape[1] < 4 or len(values) == 0:
        return False
    return sums_to_one(values[:, 0]) or is_multiplicity(values[:, 0]) or (numbered and second_is_misfit(values))


def with_layout_found(draws: Draws) -> Draws:
    """A bare table in GetDist's layout, if both of its first two columns show that, and otherwise unchanged."""
    values = draws.values
    if len(values) < MIN_EFFECTIVE_SAMPLES or not second_is_misfit(values):
        return draws
    if sums_to_one(values[:, 0]) or _resembles_weights("", values[:, 0]):
        return in_getdist_layout(draws)
    raise InvalidInputError(
        "the columns have no names, and the first two could hold a weight and a likelihood. "
        "Set param_names to name the others if they do, or weight_column to none."
    )
