"""Stored things of one kind. Each is a folder, which appears and disappears whole by a rename."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel

from thalweg_service.errors import NotFoundError
from thalweg_service.files import sync, temporary_folder
from thalweg_service.ids import is_id, new_id
from thalweg_service.paging import Page, PageQuery

Entry = TypeVar("Entry", bound=BaseModel)

ENTRY_FILE = "entry.json"


@dataclass(frozen=True)
class Draft(Generic[Entry]):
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
class Shelf(Generic[Entry]):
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

    def folder(self, id: str) -> Path:
        folder = self.store / self.name / id
        if not (is_id(id) and folder.is_dir()):
            raise NotFoundError(f"Nothing among the {self.name} has the id {id!r}.")
        return folder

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
        # A rename beside itself needs no new folder, so it works on a full disk.
        doomed = folder.rename(folder.with_suffix(".deleted"))
        shutil.rmtree(doomed)
