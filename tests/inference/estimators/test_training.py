import pytest
import torch

from thalweg_inference.estimators import training
from thalweg_inference.estimators.recipes import TrainingOptions
from thalweg_inference.estimators.sources import SimulatorSource
from thalweg_inference.evaluation.evaluate import evaluate_on_simulator
from thalweg_physics.posterior import posterior_samples
from thalweg_physics.priors import Box
from thalweg_physics.simulators import FieldSimulator, LognormalSimulator, SpectrumSimulator

FEW_BINS = SpectrumSimulator(k_max=0.05)
SMALL_FIELDS = FieldSimulator(grid=32, box_size=250, baryons="dis")


def train(simulator, progress=training.silent, checkpoint=None, **options):
    source = SimulatorSource(simulator)
    return training.train(source, TrainingOptions(**options), progress=progress, checkpoint=checkpoint)


def same_weights(first, second):
    pairs = zip(*(each.estimator.network.state_dict().values() for each in (first, second)), strict=True)
    return all(torch.equal(*pair) for pair in pairs)


def test_a_short_training_reaches_the_floor_with_honest_error_bars(estimator, spectra):
    for score in evaluate_on_simulator(estimator, spectra, n=1024).parameters:
        assert score.excess < 0.005
        assert score.predicted_std == pytest.approx(score.floor, rel=0.03)
        assert score.calibrated


@pytest.mark.slow
def test_where_the_prior_matters_descent_does_what_the_guess_cannot():
    before, after = (train(FEW_BINS, max_samples=samples).estimator for samples in (1, 150_000))
    assert evaluate_on_simulator(before, FEW_BINS, n=512).parameters[0].excess > 0.04
    assert evaluate_on_simulator(after, FEW_BINS, n=512).parameters[0].excess < 0.015


def test_joint_samples_match_the_exact_posterior(estimator, spectra):
    generator = torch.Generator().manual_seed(0)
    data = spectra.simulate(torch.tensor([[4.0, -0.4, 0.1]]), generator)
    ours, exact = estimator.sample(data, 8000, generator)[0], posterior_samples(spectra, data, 8000, generator)[0]
    assert ((ours.mean(0) - exact.mean(0)).abs() < 0.15 * exact.std(0)).all()
    assert torch.allclose(ours.std(0), exact.std(0), rtol=0.06)
    assert torch.allclose(ours.T.corrcoef(), exact.T.corrcoef(), atol=0.06)


