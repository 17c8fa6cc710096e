"""Endpoints that take observations, as JSON or as a .npy body, and answer at once."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
import orjson
from fastapi import Request, Response
from numpy.typing import NDArray

from thalweg_inference import arrays
from thalweg_inference.queries import Observations
from thalweg_service.errors import InvalidInputError
from thalweg_service.http.guards import UNCOUNTED_BYTES, allow_body
from thalweg_service.http.offload import in_process, in_thread, turns_to_read
from thalweg_service.schema import Record, user_input

NPY, NPZ = "application/x-npy", "application/x-npz"
FILE = {"schema": {"type": "string", "format": "binary"}}
MAX_NPY_BYTES = 2**30
MAX_JSON_BYTES = 2**26


class PosteriorSamples(Record):
    """A body for the degeneracy service's POST /v1/samples, as it stands."""

    samples: list[list[float]]
    param_names: list[str]
    notes: list[str]
    """The warnings that an estimate would carry."""


class GroupedSamples(PosteriorSamples):
    groups: list[int]
    """For each row, the observation whose posterior it is from, counting from 0."""


def takes(model: type[Observations], example: dict[str, Any], **known_schemas: str) -> dict[str, Any]:
    """The `openapi_extra` of such an endpoint. `known_schemas` says where the spec describes any nested option."""
    schema = model.model_json_schema()
    schema.pop("$defs", None)
    schema["properties"] |= {name: {"$ref": address} for name, address in known_schemas.items()}
    content = {"application/json": {"schema": schema, "example": example}, NPY: FILE}
    in_query = schema["properties"] | {name: {"type": "string", "description": "As JSON."} for name in known_schemas}
    parameters = [
        {"name": name, "in": "query", "description": "Only with a .npy body.", "schema": option}
        for name, option in in_query.items()
        if name != "data"
    ]
    responses = {"200": {"content": {NPZ: FILE}}}
    return {"requestBody": {"required": True, "content": content}, "parameters": parameters, "responses": responses}


async def answer[Body: Observations](
    request: Request, model: type[Body], compute: Callable[[NDArray[Any], Body], dict[str, Any]]
) -> Response:
    """Reply with what `compute` makes of the observations and the options. It may return NumPy arrays."""
    is_npy = request.headers.get("content-type", "").startswith((NPY, "application/octet-stream"))
    allow_body(request, MAX_NPY_BYTES if is_npy else MAX_JSON_BYTES)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk

    query, parsed = dict(request.query_params), None
    if not is_npy and len(body) > UNCOUNTED_BYTES:
        parsed = await in_process(request, turns_to_read(len(body)), _from_json, body, query, model)

    def reply() -> Response:
        result = compute(*parsed or (_from_npy if is_npy else _from_json)(body, query, model))
        return _as_npz(result) if request.headers.get("accept") == NPZ else as_json(result)

    return await in_thread(request, reply)


def as_json(result: dict[str, Any]) -> Response:
    return Response(orjson.dumps(result, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json")


def _as_npz(result: dict[str, Any]) -> Response:
    """An array for each field. Those of a nested object are named `object.field`."""
    flat: dict[str, Any] = {}
    for name, value in result.items():
        flat |= {f"{name}.{key}": each for key, each in value.items()} if isinstance(value, dict) else {name: value}
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **flat)
    return Response(file.getbuffer(), media_type=NPZ)


def _from_npy[Body: Observations](
    body: bytearray, query: dict[str, str], model: type[Body]
) -> tuple[NDArray[Any], Body]:
    with user_input():
        options = model.model_validate({"data": []} | query)
    return arrays.from_npy(np.frombuffer(body, np.uint8), "the body"), options


def _from_json[Body: Observations](
    body: bytearray, query: dict[str, str], model: type[Body]
) -> tuple[NDArray[Any], Body]:
    if query:
        raise InvalidInputError("with a JSON body, the options go in the body and not in the query")
    with user_input():
        options = model.model_validate_json(body)
    return arrays.from_lists(options.data, "`data`"), options.model_copy(update={"data": []})
