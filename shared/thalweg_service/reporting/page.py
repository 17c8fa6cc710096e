"""A report as a tree of plain blocks, and that tree as one HTML file. Every string in it is shown as text."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from thalweg_service.reporting.figures import Plot
from thalweg_service.reporting.formats import OFFLINE
from thalweg_service.reporting.typesetting import typeset


@dataclass(frozen=True)
class Math:
    latex: str
    """Without dollar signs."""
    text: str
    """Read aloud, and shown where the LaTeX cannot be typeset."""


@dataclass(frozen=True)
class Finding:
    """An answer, set large, over the few figures that qualify it."""

    statement: str | Math
    facts: Sequence[tuple[str, str]] = ()
    """Each a value, and what it is."""
    section: str | None = None
    """The title of the section that says more."""


@dataclass(frozen=True)
class Table:
    header: Sequence[str | Math]
    rows: Sequence[Sequence[str | Math]]


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Code:
    title: str
    source: str


@dataclass(frozen=True)
class Folded:
    """Blocks that the reader opens with a click."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Row:
    """Small plots side by side."""

    plots: Sequence[Plot]


Block = str | Math | Finding | Table | Bullets | Code | Folded | Plot | Row
"""A string is a paragraph."""


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    """A section without any is left out."""


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    answer: Sequence[Block]
    sections: Sequence[Section]

    def plots(self) -> list[Plot]:
        return list(_plots_in([*self.answer, *(block for section in self.sections for block in section.blocks)]))

    def html(self) -> str:
        """Draws the plots. The file runs no script and fetches nothing."""
        return _template().render(page=self, policy=OFFLINE)


def _plots_in(blocks: Sequence[Block]) -> Iterator[Plot]:
    for block in blocks:
        match block:
            case Plot():
                yield block
            case Row(inside) | Folded(_, inside):
                yield from _plots_in(inside)


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"kind": lambda block: type(block).__name__, "typeset": typeset, "image": _image_address}
    return environment.get_template("page.html")


def _image_address(plot: Plot) -> str:
    return "data:image/svg+xml;base64," + b64encode(plot.render("svg")).decode()
