"""Reading an upload onto the shelf, in a process of its own where the files could take that process down."""

import signal
from collections.abc import Mapping
from pathlib import Path

from anyio import BrokenWorkerProcess, CapacityLimiter, to_process, to_thread

from thalweg_degeneracy.readers.archives import is_packed
from thalweg_degeneracy.readers.files import File
from thalweg_degeneracy.readers.hdf5 import is_hdf5
from thalweg_degeneracy.readers.options import ReadOptions
from thalweg_degeneracy.readers.reading import read
from thalweg_degeneracy.samples.record import listed
from thalweg_degeneracy.samples.shelf import StoredSamples, store_samples
from thalweg_service.errors import InvalidInputError

# Processor time. The slowest honest case, unpacking bz2, takes a small part of this.
LEAST_SECONDS = 20.0
SECONDS_A_BYTE = 5e-6


async def store_files(
    store: Path, paths: Mapping[str, Path], options: ReadOptions, scratch: Path, limiter: CapacityLimiter
) -> StoredSamples:
    """On some damaged files the HDF5 library loops for ever, holding the interpreter's lock, or crashes."""
    files = [File(name, path) for name, path in paths.items()]
    if not (risky := await to_thread.run_sync(_may_hold_hdf5, files)):
        return await to_thread.run_sync(_store, store, paths, options, scratch, limiter=limiter)
    seconds = LEAST_SECONDS + SECONDS_A_BYTE * sum(file.size for file in files)
    try:
        return await to_process.run_sync(_store_within, seconds, store, paths, options, scratch, limiter=limiter)
    except BrokenWorkerProcess:
        raise InvalidInputError(
            f"Reading {listed(risky)} crashed or did not end. A file is damaged, or too large for this server's memory."
        ) from None


def _may_hold_hdf5(files: list[File]) -> list[str]:
    return [file.name for file in files if is_hdf5(file) or is_packed(file)]


def _store(store: Path, paths: Mapping[str, Path], options: ReadOptions, scratch: Path) -> StoredSamples:
    reading = read(paths, options, scratch)
    return store_samples(store, reading.samples, reading.format, reading.rows)


def _store_within(
    seconds: float, store: Path, paths: Mapping[str, Path], options: ReadOptions, scratch: Path
) -> StoredSamples:
    signal.setitimer(signal.ITIMER_PROF, seconds)  # Its signal has no handler, so it ends the process.
    try:
        return _store(store, paths, options, scratch)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
