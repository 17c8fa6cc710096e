"""The `thalweg` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import sys

import typer

from thalweg.cli import servers
from thalweg_service.errors import ThalwegError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.add_typer(servers.app)


def main() -> None:
    try:
        app()
    except ThalwegError as error:
        print(f"thalweg: {error}", file=sys.stderr)
        sys.exit(1)
