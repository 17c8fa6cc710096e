"""Commands that run studies."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from thalweg.cli.connecting import InferenceService
from thalweg.cli.options import Seed, given, grouped
from thalweg.cli.output import ReportOutput
from thalweg_service.ids import is_id

if TYPE_CHECKING:
    from thalweg.inference import StudyKind

app = typer.Typer()


def _checked_id(id: str) -> str:
    if not is_id(id):
        raise typer.BadParameter("Studies run in the service. Start `thalweg serve`, and train there for an id.")
    return id


EstimatorId = Annotated[str, typer.Argument(help="As `thalweg estimators` lists it.", callback=_checked_id)]


@app.command()
@grouped
def evaluate(
    *,
    estimator: EstimatorId,
    dataset: Annotated[str | None, typer.Option(help="Test on this data set, not the estimator's own.")] = None,
    seed: Seed = 0,
    output: ReportOutput,
    service: InferenceService,
) -> None:
    """Measure an estimator's error, coverage and bias."""
    _run("evaluation", given(estimator_id=estimator, dataset_id=dataset, seed=seed), service, output)


@app.command()
@grouped
def saliency(*, estimator: EstimatorId, seed: Seed = 0, output: ReportOutput, service: InferenceService) -> None:
    """Show which scales an estimator uses.

    Writes saliency.html.
    """
    _run("saliency", {"estimator_id": estimator, "seed": seed}, service, output, "saliency.html")


@app.command()
@grouped
def reproduce(*, seed: Seed = 0, output: ReportOutput, service: InferenceService) -> None:
    """Run every analysis of the paper, beside its numbers.

    The paper is Villaescusa-Navarro et al. (2022, ApJ 928, 44). This takes minutes, and writes reproduction.html.
    """
    _run("reproduction", {"seed": seed}, service, output, "reproduction.html")


def _run(
    kind: StudyKind,
    options: dict[str, Any],
    service: InferenceService,
    output: ReportOutput,
    default_report: str | None = None,
) -> None:
    with service.client() as client:
        study = client.inference.run_study(kind, **options)
        output.deliver(study, {"id": study.id, **study.result}, study, default_report)
