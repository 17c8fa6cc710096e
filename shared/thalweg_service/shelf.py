"""Stored things of one kind. Each is a folder, which appears and disappears whole by a rename."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from thalweg_service.errors import NotFoundError
from thalweg_service.files import sync, temporary_folder
from thalweg_service.ids import is_id, new_id
from thalweg_service.paging import Page, PageQuery
from thalweg_service.reserve import with_reserve

ENTRY_FILE = "entry.json"


@dataclass(frozen=True)
class Draft[Entry: BaseModel]:
    id: str
    folder: Path
    destination: Path

    def commit(self, entry: Entry) -> Entry:
        """Put the folder on the shelf. If a replayed job has used this id before, that one stays and is returned."""
        (self.folder / ENTRY_FILE).write_text(entry.model_dump_json(), encoding="utf-8")
        for path in [*self.folder.rglob("*"), self.folder]:
            sync(path)
        self.destination.parent.mkdir(exist_ok=True)
        if self.destination.exists():
            return entry.model_validate_json((self.destination / ENTRY_FILE).read_bytes())
        self.folder.rename(self.destination)
        sync(self.destination.parent)
        return entry


@dataclass(frozen=True)
class Shelf[Entry: BaseModel]:
    store: Path
    name: str
    entry_type: type[Entry]
    """What the API says about one thing, without opening its files."""

    @contextmanager
    def draft(self, id: str | None = None) -> Iterator[Draft[Entry]]:
        """An empty folder to fill and commit. Without a commit, nothing is kept."""
        id = id or new_id()
        with temporary_folder(self.store) as parent:
            (parent / id).mkdir()
            yield Draft(id, parent / id, self.store / self.name / id)

    def __contains__(self, id: str) -> bool:
        return is_id(id) and (self.store / self.name / id).is_dir()

    def folder(self, id: str) -> Path:
        if id not in self:
            raise NotFoundError(f"Nothing among the {self.name} has the id {id!r}.")
        return self.store / self.name / id

    def get(self, id: str) -> Entry:
        return self.entry_type.model_validate_json((self.folder(id) / ENTRY_FILE).read_bytes())

    def page(self, query: PageQuery) -> Page[Entry]:
        stored = sorted((path.name for path in self.store.glob(f"{self.name}/*") if is_id(path.name)), reverse=True)
        ids, next_page = query.split([id for id in stored if query.before is None or id < query.before])
        entries = []
        for id in ids:
            with suppress(NotFoundError, FileNotFoundError):  # deleted since the listing
                entries.append(self.get(id))
        return Page(items=entries, next=next_page)

    def delete(self, id: str) -> None:
        folder = self.folder(id)
        shutil.rmtree(with_reserve(self.store.parent, lambda: folder.rename(folder.with_suffix(".deleted"))))
