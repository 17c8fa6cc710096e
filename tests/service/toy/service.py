"""A service whose jobs misbehave to order, for testing the real job system quickly."""

import os
import subprocess
import time
from typing import Literal

from pydantic import BaseModel

from thalweg_service.errors import InvalidInputError
from thalweg_service.jobs.task import JobContext, task
from thalweg_service.paging import PageQuery
from thalweg_service.schema import Strict
from thalweg_service.service import Service
from thalweg_service.shelf import Shelf


class Order(Strict):
    value: int = 0
    seconds: float = 0
    until: str | None = None
    fault: Literal["abort", "memory", "torch", "refuse", "bug"] | None = None
    fault_unless: str | None = None
    grandchild: bool = False
    gpu: bool = False
    parts: list[Order] = []  # noqa: RUF012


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
    if request.gpu:
        os.environ["GPU"] = "held"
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


@task("chain", lane="short", part_is_lost=lambda store, kind, id: kind == "square" and id not in squares(store))
def chain(request: Order, job: JobContext) -> Square:
    """Two steps, of which the second reads what the first stored."""
    first = job.gather(square, request.parts)
    return job.gather(read, [request.model_copy(update={"value": each.value}) for each in first])[0]


@task("read", lane="short")
def read(request: Order, job: JobContext) -> Square:
    if not (job.store / request.fault_unless).exists():
        misbehave(request.fault)
    stored = squares(job.store).page(PageQuery(limit=100)).items
    return next(each for each in stored if each.value == request.value)


def misbehave(fault):
    match fault:
        case "abort":
            os._exit(7)
        case "memory":
            bytearray(2**60)
        case "torch":
            raise RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 4096 bytes.")
        case "refuse":
            raise InvalidInputError("That value will not do.")
        case "bug":
            raise KeyError("oops")


SERVICE = Service(
    "toy",
    __package__,
    "Squares numbers.",
    [square, quick, chain, read],
    lambda threads: None,
    lambda: None,
    lambda: "GPU" in os.environ,
)
