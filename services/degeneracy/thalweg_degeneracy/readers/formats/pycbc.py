"""A PyCBC sampler's own HDF5 file. The posterior files that are extracted from it are plain HDF5."""

from dataclasses import replace
from typing import TYPE_CHECKING

from thalweg_degeneracy.readers import hdf5
from thalweg_degeneracy.readers.options import ReadOptions
from thalweg_degeneracy.readers.runs import Files, Run
from thalweg_degeneracy.readers.variables import from_variables
from thalweg_degeneracy.samples import Draws

if TYPE_CHECKING:
    import h5py


def find(files: Files) -> list[Run]:
    return hdf5.find(files, _recognises, _read)


def _recognises(outline: hdf5.Outline) -> bool:
    has_samples = any(path.startswith("samples/") for path in outline.paths)
    return has_samples and (outline.has("/", "nwalkers") or outline.has("sampler_info"))


def _read(root: h5py.File, options: ReadOptions) -> Draws:
    """In a Markov chain the last two axes are walkers and steps, and one before them is temperature."""
    cut = _burn_in_rows(root)
    stored = hdf5.arrays(hdf5.datasets(root["samples"]))
    coldest = {name: array[0] if array.ndim == 3 else array for name, array in stored.items()}
    arrays = {name: array[:, cut:] if array.ndim == 2 else array for name, array in coldest.items()}
    draws = from_variables(arrays, "PyCBC", max((array.shape for array in arrays.values()), key=len, default=None))
    if cut is None:
        return draws
    return replace(draws, burn_in_removed=True).noting(f"Cut {cut:,} rows of each chain, PyCBC's own burn-in.")


def _burn_in_rows(root: h5py.File) -> int | None:
    """Only if its tests found that every chain has burnt in. Older versions keep their results in attributes."""
    if (info := root.get("sampler_info")) is None:
        return None
    tests = {name: info.attrs.get(name) for name in ("is_burned_in", "burn_in_iteration")}
    tests |= hdf5.arrays(hdf5.datasets(info, tests.__contains__))
    if (passed := tests["is_burned_in"]) is None or tests["burn_in_iteration"] is None or not passed.all():
        return None
    return max(0, int(tests["burn_in_iteration"].max()) // max(1, hdf5.count(root, "thinned_by", 1)))
