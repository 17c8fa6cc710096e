"""The command line from a cold start, and the Python client, on a chain of the size of Planck's."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import print_table, seconds, serving
from thalweg import Client


def cold(*words, folder, repeats=3):
    """The median time of a command."""
    command = [Path(sys.executable).with_name("thalweg"), *map(str, words)]
    run = partial(subprocess.run, command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
    return f"{statistics.median(seconds(run) for _ in range(repeats)):.2f} s"


def made_up_samples(rows, columns):
    rng = np.random.default_rng(0)
    samples = np.exp(rng.normal(0, 0.2, (rows, columns)))
    samples[:, 1] = samples[:, 0] ** -0.6 * rng.lognormal(0, 0.02, rows)
    return samples, [f"x{i}" for i in range(columns)]


def measure(folder, chain, params):
    if chain is None:
        samples, names = made_up_samples(5000, 9)
        np.savetxt(chain := folder / "chain.csv", samples, delimiter=",", header=",".join(names), comments="")
    detect = "detect", chain.absolute(), *(["--params", params] if params else [])
    yield "`thalweg --help`", "0.3 s", cold("--help", folder=folder, repeats=9)
    yield "`thalweg detect`, with its report", "6 s", cold(*detect, folder=folder)
    yield "`thalweg detect --no-report`", "", cold(*detect, "--no-report", folder=folder)

    start = time.perf_counter()
    with serving() as services, Client(data_dir=services.data_dir, show_progress=False) as client:
        yield "`thalweg serve`, until both are ready", "", f"{time.perf_counter() - start:.1f} s"
        served = "--data-dir", services.data_dir
        yield "`thalweg detect --url`", "", cold(*detect, "--url", services.degeneracy.base_url, *served, folder=folder)
        for shape in (2000, 7), (1_000_000, 50):
            samples = made_up_samples(*shape)
            took = seconds(lambda samples=samples: client.degeneracy.detect(*samples))
            yield f"Client: `detect` of a {shape[0]:,} × {shape[1]} array", "", f"{took:.2f} s"

        simulator = {"kind": "spectrum", "k_max": 0.1}
        estimator = client.inference.train(simulator)
        np.save(folder / "observed.npy", observed := client.inference.simulate(simulator, A=4, B=-0.5).data)
        yield "Client: the bridge", "", f"{seconds(lambda: client.bridge(estimator, observed)):.2f} s"
        yield "Client: an estimator's report", "", f"{seconds(lambda: estimator.save_report(folder / 'a.html')):.2f} s"
        yield "`thalweg predict`", "", cold("predict", estimator.id, "observed.npy", *served, folder=folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chain", type=Path, help="a real chain, in place of the made-up one")
    parser.add_argument("--params", help="its parameters to search, with commas between")
    with tempfile.TemporaryDirectory() as folder:
        print_table(["Case", "Target", "Measured"], list(measure(Path(folder), **vars(parser.parse_args()))))
