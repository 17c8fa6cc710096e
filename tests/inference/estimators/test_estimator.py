import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st

from thalweg_inference.estimators import storage, tensor_file
from thalweg_inference.estimators.goodness import FALSE_ALARM
from thalweg_inference.estimators.warnings import warnings_for
from thalweg_service.errors import InvalidInputError


def observe(simulator, *theta, n=1):
    return simulator.simulate(torch.tensor([theta] * n), torch.Generator().manual_seed(0))


def warnings(estimator, data):
    return warnings_for(estimator.predict(data), estimator.problem)


def test_many_observations_combine_to_a_narrow_posterior_about_the_truth(estimator, spectra):
    data, generator = observe(spectra, 5.0, -0.5, 0.0, n=25), torch.Generator().manual_seed(0)
    samples = estimator.sample_combined(data, 500, generator)[:, :2].numpy()
    assert samples.std(0) == pytest.approx(estimator.predict(data).std.mean(0) / 5, rel=0.25)
    assert (samples.mean(0) - [5, -0.5]) / samples.std(0) == pytest.approx([0, 0], abs=4)


def test_ordinary_data_raise_no_alarm(estimator, spectra):
    assert warnings(estimator, observe(spectra, 5.0, -0.5, 0.0, n=200)) == []
    assert warnings(estimator, spectra.power(torch.tensor([[5.0, -0.5, 0.0]]))) == []
    prediction = estimator.predict(spectra.draw(20_000, torch.Generator().manual_seed(1))[1])
    assert prediction.unfamiliar.mean() == pytest.approx(FALSE_ALARM, abs=0.003)
    assert np.mean(prediction.p_value < 0.3) == pytest.approx(0.3, abs=0.04)


def test_a_warning_names_the_parameter_at_the_edge_and_the_rows(estimator, spectra):
    [warning] = warnings(estimator, torch.cat([observe(spectra, 5.0, b, 0.0) for b in (-0.5, -0.999, -0.3)]))
    assert warning.startswith("B lies near the edge of its prior [-1, 0], in 1 of 3 observations (counting from 0: 1)")


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda power: power * 3, id="amplitude beyond the prior"),
        pytest.param(lambda power: power * (1 + 0.05 * torch.arange(98).sin()), id="wiggles"),
        pytest.param(lambda power: power * (1 + 0.1 * (torch.arange(98) == 60)), id="one bad bin"),
        pytest.param(lambda power: power * (1 + 0.2 * (torch.arange(98) > 68)), id="other baryons"),
    ],
)
def test_strange_data_are_called_so(estimator, spectra, spoil):
    assert "unlike anything" in warnings(estimator, spoil(observe(spectra, 5.0, -0.5, 0.0)))[0]


@given(st.floats(-300, 300), st.floats(-3, 3))
def test_any_positive_spectrum_gives_an_answer_inside_the_prior(estimator, spectra, log_amplitude, slope):
    data = estimator.checked(10**log_amplitude * spectra.k**slope)
    prediction, samples = estimator.predict(data), estimator.sample(data, 50, torch.Generator())[0].numpy()
    assert (prediction.std > 0).all()
    assert ((spectra.prior.low[:2] <= prediction.mean) & (prediction.mean <= spectra.prior.high[:2])).all()
    assert ((spectra.prior.low <= samples) & (samples <= spectra.prior.high)).all()


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (np.ones((2, 97)), r"shape \(n, 98\).*got \(2, 97\)"),
        (np.ones((0, 98)), "at least 1"),
        (np.where(np.eye(2, 98, 3)[::-1], np.nan, 1), r"finite.*observation 0 has NaN at \[4\]"),
        (1 - np.eye(2, 98, -1), r"positive power; observation 1 has 0.0 at \[0\]"),
    ],
)
def test_bad_observations_are_refused(estimator, data, complaint):
    with pytest.raises(InvalidInputError, match=complaint):
        estimator.checked(data)


def test_an_answer_does_not_depend_on_the_batch_or_the_number_type(estimator, spectra):
    data = spectra.draw(9000, torch.Generator().manual_seed(0))[1]
    whole, last = estimator.predict(data), estimator.predict(estimator.checked(data[-1].numpy().astype(">f8")))
    assert (np.abs(last.mean - whole.mean[-1]) < 0.01 * last.std).all()


@pytest.fixture
def saved(estimator, tmp_path):
    storage.save(estimator, storage.Blueprint(architecture="default", problem=estimator.problem), tmp_path / "saved")
    return tmp_path / "saved"


def test_a_loaded_estimator_gives_the_same_answers(estimator, spectra, saved):
    data = spectra.draw(50, torch.Generator().manual_seed(0))[1]
    np.testing.assert_equal(storage.load(saved, storage.Blueprint)[0].predict(data), estimator.predict(data))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda tensors, record: (tensors, None), "not a thalweg estimator"),
        (lambda tensors, record: (tensors, record.replace('"version":2', '"version":3')), "version"),
        (lambda tensors, record: (tensors, record.replace("[98]", "[99]")), "do not fit"),
        (lambda tensors, record: (tensors | {"extra": torch.ones(1)}, record), "do not fit"),
        (lambda tensors, record: (tensors | {"misfit_limits": torch.full((3,), torch.nan)}, record), "not finite"),
    ],
)
def test_a_damaged_file_is_refused(saved, change, complaint):
    tensors, record = change(*tensor_file.read(saved))
    safetensors.torch.save_file(tensors, saved, record and {"thalweg": record})
    with pytest.raises(InvalidInputError, match=complaint):
        storage.load(saved, storage.Blueprint)
