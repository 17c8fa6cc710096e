import pytest

from benchmarks.harness import finish
from tests.degeneracy.report.planted import lensing


@pytest.fixture(scope="session")
def analysed(degeneracy):
    """Analyses the lensing samples under given names, and gives its address, its result and their id."""

    def analyse(names):
        _, samples = lensing()
        body = {"samples": samples.values.tolist(), "weights": samples.weights.tolist(), "param_names": names}
        samples_id = degeneracy.post("/v1/samples", json=body).raise_for_status().json()["id"]
        submitted = degeneracy.post("/v1/analyses", json={"samples_id": samples_id})
        return f"/v1/analyses/{submitted.json()['id']}", finish(degeneracy, submitted), samples_id

    return analyse
