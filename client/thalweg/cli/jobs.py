"""`thalweg jobs` and `thalweg report`: the jobs of both services, as one list."""

import sys
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from thalweg.cli.connecting import BothServices
from thalweg.cli.options import Limit, grouped
from thalweg.cli.output import AnalysisOutput, Output
from thalweg.terminal import harmless
from thalweg_service.errors import InvalidInputError, NotFoundError, UnavailableError

if TYPE_CHECKING:
    from thalweg.client import Client
    from thalweg.jobs import Job, Jobs
    from thalweg.reports import Reported

app = typer.Typer()
jobs_app = typer.Typer(help="List, watch, cancel, retry and delete jobs.", no_args_is_help=True)
app.add_typer(jobs_app, name="jobs")

JobId = Annotated[str, typer.Argument(help="As in `thalweg jobs list`.")]


@jobs_app.command("list")
@grouped
def list_jobs(*, limit: Limit = 20, output: Output, services: BothServices) -> None:
    """List the newest jobs."""
    with services.client() as client:
        both = [job for jobs in _reachable(client) for job in islice(jobs.list(), limit)]
    newest = sorted(both, key=lambda job: job.id, reverse=True)[:limit]
    output.show("\n".join(map(_line, newest)) or "There are no jobs.", {"items": newest})


@jobs_app.command()
@grouped
def watch(id: JobId, output: Output, services: BothServices) -> None:
    """Follow a job until it ends."""
    with services.client() as client:
        jobs, job = _found(client, id)
        _show(jobs.wait(job), output)


@jobs_app.command()
@grouped
def cancel(id: JobId, output: Output, services: BothServices) -> None:
    """Cancel a job."""
    with services.client() as client:
        _show(_found(client, id).jobs.cancel(id), output)


@jobs_app.command()
@grouped
def retry(id: JobId, output: Output, services: BothServices) -> None:
    """Run a failed or cancelled job again."""
    with services.client() as client:
        _show(_found(client, id).jobs.retry(id), output)


@jobs_app.command()
@grouped
def delete(id: JobId, output: Output, services: BothServices) -> None:
    """Delete a job that has ended."""
    with services.client() as client:
        _found(client, id).jobs.delete(id)
    output.show(f"Deleted job {id}.", {"id": id})


@app.command()
@grouped
def report(
    id: Annotated[str, typer.Argument(help="Of an analysis, a comparison, an estimator or a study.")],
    output: AnalysisOutput,
    services: BothServices,
) -> None:
    """Write the report and figures of earlier work.

    Waits for a job that is still running, and writes ID-report.html.
    """
    with services.client() as client:
        work = _work(client, id)
        output.deliver(work, {"id": id}, work, f"{work.id}-report.html")


def _work(client: Client, id: str) -> Reported:
    try:
        _, job = _found(client, id)
    except NotFoundError:
        with suppress(NotFoundError):  # an estimator outlives its job, and an uploaded one never had any
            return client.inference.estimator(id)
        raise
    match job.kind:
        case "analysis":
            return client.degeneracy.analysis(job)
        case "comparison":
            return client.degeneracy.comparison(job)
        case "training":
            return client.inference.estimator(job)
        case "pysr-fit":
            raise InvalidInputError(f"Job {id} is a part of an analysis, and has no report of its own.")
        case _:
            return client.inference.study(job)


class _Found(NamedTuple):
    jobs: Jobs
    """Of the service that has it."""
    job: Job


def _found(client: Client, id: str) -> _Found:
    for jobs in _reachable(client):
        with suppress(NotFoundError):
            return _Found(jobs, jobs.get(id))
    raise NotFoundError(f"Neither service has a job with the id {id!r}.")


def _reachable(client: Client) -> list[Jobs]:
    """The jobs of each service that answers. It is an error only if neither does."""
    answering, errors = [], []
    for jobs in (client.inference.jobs, client.degeneracy.jobs):
        try:
            next(jobs.list("queued"), None)
            answering.append(jobs)
        except UnavailableError as error:
            errors.append(error)
    if not answering:
        raise errors[0]
    for unanswered in errors:
        print(harmless(f"thalweg: {unanswered}"), file=sys.stderr)
    return answering


def _show(job: Job, output: Output) -> None:
    output.show(_line(job), dict(job))


def _line(job: Job) -> str:
    remark = job.error.detail if job.error else job.progress.message
    when = job.created_at.astimezone()
    return f"{job.id}  {when:%Y-%m-%d %H:%M}  {job.kind:12}  {job.state:9}  {job.progress.fraction:4.0%}  {remark}"
