"""Samples from the files that samplers write."""

from thalweg_degeneracy.readers.options import ReadOptions
from thalweg_degeneracy.readers.reading import Reading, read

__all__ = ["ReadOptions", "Reading", "read"]
