"""What the author of a job sees: a function from a request and a context to a result."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Literal, get_type_hints

from pydantic import BaseModel

from thalweg_service.progress import Progress

Lane = Literal["short", "long"]
"""Each lane has its own queue and slots, so that short work never waits behind long work."""
OVERSTAYED = "slow"
"""The lane of a short job that had to make way. It goes to the short queue when no other job is left for that."""


@dataclass(frozen=True)
class Task[Request: BaseModel, Result: BaseModel]:
    kind: str
    lane: Lane
    run: Callable[[Request, JobContext], Result]
    request_type: type[Request]
    result_type: type[Result]
    part_is_lost: PartCheck


PartCheck = Callable[[Path, str, str], bool]
"""From the store, and the kind and id of a part that succeeded: whether what that part stored has been deleted."""


def task[Request: BaseModel, Result: BaseModel](
    kind: str, lane: Lane, part_is_lost: PartCheck = lambda store, kind, id: False
) -> Callable[[Callable[[Request, JobContext], Result]], Task[Request, Result]]:
    """Make a task of `def run(request: Request, job: JobContext) -> Result`. Stored jobs remember `kind`."""

    def wrap(run: Callable[[Request, JobContext], Result]) -> Task[Request, Result]:
        hints = get_type_hints(run)
        return Task(kind, lane, run, hints["request"], hints["return"], part_is_lost)

    return wrap


class Parts(BaseModel):
    """Jobs that another job needs before it can go on."""

    kind: str
    lane: Lane
    requests: list[str]


class PartsNeeded(BaseException):
    """Unwinds a job, so that it holds no slot while its parts run."""

    def __init__(self, parts: Parts) -> None:
        self.parts = parts


@dataclass(frozen=True)
class JobContext:
    id: str
    store: Path
    progress: Progress
    finished_parts: Iterator[str]

    @property
    def scratch(self) -> Path:
        """A folder for checkpoints. It outlives a crash, and is removed when the job succeeds."""
        folder = scratch_folder(self.store, self.id)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def gather[Request: BaseModel, Result: BaseModel](
        self, task: Task[Request, Result], requests: Sequence[Request]
    ) -> list[Result]:
        """Run each request as a job of its own, on any worker.

        The calling job stops here, and is run again from its start once the parts have ended. So whatever comes
        before this call must be cheap, and must make the same requests every time.
        """
        results = list(islice(self.finished_parts, len(requests)))
        if len(results) < len(requests):
            bodies = [request.model_dump_json() for request in requests[len(results) :]]
            raise PartsNeeded(Parts(kind=task.kind, lane=task.lane, requests=bodies))
        return [task.result_type.model_validate_json(result) for result in results]


def scratch_folder(store: Path, job_id: str) -> Path:
    return store / "scratch" / job_id
