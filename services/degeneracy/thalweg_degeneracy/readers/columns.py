"""The roles of a table's columns: names, weights, the log posterior and chain numbers."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thalweg_degeneracy.readers.options import ReadOptions
from thalweg_degeneracy.readers.unnamed import (
    TOOK_TWO_COLUMNS,
    as_weight_and_misfit,
    unlabelled_weights,
    with_guessed_weights,
)
from thalweg_degeneracy.readers.weights import from_contours, from_logs
from thalweg_degeneracy.samples import Draws, Order, Parameter
from thalweg_degeneracy.samples.bookkeeping import is_log_likelihood, is_log_posterior, is_whole
from thalweg_degeneracy.samples.cleaning import A_FEW_CELLS, check_weights
from thalweg_degeneracy.samples.ordering import by_chain
from thalweg_degeneracy.samples.record import Floats, column_index, listed
from thalweg_service.errors import InvalidInputError

# A bare w is no weight: it is dark energy's equation of state.
WEIGHT = re.compile(r"(sample_|importance_|posterior_)*weights?|wts?|mult(iplicity)?", re.IGNORECASE)
LOG_WEIGHT = re.compile(r"\.?(log|ln)[_ ]?(weights?|wts?|w)", re.IGNORECASE)
_CHAIN = re.compile(r"(sample_)*chain(_?id|__)?|\.chain|walker", re.IGNORECASE)
_MINUS_LOG_POSTERIOR = re.compile(r"(minus|-|m)2?[_*]?(log|ln)_?\(?(post(erior)?|l(ike|kl)?)\)?", re.IGNORECASE)


def with_roles(draws: Draws, options: ReadOptions) -> Draws:
    """Apply the user's names and choice of weights, and work out what the reader and the user left open."""
    if draws.values.size == 0:
        raise InvalidInputError("there are no samples.")
    asked = options.weight_column or options.log_weight_column
    names = options.param_names
    if not draws.parameters:
        if draws.weights is None and names and len(names) == draws.values.shape[1] - 2 and asked in (None, "1"):
            draws = as_weight_and_misfit(draws).noting(TOOK_TWO_COLUMNS)
        elif draws.weights is None and not asked and len(names or ()) != draws.values.shape[1]:
            draws = with_guessed_weights(draws)
        draws = _numbered(draws, note=names is None)
    if names is not None and len(names) == len(draws.parameters):
        draws, names = _renamed(draws, names), None
    if asked:
        draws = _with_asked_weights(draws, asked, logarithmic=options.log_weight_column is not None)
    elif draws.weights is None:
        draws = _with_named_weights(draws)
    if names is not None:
        draws = _renamed(draws, names)
    check_weights(draws.row_weights)
    return _with_chain_numbers(_with_log_posterior(draws))


def _named_columns(draws: Draws, pattern: re.Pattern[str]) -> list[int]:
    return [i for i, name in enumerate(draws.names) if pattern.fullmatch(name)]


def _numbered(draws: Draws, note: bool) -> Draws:
    width = draws.values.shape[1]
    draws = replace(draws, parameters=tuple(Parameter(f"param{i + 1}") for i in range(width)))
    return (
        draws.noting("The columns have no names, so they are numbered. Set param_names to name them.")
        if note
        else draws
    )


def _renamed(draws: Draws, names: Sequence[str]) -> Draws:
    if len(names) != len(draws.parameters):
        raise InvalidInputError(f"param_names has {len(names)} names for {len(draws.parameters)} columns.")
    parameters = (
        replace(old, name=new.name, label=None, derived=old.derived or new.derived)
        for old, new in zip(draws.parameters, map(Parameter.named, names), strict=True)
    )
    return replace(draws, parameters=tuple(parameters))


def _with_asked_weights(draws: Draws, asked: str, logarithmic: bool) -> Draws:
    names = draws.names
    if asked == "none":
        return replace(draws, weights=np.ones(len(draws.values))).noting("The rows have equal weight, as asked.")
    if asked in ("weight", "1") and asked not in names and draws.weights is not None and not logarithmic:
        return draws
    if asked.isdecimal() and asked not in names and 1 <= int(asked) <= len(names) and draws.weights is None:
        return _weighted_by(draws, int(asked) - 1, logarithmic)
    return _weighted_by(draws, column_index(names, asked), logarithmic)


