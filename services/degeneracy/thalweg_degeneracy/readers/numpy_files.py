"""NumPy's .npy and .npz files."""

import zipfile

import numpy as np

from thalweg_degeneracy.readers.archives import check_unpacked, unpacked_limit
from thalweg_degeneracy.readers.files import File, check_count
from thalweg_degeneracy.readers.options import ReadOptions
from thalweg_degeneracy.readers.variables import MATRIX_KEYS, from_array, from_named_arrays, names_weights
from thalweg_degeneracy.samples import Draws
from thalweg_degeneracy.samples.record import listed
from thalweg_service.errors import InvalidInputError


def read_npy(file: File, options: ReadOptions) -> Draws:
    if b"|O" in file.head():
        raise InvalidInputError("it holds pickled objects, which are never opened. Save an array of numbers.")
    return from_array(np.asarray(np.load(file.path, mmap_mode="r", allow_pickle=False)), "npy", options)


def read_npz(file: File, options: ReadOptions) -> Draws:
    arrays, pickled = {}, []
    with zipfile.ZipFile(file.path) as archive:
        members = archive.infolist()
        check_count(len(members))
        check_unpacked(sum(member.file_size for member in members), unpacked_limit(file.path.stat().st_size))
        for member in members:
            name = member.filename.removesuffix(".npy")
            with archive.open(member) as stream:
                old = np.lib.format.read_magic(stream) == (1, 0)
                header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
                shape, _, dtype = header(stream)
                if dtype.hasobject:
                    pickled.append(name)
                    continue
                if np.prod(shape, dtype=float) * max(1, dtype.itemsize) > member.file_size:
                    raise InvalidInputError(f"{name} is cut short.")
                stream.seek(0)
                arrays[name] = np.lib.format.read_array(stream, allow_pickle=False)
    complaint = f"{listed(pickled)} holds pickled objects, which are never opened."
    if pickled and (not arrays or any(name in MATRIX_KEYS or names_weights(name) for name in pickled)):
        raise InvalidInputError(complaint)
    draws = from_named_arrays(arrays, "npz", options)
    return draws.noting(complaint) if pickled else draws
