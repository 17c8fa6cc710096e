"""Tables of numbers in text files, as programs and spreadsheets write them."""

from thalweg_service.tables.reading import TextTable, read_table

__all__ = ["TextTable", "read_table"]
