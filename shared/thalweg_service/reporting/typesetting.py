"""Formulas as outlines inside a page, which need no script and no font."""

import re
from functools import lru_cache

import numpy as np
from markupsafe import Markup
from matplotlib.path import Path
from matplotlib.textpath import TextPath

from thalweg_service.reporting.style import styled

MAX_LATEX_LENGTH = 1500
LONGEST_UNBROKEN = 100
UNITS_PER_EM = 400
_COMMANDS = {Path.MOVETO: "M", Path.LINETO: "L", Path.CURVE3: "Q", Path.CURVE4: "C"}
_BREAKS = {" = ": "\0= ", " + ": "\0+\\;", " - ": "\0-\\;"}
_FORMULA = Markup('<span class="math" role="img" title="{text}">{shapes}</span>')
_SHAPE = Markup('<svg viewBox="{box}" style="width:{ems:.3f}em;vertical-align:{depth:.3f}em"><path d="{steps}"/></svg>')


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
    pieces = _pieces(latex) if len(latex) <= MAX_LATEX_LENGTH else []
    paths = [path for piece in pieces if (path := outline(piece)) is not None]
    if not paths or len(paths) < len(pieces):
        return Markup("<code>{}</code>").format(text)
    return _FORMULA.format(text=text, shapes=Markup(" ").join(map(_drawn, paths)))


def _pieces(latex: str) -> list[str]:
    """As in a displayed equation: outer fractions are tall, and a long one may break before an outer sign."""

    def displayed(token: re.Match[str]) -> str:
        before = latex[: token.start()]
        if before.count("{") + before.count(r"\left") > before.count("}") + before.count(r"\right"):
            return token[0]
        if token[0] == r"\frac":
            return r"\dfrac"
        return _BREAKS[token[0]] if len(latex) > LONGEST_UNBROKEN else token[0]

    return re.sub(r"\\frac\b|(?<![\\=]) [-+=] ", displayed, latex.replace("\0", " ")).split("\0")


def _drawn(path: Path) -> Markup:
    points, codes = (np.asarray(path.vertices) * (1, -1)).round().astype(int), np.asarray(path.codes)
    inked = points[codes != Path.CLOSEPOLY]
    (left, top), (right, bottom) = inked.min(axis=0) - 8, inked.max(axis=0) + 8
    steps, previous = [], None
    for code, (x, y) in zip(codes.tolist(), points.tolist(), strict=True):
        steps.append("Z" if code == Path.CLOSEPOLY else f"{' ' if code == previous else _COMMANDS[code]}{x} {y}")
        previous = code
    box = f"{left} {top} {right - left} {bottom - top}"
    return _SHAPE.format(box=box, ems=(right - left) / UNITS_PER_EM, depth=-bottom / UNITS_PER_EM, steps="".join(steps))
