"""`thalweg jobs`: the jobs of both services, as one list."""

import sys
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from thalweg.cli.common import AsJson, DataDir, Url, connected, show
from thalweg_service.errors import NotFoundError, UnavailableError

if TYPE_CHECKING:
    from thalweg.client import Client
    from thalweg.jobs import Job, Jobs

app = typer.Typer(help="List, watch, cancel, retry and delete jobs.", no_args_is_help=True)


@app.command("list")
def list_jobs(
    limit: Annotated[int, typer.Option(min=1, help="How many, from the newest.")] = 20,
    inference_url: Url = None,
    degeneracy_url: Url = None,
    data_dir: DataDir = None,
    as_json: AsJson = False,
) -> None:
    """List the newest jobs."""
    with connected(data_dir, inference_url, degeneracy_url) as client:
        both = [job for jobs in _reachable(client) for job in islice(jobs.list(), limit)]
    jobs = sorted(both, key=lambda job: job.id, reverse=True)[:limit]
    show(as_json, {"items": jobs}, "\n".join(map(_line, jobs)) or "There are no jobs.")


def _add_command(name: str, method: str, summary: str) -> None:
    @app.command(name, help=summary)
    def act_on_job(
        id: str,
        inference_url: Url = None,
        degeneracy_url: Url = None,
        data_dir: DataDir = None,
        as_json: AsJson = False,
    ) -> None:
        with connected(data_dir, inference_url, degeneracy_url) as client:
            for jobs in _reachable(client):
                try:
                    jobs.get(id)
                except NotFoundError:
                    continue
                job = getattr(jobs, method)(id)
                return show(as_json, dict(job or {"id": id}), _line(job) if job else f"Deleted job {id}.")
        raise NotFoundError(f"Neither service has a job with the id {id!r}.")


def _reachable(client: "Client") -> list["Jobs"]:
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
        print(f"thalweg: {unanswered}", file=sys.stderr)
    return answering


def _line(job: "Job") -> str:
    remark = job.error.detail if job.error else job.progress.message
    when = job.created_at.astimezone()
    return f"{job.id}  {when:%Y-%m-%d %H:%M}  {job.kind:12}  {job.state:9}  {job.progress.fraction:4.0%}  {remark}"


_add_command("watch", "wait", "Follow a job until it ends.")
_add_command("cancel", "cancel", "Cancel a job.")
_add_command("retry", "retry", "Run a failed or cancelled job again.")
_add_command("delete", "delete", "Delete a job that has ended.")
