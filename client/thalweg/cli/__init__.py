"""The `thalweg` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import sys
from typing import Annotated

import typer

from thalweg.cli import demo, detect, estimators, jobs, servers, studies
from thalweg_service.errors import InvalidInputError, NotFoundError, ThalwegError, TooLargeError, UnavailableError

EXIT_CODES = {
    InvalidInputError: 2,
    TooLargeError: 2,
    NotFoundError: 2,
    FileNotFoundError: 2,
    UnavailableError: 3,
}

app = typer.Typer(
    help="Posterior degeneracies as equations, and neural estimators at the Bayes floor.",
    epilog="Exit codes: 0 done, 1 the work failed, 2 bad input, 3 a service cannot be reached, 130 interrupted.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (demo, detect, estimators, studies, jobs, servers):
    app.add_typer(commands.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"thalweg {version('thalweg')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    # httpx would import its own command line, and with it Click, Rich and Pygments. It does without if it cannot.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    try:
        app()
    except (ThalwegError, OSError) as error:
        print(f"thalweg: {error}", file=sys.stderr)
        sys.exit(EXIT_CODES.get(type(error), 1))
