"""The combinations that a Fisher or covariance matrix constrains."""

from fastapi import APIRouter

from thalweg_degeneracy.covariance import Combinations, MatrixRequest, combinations

router = APIRouter(tags=["analyses"])


@router.post("/fisher", summary="Find the best and worst constrained combinations of a Fisher or covariance matrix")
def analyse_matrix(request: MatrixRequest) -> Combinations:
    return combinations(request)
