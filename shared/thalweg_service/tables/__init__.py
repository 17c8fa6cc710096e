"""Tables of numbers in text files, as programs and spreadsheets write them."""

from thalweg_service.tables.reading import read_table
from thalweg_service.tables.table import TextTable

__all__ = ["TextTable", "read_table"]
