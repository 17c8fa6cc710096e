"""Commands that run the services."""

import sys
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from thalweg.cli.options import DataDir
from thalweg_service.errors import InvalidInputError, NotFoundError, UnavailableError

if TYPE_CHECKING:
    from thalweg_service.settings import Settings

app = typer.Typer()

LOOPBACK = "127.0.0.1"
NO_TORCH = "The inference service needs torch, which is not installed. It has no build for Intel Macs."


class ServiceName(StrEnum):
    INFERENCE = "inference"
    DEGENERACY = "degeneracy"

    @property
    def package(self) -> str:
        return f"thalweg_{self}"

    @property
    def is_installed(self) -> bool:
        return self is ServiceName.DEGENERACY or find_spec("torch") is not None


DEFAULT_PORTS = {ServiceName.INFERENCE: 8001, ServiceName.DEGENERACY: 8002}

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=1, max=65535)]


@app.command()
def serve(
    data_dir: DataDir = None,
    inference_port: Port = DEFAULT_PORTS[ServiceName.INFERENCE],
    degeneracy_port: Port = DEFAULT_PORTS[ServiceName.DEGENERACY],
    host: Host = LOOPBACK,
) -> None:
    """Start both services and their workers."""
    from thalweg_service.supervisor import supervise

    ports = {ServiceName.INFERENCE.package: inference_port, ServiceName.DEGENERACY.package: degeneracy_port}
    if not ServiceName.INFERENCE.is_installed:
        print(f"thalweg: {NO_TORCH} Only the degeneracy service starts.", file=sys.stderr)
        del ports[ServiceName.INFERENCE.package]
    supervise(ports, host, _settings(data_dir))


@app.command()
def api(
    service: ServiceName,
    data_dir: DataDir = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535)] = None,
    host: Host = LOOPBACK,
) -> None:
    """Start one service's API alone. Needs THALWEG_BROKER_URL."""
    from thalweg_service.node import run_node
    from thalweg_service.ports import reserve_port

    settings = _deployed_settings(service, data_dir)
    run_node(service.package, settings, listener=reserve_port(host, port or DEFAULT_PORTS[service]), work=False)


@app.command()
def worker(service: ServiceName, data_dir: DataDir = None) -> None:
    """Start a worker for one service. Needs THALWEG_BROKER_URL."""
    from thalweg_service.node import run_node

    run_node(service.package, _deployed_settings(service, data_dir), listener=None, work=True)


@app.command()
def token(data_dir: DataDir = None) -> None:
    """Print the token that the services ask for."""
    from thalweg_service.token import find_token

    settings = _settings(data_dir)
    if not (found := find_token(settings)):
        raise NotFoundError(f"{settings.data_dir} holds no token. Start `thalweg serve`, or give its --data-dir.")
    print(found)


def _settings(data_dir: Path | None) -> Settings:
    from thalweg_service.schema import user_input
    from thalweg_service.settings import Settings

    with user_input():
        return Settings(data_dir=data_dir) if data_dir else Settings()


def _deployed_settings(service: ServiceName, data_dir: Path | None) -> Settings:
    if not service.is_installed:
        raise UnavailableError(NO_TORCH)
    settings = _settings(data_dir)
    if settings.embedded:
        raise InvalidInputError("Set THALWEG_BROKER_URL to a Redis URL, or use `thalweg serve`, which needs none.")
    return settings
