"""Formulas as outlines inside a page, which need no script and no font."""

import re
from functools import lru_cache

import numpy as np
from markupsafe import Markup
from matplotlib.path import Path
from matplotlib.textpath import TextPath

from thalweg_service.reporting.style import styled

MAX_LATEX_LENGTH = 1500
UNITS_PER_EM = 400
_COMMANDS = {Path.MOVETO: "M", Path.LINETO: "L", Path.CURVE3: "Q", Path.CURVE4: "C"}
_FORMULA = Markup(
    '<svg class="math" role="img" viewBox="{left} {top} {width} {height}" '
    'style="width:{ems:.3f}em;vertical-align:{depth:.3f}em"><title>{text}</title><path d="{outline}"/></svg>'
)


@lru_cache(maxsize=256)
def outline(latex: str) -> Path | None:
    """The shapes of a formula, or None where it is not one that Matplotlib can set."""
    has_dollar = "$" in latex.replace(r"\$", "") or latex.endswith("\\")
    if has_dollar or len(latex) > MAX_LATEX_LENGTH or not latex.isprintable():
        return None
    try:
        with styled():
            path = TextPath((0, 0), f"${latex}$", size=UNITS_PER_EM)
    except Exception:  # the parser has more ways to fail than it documents
        return None
    return path if len(path) else None


def typeset(latex: str, text: str) -> Markup:
    """The formula in the size and colour of the text around it, or else `text`, which also reads it aloud."""
    if (path := outline(_with_tall_fractions(latex))) is None:
        return Markup("<code>{}</code>").format(text)
    points, codes = (np.asarray(path.vertices) * (1, -1)).round().astype(int), np.asarray(path.codes)
    inked = points[codes != Path.CLOSEPOLY]
    (left, top), (right, bottom) = inked.min(axis=0) - 8, inked.max(axis=0) + 8
    steps, previous = [], None
    for code, (x, y) in zip(codes.tolist(), points.tolist(), strict=True):
        steps.append("Z" if code == Path.CLOSEPOLY else f"{' ' if code == previous else _COMMANDS[code]}{x} {y}")
        previous = code
    return _FORMULA.format(
        left=left,
        top=top,
        width=right - left,
        height=bottom - top,
        ems=(right - left) / UNITS_PER_EM,
        depth=-bottom / UNITS_PER_EM,
        text=text,
        outline="".join(steps),
    )


def _with_tall_fractions(latex: str) -> str:
    """As in a displayed equation: those outside any braces, so not those in exponents."""

    def tall(fraction: re.Match[str]) -> str:
        before = latex[: fraction.start()]
        return r"\dfrac" if before.count("{") == before.count("}") else fraction[0]

    return re.sub(r"\\frac\b", tall, latex)