def _with_named_weights(draws: Draws) -> Draws:
    plain, logs = _named_columns(draws, WEIGHT), _named_columns(draws, LOG_WEIGHT)
    # A download names its weights sample_weight if a parameter has taken the name weight.
    plain = [i for i in plain if draws.names[i].startswith("sample_")][:1] or plain
    candidates = [(i, draws.values[:, i]) for i in plain] + [(i, from_logs(draws.values[:, i])) for i in logs]
    if not candidates:
        found = unlabelled_weights(draws, before_misfit=1 in _named_columns(draws, _MINUS_LOG_POSTERIOR))
        return _with_contour_weights(draws) if found is None else _weighted_by(draws, found, logarithmic=False)
    (first, weights), *others = candidates
    if not all(_proportional(weights, other) for _, other in others):
        rivals = listed([draws.names[i] for i, _ in candidates])
        raise InvalidInputError(f"any of {rivals} could hold the weights. Set weight_column or log_weight_column.")
    parameters = tuple(replace(p, bookkeeping=True) if i in plain + logs else p for i, p in enumerate(draws.parameters))
    return _weighted_by(replace(draws, parameters=parameters), first, logarithmic=not plain)


def _proportional(one: Floats, other: Floats) -> bool:
    shares = [weights / (weights.max() or 1) for weights in np.nan_to_num([one, other])]
    return bool(np.allclose(shares[0], shares[1], rtol=1e-3, atol=1e-6))


def _weighted_by(draws: Draws, i: int, logarithmic: bool) -> Draws:
    weights = from_logs(draws.values[:, i]) if logarithmic else draws.values[:, i].copy()
    if (weights < 0).mean() > 0.1:
        raise InvalidInputError(
            f"the weights in {draws.names[i]} are negative. "
            "Set log_weight_column to it if they are logarithms, or weight_column to none if it is a parameter."
        )
    note = f"The {'log ' * logarithmic}weights are in column {draws.names[i]}."
    if 0 < np.count_nonzero(missing := np.isnan(weights)) <= max(A_FEW_CELLS, len(weights) / 100):
        weights[missing] = 0
        note += " Where it is NaN, the weight counts as zero."
    return replace(draws.without_columns([i]), weights=weights).noting(note)


def _with_contour_weights(draws: Draws) -> Draws:
    columns = {name.lower(): column for name, column in zip(draws.names, draws.values.T, strict=True)}
    if "logl" not in columns or "logl_birth" not in columns:
        return draws
    weights = from_contours(columns["logl"], columns["logl_birth"])
    return replace(draws, weights=weights, order=Order.INDEPENDENT).noting("The weights come from the birth contours.")


def _with_log_posterior(draws: Draws) -> Draws:
    names = draws.names
    if any(name.lower() == "logl_birth" for name in names):
        marked = (replace(p, bookkeeping=True) if p.name.lower() == "logl" else p for p in draws.parameters)
        draws = replace(draws, parameters=tuple(marked))
    if draws.log_posterior is not None:
        return draws
    if negated := _named_columns(draws, _MINUS_LOG_POSTERIOR):
        return replace(draws, log_posterior=-draws.values[:, negated[0]])
    # Outside CosmoSIS, a column named like is as often minus the log-likelihood.
    found = [
        i for test in (is_log_posterior, is_log_likelihood) for i, n in enumerate(names) if test(n) and n != "like"
    ]
    return replace(draws, log_posterior=draws.values[:, found[0]].copy()) if found else draws


def _with_chain_numbers(draws: Draws) -> Draws:
    if draws.chain_lengths or draws.order is Order.INDEPENDENT:
        return draws
    for i in _named_columns(draws, _CHAIN):
        numbers = draws.values[:, i]
        if is_whole(numbers) and len(np.unique(numbers)) <= len(numbers) / 2:
            note = f"Column {draws.names[i]} tells the chains apart."
            return by_chain(draws.without_columns([i]), numbers).noting(note)
    return draws
