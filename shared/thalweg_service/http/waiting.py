"""Polling, long and short. One query a round serves every client that asks."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass

from thalweg_service.jobs.record import UNFINISHED
from thalweg_service.jobs.table import JobTable, Row, unknown_job

ROUND_SECONDS = 0.015


@dataclass(frozen=True)
class Poll:
    job_id: str
    deadline: float
    answer: asyncio.Future[Row]


class Watcher:
    def __init__(self, table: JobTable) -> None:
        self._table = table
        self._polls: set[Poll] = set()
        self._arrived = asyncio.Event()
        self._watching: asyncio.Task[None] | None = None
        self._closed = False

    async def get(self, job_id: str, wait: float) -> Row:
        """The job, once it has ended, `wait` seconds have passed, or the service stops."""
        poll = Poll(job_id, time.monotonic() + wait, asyncio.get_running_loop().create_future())
        self._polls.add(poll)
        self._arrived.set()
        if self._watching is None or self._watching.done():
            self._watching = asyncio.create_task(self._watch())
        try:
            return await poll.answer
        finally:
            self._polls.remove(poll)

    def close(self) -> None:
        self._closed = True

    async def _watch(self) -> None:
        while polls := [poll for poll in self._polls if not poll.answer.done()]:
            self._arrived.clear()
            await self._answer(polls)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._arrived.wait(), ROUND_SECONDS)

    async def _answer(self, polls: list[Poll]) -> None:
        rows: dict[str, Row] = {}
        failure = None
        try:
            rows = await asyncio.to_thread(self._table.find, {poll.job_id for poll in polls})
        except Exception as error:
            failure = error
        for poll in polls:
            row = rows.get(poll.job_id)
            due = self._closed or time.monotonic() >= poll.deadline
            if poll.answer.done():
                continue
            if row and (due or row.state not in UNFINISHED):
                poll.answer.set_result(row)
            elif not row and (due or not failure):  # a long poll sits out an outage of the database
                poll.answer.set_exception(failure or unknown_job(poll.job_id))
