"""Samples from the files that samplers write. Each format has one small reader."""

from thalweg_degeneracy.readers.options import ReadOptions
from thalweg_degeneracy.readers.reading import Reading, read

__all__ = ["ReadOptions", "Reading", "read"]
