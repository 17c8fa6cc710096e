"""How every figure looks. Only the fonts that come with Matplotlib are used, so it looks the same everywhere."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import matplotlib.text
from cycler import cycler
from matplotlib.textpath import text_to_path

INK, GREY, FAINT = "#1c2430", "#66707f", "#d9dee5"
BLUE, RED, GREEN, GOLD, PURPLE = "#1f5fa8", "#d1491f", "#00876c", "#b98300", "#8a4fa3"
COLOURS = BLUE, RED, GREEN, GOLD, PURPLE
PALE_BLUE = "#b9d2ec"

PAGE_WIDTH = 7.2
"""In inches, as in a journal of two columns."""

STYLE: dict[Any, Any] = {
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "font.size": 10,
    "mathtext.fontset": "stix",
    "text.color": INK,
    "text.usetex": False,
    "text.parse_math": True,
    "axes.edgecolor": INK,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # finding a free place for each title is slow
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "savefig.dpi": 200,
    "savefig.bbox": None,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.fonttype": "path",
    "svg.hashsalt": "thalweg",
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in {"color": INK, "direction": "in", "labelsize": 8.5, "major.width": 0.6}.items()
    },
}

_TURN = threading.RLock()


@contextmanager
def styled() -> Iterator[None]:
    """Matplotlib's settings and its formula parser are global, so threads take turns with them."""
    with _TURN, matplotlib.rc_context(STYLE), warnings.catch_warnings(), _one_typesetter():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


@contextmanager
def _one_typesetter() -> Iterator[None]:
    """Formulas are slow to parse, and each renderer would make a typesetter of its own and parse them all again."""
    names = vars(matplotlib.text)
    original, names["TextToPath"] = names["TextToPath"], lambda: text_to_path
    try:
        yield
    finally:
        names["TextToPath"] = original
