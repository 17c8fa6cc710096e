"""Disk space that is held back, so that on a full disk the service can still start, cancel and delete."""

import fcntl
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from thalweg_service.files import is_disk_full

RESERVE_FILE = "reserve"
RESERVE_BYTES = 8 * 2**20
LARGEST_SHARE = 1 / 8
"""Of the free space, so that the reserve never fills a disk itself."""


def keep_reserve(data_dir: Path) -> None:
    with suppress(OSError), (data_dir / RESERVE_FILE).open("ab", buffering=0) as reserve:
        fcntl.flock(reserve, fcntl.LOCK_EX)
        held = reserve.seek(0, os.SEEK_END)
        wanted = min(RESERVE_BYTES, int(LARGEST_SHARE * (held + shutil.disk_usage(data_dir).free)))
        reserve.write(os.urandom(max(wanted - held, 0)))  # random, as a file system may compress


def with_reserve[Answer](data_dir: Path, write: Callable[[], Answer]) -> Answer:
    """Call `write` and, if it finds the disk full, call it again in the reserve's space. It must keep little of it."""
    try:
        return write()
    except Exception as error:
        if not (is_disk_full(error) and (data_dir / RESERVE_FILE).exists()):
            raise
    with (data_dir / RESERVE_FILE).open("ab", buffering=0) as reserve:
        fcntl.flock(reserve, fcntl.LOCK_EX)
        held = reserve.seek(0, os.SEEK_END)
        reserve.truncate(0)
        os.fsync(reserve.fileno())
        try:
            return write()
        finally:
            with suppress(OSError):
                reserve.write(os.urandom(held))
