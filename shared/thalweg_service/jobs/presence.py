"""Which workers are alive. Each touches a file in the store, which also shows that it sees the shared folder."""

import os
import socket
import time
from contextlib import suppress
from pathlib import Path

TOUCH_SECONDS = 2.0
GONE_AFTER_SECONDS = 15.0


def announce(store: Path) -> None:
    (store / "workers").mkdir(exist_ok=True)
    _own_file(store).touch()


def withdraw(store: Path) -> None:
    _own_file(store).unlink(missing_ok=True)


def count_workers(store: Path) -> int:
    count = 0
    for path in store.glob("workers/*"):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime < GONE_AFTER_SECONDS:
                count += 1
            else:
                path.unlink()
    return count


def _own_file(store: Path) -> Path:
    return store / "workers" / f"{socket.gethostname()}-{os.getpid()}"
