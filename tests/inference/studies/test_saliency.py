from dataclasses import dataclass

import numpy as np
import pytest
import torch

from thalweg_inference.estimators.sources import SimulatorSource
from thalweg_inference.studies.saliency import SaliencyRequest, study_saliency
from thalweg_inference.studies.subject import Subject
from thalweg_physics.simulators import FieldSimulator, SpectrumSimulator
from thalweg_service.ids import EXAMPLE_ID


@dataclass(frozen=True)
class LargeScalesOnly:
    """Averages the power up to a wavenumber, with the weights that give every mode an equal say."""

    model: object
    k_max: float

    @property
    def problem(self):
        return SimulatorSource(self.model).problem

    def moments(self, data):
        weights = torch.tensor(self.model.modes * (self.model.k <= self.k_max))
        ratio = self.model.measure_power(data) / torch.tensor(self.model.k**-0.5)
        estimate = (ratio if self.model.kind == "field" else ratio.log()) @ weights
        return torch.stack([estimate, 0 * estimate], 1), None


def saliency_of(model, k_max):
    subject = Subject(LargeScalesOnly(model, k_max), None, model, None)
    return study_saliency(SaliencyRequest(estimator_id=EXAMPLE_ID, n=200), subject)


@pytest.mark.parametrize("k_max", [0.05, 0.1])
def test_a_map_estimator_is_seen_to_stop_where_it_does(k_max):
    saliency = saliency_of(FieldSimulator(grid=32), k_max)
    [found], k = saliency.parameters, np.array(saliency.k)
    assert np.shape(found.gradient) == np.shape(saliency.observation) == (1, 32, 32)
    assert found.k_95 == pytest.approx(k_max, abs=0.007)
    assert np.array(found.share)[k > k_max + 0.007].max() < 1e-9
    assert np.interp(k_max / 2, k + np.pi / 1000, np.cumsum(found.share)) == pytest.approx(1 / 4, abs=0.04)


def test_each_bin_of_a_spectrum_brings_variance_by_its_modes():
    model = SpectrumSimulator(k_max=0.2)
    used, ignored = saliency_of(model, 0.1).parameters
    modes = model.modes * (model.k <= 0.1)
    np.testing.assert_allclose(used.share, modes / modes.sum(), atol=1e-5)
    assert ignored.k_95 is None
