"""Quicker starts for our own processes. A library call leaves its caller's garbage collector alone."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Imports make many objects and little garbage, so the collector rests meanwhile and skips them afterwards.

    Otherwise it takes a sixth of their time, and each later full collection stalls requests for a tenth of a second.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
