import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from thalweg_service.errors import InvalidInputError, TooLargeError
from thalweg_service.tables import read_table, reading

VALUES = np.random.default_rng(0).normal(size=(60, 3)).round(6)


def rows(separator=",", number="{:.6f}"):
    return [separator.join(map(number.format, row)) for row in VALUES]


@pytest.fixture
def read(tmp_path):
    def read(lines, newline="\n", end=None, encoding="utf-8"):
        path = tmp_path / "table.txt"
        path.write_bytes((newline.join(lines) + (newline if end is None else end)).encode(encoding))
        return read_table(path)

    return read


SAME_TABLE = {
    "commas": ["a,b,c", *rows()],
    "padded commas": ["a, b, c", *rows(" , ")],
    "tabs": ["a\tb\tc", *rows("\t")],
    "tabs as padding": ["a b c", *rows("\t\t")],
    "a closing tab": ["a\tb\tc\t", *rows("\t")],
    "bars": ["a|b|c", *rows("|")],
    "spaces": ["  a b    c", *rows(" ", "{:15.6e}")],
    "header in a comment": ["# made by hand", "# a b c", *rows(" ")],
    "header above other comments": ["#a\tb\tc", "#seed=1", "# the end of the notes", *rows("\t")],
    "commas in a commented header": ["# a, b, c", *rows(" ")],
    "decimal commas": ["a;b;c", *(row.replace(".", ",") for row in rows(";"))],
    "quoted decimal commas": ['"a","b","c"', *(row.replace(".", ",").replace(";", ",") for row in rows(";", '"{}"'))],
    "title": ["Run 3,,", ",,", "a,b,c", *rows()],
    "title of three words": ["My best chain", "a b c", *rows(" ")],
    "units": ["a,b,c", "[km],[s],m/s", *rows()],
    "empty rows": ["a,b,c", "", *rows()[:9], ",,", "", *rows()[9:], ",,"],
    "comments anywhere": ["a b c", *rows(" ")[:9], '# 5" of rain', rows(" ")[9] + " # odd", *rows(" ")[10:], "# end"],
    "Fortran doubles": ["a b c", *(row.replace("e", "D") for row in rows(" ", "{:.8e}"))],
    "signs": ["a b c", *(row.replace("-", "−") for row in rows(" ", "{:+.6f}"))],
}


@pytest.mark.parametrize("form", SAME_TABLE)
@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-8")])
def test_a_table_reads_the_same_however_it_is_saved(read, form, newline, encoding):
    table = read(SAME_TABLE[form], newline, encoding=encoding)
    assert table.names == ("a", "b", "c")
    np.testing.assert_array_equal(table.values, VALUES)


def test_prose_is_no_header(read):
    assert read(["# draws of mine", *rows(" ")]).names == ()


def test_the_numbers_that_pandas_uses_as_names_are_no_row(read):
    np.testing.assert_array_equal(read(["0,1,2", *rows()]).values, VALUES)


def test_a_column_of_text_is_marked(read):
    table = read(["#Name a b c", *(f"LH_{i} {row}" for i, row in enumerate(rows(" ")))])
    assert (table.names, table.text_columns) == (("Name", "a", "b", "c"), (0,))
    np.testing.assert_array_equal(table.values[:, 1:], VALUES)


def test_quoted_text_may_hold_the_separator(read):
    table = read(['a,b,c,"note, long"', *(f'{row},"x, ""y"" #1"' for row in rows())])
    assert table.names[3] == "note, long"
    np.testing.assert_array_equal(table.values[:, :3], VALUES)


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("missing", ["", "NA", "nan", "#N/A", "#NAME?"])
@pytest.mark.parametrize("row", [0, 30, 59])
@pytest.mark.parametrize("column", [0, 1, 2])
def test_a_missing_cell_shifts_nothing(read, separator, missing, row, column):
    cells, expected = [line.split(",") for line in rows()], VALUES.copy()
    cells[row][column], expected[row, column] = missing, np.nan
    np.testing.assert_array_equal(read([separator.join(line) for line in ["abc", *cells]]).values, expected)


