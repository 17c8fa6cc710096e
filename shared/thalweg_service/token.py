"""The bearer token that keeps other users of a shared machine out."""

import os
import secrets
import tempfile
from contextlib import suppress

from thalweg_service.errors import UnavailableError
from thalweg_service.settings import Settings


def find_token(settings: Settings) -> str | None:
    if settings.token:
        return settings.token.get_secret_value()
    path = settings.data_dir / "token"
    return path.read_text().strip() if path.exists() else None


def ensure_token(settings: Settings) -> str:
    """The token, made now if there is none yet."""
    if token := find_token(settings):
        return token
    path = settings.data_dir / "token"
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=settings.data_dir) as draft:
        draft.write(secrets.token_hex(32))
        draft.flush()
        os.fsync(draft.fileno())
        # Linking never overwrites, so services that start together agree on one token.
        with suppress(FileExistsError):
            os.link(draft.name, path)
    if token := find_token(settings):
        return token
    raise UnavailableError(f"The token file {path} is empty. Delete it, and a new token will be made.")
