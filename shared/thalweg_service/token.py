"""The bearer token that keeps other users of a shared machine out."""

import secrets

from thalweg_service.errors import UnavailableError
from thalweg_service.files import create_once
from thalweg_service.settings import Settings


def find_token(settings: Settings) -> str | None:
    if settings.token:
        return settings.token.get_secret_value().strip()
    path = settings.data_dir / "token"
    return path.read_text().strip() if path.exists() else None


def ensure_token(settings: Settings) -> str:
    """The token, made now if there is none yet."""
    path = settings.data_dir / "token"
    if token := find_token(settings) or create_once(path, secrets.token_hex(32)):
        return token
    raise UnavailableError(f"The token file {path} is empty. Delete it, and a new token will be made.")
