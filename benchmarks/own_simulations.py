"""Uploaded simulations, beside the sbi package's NPE with its defaults.

Our times run from the start of the upload to the evaluated estimator. sbi's are of its training alone.
"""

import contextlib
import io
import tempfile

import numpy as np
import torch
from sbi.inference import NPE
from sbi.utils import BoxUniform

from benchmarks import two_moons
from benchmarks.harness import as_npy, print_table, serving, timed, train
from thalweg_physics.posterior import posterior_moments
from thalweg_physics.simulators import LognormalSimulator, SpectrumSimulator

SIMULATIONS = 10_000
TEST_SPECTRA = 1000
SAMPLES = 2000
MOON_OBSERVATIONS = 10


def upload(client, theta, data, names):
    files = {"data": ("data.npy", as_npy(data)), "parameters": ("parameters.npy", as_npy(theta))}
    return client.post("/v1/datasets", files=files, data={"param_names": names}).raise_for_status().json()["id"]


def train_ours(client, theta, data, names, **options):
    result, seconds = timed(lambda: train(client, dataset_id=upload(client, theta, data, names), **options))
    return f"/v1/estimators/{result['estimator_id']}", seconds


def predict(client, estimator, data):
    reply = client.post(f"{estimator}/predict", content=as_npy(data), headers={"content-type": "application/x-npy"})
    return np.array(reply.raise_for_status().json()["mean"])


def train_npe(theta, data, prior):
    """sbi's posterior, and the seconds taken."""
    torch.manual_seed(0)
    theta, data = (torch.as_tensor(values, dtype=torch.float32) for values in (theta, data))
    with tempfile.TemporaryDirectory() as logs, contextlib.chdir(logs), contextlib.redirect_stdout(io.StringIO()):
        trainer = NPE(prior)
        return timed(lambda: trainer.build_posterior(trainer.append_simulations(theta, data).train()))


def train_sbi(theta, data, ranges):
    """Returns a function from observations to samples, (observations, n, parameters), and the seconds taken."""
    posterior, seconds = train_npe(theta, data, BoxUniform(*torch.tensor(ranges, dtype=torch.float32).T))

    def sample(observations):
        rows = torch.as_tensor(observations, dtype=torch.float32)
        return np.stack([posterior.sample((SAMPLES,), x=row, show_progress_bars=False).numpy() for row in rows])

    return sample, seconds


def spectra(client):
    model, generator = SpectrumSimulator(baryons="con"), torch.Generator().manual_seed(1)
    theta, data = model.draw(SIMULATIONS, generator)
    test = model.draw(TEST_SPECTRA, generator)[1]
    exact, width = (moment[:, :2].numpy() for moment in posterior_moments(model, test))

    def excess(mean):
        return np.sqrt(1 + np.mean((mean[:, :2] - exact) ** 2, 0) / np.mean(width**2, 0)) - 1

    estimator, our_time = train_ours(client, theta, data, list(model.param_names), params=["A", "B"])
    sample, their_time = train_sbi(theta, data, model.prior.ranges)
    ours, theirs = excess(predict(client, estimator, test)), excess(sample(test).mean(1))
    rows = [
        [f"{name} above the floor", f"{our:.2%}", f"{their:.2%}", f"{our / their:.4f}"]
        for name, our, their in zip("AB", ours, theirs, strict=True)
    ]
    rows.append(["Time", f"{our_time:.1f} s", f"{their_time:.1f} s", f"{our_time / their_time:.2f}"])
    print_table([f"{SIMULATIONS:,} spectra with baryons", "thalweg", "sbi", "Ratio"], rows)


def moons(client):
    rng = np.random.default_rng(2)
    theta, data = two_moons.simulate(SIMULATIONS, rng)
    observations = two_moons.simulate(MOON_OBSERVATIONS, rng)[1]
    estimator, our_time = train_ours(client, theta, data, ["x", "y"])
    sample, their_time = train_sbi(theta, data, [(-1, 1), (-1, 1)])
    replies = (client.post(f"{estimator}/posterior", json={"data": x.tolist(), "n": SAMPLES}) for x in observations)
    exact, exact_again = ([two_moons.exact_posterior(x, SAMPLES, rng) for x in observations] for _ in range(2))
    candidates = [[reply.json()["samples"] for reply in replies], sample(observations), exact_again]
    accuracies = [
        f"{np.mean([*map(two_moons.two_sample_accuracy, exact, samples, strict=True)]):.3f}" for samples in candidates
    ]
    rows = [["Two-sample accuracy", *accuracies]]
    rows.append(["Time", f"{our_time:.1f} s", f"{their_time:.1f} s", ""])
    print_table([f"Two moons, {SIMULATIONS:,} simulations", "thalweg", "sbi", "Exact samples"], rows)


def lognormal(client):
    model = LognormalSimulator()
    dataset = upload(client, *model.draw(SIMULATIONS, torch.Generator().manual_seed(3)), list(model.param_names))
    rows = []
    for architecture in ("default", "band_powers"):
        for score in train(client, dataset_id=dataset, architecture=architecture)["evaluation"]["parameters"]:
            figures = [f"{score['tightening']:.2f}", f"{score['coverage_68']:.1%}", f"{score['coverage_95']:.1%}"]
            rows.append([architecture, score["name"], "yes" if score["learned"] else "no", *figures])
    header = ["Parameter", "Learned", "Times tighter than the prior", "In the 68% interval", "In the 95%"]
    print_table([f"{SIMULATIONS:,} lognormal maps", *header], rows)


def main():
    with serving() as services:
        for check in (spectra, moons, lognormal):
            check(services.inference)


if __name__ == "__main__":
    main()
