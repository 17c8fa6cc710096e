import pytest

from thalweg_inference.studies.reproduction import ReproductionRequest
from thalweg_inference.studies.sweep import SweepRequest


def test_baryons_beyond_k_max_are_not_trained_for():
    simulators = SweepRequest(k_max=(0.3, 0.5, 0.6)).simulators()
    assert len(simulators) == 9
    assert len(set(simulators.values())) == 5
    assert simulators["dis", 0.5] == simulators["none", 0.5]


def test_the_reproduction_trains_each_estimator_once():
    assert len(ReproductionRequest().trainings()) == 11 + 2 * 5 + 3
    assert len(ReproductionRequest(k_max=(0.1,)).trainings()) == 1 + 2 + 3


@pytest.mark.parametrize(
    ("study", "body", "cause"),
    [
        ("sweep", {"k_max": [0.01]}, "k_max must be between"),
        ("sweep", {"simulator": {"k_max": 0.5}}, "varies `k_max`"),
        ("sweep", {"training": {"architecture": "cnn"}}, "needs maps"),
        ("transfer", {"simulator": {"kind": "field", "baryons": "con"}}, "varies `baryons`"),
        ("transfer", {"simulator": {"kind": "spectrum"}, "training": {"architecture": "cnn"}}, "needs maps"),
        ("reproduction", {"k_max": [99]}, "k_max must be between"),
    ],
)
def test_a_plan_that_cannot_run_is_refused_at_once(inference, study, body, cause):
    reply = inference.post(f"/v1/studies/{study}", json=body)
    assert reply.status_code == 422
    assert cause in reply.json()["detail"]
