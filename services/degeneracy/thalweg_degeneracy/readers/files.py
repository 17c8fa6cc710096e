"""The files of an upload. A file's name is only ever shown and matched, and is never used as a path."""

import errno
import glob
import re
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

from thalweg_service.errors import InvalidInputError, ThalwegError, TooLargeError

MAX_FILES = 10_000
MAX_SIDE_FILE_BYTES = 4 * 2**20
# Hidden folders, and what macOS leaves about. MultiNest may well write a file named ".txt".
CLUTTER = re.compile(r"(^|/)(__MACOSX/|\.\w[^/]*/|\._|\.DS_Store)")
COMPRESSED_SUFFIX = r"\.(gz|xz|bz2|zst)"

# The modules that turn a file's bytes into values. They report a broken file by many kinds of error.
_PARSERS = re.compile(
    r"(h5py|pyarrow|yaml|json|zipfile|tarfile|gzip|lzma|bz2|compression|numpy\.lib\.\w*(format|npyio)\w*)(\..*)?"
)


@dataclass(frozen=True)
class File:
    name: str
    path: Path

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    @property
    def folder(self) -> str:
        """With its closing slash, or empty."""
        return self.name[: self.name.rfind("/") + 1]

    @property
    def base_name(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def depth(self) -> int:
        return self.name.count("/")

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    def head(self, size: int = 512) -> bytes:
        with self.path.open("rb") as file:
            return file.read(size)

    def check_size(self, limit: int) -> None:
        if self.size > limit:
            raise TooLargeError(f"{self.name} is past the limit of {limit:,} bytes for a file of its kind.")

    def text(self) -> str:
        """The whole of a small file that describes a chain."""
        self.check_size(MAX_SIDE_FILE_BYTES)
        return self.path.read_text(encoding="utf-8-sig", errors="replace")


@contextmanager
def blaming(file: File) -> Iterator[None]:
    """Name the file in what is wrong with it. A fault of this program, or of the machine, passes through unchanged."""
    try:
        yield
    except ThalwegError as error:
        raise type(error)(str(error) if file.name in str(error) else f"{file.name}: {error}") from None
    except MemoryError:
        raise TooLargeError(f"{file.name} needs more memory than there is.") from None
    except Exception as error:
        if not _is_a_parsers_complaint(error):
            raise
        raise broken(file, error) from error


def broken(file: File, error: Exception) -> InvalidInputError:
    cause = str(error).replace(str(file.path), file.name)[:300] or type(error).__name__
    return InvalidInputError(f"{file.name} is broken, or is not what it seems: {cause}")


def _is_a_parsers_complaint(error: Exception) -> bool:
    # A damaged archive can send a seek before the start of the file.
    if isinstance(error, ImportError) or (isinstance(error, OSError) and error.errno not in (None, errno.EINVAL)):
        return False
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
    return any(map(_PARSERS.fullmatch, modules))


def files_at(paths: Sequence[Path]) -> list[File]:
    """Each path is a file, a folder, or the root that the names of a chain's files start with."""
    found = [file for path in paths for file in islice(_files_at(path), MAX_FILES + 1)]
    check_count(len(found))
    if len({file.name for file in found}) < len(found):
        return [File(file.path.as_posix(), file.path) for file in dict.fromkeys(found)]
    return found


def check_count(count: int) -> None:
    if count > MAX_FILES:
        raise TooLargeError(f"There are more than {MAX_FILES:,} files.")


def natural_order(name: str) -> list[str]:
    """A sort key by which run_2 comes before run_10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _files_at(path: Path) -> Iterator[File]:
    if path.is_file():
        yield File(path.name, path)
    elif path.is_dir():
        inside = (File(each.relative_to(path).as_posix(), each) for each in path.rglob("*") if each.is_file())
        yield from (file for file in inside if not CLUTTER.search(file.name))
    else:
        # run_1.txt and run.updated.yaml belong to the root "run", and run_post_BAO_1.txt does not.
        own = re.compile(
            rf"([._]+\d+)?(\.(updated|input|full|properties))?\.\w+({COMPRESSED_SUFFIX})?"
            r"|_?(dead-birth|phys_live|(post_)?equal_weights|ev\.|params\.json).*"
        )
        siblings = path.parent.glob(f"{glob.escape(path.name)}*")
        matches = [each for each in siblings if own.fullmatch(each.name.removeprefix(path.name)) and each.is_file()]
        if not matches:
            raise InvalidInputError(f"There is no file, folder or chain root {path}.")
        yield from (File(each.name, each) for each in [*matches, *path.parent.glob("log.param")])
