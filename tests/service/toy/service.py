"""A service whose jobs misbehave to order, for testing the real job system quickly."""

import os
import subprocess
import time
from typing import Literal

from pydantic import BaseModel

from thalweg_service.errors import InvalidInputError
from thalweg_service.jobs.task import JobContext, task
from thalweg_service.schema import Strict
from thalweg_service.service import Service
from thalweg_service.shelf import Shelf


class Order(Strict):
    value: int = 0
    seconds: float = 0
    until: str | None = None
    fault: Literal["abort", "memory", "refuse", "bug"] | None = None
    fault_unless: str | None = None
    grandchild: bool = False
    parts: list["Order"] = []  # noqa: RUF012


class Square(BaseModel):
    value: int
    runs: int


def squares(store):
    return Shelf(store, "squares", Square)


@task("square", lane="long")
def square(request: Order, job: JobContext) -> Square:
    with (job.scratch / "runs").open("a") as runs:
        runs.write("x")
    pids = [os.getpid(), *([subprocess.Popen(["sleep", "600"]).pid] if request.grandchild else [])]
    job.progress(0.5, " ".join(map(str, pids)))
    time.sleep(request.seconds)
    while request.until and not (job.store / request.until).exists():
        time.sleep(0.02)
    if not (request.fault_unless and (job.store / request.fault_unless).exists()):
        misbehave(request.fault)
    value = request.value**2 + sum(part.value for part in job.gather(square, request.parts))
    with squares(job.store).draft(job.id) as draft:
        return draft.commit(Square(value=value, runs=len((job.scratch / "runs").read_text())))


@task("quick", lane="short")
def quick(request: Order, job: JobContext) -> Square:
    return square.run(request, job)


def misbehave(fault):
    match fault:
        case "abort":
            os._exit(7)
        case "memory":
            bytearray(2**60)
        case "refuse":
            raise InvalidInputError("That value will not do.")
        case "bug":
            raise KeyError("oops")


SERVICE = Service("toy", __package__, "Squares numbers.", [square, quick], lambda threads: None, lambda: None)
