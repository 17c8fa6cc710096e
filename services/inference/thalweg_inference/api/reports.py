"""Figures and reports, drawn when they are asked for. Matplotlib is imported then too."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Response

from thalweg_inference import shelves
from thalweg_inference.studies.evaluation import fresh_examples
from thalweg_inference.studies.subject import SubjectRequest, open_subject
from thalweg_inference.tasks import studies
from thalweg_service.errors import NotFoundError
from thalweg_service.http.context import Jobs, Store
from thalweg_service.http.jobs import Id
from thalweg_service.reporting.responses import (
    ANSWERS_WITH_IMAGE,
    ANSWERS_WITH_PAGE,
    FigureEntry,
    FigureQuery,
    image_response,
    page_response,
)

if TYPE_CHECKING:
    from thalweg_service.reporting.page import Page

router = APIRouter(tags=["reports"])


def _estimator_page(id: Id, store: Store) -> "Page":
    from thalweg_inference.report.pages import estimator_page

    description = shelves.estimators(store).get(id)
    try:
        subject = open_subject(store, SubjectRequest(estimator_id=id))
    except NotFoundError:
        return estimator_page(description, None)
    return estimator_page(description, lambda: fresh_examples(subject))


def _study_page(id: Id, jobs: Jobs) -> "Page":
    from thalweg_inference.report import pages, paper

    makers: list[tuple[Any, Callable[..., Page]]] = [
        (studies.evaluate, pages.evaluation_page),
        (studies.saliency, pages.saliency_page),
        (studies.sweep, pages.sweep_page),
        (studies.transfer, pages.transfer_page),
        (studies.reproduce, paper.reproduction_page),
    ]
    kind = jobs.get(id).kind
    for task, make in makers:
        if task.kind == kind:
            return make(*jobs.outcome(task, id))
    raise NotFoundError(f"Job {id} is a {kind}, not a study. An estimator's report is at /v1/estimators/{{id}}/report.")


def _add_routes(prefix: str, noun: str, article: str, page_of: Callable[..., "Page"], example: str) -> None:
    page_dependency = Depends(page_of)

    @router.get(
        f"{prefix}/report", name=f"{noun}_report", summary=f"Get {article} {noun}'s report", **ANSWERS_WITH_PAGE
    )
    def report(page: Annotated[Any, page_dependency]) -> Response:
        return page_response(page.html())

    @router.get(f"{prefix}/figures", name=f"{noun}_figures", summary=f"List {article} {noun}'s figures")
    def figures(page: Annotated[Any, page_dependency]) -> list[FigureEntry]:
        return [FigureEntry(name=plot.name, caption=plot.caption) for plot in page.plots()]

    summary = f"Draw one of {article} {noun}'s figures"

    @router.get(f"{prefix}/figures/{{name}}", name=f"{noun}_figure", summary=summary, **ANSWERS_WITH_IMAGE)
    def figure(
        page: Annotated[Any, page_dependency],
        name: Annotated[str, Path(examples=[example])],
        query: Annotated[FigureQuery, Query()],
    ) -> Response:
        from thalweg_service.reporting.figures import plot_named

        return image_response(plot_named(page.plots(), name).render(query.format), query.format)


_add_routes("/estimators/{id}", "estimator", "an", _estimator_page, "calibration")
_add_routes("/studies/{id}", "study", "a", _study_page, "calibration")
