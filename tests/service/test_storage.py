"""Shelves, the token file and the database's schema."""

import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.service.toy.service import Square, squares
from thalweg_service.errors import NotFoundError
from thalweg_service.files import replacing
from thalweg_service.jobs.database import metadata, open_database
from thalweg_service.paging import PageQuery
from thalweg_service.settings import Settings
from thalweg_service.token import ensure_token, find_token


def add(shelf, value, id=None):
    with shelf.draft(id) as draft:
        draft.commit(Square(value=value, runs=1))
    return draft.id


def test_a_draft_that_is_not_committed_leaves_nothing(tmp_path):
    with squares(tmp_path).draft() as draft:
        (draft.folder / "half").write_text("written")
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_the_first_commit_under_an_id_stays_until_it_is_deleted(tmp_path):
    shelf = squares(tmp_path)
    id = add(shelf, 1)
    add(shelf, 2, id)
    assert shelf.get(id).value == 1
    shelf.delete(id)
    with pytest.raises(NotFoundError):
        shelf.get(id)
    assert list((tmp_path / "squares").iterdir()) == []


@pytest.mark.parametrize("id", ["", ".", "..", "../squares", "/", "a\0"])
def test_an_id_is_never_a_path(tmp_path, id):
    add(squares(tmp_path), 1)
    with pytest.raises(NotFoundError):
        squares(tmp_path).folder(id)


@settings(max_examples=15)
@given(count=st.integers(0, 7), limit=st.integers(1, 4))
def test_pages_hold_everything_once_newest_first(tmp_path_factory, count, limit):
    shelf = squares(tmp_path_factory.mktemp("store"))
    for value in range(count):
        add(shelf, value)
    pages = [shelf.page(PageQuery(limit=limit))]
    while pages[-1].next:
        pages.append(shelf.page(PageQuery(limit=limit, before=pages[-1].next)))
    assert [entry.value for page in pages for entry in page.items] == list(reversed(range(count)))


def test_a_failed_replacement_keeps_the_old_file(tmp_path):
    def fail_half_way(path):
        with replacing(path) as draft:
            draft.write_text("ne")
            raise OSError("the disk is full")

    (path := tmp_path / "checkpoint").write_text("old")
    with pytest.raises(OSError, match="full"):
        fail_half_way(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_services_that_start_together_agree_on_one_private_token(tmp_path):
    settings = Settings(data_dir=tmp_path / "data")
    assert find_token(settings) is None
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(ensure_token, [settings] * 8)) == {find_token(settings)}
    assert stat.S_IMODE((settings.data_dir / "token").stat().st_mode) == 0o600
    assert stat.S_IMODE(settings.store("toy").stat().st_mode) == 0o700


def test_the_environment_overrides_the_token_file(tmp_path, monkeypatch):
    ensure_token(Settings(data_dir=tmp_path))
    monkeypatch.setenv("THALWEG_TOKEN", "chosen")
    assert ensure_token(Settings(data_dir=tmp_path)) == "chosen"


def test_the_migrations_make_the_schema_that_the_code_uses(tmp_path):
    with open_database(Settings(data_dir=tmp_path), "toy").connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
