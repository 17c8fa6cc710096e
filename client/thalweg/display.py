"""Results as a short outline or table, for a terminal or a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

from thalweg.terminal import harmless

if TYPE_CHECKING:
    from thalweg_degeneracy.listing import Line
    from thalweg_degeneracy.result import Result


@dataclass(frozen=True)
class Equation:
    text: str
    latex: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Summary:
    title: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str | Equation]] = ()
    notes: Sequence[str] = ()
    outline: Sequence[Line] = ()
    """It goes before the table."""

    def text(self) -> str:
        outline = [text for line in self.outline for text in line.indented()]
        table = [list(map(str, row)) for row in (self.header, *self.rows)] if self.rows else []
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  " + "  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in table]
        return "\n".join([self.title, *outline, *lines, *(f"Note: {note}" for note in self.notes)])

    def html(self) -> str:
        """With the equations in LaTeX, for a notebook to typeset."""
        rows = [_tag("tr", *(_tag("td", _html(cell)) for cell in row)) for row in self.rows]
        header = _tag("tr", *(_tag("th", _html(cell)) for cell in self.header))
        notes = [_tag("p", _tag("small", _html(note))) for note in self.notes]
        title = _tag("p", "<br>".join(map(_html, self.title.splitlines())))
        return _tag("div", title, *map(_line_html, self.outline), _tag("table", header, *rows) if rows else "", *notes)


class Shown:
    """Prints as its summary."""

    def summary(self) -> Summary:
        raise NotImplementedError

    def __repr__(self) -> str:
        return harmless(self.summary().text())

    __str__ = __repr__

    def _repr_html_(self) -> str:
        return self.summary().html()


def summarise(result: Result) -> Summary:
    from thalweg_degeneracy.listing import Listing

    return Summary(result.summary, notes=result.notes, outline=Listing(result).outline())


def number(value: float | None, style: str = ".4g") -> str:
    return "-" if value is None else format(value, style)


def measurement(value: float, error: float) -> str:
    from thalweg_degeneracy.equations.printing import TEXT, render_measurement

    return render_measurement(float(value), float(error), TEXT)


def _line_html(line: Line) -> str:
    own = f"{_tag('b', _html(line.label))} {_html(Equation(line.text, line.latex) if line.latex else line.text)}"
    return f'<div style="margin: 0.3em 0 0.3em 1.5em">{own}{"".join(map(_line_html, line.under))}</div>'


def _html(content: str | Equation) -> str:
    """Neither the browser nor MathJax, which would act on dollar signs, finds anything to do in plain text."""
    if isinstance(content, Equation):
        return rf"\({escape(content.latex)}\)"
    return f'<span class="tex2jax_ignore mathjax_ignore">{escape(content)}</span>'


def _tag(name: str, *content: str) -> str:
    return f"<{name}>{''.join(content)}</{name}>"
