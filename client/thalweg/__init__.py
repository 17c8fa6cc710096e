"""The Python client and the `thalweg` command."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from thalweg_service.errors import (
    ConflictError,
    InvalidInputError,
    NotFoundError,
    QueueFullError,
    ThalwegError,
    TooLargeError,
    UnavailableError,
)

if TYPE_CHECKING:
    from thalweg.client import Client

__all__ = [
    "Client",
    "ConflictError",
    "InvalidInputError",
    "NotFoundError",
    "QueueFullError",
    "ThalwegError",
    "TooLargeError",
    "UnavailableError",
]


def __getattr__(name: str) -> Any:
    """The client is imported on first use, so that the command starts without NumPy."""
    if name != "Client":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("thalweg.client").Client
