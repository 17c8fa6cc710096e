"""Start studies."""

from typing import Annotated

from fastapi import APIRouter, Body, Response

from thalweg_inference.studies.evaluation import EvaluationRequest, check_evaluation
from thalweg_inference.studies.reproduction import ReproductionRequest
from thalweg_inference.studies.saliency import SaliencyRequest, check_saliency
from thalweg_inference.studies.subject import open_subject
from thalweg_inference.studies.sweep import SweepRequest
from thalweg_inference.studies.transfer import TransferRequest
from thalweg_inference.tasks import studies
from thalweg_service.http.context import Store
from thalweg_service.http.jobs import Submit, submits
from thalweg_service.ids import EXAMPLE_ID

_ESTIMATOR = Body(examples=[{"estimator_id": EXAMPLE_ID}])

router = APIRouter(prefix="/studies", tags=["studies"])


@router.post("/evaluation", summary="Test an estimator: error, coverage, bias and spread", **submits(studies.evaluate))
def start_evaluation(request: Annotated[EvaluationRequest, _ESTIMATOR], store: Store, submit: Submit) -> Response:
    check_evaluation(request, open_subject(store, request))
    return submit(studies.evaluate, request)


@router.post("/saliency", summary="Find which scales an estimator uses", **submits(studies.saliency))
def start_saliency(request: Annotated[SaliencyRequest, _ESTIMATOR], store: Store, submit: Submit) -> Response:
    check_saliency(request, open_subject(store, request))
    return submit(studies.saliency, request)


@router.post("/sweep", summary="Train on spectra up to each k_max, for each baryon setting", **submits(studies.sweep))
def start_sweep(
    request: Annotated[SweepRequest, Body(examples=[{"k_max": [0.1, 0.5, 1]}])], submit: Submit
) -> Response:
    return submit(studies.sweep, request)


@router.post("/transfer", summary="Train on each baryon setting, and test on each", **submits(studies.transfer))
def start_transfer(
    request: Annotated[TransferRequest, Body(examples=[{"simulator": {"kind": "field"}}])], submit: Submit
) -> Response:
    return submit(studies.transfer, request)


@router.post("/reproduction", summary="Run all the paper's analyses, beside its numbers", **submits(studies.reproduce))
def start_reproduction(
    request: Annotated[ReproductionRequest, Body(examples=[{"seed": 0}])], submit: Submit
) -> Response:
    return submit(studies.reproduce, request)
