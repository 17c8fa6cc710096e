"""How long work says where it is."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Takes the fraction done, from 0 to 1, and a short message."""


def silent(fraction: float, message: str) -> None:
    """Report to nobody."""
