"""Errors whose message is written for the user. They know nothing of HTTP."""


class ThalwegError(Exception):
    """A failure that the user can act on."""


class InvalidInputError(ThalwegError, ValueError):
    """The input is malformed, ambiguous or unusable."""


class TooLargeError(ThalwegError, ValueError):
    """The input is past a documented limit."""


class NotFoundError(ThalwegError, LookupError):
    """Nothing is stored under this id."""


class ConflictError(ThalwegError):
    """The request does not fit the present state of what it names."""


class UnavailableError(ThalwegError):
    """Something that the work needs is missing or busy."""


class QueueFullError(ThalwegError):
    """Too many jobs are waiting to take another."""
