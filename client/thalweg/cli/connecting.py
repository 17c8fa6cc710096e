"""Where a command finds the services."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from thalweg.cli.options import DataDir
from thalweg_service.imports import importing

if TYPE_CHECKING:
    from thalweg.client import Client

Url = Annotated[str | None, typer.Option(help="The service's address, if not that of `thalweg serve`.", metavar="URL")]


@dataclass(frozen=True)
class BothServices:
    inference_url: Url = None
    degeneracy_url: Url = None
    data_dir: DataDir = None

    @contextmanager
    def client(self) -> Iterator["Client"]:
        with importing():
            from thalweg.client import Client

        with Client(self.inference_url, self.degeneracy_url, data_dir=self.data_dir) as client:
            try:
                yield client
            except KeyboardInterrupt as interrupt:
                print(*getattr(interrupt, "__notes__", []), file=sys.stderr)
                raise


@dataclass(frozen=True)
class InferenceService:
    url: Url = None
    data_dir: DataDir = None

    def client(self) -> AbstractContextManager["Client"]:
        return BothServices(inference_url=self.url, data_dir=self.data_dir).client()
