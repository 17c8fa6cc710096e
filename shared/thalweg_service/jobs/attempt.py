"""One go at a job. Each of its writes takes effect only while it is still the job's current attempt."""

import time
from dataclasses import dataclass

import sqlalchemy as sql

from thalweg_service.jobs.database import jobs
from thalweg_service.jobs.record import State
from thalweg_service.jobs.table import JobTable, Row
from thalweg_service.jobs.task import OVERSTAYED, Parts
from thalweg_service.problem import ProblemDocument

MAX_CRASHES = 3
MAX_LOST_WORKERS = 10
"""A job runs apart from its worker, so a worker's death is seldom its fault. But it may exhaust the whole machine."""


@dataclass(frozen=True)
class Attempt:
    table: JobTable
    job: Row

    @classmethod
    def claim(cls, table: JobTable, id: str) -> Attempt | None:
        """Take a queued job. None if it has been taken or cancelled, or must let others go first."""
        its_turn = (jobs.c.lane != OVERSTAYED) | ~_short_job_waits(table)
        queued = sql.update(jobs).where(table.ours, jobs.c.id == id, jobs.c.state == State.QUEUED, its_turn)
        started_at = sql.func.coalesce(jobs.c.started_at, time.time())
        taken = queued.values(state=State.RUNNING, attempt=jobs.c.attempt + 1, started_at=started_at)
        with table.engine.begin() as connection:
            job = connection.execute(taken.returning(jobs)).first()
        return cls(table, job) if job else None

    def results_of_parts(self) -> list[str]:
        parts = sql.select(jobs.c.result).where(jobs.c.parent_id == self.job.id).order_by(jobs.c.position)
        return [part.result for part in self.table.read(parts)]

    def beat(self, fraction: float, message: str) -> bool:
        """Show that the job is alive. False if it has been cancelled or given to another worker."""
        return self._update(beats=jobs.c.beats + 1, fraction=fraction, message=message)

    def succeed(self, result: str) -> bool:
        return self._update(state=State.SUCCEEDED, result=result, fraction=1.0, message="done", ended_at=time.time())

    def fail(self, problem: ProblemDocument, **others: object) -> bool:
        return self._update(state=State.FAILED, error=problem.model_dump_json(), ended_at=time.time(), **others)

    def release(self) -> bool:
        """Hand the job back on a clean stop, which uses up no try."""
        return self._update(state=State.QUEUED, message="interrupted by a restart")

    def make_way(self) -> bool:
        """Go to the back of the queue, if a user's short job waits."""
        aside = self._current().where(_short_job_waits(self.table))
        with self.table.engine.begin() as connection:
            values = {"state": State.QUEUED, "lane": OVERSTAYED, "message": "made way for a quicker job"}
            return connection.execute(aside.values(values)).rowcount == 1

    def crash(self, cause: str) -> bool:
        crashes = self.job.crashes + 1
        if crashes < MAX_CRASHES:
            return self._update(state=State.QUEUED, crashes=crashes, message=f"trying again: {cause}")
        return self.fail(
            ProblemDocument.of(500, f"The job crashed {crashes} times. The last time, {cause}."), crashes=crashes
        )

    def lose_worker(self) -> bool:
        lost = self.job.lost_workers + 1
        if lost < MAX_LOST_WORKERS:
            return self._update(state=State.QUEUED, lost_workers=lost, message="trying again: its worker died")
        detail = f"The job's worker died {lost} times while running it. The job may be using up the machine's memory."
        return self.fail(ProblemDocument.of(500, detail), lost_workers=lost)

    def wait_for(self, parts: Parts) -> bool:
        waiting = self._current().values(state=State.WAITING, message=f"waiting for {len(parts.requests)} parts")
        earlier = sql.select(sql.func.count()).where(jobs.c.parent_id == self.job.id)
        with self.table.engine.begin() as connection:
            if not connection.execute(waiting).rowcount:
                return False
            rows = [
                self.table.new_row(parts.kind, parts.lane, request) | {"parent_id": self.job.id, "position": position}
                for position, request in enumerate(parts.requests, start=connection.execute(earlier).scalar_one())
            ]
            connection.execute(sql.insert(jobs), rows)
        return True

    def _current(self) -> sql.Update:
        same_attempt = (jobs.c.id == self.job.id) & (jobs.c.attempt == self.job.attempt)
        return sql.update(jobs).where(same_attempt, jobs.c.state == State.RUNNING)

    def _update(self, **values: object) -> bool:
        with self.table.engine.begin() as connection:
            return connection.execute(self._current().values(values)).rowcount == 1


def _short_job_waits(table: JobTable) -> sql.Exists:
    other = jobs.alias().c
    return sql.exists().where(
        other.service == table.service, other.state == State.QUEUED, other.lane == "short", other.parent_id.is_(None)
    )
