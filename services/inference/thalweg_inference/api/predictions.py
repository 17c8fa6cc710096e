"""Use an estimator. These answer at once, from the API's own process."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import orjson
import torch
from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from thalweg_inference import arrays, shelves
from thalweg_inference.estimators.warnings import warnings_for
from thalweg_physics.simulators import SpectrumSimulator
from thalweg_service.errors import InvalidInputError, TooLargeError
from thalweg_service.http.context import Store
from thalweg_service.http.guards import allow_body
from thalweg_service.http.jobs import Id
from thalweg_service.schema import Strict, user_input

NPY = "application/x-npy"
MAX_NPY_BYTES = 2**30
MAX_JSON_BYTES = 2**26
MAX_OBSERVATIONS = 1_000_000
MAX_SAMPLES = 200_000

_SPECTRUM = (5 / np.sqrt(SpectrumSimulator().k)).round(3).tolist()

router = APIRouter(prefix="/estimators/{id}", tags=["estimators"])


class Observations(Strict):
    data: list[Any]
    """Nested lists of numbers: P(k) in each bin, the density contrast, or data as in the uploaded set."""


class SamplingOptions(Strict):
    n: int = Field(10_000, ge=1, le=MAX_SAMPLES)
    include_nuisance: bool = False
    """Also sample the marginalised parameters, such as those of baryons."""
    seed: int = Field(0, ge=0, lt=2**63)


class PosteriorRequest(SamplingOptions, Observations):
    pass


class Flagged(BaseModel):
    """The rows that the warnings are about."""

    near_edge: list[int]
    unfamiliar: list[int]


class Estimates(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    param_names: list[str]
    mean: list[list[float]]
    """A row for each observation, and a column for each parameter."""
    std: list[list[float]]
    warnings: list[str]
    flagged: Flagged


class PosteriorSamples(BaseModel):
    """A body for the degeneracy service's POST /v1/samples, as it stands."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    samples: list[list[float]]
    param_names: list[str]
    notes: list[str]
    """The warnings that a prediction would carry."""


def _json_or_npy(model: type[BaseModel], example: dict[str, Any]) -> dict[str, Any]:
    content = {
        "application/json": {"schema": model.model_json_schema(), "example": example},
        NPY: {"schema": {"type": "string", "format": "binary"}},
    }
    return {"requestBody": {"required": True, "content": content}}


@router.post(
    "/predict",
    summary="Estimate the parameters of a batch of observations",
    response_model=Estimates,
    openapi_extra=_json_or_npy(Observations, {"data": [_SPECTRUM]}),
)
async def predict(id: Id, request: Request, store: Store) -> Response:
    return await _answer(request, lambda body: _estimates(store, id, _parse(request, body, Observations)[0]))


@router.post(
    "/posterior",
    summary="Sample the joint posterior of one observation",
    description="With a .npy body, the options go in the query.",
    response_model=PosteriorSamples,
    openapi_extra=_json_or_npy(PosteriorRequest, {"data": _SPECTRUM, "n": 1000}),
)
async def posterior(id: Id, request: Request, query: Annotated[SamplingOptions, Query()], store: Store) -> Response:
    def sample(body: bytearray) -> dict[str, Any]:
        data, options = _parse(request, body, PosteriorRequest)
        return _samples(store, id, data, query.model_copy(update=options))

    return await _answer(request, sample)


async def _answer(request: Request, compute: Callable[[bytearray], dict[str, Any]]) -> Response:
    allow_body(request, MAX_NPY_BYTES if _is_npy(request) else MAX_JSON_BYTES)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
    content = await run_in_threadpool(lambda: orjson.dumps(compute(body), option=orjson.OPT_SERIALIZE_NUMPY))
    return Response(content, media_type="application/json")


def _is_npy(request: Request) -> bool:
    return request.headers.get("content-type", "").startswith((NPY, "application/octet-stream"))


def _parse(request: Request, body: bytearray, model: type[Observations]) -> tuple[NDArray[Any], dict[str, Any]]:
    """The observations, and any options that came with them."""
    if _is_npy(request):
        return arrays.from_npy(np.frombuffer(body, np.uint8), "the body"), {}
    with user_input():
        parsed = model.model_validate_json(body)
    return arrays.from_lists(parsed.data, "`data`"), parsed.model_dump(exclude={"data"}, exclude_unset=True)


def _estimates(store: Path, id: str, data: NDArray[Any]) -> dict[str, Any]:
    estimator = shelves.load_estimator(store, id)
    if len(data) > MAX_OBSERVATIONS:
        raise TooLargeError(f"a batch may have {MAX_OBSERVATIONS:,} observations; this has {len(data):,}")
    prediction = estimator.predict(estimator.checked(data))
    return {
        "param_names": estimator.problem.param_names,
        "mean": prediction.mean,
        "std": prediction.std,
        "warnings": warnings_for(prediction, estimator.problem),
        "flagged": {
            "near_edge": np.flatnonzero(prediction.near_edge.any(1)),
            "unfamiliar": np.flatnonzero(prediction.unfamiliar),
        },
    }


def _samples(store: Path, id: str, data: NDArray[Any], options: SamplingOptions) -> dict[str, Any]:
    estimator = shelves.load_estimator(store, id)
    if not estimator.network.has_joint:
        raise InvalidInputError("the `paper` architecture has no joint posterior; train a `default` or `cnn` estimator")
    observation, problem = estimator.checked(data), estimator.problem
    if len(observation) > 1:
        raise InvalidInputError(f"a posterior is of one observation; got {len(observation)}")
    notes = warnings_for(estimator.predict(observation), problem)
    names = problem.all_names if options.include_nuisance else problem.param_names
    samples = estimator.sample(observation, options.n, torch.Generator().manual_seed(options.seed))
    return {"samples": samples[0, :, : len(names)].contiguous().numpy(), "param_names": names, "notes": notes}
