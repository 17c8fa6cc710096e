"""What users do with jobs: submit, read, cancel, retry and delete them."""

import shutil
import time
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from pydantic import BaseModel

from thalweg_service.errors import ConflictError, NotFoundError, QueueFullError
from thalweg_service.ids import is_id, new_id
from thalweg_service.jobs.database import jobs
from thalweg_service.jobs.record import UNFINISHED, State
from thalweg_service.jobs.task import Lane, PartCheck, Task, scratch_folder
from thalweg_service.paging import PageQuery
from thalweg_service.reserve import with_reserve

Row = sql.Row[*tuple[Any, ...]]

# A request may hold samples, and users who poll are not shown it.
_SHOWN = sql.select(*(column for column in jobs.c if column is not jobs.c.request))


@dataclass(frozen=True)
class JobTable:
    engine: sql.Engine
    service: str
    store: Path
    max_queued: int

    @property
    def ours(self) -> sql.ColumnElement[bool]:
        return jobs.c.service == self.service

    def read(self, query: sql.Select[*tuple[Any, ...]]) -> list[Row]:
        with self.engine.connect() as connection:
            return list(connection.execute(query.where(self.ours)))

    def new_row(self, kind: str, lane: Lane, request: str) -> dict[str, object]:
        identity = {"id": new_id(), "service": self.service, "kind": kind, "lane": lane}
        return identity | {"state": State.QUEUED, "request": request, "created_at": time.time()}

    def submit[Request: BaseModel](self, task: Task[Request, Any], request: Request, key: str | None = None) -> Row:
        """Queue a job or, if `key` has been used before, return the job that it made."""
        row = self.new_row(task.kind, task.lane, request.model_dump_json()) | {"idempotency_key": key}
        if not (key and self.read(sql.select(jobs.c.id).where(jobs.c.idempotency_key == key))):
            self._check_room()
        try:
            with self.engine.begin() as connection:
                return connection.execute(sql.insert(jobs).returning(jobs), row).one()
        except sql.exc.IntegrityError:
            (earlier,) = self.read(sql.select(jobs).where(jobs.c.idempotency_key == key))
        if (earlier.kind, earlier.request) != (row["kind"], row["request"]):
            raise ConflictError(f"This Idempotency-Key made job {earlier.id}, whose request was different.")
        return earlier

    def find(self, ids: Collection[str]) -> dict[str, Row]:
        return {row.id: row for row in self.read(_SHOWN.where(jobs.c.id.in_(list(filter(is_id, ids)))))}

    def get(self, id: str) -> Row:
        if row := self.find([id]).get(id):
            return row
        raise unknown_job(id)

    def outcome[Request: BaseModel, Result: BaseModel](
        self, task: Task[Request, Result], id: str
    ) -> tuple[Request, Result]:
        """The request and the result of a job of this kind that has succeeded."""
        row = self.get(id)
        if row.kind != task.kind:
            raise NotFoundError(f"Job {id} is of kind {row.kind!r}, not {task.kind!r}.")
        if row.state != State.SUCCEEDED:
            raise ConflictError(f"Job {id} has no result: its state is {State(row.state).shown}.")
        ((request,),) = self.read(sql.select(jobs.c.request).where(jobs.c.id == id))
        return task.request_type.model_validate_json(request), task.result_type.model_validate_json(row.result)

    def page(self, query: PageQuery, states: Collection[State]) -> tuple[list[Row], str | None]:
        """Users' own jobs, without the parts that those started."""
        newest = _SHOWN.where(jobs.c.parent_id.is_(None), jobs.c.state.in_(states))
        if query.before:
            newest = newest.where(jobs.c.id < query.before)
        rows = self.read(newest.order_by(jobs.c.id.desc()).limit(query.limit + 1))
        ids, next_page = query.split([row.id for row in rows])
        return rows[: len(ids)], next_page

    def count_by_state(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for state, count in self.read(sql.select(jobs.c.state, sql.func.count()).group_by(jobs.c.state)):
            counts[State(state).shown] += count
        return counts

    def cancel(self, id: str) -> Row:
        """Cancel a job and its parts. A job that has ended stays as it is."""
        self.get(id)
        self._even_on_full_disk(lambda connection: cancel_family(connection, id))
        return self.get(id)

    def retry(self, id: str, part_is_lost: PartCheck) -> Row:
        """Queue a failed or cancelled job again. Its parts that succeeded are kept, unless what they stored is lost."""
        state = State(self.get(id).state)
        if state not in (State.FAILED, State.CANCELLED):
            raise ConflictError(f"Only a failed or cancelled job can be retried, and job {id} is {state.shown}.")
        self._check_room()
        lost, outdated = self._lost_parts(id, part_is_lost)
        part = jobs.alias()
        has_parts = sql.exists().where(part.c.parent_id == jobs.c.id)
        next_state = sql.case((has_parts, State.WAITING.value), else_=State.QUEUED.value)
        ended = sql.update(jobs).where(
            _in_family(id), jobs.c.state.in_([State.FAILED, State.CANCELLED]) | jobs.c.id.in_(lost)
        )
        afresh = {"crashes": 0, "lost_workers": 0, "error": None, "result": None, "ended_at": None}
        with self.engine.begin() as connection:
            for each in outdated:
                connection.execute(sql.delete(jobs).where(_in_family(each)))
            connection.execute(ended.values(state=next_state, attempt=jobs.c.attempt + 1, **afresh))
        return self.get(id)

    def delete(self, id: str) -> None:
        """Forget a job that has ended, with its parts and checkpoints."""
        row = self.get(id)
        if row.state in UNFINISHED:
            raise ConflictError(f"Job {id} has not ended. Cancel it first.")
        if row.parent_id:
            raise ConflictError(f"Job {id} is a part of job {row.parent_id}. Delete that one.")
        family = sql.delete(jobs).where(_in_family(id)).returning(jobs.c.id)
        for member in self._even_on_full_disk(lambda connection: list(connection.scalars(family))):
            shutil.rmtree(scratch_folder(self.store, member), ignore_errors=True)

    def _lost_parts(self, id: str, part_is_lost: PartCheck) -> tuple[list[str], list[str]]:
        """The parts to run again, and those of later steps, which may need them and so must be asked for anew."""
        columns = sql.select(jobs.c.id, jobs.c.kind, jobs.c.state)
        parts = self.read(columns.where(jobs.c.parent_id == id).order_by(jobs.c.position))
        steps = [list(step) for _, step in groupby(parts, lambda part: part.kind)]
        for number, step in enumerate(steps, start=1):
            finished = [part for part in step if part.state == State.SUCCEEDED]
            if lost := [part.id for part in finished if part_is_lost(self.store, part.kind, part.id)]:
                return lost, [part.id for later in steps[number:] for part in later]
        return [], []

    def _even_on_full_disk[Answer](self, change: Callable[[sql.Connection], Answer]) -> Answer:
        def commit() -> Answer:
            with self.engine.begin() as connection:
                return change(connection)

        return with_reserve(self.store.parent, commit)

    def _check_room(self) -> None:
        ((count,),) = self.read(sql.select(sql.func.count()).where(_unfinished(), jobs.c.parent_id.is_(None)))
        if count >= self.max_queued:
            raise QueueFullError(f"{count} jobs have not ended, and the limit is {self.max_queued}. Try again later.")


def unknown_job(id: str) -> NotFoundError:
    return NotFoundError(f"No job has the id {id!r}.")


def cancel_family(connection: sql.Connection, id: str) -> None:
    family = sql.update(jobs).where(_in_family(id), _unfinished())
    # Again until none is left, as a member may have made parts while this waited for its row.
    while connection.execute(family.values(state=State.CANCELLED, ended_at=time.time())).rowcount:
        pass


def _unfinished() -> sql.ColumnElement[bool]:
    return jobs.c.state.in_(UNFINISHED)


def _in_family(id: str) -> sql.ColumnElement[bool]:
    """True for the job, its parts, and their parts."""
    root, part = jobs.alias(), jobs.alias()
    family = sql.select(root.c.id).where(root.c.id == id).cte(recursive=True, nesting=True)
    family = family.union_all(sql.select(part.c.id).where(part.c.parent_id == family.c.id))
    return jobs.c.id.in_(sql.select(family.c.id))