def test_the_seed_fixes_the_estimator_and_a_crash_does_not_change_it(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    options = {"max_samples": 32 * 32 * 3, "batch_size": 32}
    reports = []

    def crash(fraction, message):
        if message.startswith("2,048 "):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(FEW_BINS, crash, tmp_path / "checkpoint", **options)
    resumed = train(FEW_BINS, lambda *report: reports.append(report), tmp_path / "checkpoint", **options)
    unbroken = train(FEW_BINS, **options)

    assert reports[1][1].startswith("2,048 ")
    assert sorted(reports) == reports
    assert same_weights(resumed, unbroken)
    assert resumed.record.loss_curve == unbroken.record.loss_curve
    assert [point.samples for point in unbroken.record.loss_curve] == [0, 1024, 2048, 3072]
    assert unbroken.record.ending == "sample_budget"
    assert not same_weights(unbroken, train(FEW_BINS, seed=1, **options))


def test_a_checkpoint_is_dropped_if_the_preparation_comes_out_differently(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    train(FEW_BINS, checkpoint=tmp_path / "checkpoint", max_samples=4096, batch_size=64)
    eigh = torch.linalg.eigh
    monkeypatch.setattr(torch.linalg, "eigh", lambda matrix: (eigh(matrix)[0], -eigh(matrix)[1]))
    resumed = train(FEW_BINS, checkpoint=tmp_path / "checkpoint", max_samples=4096, batch_size=64)
    assert same_weights(resumed, train(FEW_BINS, max_samples=4096, batch_size=64))


def test_a_spent_time_budget_still_gives_an_estimator():
    estimator, record = train(FEW_BINS, max_seconds=1e-3)
    assert (record.ending, record.samples) == ("time_budget", 0)
    assert evaluate_on_simulator(estimator, FEW_BINS, n=256).parameters[0].learned


def test_a_spent_time_budget_cuts_the_preparation_short(monkeypatch):
    drawn, sample = [], Box.sample
    monkeypatch.setattr(Box, "sample", lambda box, n, generator: drawn.append(n) or sample(box, n, generator))
    train(SMALL_FIELDS, max_seconds=1e-3)
    hurried = sum(drawn)
    train(SMALL_FIELDS, max_seconds=3600, max_samples=1)
    assert sum(drawn) - hurried > 3 * hurried


def test_training_stops_once_a_cut_of_the_learning_rate_brings_no_gain():
    record = train(FEW_BINS, learning_rate=1e-8, batch_size=2).record
    assert (record.ending, len(record.loss_curve)) == ("converged", 5)


@pytest.mark.parametrize(
    ("simulator", "architecture"),
    [(FEW_BINS, "default"), (SMALL_FIELDS, "cnn"), (SMALL_FIELDS, "paper"), (LognormalSimulator(grid=16), "default")],
)
def test_a_step_stays_on_its_device(simulator, architecture):
    """The meta device has no values, so any trip to the host, and any tensor left behind there, raises."""
    network = training.Network(SimulatorSource(simulator).problem, architecture).to("meta")
    theta, data = (each.to("meta") for each in simulator.draw(4, torch.Generator()))
    network.learner(network.batch(theta, network.summary(data) if network.guided else data)).backward()
    assert all(weights.grad.is_meta for weights in network.learner.parameters())


def test_the_papers_cnn_has_the_layers_of_its_appendix():
    network = training.Network(SimulatorSource(FieldSimulator()).problem, "paper")
    convolutions = [layer for layer in network.learner.embedding if isinstance(layer, torch.nn.Conv2d)]
    assert [layer.out_channels for layer in convolutions] == [16, 32, 64, 128, 256, 512]
    assert network.learner.embedding(torch.zeros(2, 1, 128, 128)).shape == (2, 2048)


@pytest.mark.parametrize(
    ("simulator", "architecture"),
    [
        (FEW_BINS, "default"),
        (FEW_BINS, "paper"),
        (FieldSimulator(grid=8), "default"),
        (FieldSimulator(grid=16), "paper"),
        (FieldSimulator(grid=9), "cnn"),
        (LognormalSimulator(grid=8), "default"),
    ],
)
def test_every_architecture_is_differentiable_in_its_input(simulator, architecture):
    estimator = train(
        simulator, architecture=architecture, max_samples=1280, batch_size=32, learning_rate=5e-4
    ).estimator
    generator = torch.Generator().manual_seed(0)
    data = simulator.draw(8, generator)[1].double().requires_grad_()
    [gradient] = torch.autograd.grad(estimator.moments(data)[0].sum(), data)
    step = 1e-3 * gradient / gradient.norm() * data.detach().abs().mean()
    change = (estimator.moments(data + step)[0] - estimator.moments(data - step)[0]).sum().item()
    assert change > 0
    assert change == pytest.approx(2 * (gradient * step).sum().item(), rel=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("baryons", ["none", "con", "dis"])
@pytest.mark.parametrize("simulator", [SpectrumSimulator, FieldSimulator])
def test_the_default_is_within_half_a_percent_of_the_floor(simulator, baryons):
    simulator = simulator(baryons=baryons)
    for score in evaluate_on_simulator(train(simulator).estimator, simulator).parameters:
        assert score.excess < 0.005
        assert score.calibrated


@pytest.mark.slow
def test_with_few_bins_training_stops_by_itself_and_beats_maximum_likelihood_as_in_the_paper():
    estimator, record = train(FEW_BINS)
    assert record.ending == "converged"
    for score, ratio in zip(evaluate_on_simulator(estimator, FEW_BINS, n=16384).parameters, [2.3, 1.4], strict=True):
        assert score.excess < 0.005
        assert score.maximum_likelihood / score.expected_rmse == pytest.approx(ratio, rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("simulator", "architecture", "samples", "excess"),
    [(SMALL_FIELDS, "cnn", 30_000, 0.02), (SMALL_FIELDS, "paper", 15_000, 0.25), (FEW_BINS, "paper", 500_000, 0.02)],
)
def test_the_other_architectures_learn_and_are_calibrated(simulator, architecture, samples, excess):
    estimator = train(simulator, architecture=architecture, max_samples=samples).estimator
    for score in evaluate_on_simulator(estimator, simulator).parameters:
        assert score.excess < excess
        assert score.predicted_std == pytest.approx(score.rmse, rel=0.12)
