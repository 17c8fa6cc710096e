import pytest

from thalweg_inference.estimators.recipes import TrainingOptions
from thalweg_inference.estimators.sources import SimulatorSource
from thalweg_inference.estimators.training import train
from thalweg_physics.simulators import SpectrumSimulator


@pytest.fixture(scope="session")
def spectra():
    return SpectrumSimulator(baryons="con", k_max=0.7)


@pytest.fixture(scope="session")
def estimator(spectra):
    return train(SimulatorSource(spectra), TrainingOptions(max_samples=40_000)).estimator
