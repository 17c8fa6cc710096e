"""ArviZ's netCDF 4 files, as PyMC and NumPyro save them."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from thalweg_degeneracy.readers import hdf5
from thalweg_degeneracy.readers.options import ReadOptions
from thalweg_degeneracy.readers.runs import Files, Run
from thalweg_degeneracy.readers.variables import from_variables
from thalweg_degeneracy.samples import Draws

if TYPE_CHECKING:
    import h5py


def find(files: Files) -> list[Run]:
    return hdf5.find(files, lambda outline: _has_draws(outline, "posterior/") or _has_draws(outline, ""), _read)


def _has_draws(outline: hdf5.Outline, group: str) -> bool:
    """Only a scale of a dimension has a CLASS, and a table's column of draw numbers has none."""
    return outline.has(f"{group}chain") and outline.has(f"{group}draw", "CLASS")


def _read(root: h5py.File, options: ReadOptions) -> Draws:
    """Warm-up and the prior have groups of their own."""
    outline = hdf5.Outline(root)
    group = root["posterior"] if _has_draws(outline, "posterior/") else root
    draws = _variables(group)
    draws = replace(
        draws,
        weights=np.ones(len(draws.values)),
        burn_in_removed="tuning_steps" in group.attrs or "warmup_posterior" in root,
        prior=_variables(root["prior"]) if _has_draws(outline, "prior/") else None,
    )
    if getattr(root.get("sample_stats/lp"), "shape", None) == (len(group["chain"]), len(group["draw"])):
        return replace(draws, log_posterior=hdf5.floats(root["sample_stats/lp"]).ravel())
    return draws


def _variables(group: h5py.Group) -> Draws:
    """Each variable names its axes, so they may come in any order."""
    variables = {name: dataset for name, dataset in hdf5.datasets(group).items() if not dataset.is_scale}
    arrays = hdf5.arrays(variables)
    for name, dataset in variables.items():
        axes = [(axis[0].name or "").rpartition("/")[2] if len(axis) else "" for axis in dataset.dims]
        if {"chain", "draw"} <= set(axes):
            arrays[name] = np.moveaxis(arrays[name], [axes.index("chain"), axes.index("draw")], [0, 1])
    return from_variables(arrays, "ArviZ", (len(group["chain"]), len(group["draw"])))
