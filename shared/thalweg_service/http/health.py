"""Whether the service is alive, and whether it can get work done."""

from fastapi import APIRouter, Response

from thalweg_service.http.context import Running
from thalweg_service.jobs.presence import count_workers
from thalweg_service.schema import Record

router = APIRouter(prefix="/health", tags=["health"])


class Health(Record):
    service: str
    ready: bool
    """The database and the broker answer, and there is a worker."""
    database: bool
    broker: bool
    workers: int


@router.get("", summary="Answer while the service is alive, and say whether it is ready")
def health(backend: Running) -> Health:
    database, broker = backend.dispatcher.reaping.works, backend.dispatcher.publishing.works
    workers = count_workers(backend.jobs.store)
    ready = database and broker and workers > 0
    return Health(service=backend.jobs.service, ready=ready, database=database, broker=broker, workers=workers)


@router.get("/ready", summary="The same, with status 503 unless ready", responses={503: {"model": Health}})
def readiness(backend: Running, response: Response) -> Health:
    report = health(backend)
    response.status_code = 200 if report.ready else 503
    return report
