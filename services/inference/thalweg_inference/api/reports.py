"""Figures and reports, drawn in another process when they are asked for. Only that one imports Matplotlib."""

import pathlib
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Request, Response

from thalweg_inference.tasks import studies
from thalweg_service.errors import NotFoundError
from thalweg_service.http.context import Jobs, Store
from thalweg_service.http.jobs import Id
from thalweg_service.http.offload import DRAWING, in_process, preloading
from thalweg_service.reporting.drawings import FigureEntry, LazyPage
from thalweg_service.reporting.responses import (
    ANSWERS_WITH_IMAGE,
    ANSWERS_WITH_PAGE,
    FigureQuery,
    image_response,
    page_response,
)

if TYPE_CHECKING:
    from thalweg_service.reporting.page import Page

router = APIRouter(tags=["reports"], lifespan=preloading("thalweg_inference.report.pages"))

PageMaker = Callable[[], "Page"]


def _estimator(id: Id, store: Store) -> PageMaker:
    return partial(_estimator_page, store, id)


def _estimator_page(store: pathlib.Path, id: str) -> Page:
    from thalweg_inference.report.pages import stored_estimator_page

    return stored_estimator_page(store, id)


def _study(id: Id, jobs: Jobs) -> PageMaker:
    kind = jobs.get(id).kind
    tasks: list[Any] = [studies.evaluate, studies.saliency, studies.sweep, studies.transfer, studies.reproduce]
    for task in tasks:
        if task.kind == kind:
            return partial(_study_page, kind, *jobs.outcome(task, id))
    raise NotFoundError(f"Job {id} is a {kind}, not a study. An estimator's report is at /v1/estimators/{{id}}/report.")


def _study_page(kind: str, request: Any, result: Any) -> Page:
    from thalweg_inference.report import pages, paper

    makers: dict[str, Callable[..., Page]] = {
        studies.evaluate.kind: pages.evaluation_page,
        studies.saliency.kind: pages.saliency_page,
        studies.sweep.kind: pages.sweep_page,
        studies.transfer.kind: pages.transfer_page,
        studies.reproduce.kind: paper.reproduction_page,
    }
    return makers[kind](request, result)


def _add_routes(prefix: str, noun: str, article: str, page_of: Callable[..., PageMaker], example: str) -> None:
    page_dependency = Depends(page_of)

    @router.get(
        f"{prefix}/report", name=f"{noun}_report", summary=f"Get {article} {noun}'s report", **ANSWERS_WITH_PAGE
    )
    async def report(request: Request, page: Annotated[Any, page_dependency]) -> Response:
        return page_response(await in_process(request, DRAWING, LazyPage(page).report))

    @router.get(f"{prefix}/figures", name=f"{noun}_figures", summary=f"List {article} {noun}'s figures")
    async def figures(request: Request, page: Annotated[Any, page_dependency]) -> list[FigureEntry]:
        return await in_process(request, DRAWING, LazyPage(page).figures)

    summary = f"Draw one of {article} {noun}'s figures"

    @router.get(f"{prefix}/figures/{{name}}", name=f"{noun}_figure", summary=summary, **ANSWERS_WITH_IMAGE)
    async def figure(
        request: Request,
        page: Annotated[Any, page_dependency],
        name: Annotated[str, Path(examples=[example])],
        query: Annotated[FigureQuery, Query()],
    ) -> Response:
        image = await in_process(request, DRAWING, LazyPage(page).figure, name, query.format)
        return image_response(image, query.format)


_add_routes("/estimators/{id}", "estimator", "an", _estimator, "calibration")
_add_routes("/studies/{id}", "study", "a", _study, "calibration")
