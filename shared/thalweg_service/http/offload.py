"""Heavy work for a request, kept from holding up the others.

Each piece of work waits for one of a few turns, which bounds the memory in use, and is dropped when its client goes.
Work that holds the interpreter's lock, as parsing and drawing do, runs in another process. Work in NumPy or torch
lets go of that lock, and a thread will do.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import cast

import anyio
from anyio import CapacityLimiter, to_thread
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request

from thalweg_service.files import remove_folders_of
from thalweg_service.http.processes import RequestProcess

LARGE_BYTES = 16 * 2**20
MAX_IDLE_PROCESSES = 2

DRAWING = CapacityLimiter(2)
_SMALL_INPUTS, _LARGE_INPUTS = CapacityLimiter(2), CapacityLimiter(2)
_THREADS = CapacityLimiter(4)
_idle: list[RequestProcess] = []


def turns_to_read(size: int) -> CapacityLimiter:
    """The queue for reading an input of this size. Small ones have their own, and never wait behind large ones."""
    return _LARGE_INPUTS if size > LARGE_BYTES else _SMALL_INPUTS


async def in_process[*Arguments, Answer](
    request: Request,
    turns: CapacityLimiter,
    work: Callable[[*Arguments], Answer],
    *arguments: *Arguments,
    cpu_seconds: float = 0,
) -> Answer:
    """Call `work` in another process, and return or raise what it does. Read the request's body first.

    `work` is a function of a module. Its arguments and its answer are pickled, so large ones should be files.
    `turns` is `DRAWING` or `turns_to_read(size)`. The process is killed if the client goes, and the temporary folders
    that it made in the store are removed. If it dies, as it does after any `cpu_seconds`, that is a `ProcessDiedError`.
    """

    async def call() -> Answer:
        async with turns:
            process, store = _take(request.app.state.package), request.app.state.backend.jobs.store
            answered = False
            try:
                task = partial(process.call, partial(work, *arguments), cpu_seconds)
                answer, error = await to_thread.run_sync(task, abandon_on_cancel=True)
                answered = True
            finally:
                if answered and len(_idle) < MAX_IDLE_PROCESSES:
                    _idle.append(process)
                else:
                    with anyio.CancelScope(shield=True):
                        await to_thread.run_sync(_discard, process, store)
        if error:
            raise error
        return cast(Answer, answer)

    return await _while_connected(request, call)


async def in_thread[*Arguments, Answer](
    request: Request, work: Callable[[*Arguments], Answer], *arguments: *Arguments
) -> Answer:
    """Call `work` in a thread, unless the client goes before its turn. Read the request's body first."""
    return await _while_connected(request, partial(to_thread.run_sync, partial(work, *arguments), limiter=_THREADS))


def preloading(module: str) -> Callable[[Starlette], AbstractAsyncContextManager[None]]:
    """A router's `lifespan`: start one process in the background, so that no request waits for it to import this."""

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        _idle.append(RequestProcess(app.state.package, module))
        yield

    return lifespan


def _take(package: str) -> RequestProcess:
    while _idle:
        if (process := _idle.pop()).alive:
            return process
    return RequestProcess(package)


def _discard(process: RequestProcess, store: Path) -> None:
    process.kill()
    remove_folders_of(process.id, store)


async def _while_connected[Answer](request: Request, work: Callable[[], Awaitable[Answer]]) -> Answer:
    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        watching.cancel_scope.cancel()

    failure: Exception = ClientDisconnect()
    async with anyio.create_task_group() as watching:
        watching.start_soon(watch)
        try:
            return await work()
        except Exception as error:  # raised in here, it would come out wrapped in a group
            failure = error
        finally:
            watching.cancel_scope.cancel()
    raise failure
