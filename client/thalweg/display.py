"""Results as a short table, for a terminal or a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from thalweg_degeneracy.result import Result


@dataclass(frozen=True)
class Summary:
    title: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()

    def text(self) -> str:
        table = [self.header, *self.rows] if self.rows else []
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
        return "\n".join([self.title, *lines, *(f"Note: {note}" for note in self.notes)])

    def html(self) -> str:
        rows = [_tag("tr", *(_tag("td", escape(cell)) for cell in row)) for row in self.rows]
        header = _tag("tr", *(_tag("th", escape(cell)) for cell in self.header))
        notes = [_tag("p", _tag("small", escape(note))) for note in self.notes]
        return _tag("div", _tag("p", escape(self.title)), _tag("table", header, *rows) if rows else "", *notes)


class Shown:
    """Prints as its summary."""

    def summary(self) -> Summary:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.summary().text()

    __str__ = __repr__

    def _repr_html_(self) -> str:
        return self.summary().html()


def summarise(result: "Result", typeset: bool = False) -> Summary:
    rows = [
        (relation.shown_kind, rf"\({relation.latex}\)" if typeset else relation.text) for relation in result.relations
    ]
    return Summary(result.summary, ("kind", "relation"), rows, result.notes)


def number(value: float | None, style: str = ".4g") -> str:
    return "-" if value is None else format(value, style)


def measurement(value: float, error: float) -> str:
    from thalweg_degeneracy.equations.printing import TEXT, render_measurement

    return render_measurement(float(value), float(error), TEXT)


def _tag(name: str, *content: str) -> str:
    return f"<{name}>{''.join(content)}</{name}>"
