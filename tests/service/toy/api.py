from fastapi import APIRouter, Request, Response

from tests.service.toy.service import Order, Square, quick, square, squares
from thalweg_service.http.context import Store
from thalweg_service.http.guards import allow_body
from thalweg_service.http.jobs import Submit, submits

router = APIRouter()
ROUTERS = [router]

MAX_BLOB_BYTES = 2**21


@router.post("/squares", **submits(square))
def start_square(order: Order, submit: Submit) -> Response:
    return submit(square, order)


@router.post("/quick", **submits(quick))
def start_quick(order: Order, submit: Submit) -> Response:
    return submit(quick, order)


@router.post("/blobs", status_code=201)
async def store_blob(request: Request, store: Store) -> Square:
    allow_body(request, MAX_BLOB_BYTES)
    with squares(store).draft() as draft:
        return draft.commit(Square(value=(draft.folder / "blob").write_bytes(await request.body()), runs=0))
