"""What a worker and its job process say to each other, as JSON."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from thalweg_service.jobs.task import Parts
from thalweg_service.problem import ProblemDocument


class Assignment(BaseModel):
    id: str
    kind: str
    request: str
    finished_parts: list[str]
    store: Path
    threads: int


class Advanced(BaseModel):
    event: Literal["advanced"] = "advanced"
    fraction: float
    message: str


class Succeeded(BaseModel):
    event: Literal["succeeded"] = "succeeded"
    result: str


class Failed(BaseModel):
    event: Literal["failed"] = "failed"
    problem: ProblemDocument


class Split(BaseModel):
    event: Literal["split"] = "split"
    parts: Parts


class Crashed(BaseModel):
    event: Literal["crashed"] = "crashed"
    cause: str


Outcome = Succeeded | Failed | Split | Crashed
REPORT: TypeAdapter[Advanced | Outcome] = TypeAdapter(Annotated[Advanced | Outcome, Field(discriminator="event")])
