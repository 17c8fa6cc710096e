"""Log lines that say which service, and which job, they come from."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_job_label: ContextVar[str] = ContextVar("job_label", default="")


def configure_logging(service: str, level: str = "WARNING") -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_add_job_label)
    logging.basicConfig(format=f"%(asctime)s %(levelname)s {service}%(job)s %(message)s", handlers=[handler])
    logging.getLogger("thalweg_service").setLevel(level)
    logging.captureWarnings(True)


@contextmanager
def logging_job(job_id: str) -> Iterator[None]:
    token = _job_label.set(f" job={job_id}")
    try:
        yield
    finally:
        _job_label.reset(token)


def _add_job_label(record: logging.LogRecord) -> bool:
    record.job = _job_label.get()
    return True
