"""Figures that are drawn only when asked for, from any thread."""

import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from matplotlib.backends.backend_svg import FigureCanvasSVG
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
            _laid_out(self.draw()).savefig(file, format=image_format, metadata=_UNDATED[image_format])
        return file.getvalue()


def plot_named(plots: Iterable[Plot], name: str) -> Plot:
    known = {plot.name: plot for plot in plots}
    if name not in known:
        raise NotFoundError(f"There is no figure {name!r}. The figures are {', '.join(known) or 'none'}.")
    return known[name]


def _laid_out(figure: Figure) -> Figure:
    """Left to itself, `savefig` draws the whole figure once more to lay it out."""
    if engine := figure.get_layout_engine():
        FigureCanvasSVG(figure)  # whose measures of text hold at any resolution
        figure.set_dpi(72)
        for spine in (spine for axes in figure.axes for spine in axes.spines.values()):
            spine.set_in_layout(False)  # slow to measure, and with ticks that point inwards it takes no room
        engine.execute(figure)
        figure.set_layout_engine(None)
    return figure
