"""The `thalweg` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import sys

import typer

from thalweg.cli import demo, detect, inference, jobs, servers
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
for commands in (demo, detect, inference, servers):
    app.add_typer(commands.app)
app.add_typer(jobs.app, name="jobs")


def main() -> None:
    try:
        app()
    except (ThalwegError, OSError) as error:
        print(f"thalweg: {error}", file=sys.stderr)
        sys.exit(EXIT_CODES.get(type(error), 1))
