"""The kinds of file that a figure can be."""

from typing import Literal

ImageFormat = Literal["png", "svg", "pdf"]
IMAGE_TYPES: dict[ImageFormat, str] = {"png": "image/png", "svg": "image/svg+xml", "pdf": "application/pdf"}

OFFLINE = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
"""A content security policy under which a page runs no script and fetches nothing."""
