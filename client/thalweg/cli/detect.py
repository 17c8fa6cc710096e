"""`thalweg detect`: from a chain to its equations and their report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from thalweg.cli.connecting import BothServices
from thalweg.cli.options import DataDir, Seed, assignments, given, grouped, name_list
from thalweg.cli.output import AnalysisOutput
from thalweg_service.imports import importing

app = typer.Typer()


@dataclass(frozen=True)
class Search:
    params: Annotated[str | None, typer.Option(help="Search only these, as in omegam,H0,sigma8.")] = None
    coupling_depth: Annotated[int | None, typer.Option(help="Relate exactly this many parameters.")] = None
    log_mode: Annotated[bool, typer.Option("--log-mode", help="Search in logarithms.")] = False
    engine: Annotated[Literal["builtin", "pysr"] | None, typer.Option(help="What proposes equations.")] = None
    niterations: Annotated[int | None, typer.Option(help="Iterations of each PySR run.")] = None
    max_fits: Annotated[int | None, typer.Option(help="The most tuples of parameters to fit.")] = None
    seed: Seed = 0

    def options(self) -> dict[str, Any]:
        return given(**vars(self) | {"params": name_list(self.params)})


@dataclass(frozen=True)
class Reading:
    param_names: Annotated[str | None, typer.Option("--names", help="Of all the columns, with commas between.")] = None
    weight_column: Annotated[str | None, typer.Option(help="A name, a number from 1, or none.")] = None
    log_weight_column: Annotated[str | None, typer.Option(help="A name, or a number from 1.")] = None
    burn_in: Annotated[float | None, typer.Option(help="A fraction, or a count of rows, of each chain.")] = None
    thin: Annotated[int | None, typer.Option(help="Keep one row in this many.")] = None
    periods: Annotated[
        list[str] | None, typer.Option("--period", help="Of an angle. Repeatable.", metavar="NAME=X")
    ] = None
    run: Annotated[str | None, typer.Option(help="Which run to read, if the files hold several.")] = None

    def options(self) -> dict[str, Any]:
        return given(**vars(self) | {"param_names": name_list(self.param_names), "periods": assignments(self.periods)})


@app.command(short_help="Find a chain's degeneracies. Needs no server.")
@grouped
def detect(
    chain: Annotated[list[Path], typer.Argument(help="Files, a folder, or a GetDist root.")],
    search: Search,
    reading: Reading,
    output: AnalysisOutput,
    url: Annotated[str | None, typer.Option(help="Use the degeneracy service at this address.", metavar="URL")] = None,
    data_dir: DataDir = None,
) -> None:
    """Print a chain's degeneracies as equations, and write CHAIN-report.html. Needs no server."""
    title = chain[0].resolve().stem
    report = f"{title}-report.html"
    if url is None:
        with importing():
            from thalweg.in_process import detect_here

        here = detect_here(chain, reading.options(), search.options(), title)
        output.deliver(here, dict(here.result), here, report)
    else:
        with BothServices(degeneracy_url=url, data_dir=data_dir).client() as client:
            there = client.degeneracy.detect(chain, **reading.options(), **search.options())
            output.deliver(there, dict(there.result), there, report)
