"""Errors as RFC 9457 problem documents, for replies and for failed jobs alike."""

import errno
import re
from http import HTTPStatus

from thalweg_service import errors
from thalweg_service.files import is_disk_full, is_read_only
from thalweg_service.schema import Record

STATUSES = {
    errors.InvalidInputError: 422,
    errors.TooLargeError: 413,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.QueueFullError: 429,
    errors.UnavailableError: 503,
}
DISK_FULL = "The disk that holds the data folder is full, so nothing was stored. Free some space and try again."
READ_ONLY = "The service cannot write in its data folder, which is read-only or belongs to another user."
_NO_MEMORY = re.compile(r"out of memory|can't allocate memory|not enough memory|ALLOC_FAILED|bad_alloc")


class ProblemDocument(Record):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    """The cause, in words for the user."""

    @classmethod
    def of(cls, status: int, detail: str) -> ProblemDocument:
        # A user's text, quoted in the detail, may hold lone surrogates.
        detail = detail.encode(errors="backslashreplace").decode()
        return cls(title=HTTPStatus(status).phrase, status=status, detail=detail)


def is_out_of_memory(error: BaseException) -> bool:
    """Whether this is a lack of memory, for which torch often raises a plain RuntimeError."""
    return (
        isinstance(error, MemoryError)
        or (isinstance(error, OSError) and error.errno == errno.ENOMEM)
        or (isinstance(error, RuntimeError) and _NO_MEMORY.search(str(error)) is not None)
    )


def explain(error: BaseException) -> ProblemDocument | None:
    """The problem that this error stands for, or None if it is a fault of ours."""
    if is_disk_full(error):
        return ProblemDocument.of(507, DISK_FULL)
    if is_read_only(error):
        return ProblemDocument.of(503, READ_ONLY)
    if is_out_of_memory(error):
        return ProblemDocument.of(503, "The service ran out of memory. Send less at once, or try again later.")
    return next(
        (ProblemDocument.of(status, str(error)) for kind, status in STATUSES.items() if isinstance(error, kind)), None
    )
