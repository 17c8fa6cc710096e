"""Formats that are not read, each refused by its name and with a way out."""

import re
from functools import partial

from thalweg_degeneracy.readers.files import File
from thalweg_degeneracy.readers.options import ReadOptions
from thalweg_degeneracy.readers.runs import Files, Kind, Run, grouped, of_one_format
from thalweg_degeneracy.samples import Draws
from thalweg_service.errors import InvalidInputError

_ZARR = "zarr is not read. Save the draws as netCDF 4, as ArviZ's to_netcdf does"
# The endings of names, the first bytes, and the reason.
_REFUSED = (
    (
        "pkl|pickle|p|dill|pt|joblib",
        rb"\x80[\x02-\x05]",
        "pickles can run code, so they are never opened. Save an .npz file",
    ),
    ("xlsx|xls|ods", rb"\xd0\xcf\x11\xe0", "workbooks are not read. Save the sheet as CSV"),
    ("fits", rb"SIMPLE  =", "FITS is not read. Save the table as CSV or HDF5"),
    ("rds|rdata|rda", rb"RDX\d\n", "R's own files are not read. Save the draws as CSV"),
    ("nc", rb"CDF[\x01\x02\x05]", "netCDF 3 is not read. Save it as netCDF 4, as ArviZ does"),
    ("mat", rb"MATLAB 5", "MATLAB's older files are not read. Save with -v7.3, or as CSV"),
    ("feather|arrow", rb"ARROW1|FEA1", "Feather and Arrow files are not read. Save the table as Parquet"),
    ("root", rb"root\x00", "ROOT files are not read. Save the tree as Parquet or CSV"),
    ("sqlite|db", rb"SQLite format", "SQLite databases are not read. Save the table as CSV"),
    ("asdf", rb"#ASDF", "ASDF is not read. Save the table as HDF5 or CSV"),
    ("7z|rar", rb"7z\xbc\xaf|Rar!", "7z and rar are not unpacked. Use zip, tar, gz or xz"),
    ("zarr", rb"(?!)", _ZARR),
)


def find(files: Files) -> list[Run]:
    if stores := grouped(files, r"(.*/|)(?:\.zgroup|\.zarray|\.zmetadata|zarr\.json)"):
        marks = stores[top := min(stores, key=len)]
        inside = [file for name, file in files.items() if name.startswith(top) and file.suffix in ("", ".json")]
        return [Run(top, marks[:1], inside, partial(_refuse, _ZARR), Kind.UNREADABLE, has_tables=True)]
    return of_one_format(files, _reason, lambda file, options: _refuse(_reason(file), file, options), Kind.UNREADABLE)


def _reason(file: File) -> str:
    head = file.head()
    fitting = (
        why for ends, start, why in _REFUSED if re.fullmatch(rf"\.({ends})", file.suffix) or re.match(start, head)
    )
    return next(fitting, "")


def _refuse(reason: str, file: File, options: ReadOptions) -> Draws:
    raise InvalidInputError(f"{reason}.")
