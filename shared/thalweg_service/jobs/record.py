"""A job as users see it."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from pydantic import Field

from thalweg_service.problem import ProblemDocument
from thalweg_service.schema import Record

ShownState = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"  # for its parts; users see it as running
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def shown(self) -> str:
        return State.RUNNING if self is State.WAITING else self


UNFINISHED = (State.QUEUED, State.RUNNING, State.WAITING)


class JobProgress(Record):
    fraction: float = Field(ge=0, le=1)
    message: str


class Job[Result](Record):
    id: str
    kind: str
    state: ShownState
    progress: JobProgress
    result: Result | None
    error: ProblemDocument | None
    crashes: int
    """How often its process died. The third time fails the job."""
    lost_workers: int
    """How often its worker died. The tenth time fails the job."""
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
