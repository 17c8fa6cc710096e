"""Commands that make simulations and estimators, and use them."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from thalweg.cli.connecting import BothServices, InferenceService
from thalweg.cli.options import Force, IncludeNuisance, Limit, Seed, assignments, given, grouped
from thalweg.cli.output import AnalysisOutput, Keeping, Output, ReportOutput, check_is_new
from thalweg.cli.sources import EstimatorName, Physics, Setup, Suite, named_estimator
from thalweg.display import Summary

if TYPE_CHECKING:
    from thalweg.estimators import Estimator

app = typer.Typer()

Observations = Annotated[
    Path, typer.Argument(help="A .npy file, or a .npz file from `thalweg simulate`.", exists=True, dir_okay=False)
]


@app.command()
@grouped
def simulate(
    *,
    model: Annotated[str, typer.Argument(help="A toy model, such as spectrum or field.")],
    file: Annotated[Path, typer.Argument(help="A .npy file for the data, or .npz or .json with the parameters too.")],
    n: Annotated[int, typer.Option("-n", help="How many.")] = 1,
    at: Annotated[list[str] | None, typer.Option(help="Fix a parameter. Repeatable.", metavar="NAME=X")] = None,
    physics: Physics,
    seed: Seed = 0,
    force: Force = False,
    output: Output,
    service: InferenceService,
) -> None:
    """Simulate power spectra or density fields."""
    check_is_new(file, force)
    with service.workplace(model) as place:
        simulator = {"kind": model, **physics.settings()}
        place.inference.save_simulations(simulator, file, n=n, seed=seed, parameters=assignments(at))
    output.show(f"Wrote {n:,} simulation{'' if n == 1 else 's'} to {file}.", {"output": str(file), "n": n})


@app.command()
@grouped
def upload(
    *,
    data: Annotated[Path, typer.Argument(help="A .npy file of vectors or maps.", exists=True, dir_okay=False)],
    parameters: Annotated[Path, typer.Argument(help="A table, a row a simulation.", exists=True, dir_okay=False)],
    suite: Suite,
    output: Output,
    service: InferenceService,
) -> None:
    """Store a suite in the inference service, to train on."""
    with service.client() as client:
        dataset = client.inference.upload_dataset(data, parameters, **suite.options())
    output.show(dataset, dict(dataset))


@app.command(short_help="Train an estimator on a toy model or a suite.")
@grouped
def train(
    *,
    source: Annotated[
        str, typer.Argument(help="A toy model such as spectrum, a suite's data file, or ids from `thalweg upload`.")
    ],
    setup: Setup,
    seed: Seed = 0,
    keeping: Keeping,
    output: ReportOutput,
    service: InferenceService,
) -> None:
    """Train an estimator, and test it.

    If your inference service is running, that does the work and keeps the estimator. Otherwise it is saved as
    SOURCE.safetensors, or under the name given to --save.
    """
    chosen = setup.chosen(source)
    with service.workplace(source) as place:
        file = keeping.file(Path(f"{Path(source).stem}.safetensors") if place.is_here else None)
        estimator = place.inference.train(chosen, setup.parameters, seed=seed, **setup.options())
        saved = {"estimator": estimator.save(file)} if file else {}
        output.deliver(estimator, dict(estimator.description) | {"notes": estimator.notes}, estimator, saved=saved)


@app.command()
@grouped
def estimators(*, limit: Limit = 20, output: Output, service: InferenceService) -> None:
    """List the inference service's newest estimators."""
    with service.client() as client:
        found = list(islice(client.inference.estimators(), limit))
    header = "id", "architecture", "infers", "trained on"
    table = Summary("Newest first." if found else "There are no estimators.", header, list(map(_row, found)))
    output.show(table.text(), {"items": [estimator.description for estimator in found]})


@app.command()
@grouped
def predict(estimator: EstimatorName, data: Observations, output: Output, service: InferenceService) -> None:
    """Estimate the parameters of observations.

    The first 20 rows are printed, or all of them with --json.
    """
    with service.workplace(estimator) as place:
        estimates = named_estimator(place.inference, estimator).predict(data)
    output.show(estimates, vars(estimates))


@app.command()
@grouped
def bridge(
    *,
    estimator: EstimatorName,
    data: Observations,
    n: Annotated[int | None, typer.Option("-n", help="How many posterior samples.")] = None,
    include_nuisance: IncludeNuisance = False,
    seed: Seed = 0,
    output: AnalysisOutput,
    services: BothServices,
) -> None:
    """Find the degeneracies in an observation's posterior.

    Writes bridge-report.html.
    """
    with services.workplace(estimator) as place:
        from thalweg.bridge import cross

        options = given(n=n, include_nuisance=include_nuisance, seed=seed)
        crossed = cross(place.inference, place.detect, named_estimator(place.inference, estimator), data, **options)
        document = {
            "found": crossed.found,
            "predicted": crossed.predicted,
            "analysis": crossed.analysis.result,
            "forecast": crossed.forecast,
        }
        output.deliver(crossed, document, crossed.analysis, "bridge-report.html")


def _row(estimator: Estimator) -> tuple[str, ...]:
    described = estimator.description
    simulator = described.simulator or {"kind": f"data set {described.dataset_id}"}
    settings = [f"{name}={simulator[name]}" for name in vars(Physics()) if simulator.get(name) is not None]
    trained_on = " ".join([simulator["kind"], *settings])
    return str(estimator.id), described.architecture, ", ".join(estimator.param_names), trained_on
