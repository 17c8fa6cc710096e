"""The processes that do the API's heavy work, one call at a time."""

import multiprocessing
import os
import signal
import traceback
from collections.abc import Callable
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any

from thalweg_service.errors import UnavailableError
from thalweg_service.files import FOLDER_OWNER
from thalweg_service.ids import new_id
from thalweg_service.imports import importing
from thalweg_service.lifetime import die_with_parent
from thalweg_service.service import load_service


class ProcessDiedError(UnavailableError):
    """The process crashed, used up its processor time, or was killed for lack of memory."""


class RequestProcess:
    def __init__(self, package: str, *preloaded: str) -> None:
        self.id = new_id()
        self._pipe, far_end = multiprocessing.Pipe()
        with far_end:
            arguments = (far_end, self.id, package, preloaded)
            self._process = multiprocessing.get_context("spawn").Process(target=_serve, args=arguments, daemon=True)
            self._process.start()

    @property
    def alive(self) -> bool:
        return self._process.is_alive()

    def call(self, work: Callable[[], Any], cpu_seconds: float) -> tuple[Any, Exception | None]:
        """What `work` returns, and what it raises."""
        try:
            self._pipe.send((work, cpu_seconds))
            outcome: tuple[Any, Exception | None] = self._pipe.recv()
        except EOFError, OSError:
            raise ProcessDiedError("The process that worked on this request died. Memory may have run out.") from None
        return outcome

    def kill(self) -> None:
        self._process.kill()
        self._process.join()


def _serve(api: Connection, id: str, package: str, preloaded: tuple[str, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    die_with_parent()
    os.nice(5)  # after quick requests, and before jobs
    FOLDER_OWNER.set(id)
    with importing():
        for module in (f"{package}.api", *preloaded):
            import_module(module)
    load_service(package).limit_threads(1)
    try:
        while True:
            api.send(_outcome(*api.recv()))
    except EOFError, ConnectionError:
        os._exit(0)


def _outcome(work: Callable[[], Any], cpu_seconds: float) -> tuple[Any, Exception | None]:
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)  # Its signal has no handler, so it ends the process.
    try:
        return work(), None
    except Exception as error:
        error.add_note(traceback.format_exc())  # which pickling would lose
        return None, error
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
