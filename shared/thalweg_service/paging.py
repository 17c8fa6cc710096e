"""Lists, newest first, a page at a time."""

from pydantic import Field

from thalweg_service.ids import ID_PATTERN
from thalweg_service.schema import Record, Strict


class PageQuery(Strict):
    limit: int = Field(default=20, ge=1, le=100)
    before: str | None = Field(default=None, pattern=ID_PATTERN)
    """The `next` of the page before."""

    def split(self, ids: list[str]) -> tuple[list[str], str | None]:
        """The ids of this page, out of those that follow `before`, and where the next page starts."""
        return ids[: self.limit], ids[self.limit - 1] if len(ids) > self.limit else None


class Page[Item](Record):
    items: list[Item]
    next: str | None
    """Pass this as `before` for the next page. Null on the last page."""
