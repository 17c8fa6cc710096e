"""What the first lines of a text table say about the rest: its separator, decimal mark, columns and header."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from thalweg_service.errors import InvalidInputError

WHITESPACE = " "
SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#NUM!", "#VALUE!", "#REF!", "#NAME?")
MISSING = frozenset({"", "na", "n/a", "null", "none", "<na>", *map(str.lower, SPREADSHEET_ERRORS)})

_NUMBER = re.compile(r"[-+−]?((\d+([.,'’ \xa0\u202f]\d+)*\.?|[.,]\d+)([ed][-+−]?\d+|[-+]\d{3})?|nan|inf(inity)?)", re.I)
# Cells such as 1.5%, (0.25) and 3.2 kg must be refused, and not be set aside as text.
_MEANT_AS_NUMBER = re.compile(rf"{_NUMBER.pattern}|\W{{0,2}}\d*[.,]\d+\D*", re.I)
_UNIT_OR_LABEL = re.compile(r"|-+|[\[($].*|.*/.*")
_BRACKETED = re.compile(r"\([^\s()]*\)|\[[^\s\[\]]*\]")
_PROSE = re.compile(
    r"[=:] | \.$ | ^\W*$ | (^|\s)(the|this|of|from|by|for|with|and|is|are|in|on|to|my|generated|created|comment)\s",
    re.IGNORECASE | re.VERBOSE,
)


class Line(NamedTuple):
    number: int
    text: str


@dataclass(frozen=True)
class Layout:
    separator: str
    width: int
    first_row: int
    """The number of the first line that holds a row."""
    header: tuple[str, ...]
    text_columns: tuple[int, ...]
    decimal_comma: bool
    notes: tuple[str, ...]
    label_column: int | None = None
    """A column of text whose cells are kept."""

    def with_labels(self, name: str | None) -> Layout:
        if name not in self.header[: self.width]:
            return self
        i = self.header.index(name)
        return replace(self, text_columns=tuple(sorted({*self.text_columns, i})), label_column=i)


def find_layout(lines: Sequence[Line], comments: Sequence[Line]) -> Layout:
    """Work out how a table is written, from its first `lines` that are neither blank nor comments."""
    separator = _separator(lines, comments) if lines else WHITESPACE
    cells = [split(line.text, separator) for line in lines]
    with_numbers = [row for row in cells if any(map(_is_number, row))]
    if not with_numbers:
        raise InvalidInputError("there are no rows of numbers")
    width = Counter(map(len, with_numbers)).most_common(1)[0][0]
    body = [row for row in with_numbers if len(row) == width]
    text_columns = tuple(i for i, column in enumerate(zip(*body, strict=True)) if _is_text(column))
    start = next((i for i, row in enumerate(cells) if _is_row(row, text_columns)), 0)
    if start == 0 and _counts_from_zero(cells[0]) and len(cells) > 1:
        start = 1
    first = lines[start]
    header, notes = _header_above(lines[:start], separator, width)
    header = header or _commented_header([line for line in comments if line.number < first.number], separator, width)
    header = _fitted(header, body, quoted=first.text.startswith('"'))
    decimal_comma = any("," in line.text for line in lines) and _has_decimal_commas(cells[start:], separator)
    return Layout(separator, width, first.number, tuple(header), text_columns, decimal_comma, tuple(notes))


def split(line: str, separator: str) -> list[str]:
    line = line[: comment_start(line, separator)]
    if separator == WHITESPACE:
        cells = re.findall(r'"[^"]*"|[^\x00- ]+', line)
        return [cell.strip('"') for cell in cells] if '"' in line else cells
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def comment_start(line: str, separator: str) -> int:
    """Where a comment starts, or else the length of the line. A # inside a cell starts none."""
    for mark in re.finditer(r"(^\s*|\s)#", line) if "#" in line else ():
        if line.startswith(SPREADSHEET_ERRORS, mark.end() - 1):
            continue
        before, after = line[: mark.start()], line[mark.start() :]
        if not before or (before.count('"') % 2 == 0 and (separator == WHITESPACE or separator not in after)):
            return mark.start()
    return len(line)


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _share_of_numbers(cells: Iterable[str]) -> float | None:
    """Among the cells that are not missing, if there are any."""
    matches = [_MEANT_AS_NUMBER.fullmatch(cell) for cell in cells if cell.lower() not in MISSING]
    return 1 - matches.count(None) / len(matches) if matches else None


