"""A progress bar for terminals and notebooks."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from typing import TYPE_CHECKING

from thalweg.terminal import harmless
from thalweg_service.progress import Progress, silent

if TYPE_CHECKING:
    from rich.console import Console

NOTEBOOK_SECONDS = 0.2


@contextmanager
def progress_bar(title: str, show: bool = True) -> Iterator[Progress]:
    """It draws only where somebody is looking, in a notebook or on standard error, and leaves no trace."""
    from rich.console import Console

    console = Console(stderr=True)
    if not (show and (console.is_terminal or console.is_jupyter)):
        yield silent
        return
    with _in_notebook(title) if console.is_jupyter else _in_terminal(title, console) as progress:
        yield progress


@contextmanager
def _in_terminal(title: str, console: Console) -> Iterator[Progress]:
    from rich import progress

    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[message]}", markup=False),
    )
    with progress.Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task(title, total=1, message="")
        yield lambda fraction, message: bar.update(task, completed=fraction, message=harmless(message))


@contextmanager
def _in_notebook(title: str) -> Iterator[Progress]:
    """Rich's own bar would need ipywidgets."""
    from IPython.display import DisplayHandle

    handle = DisplayHandle()
    handle.display({"text/html": ""}, raw=True)
    drawn = 0.0

    def progress(fraction: float, message: str) -> None:
        nonlocal drawn
        if time.monotonic() - drawn > NOTEBOOK_SECONDS:
            drawn = time.monotonic()
            bar = f'{title} <progress value="{fraction:.3f}"></progress> <code>{escape(message)}</code>'
            handle.update({"text/html": bar}, raw=True)

    try:
        yield progress
    finally:
        handle.update({"text/html": ""}, raw=True)
