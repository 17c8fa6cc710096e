"""Check a user's simulations, split them, and store them as a suite."""

import hashlib
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from thalweg_inference import arrays
from thalweg_inference.datasets.files import Table
from thalweg_inference.datasets.suite import (
    DATA_FILE,
    DESCRIPTION_FILE,
    PARTS,
    TABLES_FILE,
    SuiteDescription,
    slices,
)
from thalweg_inference.estimators.problem import MAX_NAME_LENGTH, MAX_PARAMETERS, Name, check_data_shape
from thalweg_service.errors import InvalidInputError, TooLargeError
from thalweg_service.schema import Strict

MAX_OBSERVATIONS = 2_000_000
MIN_SIMULATIONS = 50
MIN_SIMULATIONS_PER_PARAMETER = 10
_HELD_OUT_SHARE = 0.1
_LEAST_HELD_OUT = 10
_LARGEST_VALUE = 1e100

Priors = Annotated[dict[Name, tuple[float, float]], Field(max_length=MAX_PARAMETERS)]


class SuiteOptions(Strict):
    param_names: list[Name] | None = Field(None, max_length=MAX_PARAMETERS)
    """A name for each column of the parameters. By default, those in the table's header."""
    priors: Priors = Field({})
    """The ends of a parameter's prior. By default, round numbers just beyond its least and greatest value."""
    per_simulation: int | None = Field(None, ge=1, le=MAX_OBSERVATIONS)
    """How many consecutive observations belong to each row of parameters. For maps it follows from the counts."""
    periodic: bool | None = None
    """Whether the maps wrap round. By default this is read from their edges."""
    symmetric: bool = True
    """Whether a flipped or turned map is as likely as the map itself."""


class _Survey(NamedTuple):
    always_positive: NDArray[np.bool_]
    seamless: bool
    checksum: str


def store_suite(observations: Table, parameters: Table, options: SuiteOptions, folder: Path) -> SuiteDescription:
    """The observations may be mapped from a file larger than memory."""
    data, notes = observations.values, [*observations.notes, *parameters.notes]
    _check_shapes(data, parameters.values)
    theta = parameters.values.reshape(len(parameters.values), -1).astype(np.float64)
    names = _names(options.param_names or parameters.names, theta.shape[1], notes)
    repeats = _observations_per_row(data, len(theta), options.per_simulation, notes)
    ranges = _ranges(theta, names, options.priors)
    simulation = np.unique(theta, axis=0, return_inverse=True)[1].ravel()
    part_of_simulation = _split(int(simulation.max()) + 1, len(names))

    survey = _copy(data, folder / DATA_FILE)
    has_maps = data.ndim > 2
    periodic = has_maps and (survey.seamless if options.periodic is None else options.periodic)
    if has_maps and options.periodic is None:
        notes.append(f"Judging by their edges, the maps are {'' if periodic else 'not '}periodic.")
    description = SuiteDescription(
        param_names=names,
        ranges=ranges,
        data_shape=data.shape[1:],
        n_observations=len(data),
        n_simulations=len(part_of_simulation),
        split=dict(zip(PARTS, np.bincount(part_of_simulation).tolist(), strict=True)),
        periodic=periodic,
        symmetric=has_maps and options.symmetric,
        checksum=survey.checksum,
        notes=notes,
    )
    part = part_of_simulation[simulation].repeat(repeats)
    np.savez(folder / TABLES_FILE, theta=theta.repeat(repeats, 0), part=part, always_positive=survey.always_positive)
    (folder / DESCRIPTION_FILE).write_text(description.model_dump_json(), encoding="utf-8")
    return description


def _check_shapes(data: NDArray[Any], theta: NDArray[Any]) -> None:
    if len(data) > MAX_OBSERVATIONS:
        raise TooLargeError(f"a data set may have {MAX_OBSERVATIONS:,} observations; this has {len(data):,}")
    try:
        check_data_shape(data.shape[1:])
    except ValueError as error:
        raise InvalidInputError(f"the data have the shape {data.shape}, one observation to a row: {error}") from error
    if theta.ndim > 2 or not 1 <= theta.size <= len(theta) * MAX_PARAMETERS:
        raise InvalidInputError(
            f"the parameters must be a table with a row for each simulation and 1 to {MAX_PARAMETERS} columns; "
            f"got the shape {theta.shape}"
        )


def _names(given: Sequence[str], columns: int, notes: list[str]) -> tuple[str, ...]:
    if not given:
        given = [f"p{column}" for column in range(columns)]
        notes.append(f"The parameters came without names, and are called {', '.join(given)}.")
    if len(given) != columns:
        raise InvalidInputError(f"there are {len(given)} parameter names for {columns} columns of parameters")
    if unfit := [name for name in given if not 1 <= len(name) <= MAX_NAME_LENGTH]:
        raise InvalidInputError(
            f"a parameter's name must have 1 to {MAX_NAME_LENGTH} characters; one has {len(unfit[0])}"
        )
    if twice := [name for name in given if given.count(name) > 1]:
        raise InvalidInputError(f"two parameters have the name {twice[0]!r}")
    return tuple(given)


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