def _separator(lines: Sequence[Line], comments: Sequence[Line]) -> str:
    """The separator that leaves the least text between the numbers."""
    late = [line.text for line in lines[-7:]]

    def score(separator: str) -> tuple[int, int]:
        cells = [cell for text in late for cell in split(text, separator)]
        numbers = [cell for cell in cells if _is_number(cell) and WHITESPACE not in cell]
        return sum(cell.count(".") + sum(map(str.isdigit, cell)) for cell in numbers), len(numbers)

    candidates = [mark for mark in ";,|\t" if sum(mark in text for text in late) * 2 >= len(late)]
    best = max([*candidates, WHITESPACE], key=score) if candidates else WHITESPACE
    if best != "\t":
        return best
    # Tabs are often mere padding. They mark out cells, which may then be empty, only if a header uses them likewise.
    tabs = late[len(late) // 2].rstrip().count("\t")
    headers = [line.text for line in (*lines, *comments[:1], *comments[-1:]) if not _is_row(line.text.split(), ())]
    return "\t" if any(text.rstrip().count("\t") >= tabs for text in headers) else WHITESPACE


def _is_text(column: Sequence[str]) -> bool:
    if all(map(_NUMBER.fullmatch, column[: len(column) // 2 + 1])):  # The rest cannot outvote these.
        return False
    return (share := _share_of_numbers(column)) is not None and share < 0.5


def _is_row(cells: Sequence[str], text_columns: Sequence[int]) -> bool:
    return (_share_of_numbers(cell for i, cell in enumerate(cells) if i not in text_columns) or 0) > 0.5


def _counts_from_zero(cells: Sequence[str]) -> bool:
    """pandas names columns 0, 1, 2, ... when they have no names."""
    names = cells[1:] if cells[0] == "" else cells
    return len(names) > 1 and list(names) == [str(i) for i in range(len(names))]


def _header_above(lines: Sequence[Line], separator: str, width: int) -> tuple[list[str], list[str]]:
    """The names among the lines above the first row, which may also hold a title, units or labels."""
    if not lines:
        return [], []
    cells = {line.number: split(line.text, separator) for line in lines}
    last = lines[-1].number
    full = [n for n, row in cells.items() if len(row) == width and 2 * sum(map(bool, row)) >= width]
    plain = [n for n in full if 2 * sum(bool(_UNIT_OR_LABEL.fullmatch(cell)) for cell in cells[n]) <= width]
    chosen = (plain or full or [last])[-1]
    if len(cells[last]) != width:
        chosen = last
    if separator != WHITESPACE and chosen - 1 in plain and all(cells[chosen - 1]):
        raise InvalidInputError(f"lines {chosen - 1} and {chosen} could both be the header. Delete the one that is not")
    if any("." in cell and _is_number(cell) for cell in cells[chosen]):
        raise InvalidInputError(f"line {chosen} mixes numbers and text, so it is neither a header nor a row")
    # pandas names its index columns on a line of their own.
    header = [name or below for name, below in zip(cells[chosen], cells[last], strict=True)]
    skipped = ", ".join(str(n) for n in cells if n != chosen)
    return header, [f"Took line {chosen} for the header, and skipped line {skipped}."] if skipped else []


def _commented_header(comments: Sequence[Line], separator: str, width: int) -> list[str]:
    """Names in the comment above the rows or in the first one, even if their count is wrong. Prose is no header."""
    texts = [line.text.replace("\xa0", " ").strip().lstrip("#").strip(" ") for line in comments]
    texts = [re.sub(r"^(columns?|param\w*|names|fields)\s*:\s*", "", text, flags=re.I) for text in texts]
    texts = [text for text in texts if re.search(r"\w", text)]
    readings = [
        cells
        for text in texts[-1:] + texts[:1]
        for mark in ("\t", ",", separator, WHITESPACE)
        if len(cells := split(text, mark)) > 1
        and not any(map(_is_number, cells))
        and (mark == separator != WHITESPACE or not _PROSE.search(_BRACKETED.sub("", text)))
    ]
    exact = [cells for cells in readings if len(cells) == width]
    near = [cells for cells in readings if abs(len(cells) - width) <= 2 and cells[0] != cells[0].title()]
    return (exact or near or [[]])[0]


def _fitted(header: list[str], body: Sequence[Sequence[str]], quoted: bool) -> list[str]:
    """Mend a header that is one name long or short for a known reason."""
    width = len(body[0])
    if header[width:] == [""]:
        return header[:width]
    if len(header) == width - 1 and not any(row[-1] for row in body):
        return [*header, ""]
    if len(header) == width - 1 and quoted:  # R writes no name over its row names.
        return ["", *header]
    return header


def _has_decimal_commas(rows: Sequence[Sequence[str]], separator: str) -> bool:
    numbers = [cell for row in rows for cell in row if _is_number(cell)]
    with_commas = [cell for cell in numbers if "," in cell]
    if len(with_commas) <= sum("." in cell for cell in numbers):
        return False
    if separator != ";" and all(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for cell in with_commas):
        raise InvalidInputError(f"the comma in {with_commas[0]} could mark decimals or thousands. Use a decimal point")
    return True
