"""Weighted posterior samples: the record, how raw draws become one, and how much it can be trusted."""

from thalweg_degeneracy.samples.diagnostics import effective_sizes, kish_size, r_hat
from thalweg_degeneracy.samples.preparing import Overrides, from_arrays, prepare
from thalweg_degeneracy.samples.record import Draws, Order, Parameter, Samples
from thalweg_degeneracy.samples.storage import load, save

__all__ = [
    "Draws",
    "Order",
    "Overrides",
    "Parameter",
    "Samples",
    "effective_sizes",
    "from_arrays",
    "kish_size",
    "load",
    "prepare",
    "r_hat",
    "save",
]