def _ranges(theta: NDArray[np.float64], names: tuple[str, ...], priors: Priors) -> tuple[tuple[float, float], ...]:
    if unknown := priors.keys() - set(names):
        raise InvalidInputError(f"there is a prior for {min(unknown)!r}, but the parameters are {', '.join(names)}")
    ranges = []
    for name, values in zip(names, theta.T, strict=True):
        if not (usable := np.abs(values) < _LARGEST_VALUE).all():
            found = "NaN" if np.isnan(value := values[usable.argmin()]) else value
            raise InvalidInputError(f"the parameter {name!r} must be finite; in row {usable.argmin()} it is {found}")
        least, most = float(values.min()), float(values.max())
        if most - least <= 1e-12 * abs(most) + 1 / _LARGEST_VALUE:
            raise InvalidInputError(f"the parameter {name!r} is constant ({least:g}), so leave its column out")
        low, high = priors.get(name) or (_lower_end(values, stay_positive=True), 0 - _lower_end(-values))
        if not -_LARGEST_VALUE < low <= least < most <= high < _LARGEST_VALUE:
            raise InvalidInputError(f"{name!r} runs from {least} to {most}, which its prior [{low}, {high}] must hold")
        ranges.append((low, high))
    return tuple(ranges)


def _lower_end(values: NDArray[np.float64], stay_positive: bool = False) -> float:
    """A prior ends a little beyond its least draw, and nearly always at a round number: take the roundest in reach."""
    smallest = np.unique(values)[:10]
    least, reach = float(smallest[0]), float(5 * np.diff(smallest).mean())
    if stay_positive and least > 0:
        reach = min(reach, 0.75 * least)
    if least - reach <= 0 <= least:
        return 0.0
    coarsest = -math.ceil(math.log10(abs(least) + reach))
    for digits in range(coarsest, coarsest + 17):
        nearest = round(least, digits)
        end = nearest if nearest <= least else round(nearest - 10.0**-digits, digits)
        if least - reach <= end <= least:
            return end
    return least


def _split(simulations: int, parameters: int) -> NDArray[np.int8]:
    """Whole simulations go to each part. The split is the suite's own, so all its estimators meet the same test."""
    if simulations < (needed := max(MIN_SIMULATIONS, MIN_SIMULATIONS_PER_PARAMETER * parameters)):
        raise InvalidInputError(
            f"too few simulations: there are {simulations} distinct rows of parameters, and at least {needed} are "
            "needed to train, calibrate and test"
        )
    held_out = max(_LEAST_HELD_OUT, round(_HELD_OUT_SHARE * simulations))
    parts = np.arange(len(PARTS), dtype=np.int8).repeat([simulations - 2 * held_out, held_out, held_out])
    return np.random.default_rng(0).permutation(parts)


def _copy(data: NDArray[Any], path: Path) -> _Survey:
    """One pass that checks the data, and writes them in the layout that training reads fastest."""
    dtype = np.dtype(arrays.working_type(data.dtype))
    axes = (0,) if data.ndim == 2 else (0, -2, -1)
    least, seams, varies, digest = np.array(np.inf), [], False, hashlib.sha256()
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": dtype.str, "fortran_order": False, "shape": data.shape})
        for rows in slices(len(data), data[0].size):
            batch = np.ascontiguousarray(data[rows], dtype)
            arrays.require(batch, np.isfinite(batch), "the data must be finite", rows.start)
            least = np.minimum(least, batch.min(axes))
            varies = varies or bool((batch != data[0]).any())
            if data.ndim > 2:
                seams.append(np.stack([_seam(batch), _seam(batch.swapaxes(-1, -2))], 1))
            digest.update(batch.data)
            file.write(batch.data)
    if not varies:
        raise InvalidInputError("all the observations are the same, so there is nothing to learn from")
    return _Survey(np.atleast_1d(least > 0), bool(seams) and _is_seamless(np.concatenate(seams)), digest.hexdigest())


def _seam(maps: NDArray[Any]) -> NDArray[np.float64]:
    """For each map, how much more often the step from its last row to its first is the larger than the next step."""
    across, inside = np.abs(maps[..., 0, :] - maps[..., -1, :]), np.abs(maps[..., 1, :] - maps[..., 0, :])
    excess: NDArray[np.float64] = np.sign(across - inside).reshape(len(maps), -1).mean(1, dtype=np.float64)
    return excess


def _is_seamless(excess: NDArray[np.float64]) -> bool:
    """On each axis, the excess must be within chance, or too small to matter."""
    return bool((np.abs(excess.mean(0)) <= np.maximum(0.01, 4 * excess.std(0) / np.sqrt(len(excess)))).all())