def test_fortran_leaves_out_the_letter_of_a_long_exponent(read):
    assert read(["0.25-300 0.5+101 1.0", *rows(" ")]).values[0].tolist() == [0.25e-300, 0.5e101, 1]


@pytest.mark.parametrize("kept", range(1, 38))
def test_a_last_line_cut_anywhere_is_dropped(read, kept):
    *whole, last = rows(" ", "{:.6e}")
    table = read([*whole, last[:kept]], end="")
    np.testing.assert_array_equal(table.values, VALUES[:-1])
    assert "line 60" in table.notes[0]


@pytest.mark.parametrize("number", ["{:.6e}", "{}", "{:.6f}"])
def test_a_whole_last_line_needs_no_newline(read, number):
    np.testing.assert_array_equal(read(rows(" ", number), end="").values, VALUES)


@pytest.mark.parametrize("at", [0, 1, 25, 58])
@pytest.mark.parametrize("junk", ["1.5 oops 2.5", "1.5 2.5", "1.5 2.5 3.5 4.5", "1.5 2.5-3.5 1", "1.5 ***** ****"])
@pytest.mark.parametrize("header", ["a b c", "# a b c"])
def test_junk_is_refused_with_its_line(read, monkeypatch, junk, at, header):
    monkeypatch.setattr(reading, "BLOCK_CHARACTERS", 200)
    lines = rows(" ")
    lines[at] = junk
    with pytest.raises(InvalidInputError, match=rf"table.txt: line {at + 2} "):
        read([header, *lines])


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["a,b", *rows()], "2 names for 3 columns"),
        (["# a b c d", *rows(" ")], "4 names for 3 columns"),
        (["a,b,c", "x,y,z", *rows()], "lines 1 and 2 could both be the header"),
        (["a\tb", *["1,234\t2,345"] * 5], "decimals or thousands"),
        (["a;b", *["1,5;2,5"] * 5, "1.234;2,5", "1,5;2,5"], "line 7 has '1.234'"),
        (["a,b,c", *rows()[:3], '1,"2,3', *rows()], "line 5 opens a quote"),
        (["a,b", *["1.5,12.5%"] * 5], "line 2"),
        (["only words", "in here"], "no rows of numbers"),
        ([""], "no rows of numbers"),
    ],
)
def test_what_is_ambiguous_is_refused(read, lines, cause):
    with pytest.raises(InvalidInputError, match=re.escape(cause)):
        _ = read(lines).names


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_other_encodings_are_refused(read, encoding):
    with pytest.raises(InvalidInputError, match="UTF-8"):
        read(["µ,b,c", *rows()], encoding=encoding)


def test_an_endless_line_is_refused(read):
    with pytest.raises(TooLargeError):
        read(["1 " * reading.MAX_LINE_CHARACTERS])


@settings(max_examples=60)
@given(
    values=arrays(float, st.tuples(st.integers(1, 30), st.integers(2, 5)), elements=st.floats()),
    separator=st.sampled_from(",;\t "),
    block=st.integers(5, 500),
)
def test_every_float_survives_being_written_and_read(tmp_path_factory, values, separator, block):
    path = tmp_path_factory.mktemp("table") / "table"
    np.savetxt(path, values, "%.17g", separator, header=separator.join("abcde"[: values.shape[1]]), comments="")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "BLOCK_CHARACTERS", block)
        np.testing.assert_array_equal(read_table(path).values, values)


def test_odd_cells_in_a_wide_table_keep_their_places(read):
    values = np.arange(5 * 70.0).reshape(5, 70) + 0.5
    cells = np.char.replace(values.astype(str), ".", ",")
    cells[3, 41], values[3, 41] = "NA", np.nan
    np.testing.assert_array_equal(read(map(";".join, cells)).values, values)
    cells[2, 69] = "1,5x"
    with pytest.raises(InvalidInputError, match="line 3 has '1,5x'"):
        read(map(";".join, cells))
