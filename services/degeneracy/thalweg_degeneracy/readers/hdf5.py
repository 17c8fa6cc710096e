"""Opening an HDF5 file so that nothing outside it is read, and nothing in it swells past the limits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from thalweg_degeneracy.readers.archives import check_unpacked, unpacked_limit
from thalweg_degeneracy.readers.files import File, blaming
from thalweg_degeneracy.readers.options import ReadOptions
from thalweg_degeneracy.readers.runs import Files, Kind, Reader, Run, of_one_format
from thalweg_degeneracy.samples import Draws
from thalweg_degeneracy.samples.record import Floats
from thalweg_service.errors import InvalidInputError, TooLargeError

if TYPE_CHECKING:
    import h5py

MAX_OBJECTS = 100_000


def is_hdf5(file: File) -> bool:
    """Whether it has the HDF5 signature, which MATLAB and others put after a block of their own."""
    head = file.head(4096 + 8)
    return any(head.startswith(b"\x89HDF\r\n", start) for start in (0, 512, 1024, 2048, 4096))


@contextmanager
def opened(file: File) -> Iterator[h5py.File]:
    import h5py

    with h5py.File(file.path, "r", locking=False) as root:
        for name, kind in _links(root):
            if kind == h5py.h5l.TYPE_SOFT:  # It names another place in this file, which is checked in its turn.
                continue
            if kind != h5py.h5l.TYPE_HARD or _is_stored_elsewhere(root[name]):
                raise InvalidInputError(f"{name.decode(errors='replace')} links to another file. Save the data itself.")
        yield root


class Outline:
    """The paths in a file and their attributes, by which its format is known. No link is followed."""

    def __init__(self, root: h5py.File) -> None:
        import h5py

        self._root = root
        self.paths = {name.decode(errors="replace") for name, kind in _links(root) if kind == h5py.h5l.TYPE_HARD}

    def has(self, path: str, *attributes: str) -> bool:
        return (path == "/" or path in self.paths) and all(name in self._root[path].attrs for name in attributes)


def find(
    files: Files, recognises: Callable[[Outline], object], read: Callable[[h5py.File, ReadOptions], Draws]
) -> list[Run]:
    """The run of the HDF5 files of one format."""

    def is_of_format(file: File) -> object:
        if not is_hdf5(file):
            return False
        import h5py

        with suppress(InvalidInputError), blaming(file), h5py.File(file.path, "r", locking=False) as root:
            return recognises(Outline(root))
        return False  # It is broken, and is refused if it is ever read.

    return of_one_format(files, is_of_format, reader(read), Kind.OWN_FILE, has_tables=True)


def reader(read: Callable[[h5py.File, ReadOptions], Draws]) -> Reader:
    def read_file(file: File, options: ReadOptions) -> Draws:
        with opened(file) as root:
            return read(root, options)

    return read_file


def _links(root: h5py.File) -> list[tuple[bytes, int]]:
    """The name and kind of every link, found without following any."""
    links: list[tuple[bytes, int]] = []

    def note(name: bytes, link: Any) -> bool | None:
        links.append((name, link.type))
        return len(links) > MAX_OBJECTS or None

    if root.id.links.visit(note, info=True):
        raise TooLargeError(f"an HDF5 file may hold {MAX_OBJECTS:,} objects at most.")
    return links


def is_dataset(item: Any) -> bool:
    return hasattr(item, "dtype") and getattr(item, "shape", None) is not None


def datasets(group: h5py.Group, wanted: Callable[[str], bool] = lambda name: True) -> dict[str, h5py.Dataset]:
    return {name: item for name in filter(wanted, group) if is_dataset(item := group.get(name))}


def arrays(sets: dict[str, h5py.Dataset]) -> dict[str, np.ndarray]:
    _check(list(sets.values()))
    return {name: np.asarray(dataset[()]) for name, dataset in sets.items()}


def floats(dataset: h5py.Dataset, rows: int | None = None) -> Floats:
    """A data set as floats: its first `rows`, or all of it."""
    if not is_dataset(dataset) or not dataset.shape or dataset.dtype.kind not in "fiu":
        raise InvalidInputError(f"{dataset.name} is not an array of numbers.")
    _check([dataset], 1 if rows is None else min(1, rows / max(1, len(dataset))))
    return np.asarray(dataset[:rows], dtype=float)


def count(item: h5py.HLObject, attribute: str, default: int | None = None) -> int:
    value = item.attrs.get(attribute, default)
    if not isinstance(value, int | float | np.integer) or not 0 <= value < np.inf:
        raise InvalidInputError(f"{item.name} needs a count in its attribute {attribute}.")
    return int(value)


def _is_stored_elsewhere(item: Any) -> bool:
    return bool(getattr(item, "external", None) or getattr(item, "is_virtual", False))


def _check(sets: list[h5py.Dataset], share: float = 1) -> None:
    if sets:
        size = sum(np.prod(dataset.shape, dtype=float) * dataset.dtype.itemsize for dataset in sets)
        check_unpacked(int(share * size), unpacked_limit(sets[0].file.id.get_filesize()))
