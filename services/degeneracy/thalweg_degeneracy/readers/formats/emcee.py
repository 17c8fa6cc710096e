"""emcee's HDF5 backend."""

from dataclasses import replace
from typing import TYPE_CHECKING

from thalweg_degeneracy.readers import hdf5
from thalweg_degeneracy.readers.matrices import from_walkers
from thalweg_degeneracy.readers.options import ReadOptions
from thalweg_degeneracy.readers.runs import Files, Run, choose
from thalweg_degeneracy.samples import Draws
from thalweg_service.errors import InvalidInputError

if TYPE_CHECKING:
    import h5py

FEWEST_STEPS = 10


def find(files: Files) -> list[Run]:
    return hdf5.find(files, _backends, _read)


def _backends(outline: hdf5.Outline) -> list[str]:
    groups = [path.removesuffix("chain").rstrip("/") or "/" for path in outline.paths if f"/{path}".endswith("/chain")]
    return sorted(group for group in groups if outline.has(group, "iteration", "nwalkers"))


def _read(root: h5py.File, options: ReadOptions) -> Draws:
    """The axes are always steps, walkers and parameters. Steps past `iteration` were never run."""
    backends = _backends(hdf5.Outline(root))
    group = root[backends[0] if len(backends) == 1 else choose(backends, options.run, "tables")]
    if getattr(group["chain"], "ndim", 0) != 3:
        raise InvalidInputError("emcee's chain needs three axes: steps, walkers and parameters.")
    planned = len(group["chain"])
    steps = min(hdf5.count(group, "iteration"), planned)
    if steps < FEWEST_STEPS:
        raise InvalidInputError(f"emcee ran {steps} of {planned} steps, and at least {FEWEST_STEPS} are needed.")
    draws = from_walkers(hdf5.floats(group["chain"], steps).swapaxes(0, 1), "emcee")
    if getattr(group.get("log_prob"), "shape", None) == group["chain"].shape[:2]:
        draws = replace(draws, log_posterior=hdf5.floats(group["log_prob"], steps).T.ravel())
    if "blobs" in group:
        draws = draws.noting("Did not use the blobs.")
    return draws.noting(f"Only {steps:,} of {planned:,} steps were run, and read.") if steps < planned else draws
