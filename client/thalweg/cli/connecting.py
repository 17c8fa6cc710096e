"""Where a command does its work: in this process, or in the services."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from thalweg.cli.options import DataDir
from thalweg.paths import is_estimator_file
from thalweg_service.errors import UnavailableError
from thalweg_service.ids import is_id
from thalweg_service.imports import importing

if TYPE_CHECKING:
    from thalweg.analyses import Detect
    from thalweg.client import Client
    from thalweg.training import BaseInference

Url = Annotated[str | None, typer.Option(help="The service's address, if not that of `thalweg serve`.", metavar="URL")]


class Workplace(NamedTuple):
    inference: BaseInference
    detect: Detect
    is_here: bool


@dataclass(frozen=True)
class BothServices:
    inference_url: Url = None
    degeneracy_url: Url = None
    data_dir: DataDir = None

    @contextmanager
    def client(self) -> Iterator[Client]:
        with importing():
            from thalweg.client import Client

        with Client(self.inference_url, self.degeneracy_url, data_dir=self.data_dir) as client:
            try:
                yield client
            except KeyboardInterrupt as interrupt:
                print(*getattr(interrupt, "__notes__", []), file=sys.stderr)
                raise

    @contextmanager
    def workplace(self, source: str) -> Iterator[Workplace]:
        """Ids go to the services, estimators' files are opened here, and other work goes to a service if one runs."""
        if is_estimator_file(Path(source)):
            yield _here()
            return
        with self.client() as client:
            is_served = all(map(is_id, source.split(","))) or client.finds_inference()
            yield Workplace(client.inference, client.degeneracy.detect, False) if is_served else _here()


@dataclass(frozen=True)
class InferenceService:
    url: Url = None
    data_dir: DataDir = None

    def client(self) -> AbstractContextManager[Client]:
        return BothServices(self.url, None, self.data_dir).client()

    def workplace(self, source: str) -> AbstractContextManager[Workplace]:
        return BothServices(self.url, None, self.data_dir).workplace(source)


@dataclass(frozen=True)
class DegeneracyService:
    url: Annotated[str | None, typer.Option(help="Use the degeneracy service at this address.", metavar="URL")] = None
    data_dir: DataDir = None

    @contextmanager
    def or_here(self) -> Iterator[Any]:
        """Either has `detect` and `compare`."""
        if self.url is None:
            with importing():
                from thalweg.in_process import degeneracy
            yield degeneracy
        else:
            with BothServices(None, self.url, self.data_dir).client() as client:
                yield client.degeneracy


def _here() -> Workplace:
    if not find_spec("torch"):
        raise UnavailableError("This needs torch, which is not installed, or the address of an inference service.")
    with importing():
        from thalweg.in_process.inference import InProcessInference

    return Workplace(InProcessInference(), _detect_here, True)


def _detect_here(*arguments: Any, **options: Any) -> Any:
    with DegeneracyService().or_here() as degeneracy:
        return degeneracy.detect(*arguments, **options)
