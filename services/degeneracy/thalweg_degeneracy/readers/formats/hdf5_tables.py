"""Any other HDF5 file, such as PESummary's: a table, a matrix, or a data set a parameter, at any depth."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from thalweg_degeneracy.readers import hdf5, lalinference
from thalweg_degeneracy.readers.formats import bilby
from thalweg_degeneracy.readers.named_arrays import NAME_KEYS, from_named_arrays, is_companion
from thalweg_degeneracy.readers.options import ReadOptions
from thalweg_degeneracy.readers.runs import Files, Kind, Run, of_one_format
from thalweg_degeneracy.readers.trees import Shapes, read_posterior
from thalweg_degeneracy.readers.variables import from_variables, strings
from thalweg_degeneracy.samples import Draws
from thalweg_degeneracy.samples.limits import MIN_EFFECTIVE_SAMPLES
from thalweg_service.errors import InvalidInputError

if TYPE_CHECKING:
    import h5py


def find(files: Files) -> list[Run]:
    return of_one_format(files, hdf5.is_hdf5, hdf5.reader(_read), Kind.TREE, has_tables=True)


def _read(root: h5py.File, options: ReadOptions) -> Draws:
    items = {"/": root}
    root.visititems(lambda name, item: items.__setitem__(str(name), item))
    if "bound_0" in items and "sampler" in items:
        raise InvalidInputError("this is a nautilus checkpoint. Save what sampler.posterior() returns instead.")
    if any("table_type" in item.attrs for item in items.values() if hasattr(item, "keys")):
        raise InvalidInputError("pandas pickles the names of a table in this format. Save it with format='fixed'.")
    shapes = {name: _shapes(item) for name, item in items.items()}
    return read_posterior(shapes, lambda name: _with_stated_priors(_table(items[name], options), items[name]), options)


def _with_stated_priors(draws: Draws, item: h5py.HLObject) -> Draws:
    """PESummary keeps bilby's description of each prior beside the table."""
    if not hasattr(analytic := item.parent.get("priors/analytic"), "keys"):
        return draws
    priors = {name: "".join(strings(text)) for name, text in hdf5.arrays(hdf5.datasets(analytic)).items()}
    return replace(draws, parameters=tuple(bilby.described(p, priors.get(p.name), ()) for p in draws.parameters))


def _table(item: h5py.HLObject, options: ReadOptions) -> Draws:
    if "pandas_type" in item.attrs:
        return _pandas(item)
    own = {item.name: item} if hdf5.is_dataset(item) else hdf5.datasets(item)
    beside = hdf5.datasets(item.parent, is_companion)
    arrays = hdf5.arrays(beside | own)
    if any(array.ndim > 1 for array in arrays.values()):  # A matrix may have its names in an attribute.
        attributes = [holder.attrs for holder in (*own.values(), item, item.file)]
        arrays = {key: np.array(strings(each[key])) for each in attributes for key in NAME_KEYS if key in each} | arrays
    draws = from_named_arrays(arrays, "HDF5", options)
    if "lalinference" not in item.name and not lalinference.recognises(draws):
        return draws
    is_raw = item.name.endswith("nested_samples")
    return lalinference.described(draws, hdf5.count(item.parent, "number_live_points") if is_raw else None)


def _shapes(item: h5py.HLObject) -> Shapes:
    if hdf5.is_dataset(item):
        return {"": (item.size, len(item.dtype))} if item.dtype.names and item.size >= MIN_EFFECTIVE_SAMPLES else {}
    sets = hdf5.datasets(item) if hasattr(item, "items") else {}
    return {name: dataset.shape for name, dataset in sets.items() if dataset.dtype.kind in "fiu"}


def _pandas(group: h5py.HLObject) -> Draws:
    """DataFrame.to_hdf keeps the columns of each type in one block."""
    arrays = hdf5.arrays(hdf5.datasets(group))
    blocks = [name.removesuffix("_items") for name in arrays if re.fullmatch(r"block\d+_items", name)]
    columns = {
        name: column
        for block in blocks
        if arrays[f"{block}_values"].ndim == 2
        for name, column in zip(strings(arrays[f"{block}_items"]), arrays[f"{block}_values"].T, strict=True)
    }
    return from_variables({name: columns.get(name, np.array("")) for name in strings(arrays["axis0"])}, "HDF5")
