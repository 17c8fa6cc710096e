"""Writes a small data folder with one thing of each stored kind: python -m tests.stored.write NAME

Run it once for each new version of a stored format, and never change a folder that is committed.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from thalweg import Client
from thalweg.local import local_services
from thalweg_degeneracy import DegenDetector


def write(name):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 3, 200)
    samples = np.column_stack([x, rng.lognormal(0, 0.01, 200) / x**2])
    weights = rng.uniform(1, 2, 200)
    theta = rng.uniform(size=(60, 2))
    spectrum = {"kind": "spectrum", "baryons": "con", "k_max": 0.05, "k_pivot": 0.035}
    small = {"max_samples": 2000}

    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "data"
        with local_services(data), Client(data_dir=data) as client:
            client.degeneracy.detect(samples, ["x", "Ω*"], weights)
            inference = client.inference
            vectors = theta[:, :1] + rng.normal(0, 0.1, (60, 3))
            maps = (rng.normal(size=(60, 8, 8)) * (1 + theta[:, :1, None])).astype(np.float32)
            field = {"kind": "field", "grid": 16}
            cases = [
                (spectrum, inference.simulate(spectrum, 2).data),
                (field, inference.simulate(field, 2).data),
                (inference.upload_dataset(vectors, theta, param_names=["a", "b"]), vectors[:2]),
                (inference.upload_dataset(maps, theta, param_names=["a", "b"]), maps[:2]),
            ]
            predictions = {}
            for source, observations in cases:
                estimator = inference.train(source, **small)
                estimates = estimator.predict(observations)
                predictions[estimator.id] = {"data": observations, "mean": estimates.mean, "std": estimates.std}
            first = next(iter(predictions))
            inference.run_study("evaluation", estimator_id=first, n=64, n_per_point=64)
            inference.run_study("saliency", estimator_id=first)
            inference.jobs.cancel(inference.start_training(spectrum, optimiser="paper").id)
            inference.start_study("sweep", k_max=[0.05], baryons=["none"], training=small)  # left unfinished
        destination = Path(__file__).with_name(name)
        shutil.copytree(
            data, destination / "data", ignore=shutil.ignore_patterns("token", "addresses", "*.lock", "tmp")
        )

    DegenDetector(samples, ["x", "y"], weights).search_couplings(output_dir=destination / "result")
    (destination / "predictions.json").write_text(json.dumps(predictions, default=np.ndarray.tolist))


if __name__ == "__main__":
    write(sys.argv[1])
