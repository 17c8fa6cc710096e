"""Weighted posterior samples: the record, how raw draws become one, and how much it can be trusted."""

from thalweg_degeneracy.samples.cleaning import clean, from_arrays
from thalweg_degeneracy.samples.diagnostics import effective_sizes, kish_size, r_hat
from thalweg_degeneracy.samples.record import Draws, Order, Parameter, Samples
from thalweg_degeneracy.samples.storage import load, save

__all__ = [
    "Draws",
    "Order",
    "Parameter",
    "Samples",
    "clean",
    "effective_sizes",
    "from_arrays",
    "kish_size",
    "load",
    "r_hat",
    "save",
]
