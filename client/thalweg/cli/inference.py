"""Commands that use the inference service."""

from pathlib import Path
from typing import Annotated, Any

import typer

from thalweg.cli.common import AsJson, DataDir, Report, Seed, Url, assignments, connected, given, name_list, show
from thalweg_service.errors import InvalidInputError

app = typer.Typer()

MODELS = "spectrum, field or lognormal"

Baryons = Annotated[str | None, typer.Option(help="none, con or dis.")]
KMax = Annotated[float | None, typer.Option(help="The largest wavenumber, in h/Mpc.")]
KPivot = Annotated[float | None, typer.Option(help="Where baryons set in, in h/Mpc.")]
Grid = Annotated[int | None, typer.Option(help="Pixels a side of a map.")]
EstimatorId = Annotated[str, typer.Argument(help="The id that `thalweg train` printed.")]
Observations = Annotated[Path, typer.Argument(help="A .npy file.", exists=True, dir_okay=False)]


@app.command()
def simulate(
    model: Annotated[str, typer.Argument(help=f"{MODELS}.")],
    output: Annotated[Path, typer.Argument(help="A .npy file for the data, or .npz with the parameters too.")],
    n: Annotated[int, typer.Option("-n", help="How many.")] = 1,
    at: Annotated[list[str] | None, typer.Option(help="Fix a parameter. Repeatable.", metavar="NAME=X")] = None,
    baryons: Baryons = None,
    k_max: KMax = None,
    k_pivot: KPivot = None,
    grid: Grid = None,
    seed: Seed = 0,
    url: Url = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Simulate power spectra or density fields."""
    simulator = given(kind=model, baryons=baryons, k_max=k_max, k_pivot=k_pivot, grid=grid)
    with connected(data_dir, url) as client:
        client.inference.save_simulations(simulator, output, n=n, seed=seed, parameters=assignments(at))
    show(as_json, {"output": str(output), "n": n}, f"Wrote {n:,} to {output}.")


@app.command()
def upload(
    data: Annotated[Path, typer.Argument(help="A .npy file of vectors or maps.", exists=True, dir_okay=False)],
    parameters: Annotated[Path, typer.Argument(help="A table, a row a simulation.", exists=True, dir_okay=False)],
    names: Annotated[str | None, typer.Option(help="Of the table's columns, with commas between.")] = None,
    per_simulation: Annotated[int | None, typer.Option(help="Observations to each row of the table.")] = None,
    url: Url = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Upload your own simulations, to train on."""
    from thalweg.display import Summary

    with connected(data_dir, url) as client:
        options = given(param_names=name_list(names), per_simulation=per_simulation)
        dataset = client.inference.upload_dataset(data, parameters, **options)
    title = f"Data set {dataset.id}: {dataset.n_simulations:,} simulations of {', '.join(dataset.param_names)}."
    show(as_json, dict(dataset), Summary(title, notes=dataset.notes).text())


@app.command()
def train(
    source: Annotated[str, typer.Argument(help=f"{MODELS}, or the id that `thalweg upload` printed.")],
    baryons: Baryons = None,
    k_max: KMax = None,
    k_pivot: KPivot = None,
    grid: Grid = None,
    params: Annotated[str | None, typer.Option(help="Of a data set: those to infer, with commas between.")] = None,
    architecture: Annotated[str | None, typer.Option(help="default, cnn, band_powers or paper.")] = None,
    max_seconds: Annotated[float | None, typer.Option(help="Stop after about this long.")] = None,
    max_samples: Annotated[int | None, typer.Option(help="Stop after this many simulations.")] = None,
    seed: Seed = 0,
    report: Report = None,
    url: Url = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Train an estimator, and test it."""
    from thalweg_service.ids import is_id

    model = given(baryons=baryons, k_max=k_max, k_pivot=k_pivot, grid=grid)
    if is_id(source) and model:
        raise InvalidInputError(f"A data set has no {' or '.join(model)} to set.")
    options = given(
        params=name_list(params), architecture=architecture, max_seconds=max_seconds, max_samples=max_samples, seed=seed
    )
    with connected(data_dir, url) as client:
        estimator = client.inference.train(source if is_id(source) else {"kind": source, **model}, **options)
        show(as_json, dict(estimator.description), estimator, lambda: report and estimator.save_report(report))


@app.command()
def predict(
    estimator: EstimatorId, data: Observations, url: Url = None, data_dir: DataDir = None, as_json: AsJson = False
) -> None:
    """Estimate the parameters of observations."""
    with connected(data_dir, url) as client:
        estimates = client.inference.estimator(estimator).predict(data)
    show(as_json, vars(estimates), estimates)


@app.command()
def evaluate(
    estimator: EstimatorId,
    dataset: Annotated[str | None, typer.Option(help="Test on this data set, not the estimator's own.")] = None,
    seed: Seed = 0,
    report: Report = None,
    url: Url = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Measure an estimator's error, coverage and bias."""
    _study("evaluation", given(estimator_id=estimator, dataset_id=dataset, seed=seed), report, url, data_dir, as_json)


@app.command()
def saliency(
    estimator: EstimatorId,
    seed: Seed = 0,
    report: Report = Path("saliency.html"),
    url: Url = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Show which scales an estimator uses."""
    _study("saliency", {"estimator_id": estimator, "seed": seed}, report, url, data_dir, as_json)


@app.command()
def reproduce(
    seed: Seed = 0,
    report: Report = Path("reproduction.html"),
    url: Url = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Run every analysis of the paper, beside its numbers."""
    _study("reproduction", {"seed": seed}, report, url, data_dir, as_json)


@app.command()
def bridge(
    estimator: EstimatorId,
    data: Observations,
    n: Annotated[int | None, typer.Option("-n", help="How many posterior samples.")] = None,
    include_nuisance: Annotated[bool, typer.Option("--include-nuisance", help="Search those parameters too.")] = False,
    seed: Seed = 0,
    report: Report = Path("bridge-report.html"),
    inference_url: Url = None,
    degeneracy_url: Url = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """Find the degeneracies in an observation's posterior."""
    with connected(data_dir, inference_url, degeneracy_url) as client:
        crossed = client.bridge(estimator, data, **given(n=n, include_nuisance=include_nuisance, seed=seed))
        document = {
            "found": crossed.found and vars(crossed.found),
            "predicted": crossed.predicted and vars(crossed.predicted),
            "analysis": crossed.analysis.result,
            "forecast": crossed.forecast,
        }
        show(as_json, document, crossed, lambda: report and crossed.analysis.save_report(report))


def _study(
    kind: Any, options: dict[str, Any], report: Path | None, url: str | None, data_dir: Path | None, as_json: bool
) -> None:
    with connected(data_dir, url) as client:
        study = client.inference.run_study(kind, **options)
        show(as_json, {"id": study.id, **study.result}, study, lambda: report and study.save_report(report))
