from contextlib import nullcontext

import numpy as np
import pytest
import torch

from tests.inference.estimators.pretend_gpu import DeviceError, pretend_gpu
from thalweg_inference.datasets import source as suites
from thalweg_inference.datasets.files import Table
from thalweg_inference.datasets.intake import SuiteOptions, store_suite
from thalweg_inference.datasets.suite import Suite
from thalweg_inference.devices import choose_device
from thalweg_inference.estimators import preparation, summaries, training
from thalweg_inference.estimators.recipes import TrainingOptions
from thalweg_inference.estimators.sources import SimulatorSource
from thalweg_physics.simulators import FieldSimulator, LognormalSimulator, SpectrumSimulator

SIMULATORS = {
    "spectra": SpectrumSimulator(k_max=0.1, k_pivot=0.05, baryons="dis"),
    "fields": FieldSimulator(grid=8, box_size=60, baryons="con"),
    "lognormal maps": LognormalSimulator(grid=8),
}
UPLOADS = {"own vectors": (5,), "own maps": (2, 8, 8)}


def source_of(name, folder):
    if name in SIMULATORS:
        return SimulatorSource(SIMULATORS[name])
    random = np.random.default_rng(0)
    theta = random.uniform(1, 2, (60, 2))
    data = (random.normal(size=(120, *UPLOADS[name])).T * theta[:, 0].repeat(2)).T
    options = SuiteOptions(per_simulation=2, periodic=True)
    description = store_suite(Table(data), Table(theta), options, folder)
    return suites.SuiteSource(Suite.open(folder), suites.problem_of(description, ["p0"]))


@pytest.fixture(params=["stand-in", pytest.param("cuda", marks=pytest.mark.gpu)])
def on_gpu(request):
    """Makes a context that gives the device."""
    if request.param == "stand-in":
        return pretend_gpu
    device, reason = choose_device()
    if device.type != "cuda":
        pytest.exit(f"There is no usable GPU: {reason}.", returncode=1)
    return lambda: nullcontext(device)


def train_on_gpu(on_gpu, source, architecture, max_samples, checkpoint=None):
    options = TrainingOptions(architecture=architecture, batch_size=16, max_samples=max_samples)
    with on_gpu() as gpu:
        return training.train(source, options, checkpoint=checkpoint, device=gpu)


@pytest.fixture(autouse=True)
def small(monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(preparation, "_rows_to_fit", lambda network, source: 512)
    monkeypatch.setattr(suites, "_FEATURES_IN_MEMORY", 400)


@pytest.mark.parametrize(
    ("name", "architecture"),
    [
        ("spectra", "default"),
        ("fields", "default"),
        ("fields", "cnn"),
        ("fields", "paper"),
        ("lognormal maps", "band_powers"),
        ("own vectors", "paper"),
        pytest.param("own maps", "default", marks=pytest.mark.slow),
        pytest.param("own maps", "cnn", marks=pytest.mark.slow),
    ],
)
def test_training_and_resuming_keep_to_one_device_and_end_on_the_cpu(on_gpu, name, architecture, tmp_path):
    source = source_of(name, tmp_path)
    train_on_gpu(on_gpu, source, architecture, 32, tmp_path / "checkpoint")
    estimator, record = train_on_gpu(on_gpu, source, architecture, 64, tmp_path / "checkpoint")
    assert record.device == "cuda"
    assert [point.samples for point in record.loss_curve] == [0, 32, 64]

    with on_gpu():
        _, data = source.data().validation(4, torch.Generator().manual_seed(0))
        assert (estimator.predict(data).std > 0).all()
        assert estimator.sample(data, 3, torch.Generator().manual_seed(0)).is_cpu


def test_a_tensor_left_on_the_host_is_caught(monkeypatch, tmp_path):
    def as_attribute(module, name, tensor, persistent):
        setattr(module, name, tensor)

    monkeypatch.setattr(summaries.WaveletMoments, "register_buffer", as_attribute)
    with pytest.raises(DeviceError, match="mul mixes devices"):
        train_on_gpu(pretend_gpu, source_of("lognormal maps", tmp_path), "default", 32)


@pytest.mark.parametrize(
    "fault",
    [
        lambda x: x.numpy(),
        lambda x: torch.cat([x, torch.ones(2)]),
        lambda x: torch.ones(2)[x.long()],
        lambda x: x.normal_(generator=torch.Generator()),
        lambda x: torch.rand(2, generator=torch.Generator(x.device)),
    ],
)
def test_the_stand_in_refuses_what_cuda_does(fault):
    with pretend_gpu() as gpu, pytest.raises(DeviceError):
        fault(torch.ones(2, device=gpu))
