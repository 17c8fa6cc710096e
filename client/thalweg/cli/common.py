"""Options and output that the commands share."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from thalweg_service.errors import InvalidInputError

if TYPE_CHECKING:
    from thalweg.client import Client

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
DataDir = Annotated[
    Path | None,
    typer.Option(help="The services' data folder, which holds their token.", file_okay=False, metavar="DIR"),
]
Url = Annotated[str | None, typer.Option(help="The service's address, if not that of `thalweg serve`.")]
Report = Annotated[Path | None, typer.Option(help="Write the HTML report here.", dir_okay=False, metavar="FILE")]


@contextmanager
def connected(
    data_dir: Path | None, inference_url: str | None = None, degeneracy_url: str | None = None
) -> Iterator["Client"]:
    from thalweg.client import Client

    with Client(inference_url, degeneracy_url, data_dir=data_dir) as client:
        try:
            yield client
        except KeyboardInterrupt as interrupt:
            print(*getattr(interrupt, "__notes__", []), file=sys.stderr)
            raise


def show(
    as_json: bool, document: dict[str, Any], text: object, report: Callable[[], Path | None] = lambda: None
) -> None:
    """Print the result, also when its report cannot be written."""
    from pydantic_core import to_json

    if not as_json:
        print(text, flush=True)
    path = None
    try:
        path = report()
    finally:
        if as_json:
            print(
                to_json(document | ({"report": path} if path else {}), fallback=lambda array: array.tolist()).decode()
            )
        elif path:
            print(f"Report: {path}")


def given(**options: Any) -> dict[str, Any]:
    """Leave out what the user did not set, so that the defaults live in one place."""
    return {name: value for name, value in options.items() if value not in (None, [], {})}


def name_list(text: str | None) -> list[str] | None:
    """Split at commas, except those inside a name such as theta[1,2]."""
    return [name.strip() for name in re.split(r",(?![^\[({]*[\])}])", text)] if text else None


def assignments(texts: list[str] | None) -> dict[str, float]:
    try:
        return {name: float(value) for name, value in (text.rsplit("=", 1) for text in texts or [])}
    except ValueError:
        raise InvalidInputError(f"Write each of {texts} as NAME=NUMBER.") from None
