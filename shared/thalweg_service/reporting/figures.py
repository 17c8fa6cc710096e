"""Figures that are drawn only when asked for, from any thread."""

import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from matplotlib.figure import Figure

from thalweg_service.errors import NotFoundError
from thalweg_service.reporting.formats import ImageFormat
from thalweg_service.reporting.style import styled

_UNDATED: dict[ImageFormat, dict[str, Any]] = {
    "png": {},
    "svg": {"Date": None, "Creator": None, "Type": None, "Format": None},
    "pdf": {"CreationDate": None},
}


@dataclass(frozen=True)
class Plot:
    name: str
    """As in its file name and its address."""
    caption: str
    draw: Callable[[], Figure]
    """Makes a `Figure` of its own, without pyplot."""

    def render(self, image_format: ImageFormat) -> bytes:
        """The same figure gives the same bytes."""
        file = io.BytesIO()
        with styled():
            self.draw().savefig(file, format=image_format, metadata=_UNDATED[image_format])
        return file.getvalue()


def plot_named(plots: Iterable[Plot], name: str) -> Plot:
    known = {plot.name: plot for plot in plots}
    if name not in known:
        raise NotFoundError(f"There is no figure {name!r}. The figures are {', '.join(known) or 'none'}.")
    return known[name]
