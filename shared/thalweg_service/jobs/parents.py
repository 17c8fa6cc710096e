"""Keeps jobs that wait for their parts in step with those parts."""

import time
from itertools import groupby

import sqlalchemy as sql

from thalweg_service.jobs.database import jobs
from thalweg_service.jobs.record import State
from thalweg_service.jobs.table import JobTable, Row, cancel_family
from thalweg_service.problem import ProblemDocument


def follow_parts(table: JobTable) -> None:
    """Queue each waiting job whose parts have succeeded, fail it if one has failed, or else show their progress."""
    parent = jobs.alias()
    of_parent = parent.c.attempt.label("parent_attempt"), parent.c.fraction.label("parent_fraction")
    parts = sql.select(jobs.c.parent_id, jobs.c.state, jobs.c.fraction, jobs.c.error, *of_parent)
    waiting = parts.where(jobs.c.parent_id == parent.c.id, parent.c.state == State.WAITING)
    for id, group in groupby(table.read(waiting.order_by(jobs.c.parent_id)), key=lambda part: part.parent_id):
        siblings = list(group)
        if change := _change_to_parent(siblings):
            unchanged = jobs.c.state == State.WAITING, jobs.c.attempt == siblings[0].parent_attempt
            with table.engine.begin() as connection:
                changed = connection.execute(sql.update(jobs).where(jobs.c.id == id, *unchanged).values(change))
                if changed.rowcount and "error" in change:
                    cancel_family(connection, id)


def _change_to_parent(parts: list[Row]) -> dict[str, object]:
    if any(part.state in (State.FAILED, State.CANCELLED) for part in parts):
        cancelled = ProblemDocument.of(409, "A part of this job was cancelled.").model_dump_json()
        error = next((part.error for part in parts if part.error), cancelled)
        return {"state": State.FAILED, "error": error, "ended_at": time.time()}
    done = sum(part.state == State.SUCCEEDED for part in parts)
    fraction = sum(part.fraction for part in parts) / (len(parts) + 1)
    progress: dict[str, object] = {"fraction": fraction, "message": f"{done} of {len(parts)} parts done"}
    if done == len(parts):
        return progress | {"state": State.QUEUED}
    return progress if fraction != parts[0].parent_fraction else {}
