"""Degeneracies of a posterior, found as equations."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from thalweg_degeneracy.detector import DegenDetector, DegenLogMode

__all__ = ["DegenDetector", "DegenLogMode"]

_HOMES = {"DegenDetector": "detector", "DegenLogMode": "detector", "DiagnosticsRunner": "report.runner"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that reading a chain or starting the server does not load the search."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
