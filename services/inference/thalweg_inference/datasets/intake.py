"""Check a user's simulations, split them, and store them as a suite."""

import hashlib
import math
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from thalweg_inference import arrays
from thalweg_inference.datasets.failures import find_failures
from thalweg_inference.datasets.files import Table
from thalweg_inference.datasets.layout import read_shape
from thalweg_inference.datasets.options import MAX_COLUMNS, MAX_OBSERVATIONS, Priors, SuiteOptions
from thalweg_inference.datasets.parameters import (
    FEW_LEVELS,
    LARGEST_VALUE,
    Floats,
    dependent,
    ends_of,
    levels_of,
    names_of,
    reason_to_set_aside,
)
from thalweg_inference.datasets.suite import DATA_FILE, DESCRIPTION_FILE, PARTS, TABLES_FILE, slices
from thalweg_inference.estimators.problem import MAX_PARAMETERS
from thalweg_inference.records import SuiteDescription
from thalweg_service.errors import InvalidInputError, TooLargeError

MIN_SIMULATIONS = 50
MIN_SIMULATIONS_PER_PARAMETER = 10
_HELD_OUT_SHARE = 0.1
_LEAST_HELD_OUT = 10
_EXCESS, _MOST_FIDUCIAL = 4, 0.02
_NOISE_REACH, _LARGEST_COUNT = 7.0, 2**23
_ROWS_GLIMPSED = 4096


class _Copied(NamedTuple):
    least: Floats
    """Of each value of a vector, or each channel of a map."""
    whole: NDArray[np.bool_]
    seamless: bool
    checksum: str


