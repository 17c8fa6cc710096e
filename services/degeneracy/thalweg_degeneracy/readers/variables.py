"""From arrays with names to a table of draws. HDF5, JSON, NumPy and Parquet files all end here."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from thalweg_degeneracy.readers.columns import LOG_WEIGHT, WEIGHT
from thalweg_degeneracy.readers.options import ReadOptions
from thalweg_degeneracy.readers.unnamed import is_normalised
from thalweg_degeneracy.readers.weights import from_logs
from thalweg_degeneracy.samples import Draws, Order, Parameter
from thalweg_degeneracy.samples.bookkeeping import (
    is_bookkeeping_name,
    is_log_likelihood,
    is_log_posterior,
    names_a_density,
)
from thalweg_degeneracy.samples.limits import MIN_EFFECTIVE_SAMPLES, check_size
from thalweg_degeneracy.samples.record import listed
from thalweg_service.errors import InvalidInputError

Arrays = Mapping[str, np.ndarray]

MATRIX_KEYS = (
    "samples",
    "posterior_samples",
    "posterior",
    "chain",
    "chains",
    "flatchain",
    "flat_samples",
    "draws",
    "points",
    "data",
)
NAME_KEYS = ("param_names", "parameter_names", "paramnames", "names", "columns", "parameters", "params", "labels")


def is_real(array: np.ndarray) -> bool:
    return array.dtype.kind in "fiub"


def strings(array: Any) -> list[str]:
    return [item.decode() if isinstance(item, bytes) else str(item) for item in np.ravel(array).tolist()]


def from_named_arrays(arrays: Arrays, format_name: str, options: ReadOptions) -> Draws:
    """Either one matrix with its names and weights beside it, or an array a variable."""
    tables = [key for key, array in arrays.items() if array.dtype.names and array.size >= MIN_EFFECTIVE_SAMPLES]
    if len(tables) == 1:
        table = arrays[tables[0]]
        fields = {name: table[name] for name in table.dtype.names or ()}
        weights = {key: array for key, array in arrays.items() if names_weights(key)}
        return from_variables(weights | fields, format_name, _leading(table.shape))
    arrays = {key: array[:, 0] if array.shape[1:] == (1,) else array for key, array in arrays.items()}
    matrices = [key for key, array in arrays.items() if is_real(array) and array.ndim > 1]
    if main := _main_matrix(arrays, matrices):
        return _from_matrix_and_companions(arrays, main, format_name, options)
    shapes = {array.shape[:2] for array in arrays.values() if is_real(array) and array.size > 20}
    if len(shapes) == 1 and len(shape := shapes.pop()) == 2 and shape[1] > 20:
        if _steps_come_first(arrays[matrices[0]]):
            if any(_columns_differ(arrays[key]) for key in matrices):
                return from_variables(arrays, format_name)
            arrays = {key: array.swapaxes(0, 1) if key in matrices else array for key, array in arrays.items()}
            shape = shape[::-1]
        note = f"Read the first two axes as {shape[0]:,} chains of {shape[1]:,} draws."
        return from_variables(arrays, format_name, shape).noting(note)
    return from_variables(arrays, format_name)


def is_companion(key: str) -> bool:
    """Weights and names are often saved beside the group or table that they belong to."""
    return names_weights(key) or key in NAME_KEYS


def from_variables(arrays: Arrays, format_name: str, leading: tuple[int, ...] | None = None) -> Draws:
    """Each array starts with the axes `leading`: (draws,) or (chains, draws). Further axes become columns."""
    real = {name: array for name, array in arrays.items() if is_real(array) and array.ndim}
    if not real:
        raise InvalidInputError("there are no arrays of numbers.")
    leading = leading or (_common_length(real),)
    kept = {name: array for name, array in real.items() if array.shape[: len(leading)] == leading}
    if stray := [name for name in real if names_weights(name) and name not in kept]:
        raise InvalidInputError(f"{stray[0]} has {real[stray[0]].size:,} values for {math.prod(leading):,} rows.")
    rows, width = math.prod(leading), sum(math.prod(array.shape[len(leading) :]) for array in kept.values())
    check_size(rows, width, math.prod(leading[:-1]))
    values = np.empty((rows, width), order="F")
    names: list[str] = []
    for name, array in kept.items():
        indices = list(np.ndindex(array.shape[len(leading) :]))
        values[:, len(names) : len(names) + len(indices)] = array.reshape(rows, len(indices))
        names += [f"{name}[{','.join(map(str, index))}]" if index else name for index in indices]
    draws = Draws(values, tuple(map(Parameter.named, names)), format_name)
    if len(leading) == 2:
        draws = replace(draws, chain_lengths=(leading[1],) * leading[0], order=Order.MARKOV)
    skipped = [name for name in arrays if name not in kept]
    return draws.noting(f"Set aside, as not real numbers for each draw: {listed(skipped)}.") if skipped else draws


def from_array(array: np.ndarray, format_name: str, options: ReadOptions, names: Sequence[str] = ()) -> Draws:
    """A table with named fields, a matrix, or walkers with the parameters along the last axis."""
    if array.dtype.names:
        return from_variables({name: array[name] for name in array.dtype.names}, format_name, _leading(array.shape))
    if not is_real(array) or array.ndim not in (2, 3) or array.size == 0:
        raise InvalidInputError(f"samples need 2 or 3 axes of real numbers, not shape {array.shape} of {array.dtype}.")
    parameters = tuple(map(Parameter.named, names))
    if array.ndim == 3:
        walkers = array.swapaxes(0, 1) if _steps_come_first(array) else array
        note = f"Read the array as {walkers.shape[0]:,} chains of {walkers.shape[1]:,} steps."
        return replace(from_walkers(walkers, format_name), parameters=parameters).noting(note)
    rows, columns = array.shape
    count = len(names or options.param_names or ())
    transposed = rows == count != columns if count else columns > max(10 * rows, MIN_EFFECTIVE_SAMPLES)
    array = array.T if transposed else array
    check_size(*array.shape)
    draws = Draws(np.asarray(array, dtype=float, order="F"), parameters, format_name)
    return draws.noting("Read each row of the array as a parameter.") if transposed else draws


def from_walkers(array: np.ndarray, format_name: str) -> Draws:
    """The axes are walkers, steps and parameters."""
    walkers, steps, width = array.shape
    check_size(walkers * steps, width, walkers)
    values = np.ascontiguousarray(array.transpose(2, 0, 1), dtype=float).reshape(width, -1).T
    return Draws(values, (), format_name, np.ones(len(values)), (steps,) * walkers, Order.MARKOV)


def _leading(shape: tuple[int, ...]) -> tuple[int, ...]:
    if len(shape) not in (1, 2):
        raise InvalidInputError(f"a table needs 1 or 2 axes, not shape {shape}.")
    return shape


def names_weights(key: str) -> bool:
    return bool(WEIGHT.fullmatch(key) or LOG_WEIGHT.fullmatch(key))


def _main_matrix(arrays: Arrays, matrices: Sequence[str]) -> str | None:
    """The matrix that holds all the parameters, unless each variable has an array of its own."""
    variables = [
        key
        for key, array in arrays.items()
        if is_real(array) and array.ndim == 1 and len(array) > 20 and not _describes_rows(key)
    ]
    # Beside several variables, these names stand for the data that were fitted.
    keys = [key for key in MATRIX_KEYS if key not in ("data", "points") or len(variables) < 2]
    lone = matrices if len(matrices) == 1 and not variables else []
    return next(iter([key for key in keys if key in matrices] or lone), None)


def _describes_rows(key: str) -> bool:
    return names_weights(key) or names_a_density(key) or is_bookkeeping_name(key) or key in ("w", "logz", "index")


def _columns_differ(array: np.ndarray) -> bool:
    """Chains of one variable cover the same ground. The elements of a vector need not."""
    late = np.nan_to_num(array[len(array) // 2 :].astype(float))
    return bool((np.median(late.std(axis=0), axis=0) < 0.5 * late.mean(axis=0).std(axis=0)).all())


def _common_length(arrays: Arrays) -> int:
    """Short arrays are settings or data. Long ones of unequal length are a broken table."""
    counts = Counter(len(array) for array in arrays.values())
    length = max(counts, key=lambda length: (length >= MIN_EFFECTIVE_SAMPLES, counts[length], length))
    for name, array in arrays.items():
        if length != len(array) > length / 2:
            raise InvalidInputError(f"{name} has {len(array):,} values, and the other variables have {length:,}.")
    return length


def _steps_come_first(array: np.ndarray) -> bool:
    """Steps follow each other closely, and walkers do not. If neither does, the longer axis is the steps."""
    part = np.nan_to_num(array[-500:, -500:].reshape(*np.minimum(array.shape[:2], 500), -1)[..., :4].astype(float))
    if min(part.shape[:2]) > 1:
        down, across = (np.abs(np.diff(part, axis=axis)).mean(axis=(0, 1)) for axis in (0, 1))
        if (down < 0.8 * across).any() != (across < 0.8 * down).any():
            return bool((down < 0.8 * across).any())
    return bool(array.shape[0] > array.shape[1])


def _from_matrix_and_companions(arrays: Arrays, key: str, format_name: str, options: ReadOptions) -> Draws:
    matrix = arrays[key]
    lists = [strings(arrays[name]) for name in NAME_KEYS if name in arrays and not is_real(arrays[name])]
    draws = from_array(matrix, format_name, options, lists[0] if lists and not options.param_names else ())
    swapped = matrix.ndim == 3 and _steps_come_first(matrix)
    beside = {
        name: (array.T if swapped else array).astype(float).ravel()
        for name, array in arrays.items()
        if is_real(array) and array.size == len(draws.values) and name != key
    }
    asked = options.weight_column or options.log_weight_column
    weights = [name for name in beside if WEIGHT.fullmatch(name) or name == "w" or is_normalised(beside[name])]
    weights += [name for name in beside if LOG_WEIGHT.fullmatch(name)]
    used = [key, *NAME_KEYS]
    for name in arrays:
        if names_weights(name) and arrays[name].ndim and name not in beside:
            raise InvalidInputError(f"{name} has {arrays[name].size:,} values for {len(draws.values):,} rows.")
    if asked in beside and draws.parameters:
        values = np.column_stack([draws.values, beside[asked]])
        draws = replace(draws, values=values, parameters=(*draws.parameters, Parameter(asked)))
        used.append(asked)
    elif weights:
        name = weights[0]
        draws = replace(draws, weights=from_logs(beside[name]) if LOG_WEIGHT.fullmatch(name) else beside[name])
        draws = draws.noting(f"The weights come from {name}.")
        used.append(name)
    if densities := [name for name in beside if is_log_posterior(name) or is_log_likelihood(name)]:
        draws = replace(draws, log_posterior=beside[densities[0]])
    unused = [name for name in arrays if name not in used + densities[:1]]
    return draws.noting(f"Read {key}, and did not use {listed(unused)}.") if unused else draws
