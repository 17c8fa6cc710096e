"""Unpacking compressed files and archives into numbered files of one folder."""

import bz2
import gzip
import lzma
import re
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from compression import zstd
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from thalweg_degeneracy.readers.files import CLUTTER, COMPRESSED_SUFFIX, File, blaming, check_count
from thalweg_service.errors import InvalidInputError, TooLargeError

MAX_UNPACKED_BYTES = 32 * 2**30
# Chains shrink by a factor of 2 to 30. What swells by far more is refused without waiting for the limit above.
MAX_EXPANSION = 200
ALWAYS_ALLOWED_BYTES = 256 * 2**20
MAX_DEPTH = 4

_DECOMPRESSORS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    b"BZh": bz2.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
}


def unpacked(files: Iterable[File], scratch: Path) -> list[File]:
    files = list(files)
    return list(_Unpacker(scratch, unpacked_limit(sum(file.size for file in files))).each(files, 0))


def is_packed(file: File) -> bool:
    return file.head().startswith(tuple(_DECOMPRESSORS)) or _is_zip(file) or _is_tar(file)


def unpacked_limit(packed_bytes: int) -> int:
    return min(MAX_UNPACKED_BYTES, max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * packed_bytes))


def check_unpacked(size: int, limit: int) -> None:
    if size > limit:
        raise TooLargeError(f"it unpacks to more than {limit:,} bytes, the limit for an upload of this size.")


def _is_zip(file: File) -> bool:
    return file.head().startswith(b"PK\x03\x04") and file.suffix not in (".npz", ".xlsx", ".ods")


def _is_tar(file: File) -> bool:
    return file.head()[257:262] == b"ustar"


@dataclass
class _Unpacker:
    scratch: Path
    limit: int
    bytes_written: int = 0
    files_written: int = 0

    def each(self, files: Iterable[File], depth: int) -> Iterator[File]:
        for file in files:
            if depth and CLUTTER.search(file.name):
                continue
            with blaming(file):
                members = self._members(file)
                if members is not None and depth == MAX_DEPTH:
                    raise InvalidInputError(f"archives may be nested {MAX_DEPTH} deep at most.")
            yield from [file] if members is None else self.each(members, depth + 1)

    def _members(self, file: File) -> list[File] | None:
        head = file.head()
        for magic, decompress in _DECOMPRESSORS.items():
            if head.startswith(magic):
                with decompress(file.path) as stream:
                    return [self._write(re.sub(f"{COMPRESSED_SUFFIX}$", "", file.name), stream)]
        if _is_zip(file):
            return list(self._zip_members(file))
        return list(self._tar_members(file)) if _is_tar(file) else None

    def _zip_members(self, file: File) -> Iterator[File]:
        with zipfile.ZipFile(file.path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            check_count(len(members))
            check_unpacked(sum(member.file_size for member in members), self.limit)
            for member in members:
                if stat.S_ISLNK(member.external_attr >> 16):
                    raise InvalidInputError(f"{member.filename} is a link. Pack the file itself.")
                with archive.open(member) as stream:
                    yield self._write(file.folder + member.filename.replace("\\", "/"), stream)

    def _tar_members(self, file: File) -> Iterator[File]:
        with tarfile.open(file.path, "r:") as archive:
            for count, member in enumerate(archive, start=1):
                check_count(count)
                if member.isdir():
                    continue
                if not member.isfile() or (stream := archive.extractfile(member)) is None:
                    raise InvalidInputError(f"{member.name} is a link or a device. Pack plain files.")
                check_unpacked(member.size, self.limit)
                yield self._write(file.folder + member.name.removeprefix("./"), stream)

    def _write(self, name: str, stream: IO[bytes]) -> File:
        self.files_written += 1
        check_count(self.files_written)
        path = self.scratch / str(self.files_written)
        with path.open("wb") as target:
            while chunk := stream.read(2**20):
                self.bytes_written += target.write(chunk)
                check_unpacked(self.bytes_written, self.limit)
        return File(name.encode(errors="replace").decode(), path)