def store_suite(
    observations: Table, parameters: Table, options: SuiteOptions, folder: Path, noise: Table | None = None
) -> SuiteDescription:
    """The observations may be mapped from a file larger than memory."""
    data, notes = observations.values, [*observations.notes, *parameters.notes]
    _check_sizes(data, parameters.values)
    data = data[:, None] if data.ndim == 1 else data
    table = parameters.values.reshape(len(parameters.values), -1).astype(np.float64)
    repeats = _observations_per_row(data, len(table), options.per_simulation, notes)
    names = names_of(options.param_names or parameters.names, table.shape[1], notes)
    names, table = _parameters_only(names, table, data[::repeats], options.priors, notes)
    theta = table.repeat(repeats, 0)
    shape = read_shape(data, theta, options.kind, notes)
    factor, has_maps = _noise_factor(noise, shape, data.shape[1:]) if noise else None, len(shape) > 1

    rows = _usable_rows(data, shape, theta, names, notes)
    table_rows, place = np.unique(rows // repeats, return_inverse=True)
    simulation = _simulations(table[table_rows], has_maps)[place]
    kept = _without_excess_repeats(simulation, notes)
    rows, simulation = rows[kept], simulation[kept]
    part_of_simulation = _split(int(simulation.max()) + 1, len(names))
    draws = dict(zip(names, theta[rows[np.unique(simulation, return_index=True)[1]]].T, strict=True))
    levels = {name: found for name, values in draws.items() if (found := levels_of(values))}
    notes += [f"{name} takes {len(each)} values, and so will its samples." for name, each in levels.items()]
    ranges = tuple(ends_of(name, values, options.priors, name in levels, notes) for name, values in draws.items())

    copied = _copy(data, rows, shape, folder / DATA_FILE)
    periodic = has_maps and (copied.seamless if options.periodic is None else options.periodic)
    if has_maps and options.periodic is None:
        notes.append(f"Judging by their edges, the maps are {'' if periodic else 'not '}periodic.")
    description = SuiteDescription(
        param_names=names,
        ranges=ranges,
        levels=levels,
        data_shape=shape,
        sent_shape=None if data.shape[1:] == shape else data.shape[1:],
        has_noise=factor is not None,
        n_observations=len(rows),
        n_simulations=len(part_of_simulation),
        split=dict(zip(PARTS, np.bincount(part_of_simulation).tolist(), strict=True)),
        periodic=periodic,
        symmetric=has_maps and options.symmetric,
        checksum=copied.checksum,
        notes=notes,
    )
    reach = 0 if factor is None else _NOISE_REACH * np.linalg.norm(factor.reshape(len(factor), -1), axis=1)
    tables: dict[str, Any] = {"theta": theta[rows], "part": part_of_simulation[simulation]}
    tables["always_positive"] = (copied.least > reach) & ~copied.whole  # A count may be zero next time.
    if factor is not None:
        tables["noise"] = factor
    np.savez(folder / TABLES_FILE, **tables)
    (folder / DESCRIPTION_FILE).write_text(description.model_dump_json(), encoding="utf-8")
    return description


def _check_sizes(data: NDArray[Any], theta: NDArray[Any]) -> None:
    if not data.size:
        raise InvalidInputError("the data are empty")
    if len(data) > MAX_OBSERVATIONS:
        raise TooLargeError(f"a data set may have {MAX_OBSERVATIONS:,} observations; this has {len(data):,}")
    if theta.ndim > 2 or not 1 <= theta.size <= len(theta) * MAX_COLUMNS:
        raise InvalidInputError(
            f"the parameters must be a table with a row for each simulation and 1 to {MAX_COLUMNS} columns; "
            f"got the shape {theta.shape}"
        )


def _parameters_only(
    names: tuple[str, ...], table: Floats, data: NDArray[Any], priors: Priors, notes: list[str]
) -> tuple[tuple[str, ...], Floats]:
    """`data` has an observation for each row of the table."""
    if unknown := priors.keys() - set(names):
        raise InvalidInputError(f"there is a prior for {min(unknown)!r}, but the parameters are {', '.join(names)}")
    places: Any = np.unravel_index(np.unique(np.linspace(0, data[0].size - 1, 64).astype(int)), data.shape[1:])
    glimpse = data[(slice(_ROWS_GLIMPSED), *places)]
    reasons = [
        reason_to_set_aside(name, column, glimpse, name in priors) for name, column in zip(names, table.T, strict=True)
    ]
    found = [f"{name} {reason}" for name, reason in zip(names, reasons, strict=True) if reason]
    notes += [f"{each}, and was set aside." for each in found]
    kept = [column for column, reason in enumerate(reasons) if not reason]
    if not kept:
        raise InvalidInputError(f"there is no parameter to infer: {'; '.join(found[:5])}")
    if len(kept) > MAX_PARAMETERS:
        raise InvalidInputError(f"a suite may have {MAX_PARAMETERS} parameters; this has {len(kept)}")
    return tuple(names[column] for column in kept), table[:, kept]


def _usable_rows(
    data: NDArray[Any], shape: tuple[int, ...], theta: Floats, names: tuple[str, ...], notes: list[str]
) -> NDArray[np.intp]:
    not_finite, blown_up = find_failures(data, shape)
    unknown = ~(np.abs(theta) < LARGEST_VALUE).all(1)
    faults = {"have parameters that are not finite": unknown, "hold NaN or infinity": not_finite, "blew up": blown_up}
    for fault, flags in faults.items():
        if flags.all():
            raise InvalidInputError(f"all {len(data):,} observations {fault}")
        if flags.any():
            where = ", ".join(map(str, np.flatnonzero(flags)[:5])) + (", ..." if flags.sum() > 5 else "")
            notes.append(f"Left out {flags.sum():,} of {len(data):,} observations that {fault} (from 0: {where}).")
    if (failed := (not_finite | blown_up) & ~unknown).any():
        causes = ", ".join(compress(names, dependent(theta[~unknown], failed[~unknown, None])))
        notes.append(
            f"The failures depend on {causes}. Posteriors are under the prior of the simulations that did not fail."
            if causes
            else "The failures show no dependence on the parameters."
        )
    if not (usable := ~(unknown | failed)).any():
        raise InvalidInputError("no observation is finite and has finite parameters")
    return np.flatnonzero(usable)


def _observations_per_row(data: NDArray[Any], rows: int, stated: int | None, notes: list[str]) -> int:
    repeats = stated or (max(1, len(data) // rows) if data.ndim > 2 else 1)
    if repeats * rows != len(data):
        raise InvalidInputError(
            f"the row counts do not match: there are {len(data)} observations and {rows} rows of parameters. Each row "
            f"needs {stated or 'one observation, or the same number of'} consecutive observations (`per_simulation`)"
        )
    if repeats > 1:
        notes.append(f"Each row of parameters describes {repeats} consecutive observations.")
    return repeats


def _simulations(theta: Floats, has_maps: bool) -> NDArray[np.intp]:
    """Each row's simulation. Rows with equal parameters are one, unless all lie on a small grid."""
    distinct, simulation = np.unique(theta, axis=0, return_inverse=True)
    sizes = [len(np.unique(column)) for column in distinct.T]
    on_grid = max(sizes) <= FEW_LEVELS and (len(distinct) == math.prod(sizes) or (distinct == distinct.round()).all())
    return (
        np.arange(len(theta))
        if on_grid and len(distinct) < _needed(len(sizes)) and not has_maps
        else simulation.ravel()
    )


def _needed(parameters: int) -> int:
    return max(MIN_SIMULATIONS, MIN_SIMULATIONS_PER_PARAMETER * parameters)


def _without_excess_repeats(simulation: NDArray[np.intp], notes: list[str]) -> NDArray[np.bool_]:
    """A point that was run far more often than the others, as a fiducial one is, keeps as many rows as they have."""
    counts, order = np.bincount(simulation), simulation.argsort(stable=True)
    usual, place = int(np.median(counts)), np.empty_like(simulation)
    place[order] = np.arange(len(simulation)) - (counts.cumsum() - counts)[simulation[order]]
    repeated = counts > _EXCESS * usual
    kept: NDArray[np.bool_] = ~repeated[simulation] | (place < usual) | (repeated.mean() > _MOST_FIDUCIAL)
    if not kept.all():
        notes.append(
            f"{(~kept).sum():,} repeats of fiducial points were left out, as they are no draws from the prior."
        )
    return kept


def _split(simulations: int, parameters: int) -> NDArray[np.int8]:
    """Whole simulations go to each part. The split is the suite's own, so all its estimators meet the same test."""
    if simulations < (needed := _needed(parameters)):
        raise InvalidInputError(
            f"too few simulations: there are {simulations} distinct rows of parameters with usable data, and at least "
            f"{needed} are needed to train, calibrate and test"
        )
    held_out = max(_LEAST_HELD_OUT, round(_HELD_OUT_SHARE * simulations))
    parts = np.arange(len(PARTS), dtype=np.int8).repeat([simulations - 2 * held_out, held_out, held_out])
    return np.random.default_rng(0).permutation(parts)


def _noise_factor(noise: Table, shape: tuple[int, ...], sent_shape: tuple[int, ...]) -> Floats:
    """An error for each value, or a matrix whose product with its transpose is the covariance."""
    values, size = np.asarray(noise.values, np.float64), shape[0]
    if len(shape) > 1:
        raise InvalidInputError("`noise` is for vectors. Add the noise to maps before they are uploaded")
    if not np.isfinite(values).all():
        raise InvalidInputError("`noise` must be finite")
    if values.size == 1 or values.squeeze().shape == (size,) or values.shape == sent_shape:
        if values.min() < 0 or not values.any():
            raise InvalidInputError("the errors in `noise` must not be negative, or all zero")
        return values.ravel() * np.ones(size)
    if values.shape != (size, size):
        raise InvalidInputError(
            f"`noise` must be one error, {size} errors, or a {size} × {size} covariance; got the shape {values.shape}"
        )
    errors = np.sqrt(values.diagonal().clip(min=1e-300))
    correlation = values / errors / errors[:, None]
    variances, axes = np.linalg.eigh(correlation)
    if not np.allclose(correlation, correlation.T, atol=1e-4) or variances[0] < -1e-4:
        raise InvalidInputError("the covariance in `noise` must be symmetric and positive semidefinite")
    factor: Floats = errors[:, None] * axes * np.sqrt(variances.clip(min=0))
    return factor


def _copy(data: NDArray[Any], rows: NDArray[np.intp], shape: tuple[int, ...], path: Path) -> _Copied:
    """Write these rows in the layout that training reads fastest."""
    dtype = np.dtype(arrays.working_type(data.dtype))
    axes = (0,) if len(shape) == 1 else (0, -2, -1)
    least, whole, seams, varies, digest = np.array(np.inf), np.array(True), [], False, hashlib.sha256()
    with path.open("wb") as file:
        header = {"descr": dtype.str, "fortran_order": False, "shape": (len(rows), *shape)}
        np.lib.format.write_array_header_1_0(file, header)
        for some in slices(len(rows), data[0].size):
            chosen = data[rows[some]]  # Nested in the next line, this takes mypy minutes.
            batch = np.ascontiguousarray(chosen, dtype).reshape(-1, *shape)
            least = np.minimum(least, batch.min(axes))
            if whole.any():
                whole = whole & ((batch == batch.round()) & (batch < _LARGEST_COUNT)).all(axes)
            varies = varies or bool((batch != data[rows[0]].reshape(shape)).any())
            if len(shape) > 1:
                seams.append(np.stack([_seam(batch), _seam(batch.swapaxes(-1, -2))], 1))
            digest.update(batch.data)
            file.write(batch.data)
    if not varies:
        raise InvalidInputError("all the observations are the same, so there is nothing to learn from")
    seamless = bool(seams) and _is_seamless(np.concatenate(seams))
    return _Copied(np.atleast_1d(least), np.atleast_1d(whole), seamless, digest.hexdigest())


def _seam(maps: NDArray[np.floating]) -> NDArray[np.float64]:
    """For each map, how much more often the step from its last row to its first is the larger than the next step."""
    first, second, last = (maps[..., row, :] for row in (0, 1, -1))
    across, inside = np.abs(first - last), np.abs(second - first)
    excess: NDArray[np.float64] = np.sign(across - inside).reshape(len(maps), -1).mean(1, dtype=np.float64)
    return excess


def _is_seamless(excess: NDArray[np.float64]) -> bool:
    """On each axis, the excess must be within chance, or too small to matter."""
    return bool((np.abs(excess.mean(0)) <= np.maximum(0.01, 4 * excess.std(0) / np.sqrt(len(excess)))).all())
