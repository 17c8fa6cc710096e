"""Posterior samples: upload, list, inspect, download and delete."""

from pathlib import Path
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse

from thalweg_degeneracy.api.sample_bodies import UPLOAD_SPEC, samples_from_json
from thalweg_degeneracy.readers import ReadOptions
from thalweg_degeneracy.readers.storing import store_files
from thalweg_degeneracy.samples import load
from thalweg_degeneracy.samples.export import MEDIA_TYPES, TableFormat, table_bytes, table_columns
from thalweg_degeneracy.samples.shelf import StoredSamples, samples_shelf, store_samples
from thalweg_service.errors import InvalidInputError
from thalweg_service.files import temporary_folder
from thalweg_service.forms import from_form
from thalweg_service.http.context import Store
from thalweg_service.http.guards import allow_body
from thalweg_service.http.jobs import Id
from thalweg_service.paging import Page, PageQuery
from thalweg_service.schema import Strict
from thalweg_service.uploads import is_multipart, receive_upload

MAX_UPLOAD_BYTES = 16 * 2**30
MAX_JSON_BYTES = 256 * 2**20

router = APIRouter(prefix="/samples", tags=["samples"])
# Reading takes a few times the samples' own memory, so further uploads wait their turn.
_readers = CapacityLimiter(4)


class DownloadQuery(Strict):
    format: TableFormat = "csv"


@router.post("", status_code=201, summary="Upload posterior samples", openapi_extra=UPLOAD_SPEC)
async def upload_samples(request: Request, response: Response, store: Store) -> StoredSamples:
    """Send a JSON table, or the files that a sampler wrote. The reply says what was understood, dropped and assumed."""
    if request.query_params:
        raise InvalidInputError(f"Options go in the body, not in the query: {', '.join(request.query_params)}.")
    if is_multipart(request):
        with temporary_folder(store) as folder:
            upload = await receive_upload(request, folder, MAX_UPLOAD_BYTES, ["files"])
            if not (files := upload.files["files"]):
                raise InvalidInputError("Send at least one file in the field files.")
            stored = await store_files(store, files, from_form(ReadOptions, upload.fields), folder, _readers)
    else:
        allow_body(request, MAX_JSON_BYTES)
        stored = await to_thread.run_sync(_store_json, store, await request.body(), limiter=_readers)
    response.headers["Location"] = f"{request.url.path}/{stored.id}"
    return stored


@router.get("", summary="List stored samples, newest first")
def list_samples(query: Annotated[PageQuery, Query()], store: Store) -> Page[StoredSamples]:
    return samples_shelf(store).page(query)


@router.get("/{id}", summary="Say what was understood of an upload")
def get_samples(id: Id, store: Store) -> StoredSamples:
    return samples_shelf(store).get(id)


@router.get(
    "/{id}/download",
    summary="Download the samples as they are analysed",
    response_class=StreamingResponse,
    responses={200: {"content": {media_type: {} for media_type in MEDIA_TYPES.values()}}},
)
def download_samples(id: Id, query: Annotated[DownloadQuery, Query()], store: Store) -> StreamingResponse:
    """The weights, the chain numbers if there are several chains, and then each parameter."""
    pieces = table_bytes(table_columns(load(samples_shelf(store).folder(id))), query.format)
    disposition = f'attachment; filename="samples-{id}.{query.format}"'
    return StreamingResponse(pieces, media_type=MEDIA_TYPES[query.format], headers={"Content-Disposition": disposition})


@router.delete("/{id}", status_code=204, summary="Delete stored samples")
def delete_samples(id: Id, store: Store) -> None:
    samples_shelf(store).delete(id)


def _store_json(store: Path, body: bytes) -> StoredSamples:
    return store_samples(store, samples_from_json(body), "JSON", {})
