"""The job endpoints, and the means by which a service's own endpoints start jobs."""

import operator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import reduce
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Depends, Header, Path, Query, Response
from pydantic import BaseModel, Field, create_model

from thalweg_service.http.context import Backend, Running
from thalweg_service.ids import EXAMPLE_ID
from thalweg_service.jobs.record import Job, ShownState, State
from thalweg_service.jobs.table import Row
from thalweg_service.jobs.task import Task
from thalweg_service.paging import Page, PageQuery
from thalweg_service.schema import Strict
from thalweg_service.service import Service

Id = Annotated[str, Path(examples=[EXAMPLE_ID])]
IdempotencyKey = Annotated[
    str | None, Header(pattern="^[ -~]{1,255}$", description="Repeating a request with the same key makes one job.")
]


class JobsQuery(PageQuery):
    state: ShownState | None = None


class WaitQuery(Strict):
    wait: float = Field(default=0, ge=0, le=3600)
    """Answer as soon as the job ends, or after this many seconds."""


@dataclass(frozen=True)
class Submitter:
    backend: Backend
    key: str | None

    def __call__[Request: BaseModel](self, task: Task[Request, Any], request: Request) -> Response:
        return _accepted(self.backend, self.backend.jobs.submit(task, request, self.key))


async def _submitter(backend: Running, idempotency_key: IdempotencyKey = None) -> Submitter:
    return Submitter(backend, idempotency_key)


Submit = Annotated[Submitter, Depends(_submitter)]


def submits(task: Task[Any, Any]) -> dict[str, Any]:
    """The route options of an endpoint that answers with a job of this task."""
    return {"status_code": 202, "response_model": Job.__class_getitem__(task.result_type)}


def jobs_router(service: Service) -> APIRouter:
    router = APIRouter(prefix="/jobs", tags=["jobs"])
    any_result: Any = reduce(operator.or_, [task.result_type for task in service.tasks], type(None))
    any_job = create_model("Job", __base__=Job, result=(any_result, ...))

    @router.get("", summary="List jobs, newest first", response_model=Page.__class_getitem__(any_job))
    def list_jobs(query: Annotated[JobsQuery, Query()], backend: Running) -> Response:
        rows, next_page = backend.jobs.page(query, [state for state in State if query.state in (None, state.shown)])
        return _json({"items": [_document(row) for row in rows], "next": next_page})

    @router.get("/{id}", summary="Get a job, or wait for it to end", response_model=any_job)
    async def get_job(id: Id, query: Annotated[WaitQuery, Query()], backend: Running) -> Response:
        return _json(_document(await backend.watcher.get(id, query.wait)))

    @router.post("/{id}/cancel", summary="Cancel a job, unless it has ended", response_model=any_job)
    def cancel_job(id: Id, backend: Running) -> Response:
        return _json(_document(backend.jobs.cancel(id)))

    @router.post("/{id}/retry", summary="Run a failed or cancelled job again", status_code=202, response_model=any_job)
    def retry_job(id: Id, backend: Running) -> Response:
        return _accepted(backend, backend.jobs.retry(id, service.task(backend.jobs.get(id).kind).part_is_lost))

    @router.delete("/{id}", summary="Delete a job that has ended, with its result", status_code=204)
    def delete_job(id: Id, backend: Running) -> None:
        backend.jobs.delete(id)

    return router


def _accepted(backend: Backend, row: Row) -> Response:
    backend.dispatcher.nudge()
    return _json(_document(row), 202, {"Location": f"/v1/jobs/{row.id}"})


def _document(row: Row) -> dict[str, object]:
    """A `Job`. The stored result is passed on as it is, without being parsed."""
    times = {name: getattr(row, name) for name in ("created_at", "started_at", "ended_at")}
    return {
        "id": row.id,
        "kind": row.kind,
        "state": State(row.state).shown,
        "progress": {"fraction": row.fraction, "message": row.message},
        "result": row.result and orjson.Fragment(row.result),
        "error": row.error and orjson.Fragment(row.error),
        "crashes": row.crashes,
        "lost_workers": row.lost_workers,
        **{name: time and datetime.fromtimestamp(time, UTC) for name, time in times.items()},
    }


def _json(document: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(orjson.dumps(document), status, headers, "application/json")
