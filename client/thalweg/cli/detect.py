"""`thalweg detect`: from a chain to its equations and their report."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from thalweg.cli.common import AsJson, DataDir, Seed, assignments, connected, given, name_list, show

if TYPE_CHECKING:
    from thalweg.degeneracy import Analysis
    from thalweg.in_process import LocalAnalysis

app = typer.Typer()


@app.command()
def detect(
    chain: Annotated[list[Path], typer.Argument(help="Files, a folder, or a GetDist root.")],
    params: Annotated[str | None, typer.Option(help="Search only these, as in omegam,H0,sigma8.")] = None,
    coupling_depth: Annotated[int | None, typer.Option(help="Relate exactly this many parameters.")] = None,
    log_mode: Annotated[bool, typer.Option("--log-mode", help="Search in logarithms.")] = False,
    engine: Annotated[str | None, typer.Option(help="builtin or pysr.")] = None,
    niterations: Annotated[int | None, typer.Option(help="Iterations of each PySR run.")] = None,
    max_fits: Annotated[int | None, typer.Option(help="The most tuples of parameters to fit.")] = None,
    seed: Seed = 0,
    names: Annotated[str | None, typer.Option(help="Names for all the columns, with commas between.")] = None,
    weight_column: Annotated[str | None, typer.Option(help="A name, a number from 1, or none.")] = None,
    log_weight_column: Annotated[str | None, typer.Option(help="A name, or a number from 1.")] = None,
    burn_in: Annotated[float | None, typer.Option(help="A fraction, or a count of rows, of each chain.")] = None,
    thin: Annotated[int | None, typer.Option(help="Keep one row in this many.")] = None,
    period: Annotated[list[str] | None, typer.Option(help="Of an angle. Repeatable.", metavar="NAME=X")] = None,
    run: Annotated[str | None, typer.Option(help="Which run to read, if the files hold several.")] = None,
    report: Annotated[
        Path | None, typer.Option(help="Where to write the report.  [default: CHAIN-report.html]", metavar="FILE")
    ] = None,
    no_report: Annotated[bool, typer.Option("--no-report", help="Print the equations only.")] = False,
    figures: Annotated[
        Path | None, typer.Option(help="Also write each figure here, as PDF.", file_okay=False, metavar="DIR")
    ] = None,
    url: Annotated[str | None, typer.Option(help="Use the degeneracy service at this address.")] = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Find a chain's degeneracies. Needs no server."""
    reading = given(
        param_names=name_list(names),
        weight_column=weight_column,
        log_weight_column=log_weight_column,
        burn_in=burn_in,
        thin=thin,
        periods=assignments(period),
        run=run,
    )
    search = given(
        params=name_list(params),
        coupling_depth=coupling_depth,
        log_mode=log_mode,
        engine=engine,
        niterations=niterations,
        max_fits=max_fits,
        seed=seed,
    )
    title = chain[0].resolve().stem
    report = None if no_report else (report or Path(f"{title}-report.html")).absolute()
    for folder in filter(None, [report and report.parent, figures]):
        folder.mkdir(parents=True, exist_ok=True)
    if url is None:
        from thalweg.in_process import detect_here

        _deliver(detect_here(chain, reading, search, title), report, figures, as_json)
    else:
        with connected(data_dir, degeneracy_url=url) as client:
            samples = client.degeneracy.upload(chain, **reading)
            _deliver(client.degeneracy.analyse(samples, **search), report, figures, as_json)


def _deliver(analysis: "Analysis | LocalAnalysis", report: Path | None, figures: Path | None, as_json: bool) -> None:
    if figures:
        for name in analysis.figures():
            analysis.save_figure(name, figures / f"{name}.pdf")
    show(as_json, dict(analysis.result), analysis, lambda: report and analysis.save_report(report))
