"""Users' own simulations: upload, list, inspect and delete."""

import math
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool

from thalweg_inference import arrays, shelves
from thalweg_inference.datasets.files import Table, read_file
from thalweg_inference.datasets.intake import SuiteOptions, store_suite
from thalweg_inference.shelves import StoredDataset
from thalweg_service.errors import InvalidInputError
from thalweg_service.files import temporary_folder
from thalweg_service.forms import form_options
from thalweg_service.http.context import Store
from thalweg_service.http.guards import allow_body
from thalweg_service.http.jobs import Id
from thalweg_service.paging import Page, PageQuery
from thalweg_service.schema import Strict, user_input
from thalweg_service.uploads import Upload, is_multipart, receive_upload

MAX_UPLOAD_BYTES = 2**38
MAX_JSON_BYTES = 2**26
FILE_FIELDS = {
    "data": "A .npy file with an observation to a row. Vectors may also come as a text table.",
    "parameters": "A text table or a .npy file, with a simulation to a row.",
}

router = APIRouter(prefix="/datasets", tags=["datasets"])


class SuiteBody(SuiteOptions):
    """A small suite as nested lists."""

    data: list[Any]
    parameters: list[Any]


def _request_body() -> dict[str, Any]:
    form = SuiteOptions.model_json_schema()
    files = {name: {"type": "string", "format": "binary", "description": text} for name, text in FILE_FIELDS.items()}
    slopes = [step / 60 for step in range(60)]
    example = {
        "data": [[round(slope * x + 0.1 * math.sin(1e3 * slope * x), 3) for x in (1, 2, 3)] for slope in slopes],
        "parameters": [[round(slope, 3)] for slope in slopes],
        "param_names": ["slope"],
    }
    content = {
        "multipart/form-data": {
            "schema": form | {"properties": files | form["properties"], "required": [*files]},
            "encoding": {"priors": {"contentType": "application/json"}},
        },
        "application/json": {"schema": SuiteBody.model_json_schema(), "example": example},
    }
    return {"requestBody": {"required": True, "content": content}}


@router.post("", summary="Upload a suite of simulations", status_code=201, openapi_extra=_request_body())
async def upload_dataset(request: Request, no_query: Annotated[Strict, Query()], store: Store) -> StoredDataset:
    """The reply says what was understood and assumed. Train on it with POST /v1/estimators."""
    if not is_multipart(request):
        allow_body(request, MAX_JSON_BYTES)
        return await run_in_threadpool(_from_json, store, await request.body())
    with temporary_folder(store) as folder:
        upload = await receive_upload(request, folder, MAX_UPLOAD_BYTES, FILE_FIELDS)
        return await run_in_threadpool(_from_files, store, upload)


@router.get("", summary="List data sets, newest first")
def list_datasets(query: Annotated[PageQuery, Query()], store: Store) -> Page[StoredDataset]:
    return shelves.datasets(store).page(query)


@router.get("/{id}", summary="Say what was understood of a data set")
def get_dataset(id: Id, store: Store) -> StoredDataset:
    return shelves.datasets(store).get(id)


@router.delete("/{id}", summary="Delete a data set; its estimators stay", status_code=204)
def delete_dataset(id: Id, store: Store) -> None:
    shelves.datasets(store).delete(id)


def _from_json(store: Path, content: bytes) -> StoredDataset:
    with user_input():
        body = SuiteBody.model_validate_json(content)
    data, parameters = arrays.from_lists(body.data, "`data`"), arrays.from_lists(body.parameters, "`parameters`")
    return _store(store, Table(data), Table(parameters), body)


def _from_files(store: Path, upload: Upload) -> StoredDataset:
    options = form_options(SuiteOptions, upload.fields, json_fields=("priors",))
    return _store(store, _only_file(upload, "data"), _only_file(upload, "parameters"), options)


def _only_file(upload: Upload, field: str) -> Table:
    names = upload.file_fields.get(field, [])
    if len(names) != 1:
        raise InvalidInputError(f"send one file in the field `{field}`; got {len(names)}")
    return read_file(upload.files[names[0]], names[0])


def _store(store: Path, data: Table, parameters: Table, options: SuiteOptions) -> StoredDataset:
    with shelves.datasets(store).draft() as draft:
        return draft.commit(StoredDataset(id=draft.id, **dict(store_suite(data, parameters, options, draft.folder))))
