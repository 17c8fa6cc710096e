"""Long polling. One query a round serves every client that waits."""

import asyncio
from contextlib import suppress

from thalweg_service.jobs.database import DatabaseAway
from thalweg_service.jobs.table import JobTable

ROUND_SECONDS = 0.015


class Watcher:
    def __init__(self, table: JobTable) -> None:
        self._table = table
        self._waiting: dict[asyncio.Event, str] = {}
        self._watching: asyncio.Task[None] | None = None
        self._closed = False

    async def wait(self, job_id: str, seconds: float) -> None:
        """Return when the job has ended, the time is up, or the service stops."""
        ended = asyncio.Event()
        self._waiting[ended] = job_id
        if self._watching is None or self._watching.done():
            self._watching = asyncio.create_task(self._watch())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), seconds)
        finally:
            del self._waiting[ended]

    def close(self) -> None:
        self._closed = True

    async def _watch(self) -> None:
        while waiting := dict(self._waiting):
            with suppress(*DatabaseAway):
                unfinished = await asyncio.to_thread(self._table.unfinished_among, set(waiting.values()))
                for ended, job_id in waiting.items():
                    if self._closed or job_id not in unfinished:
                        ended.set()
            await asyncio.sleep(ROUND_SECONDS)
