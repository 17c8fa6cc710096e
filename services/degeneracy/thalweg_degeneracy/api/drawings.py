"""The report and figures of a finished job. Each is drawn when it is asked for, so that none slows the job."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import methodcaller
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Request, Response

from thalweg_service.http.offload import DRAWING, in_process
from thalweg_service.reporting.drawings import Drawings, FigureEntry
from thalweg_service.reporting.responses import (
    ANSWERS_WITH_IMAGE,
    ANSWERS_WITH_PAGE,
    FigureQuery,
    image_response,
    page_response,
)


@dataclass(frozen=True)
class Finished[Outputs: Drawings]:
    open: Callable[[], Outputs]
    """It reads the samples, in the process that calls it."""

    async def make[Made](self, request: Request, output: Callable[..., Made], *arguments: Any) -> Made:
        return await in_process(request, DRAWING, self._make, output, *arguments)

    def _make[Made](self, output: Callable[..., Made], *arguments: Any) -> Made:
        return output(self.open(), *arguments)


def add_drawing_routes(router: APIRouter, path: str, of: str, finished: Callable[..., Any], infix: str = "") -> None:
    """`finished` is the dependency that finds the job. `infix` sets the operations' ids apart."""
    found = Depends(finished)

    @router.get(f"{path}/report", name=f"get_{infix}report", summary=f"Get the report of {of}", **ANSWERS_WITH_PAGE)
    async def report(request: Request, job: Annotated[Any, found]) -> Response:
        """`id` is that of the job, which must have succeeded."""
        return page_response(await job.make(request, methodcaller("report")))

    @router.get(f"{path}/figures", name=f"list_{infix}figures", summary=f"List the figures of {of}")
    async def figures(request: Request, job: Annotated[Any, found]) -> list[FigureEntry]:
        return list(await job.make(request, methodcaller("figures")))

    @router.get(
        f"{path}/figures/{{name}}", name=f"get_{infix}figure", summary=f"Draw one figure of {of}", **ANSWERS_WITH_IMAGE
    )
    async def figure(
        request: Request,
        job: Annotated[Any, found],
        name: Annotated[str, Path(examples=["corner"])],
        query: Annotated[FigureQuery, Query()],
    ) -> Response:
        return image_response(await job.make(request, methodcaller("figure", name, query.format)), query.format)
