"""Reading a text table a block at a time, on several cores, into one array."""

import csv
import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import numpy as np

from thalweg_service.errors import InvalidInputError, TooLargeError
from thalweg_service.tables.layout import WHITESPACE, Layout, Line, comment_start, find_layout, split
from thalweg_service.tables.table import Floats, TextTable

if TYPE_CHECKING:
    from thalweg_service.tables.blocks import Block

BLOCK_CHARACTERS = 2**19
MAX_LINE_CHARACTERS = 2**21
MAX_COMMENTS = 100_000
LINES_FOR_LAYOUT = 40
THREADS = min(4, os.cpu_count() or 1)


def read_table(
    path: Path,
    name: str | None = None,
    check_size: Callable[[int, int], None] = lambda rows, columns: None,
    label_column: str | None = None,
) -> TextTable:
    """Read columns set apart by spaces, tabs, commas, semicolons or bars. Errors give `name` and the line.

    `check_size` sees the counts of lines and columns before memory is taken for them. The cells under the name
    `label_column` are kept as text, even if they are numbers.
    """
    name = name or path.name
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            lines, comments = _first_lines(file)
            layout = find_layout(lines, comments).with_labels(label_column)
            if "\ufffd" in "".join(layout.header):
                raise InvalidInputError("the header is not UTF-8 text. Save the file as UTF-8")
            line_count = _count_lines(path)
            check_size(line_count, layout.width)
            file.seek(0)
            values, cells, later_comments, notes = _read_rows(file, layout, line_count)
    except (InvalidInputError, csv.Error) as error:
        raise InvalidInputError(f"{name}: {error}.") from None
    above = [line.text.strip() for line in comments if line.number < layout.first_row]
    notes = [f"{name}: {note}" for note in (*layout.notes, *notes)]
    labels = {label_column: np.array(cells, object)} if label_column and cells else {}
    return TextTable(name, values, layout.header, layout.text_columns, (*above, *later_comments), tuple(notes), labels)


def _read_line(file: TextIO) -> str:
    line = file.readline(MAX_LINE_CHARACTERS)
    if len(line) == MAX_LINE_CHARACTERS:
        raise TooLargeError(f"A line of a text table may hold {MAX_LINE_CHARACTERS:,} characters at most.")
    return line


def _first_lines(file: TextIO) -> tuple[list[Line], list[Line]]:
    lines: list[Line] = []
    comments: list[Line] = []
    for number, text in enumerate(iter(lambda: _read_line(file), ""), start=1):
        if "\0" in text:
            raise InvalidInputError(f"line {number} is not UTF-8 text. If this is a table, save it as UTF-8")
        if comment_start(text, WHITESPACE) == 0:
            comments.append(Line(number, text.rstrip("\n")))
        elif text.strip(' \t\n,;|"'):
            lines.append(Line(number, text.rstrip("\n")))
        if len(lines) == LINES_FOR_LAYOUT or number == MAX_COMMENTS:
            break
    return lines, comments


def _count_lines(path: Path) -> int:
    """At least as many as there are, whichever way they end."""
    count = 1
    with path.open("rb") as file:
        while chunk := file.read(BLOCK_CHARACTERS):
            count += _count_newlines(chunk)
            if b"\r" in chunk:
                count += chunk.count(b"\r") - chunk.count(b"\r\n")
    return count


def _read_rows(file: TextIO, layout: Layout, line_count: int) -> tuple[Floats, list[str], list[str], list[str]]:
    values = np.empty((line_count, layout.width), order="F")
    filled = 0
    labels: list[str] = []
    comments: list[str] = []
    notes: list[str] = []
    for block in _parsed(_blocks(file, layout, notes), layout):
        values[filled : filled + len(block.rows)] = block.rows
        filled += len(block.rows)
        labels += block.labels
        comments += block.comments
        del comments[:-MAX_COMMENTS]
    return values[:filled], labels, comments, notes


def _parsed(blocks: Iterator[Line], layout: Layout) -> Iterator[Block]:
    from thalweg_service.tables.blocks import parse_block  # Arrow is slow to import.

    with ThreadPoolExecutor(THREADS) as pool:
        pending: deque[Future[Block]] = deque()
        for first_line, text in blocks:
            pending.append(pool.submit(parse_block, text, first_line, layout))
            if len(pending) > THREADS:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _blocks(file: TextIO, layout: Layout, notes: list[str]) -> Iterator[Line]:
    """Runs of whole lines, each with the number of its first. A last line that was cut short is left out."""
    for _ in range(layout.first_row - 1):
        file.readline()
    number, text = layout.first_row, file.read(BLOCK_CHARACTERS) + _read_line(file)
    while len(following := file.read(BLOCK_CHARACTERS)) == BLOCK_CHARACTERS:
        yield Line(number, text)
        number, text = number + _count_newlines(text.encode()), following + _read_line(file)
    text += following
    if _ends_cut_short(text, layout):
        text = text[: text.rstrip("\n").rfind("\n") + 1]
        notes.append(f"Dropped line {number + _count_newlines(text.encode())}, the last, which is cut short.")
    yield Line(number, text + "\n")


def _count_newlines(text: bytes) -> int:
    """Several times faster than bytes.count."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))


def _ends_cut_short(text: str, layout: Layout) -> bool:
    lines = text.rstrip("\n").rsplit("\n", LINES_FOR_LAYOUT + 1)[-LINES_FOR_LAYOUT:]
    last = split(lines.pop(), layout.separator)
    if not any(last) or not lines:
        return False
    if len(last) < layout.width:
        return 0 in layout.text_columns or last[0][:1] in "+-.0123456789"
    if text[-1].isspace() or len(last) > layout.width or layout.width - 1 in layout.text_columns:
        return False
    above = (split(line, layout.separator) for line in lines)
    return _is_cut_number(last[-1], [row[-1] for row in above if len(row) == layout.width])


def _is_cut_number(cell: str, cells_above: list[str]) -> bool:
    """With no newline after it, a number may have lost its end. It has if it is much shorter than those above."""
    lengths = {len(above.lstrip("+-")) for above in cells_above}
    if len(lengths) == 0 or cell.lower().lstrip("+-") in ("nan", "inf"):
        return False
    missing = min(lengths) - len(cell.lstrip("+-"))
    lacks_exponent = all("e" in above.lower() for above in cells_above) and "e" not in cell.lower()
    return missing > (0 if len(lengths) == 1 else 2) or lacks_exponent or cell.endswith(("e", "E", "-", "+"))
