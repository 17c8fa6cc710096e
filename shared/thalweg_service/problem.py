"""Errors as RFC 9457 problem documents, for replies and for failed jobs alike."""

from http import HTTPStatus

from thalweg_service import errors
from thalweg_service.files import is_disk_full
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


class ProblemDocument(Record):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    """The cause, in words for the user."""

    @classmethod
    def of(cls, status: int, detail: str) -> "ProblemDocument":
        # A user's text, quoted in the detail, may hold lone surrogates.
        detail = detail.encode(errors="backslashreplace").decode()
        return cls(title=HTTPStatus(status).phrase, status=status, detail=detail)


def explain(error: BaseException) -> ProblemDocument | None:
    """The problem that this error stands for, or None if it is a fault of ours."""
    if is_disk_full(error):
        return ProblemDocument.of(507, DISK_FULL)
    return next(
        (ProblemDocument.of(status, str(error)) for kind, status in STATUSES.items() if isinstance(error, kind)), None
    )
