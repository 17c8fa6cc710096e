"""Takes jobs from the queues and sees each through in a job process."""

import logging
import math
import os
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import get_args

from thalweg_service.files import remove_folders_of
from thalweg_service.jobs.attempt import Attempt
from thalweg_service.jobs.broker import Queue
from thalweg_service.jobs.database import DatabaseAway
from thalweg_service.jobs.messages import Advanced, Assignment, Crashed, Failed, Outcome, Split, Succeeded
from thalweg_service.jobs.processes import JobProcess, ProcessPool
from thalweg_service.jobs.table import JobTable
from thalweg_service.jobs.task import Lane, scratch_folder
from thalweg_service.logs import logging_job
from thalweg_service.settings import Settings

log = logging.getLogger(__name__)

BEAT_SECONDS = 0.5
MAX_THREADS = 8
QUICK_SECONDS = 4.0
"""The short lane has one slot more than was asked for. A job may keep that one for this long, if another waits."""


class Worker:
    def __init__(self, table: JobTable, pool: ProcessPool, settings: Settings, nudge: Callable[[], None]) -> None:
        self._table, self._pool, self._settings, self._nudge = table, pool, settings, nudge
        self._stopping = threading.Event()
        self._busy_slots: list[threading.Lock] = []
        self._short_attempts: list[Attempt] = []

    def start(self) -> None:
        self._pool.wait_until_warm()
        lanes: list[Lane] = [*get_args(Lane) * self._settings.slots, "short"]
        for lane in lanes:
            self._busy_slots.append(busy := threading.Lock())
            queue = Queue(self._settings.broker_url, self._table.service, lane)
            threading.Thread(target=queue.consume, args=[partial(self._take, busy)], daemon=True).start()

    def stop(self, timeout: float) -> None:
        """Kill the running work and hand it back to the queue."""
        self._stopping.set()
        deadline = time.monotonic() + timeout
        for busy in self._busy_slots:
            busy.acquire(timeout=max(deadline - time.monotonic(), 0))
        self._pool.close()

    def _take(self, busy: threading.Lock, job_id: str) -> None:
        with busy, logging_job(job_id):
            if self._stopping.is_set():
                return
            attempt = _patiently(lambda: Attempt.claim(self._table, job_id))
            self._nudge()
            if attempt:
                log.info("%s started", attempt.job.kind)
                outcome = self._run(attempt)
                _patiently(lambda: self._record(attempt, outcome))
                self._nudge()
            elif not _patiently(lambda: self._table.find([job_id])):
                log.warning("no such job: it was deleted, or this worker has another database than the API")

    def _run(self, attempt: Attempt) -> Outcome | None:
        job = attempt.job
        assignment = Assignment(
            id=job.id,
            kind=job.kind,
            request=job.request,
            finished_parts=_patiently(attempt.results_of_parts),
            store=self._table.store,
            threads=_threads(sharing=self._settings.slots if job.parent_id else 1),
            fraction=job.fraction,
            folder_owner=f"{job.id}-{job.attempt}",
        )
        process = self._pool.take()
        process.assign(assignment)
        if job.lane == "long" and not job.parent_id:  # so that a short job beside it starts warm
            self._pool.keep_spare()
        peers = [] if job.lane == "long" else self._short_attempts
        peers.append(attempt)
        try:
            outcome = self._follow(attempt, process)
        finally:
            peers.remove(attempt)
        if not _leaves_process_sound(outcome):
            process.kill()
            remove_folders_of(assignment.folder_owner, self._table.store)
        self._pool.give_back(process)
        return outcome

    def _follow(self, attempt: Attempt, process: JobProcess) -> Outcome | None:
        """Beat until the job ends. None if it is cancelled, makes way for another, or the worker stops first."""
        progress = Advanced(fraction=attempt.job.fraction, message="started")
        next_beat, quick_until = time.monotonic() + BEAT_SECONDS, math.inf
        while not self._stopping.is_set():
            report = process.next_report(timeout=0.1)
            if isinstance(report, Outcome):
                return None if self._stopping.is_set() and isinstance(report, Crashed | Failed) else report
            if report:  # The clock runs from the first, as the process may have been starting until then.
                progress = report
                quick_until = min(quick_until, time.monotonic() + QUICK_SECONDS * (attempt.job.lane == "short"))
            if time.monotonic() >= next_beat:
                with suppress(*DatabaseAway):
                    if not attempt.beat(progress.fraction, progress.message):
                        return None
                    if time.monotonic() > quick_until and self._makes_way(attempt):
                        return None
                next_beat = time.monotonic() + BEAT_SECONDS
        return None

    def _makes_way(self, attempt: Attempt) -> bool:
        """Only the last to start does. Without the extra slot it would not have started, so it loses nothing."""
        running = self._short_attempts.copy()
        if attempt not in running or len(running) < self._settings.slots:
            return False
        self._pool.keep_spare()  # so that the next short job starts warm
        return len(running) > self._settings.slots and running[-1] is attempt and attempt.make_way()

    def _record(self, attempt: Attempt, outcome: Outcome | None) -> None:
        match outcome:
            case Succeeded(result=result) if attempt.succeed(result):
                shutil.rmtree(scratch_folder(self._table.store, attempt.job.id), ignore_errors=True)
                log.info("succeeded")
            case Failed(problem=problem) if attempt.fail(problem):
                log.warning("failed: %r", problem.detail)
            case Split(parts=parts) if attempt.wait_for(parts):
                log.info("waits for %d parts", len(parts.requests))
            case Crashed(cause=cause) if attempt.crash(cause):
                log.warning("crashed: %s", cause)
            case None if attempt.release():
                log.info("handed back to the queue")
            case _:
                log.info("dropped: it was cancelled, it made way, or another worker has it")


def _leaves_process_sound(outcome: Outcome | None) -> bool:
    """An error that nobody foresaw may have spoilt the process, as one from CUDA does."""
    if outcome is None or outcome.holds_gpu:
        return False
    return isinstance(outcome, Succeeded | Split) or (isinstance(outcome, Failed) and outcome.problem.status != 500)


def _patiently[Answer](use_database: Callable[[], Answer]) -> Answer:
    while True:
        try:
            return use_database()
        except DatabaseAway:
            time.sleep(BEAT_SECONDS)


def _threads(sharing: int) -> int:
    """A job's parts run side by side, so they divide the cores. Any other job may use them all."""
    cores = os.process_cpu_count() or 1
    return max(min(cores // sharing, MAX_THREADS), 1)
