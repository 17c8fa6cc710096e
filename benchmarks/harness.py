"""What the benchmarks share: running services, waiting for jobs, and printing tables."""

import io
import os
import tempfile
import time
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import httpx
import numpy as np

from thalweg.local import local_services

PLANCK = Path(os.environ["PLANCK"]).absolute() if os.environ.get("PLANCK") else None
"""The folder of a Planck chain. Without one, the benchmarks that would use it make up a chain of its size."""


@dataclass(frozen=True)
class Services:
    inference: httpx.Client
    degeneracy: httpx.Client
    data_dir: Path


def connect(url, token):
    return httpx.Client(base_url=url, headers={"authorization": f"Bearer {token}"}, timeout=600, trust_env=False)


@contextmanager
def serving(data_dir=None):
    """`thalweg serve`, by default on a new data folder."""
    with (
        nullcontext(data_dir) if data_dir else tempfile.TemporaryDirectory() as folder,
        local_services(Path(folder)) as local,
        connect(local.inference_url, local.token) as inference,
        connect(local.degeneracy_url, local.token) as degeneracy,
    ):
        yield Services(inference, degeneracy, Path(folder))


def wait(client, job):
    while job["state"] in ("queued", "running"):
        job = client.get(f"/v1/jobs/{job['id']}", params={"wait": 30}).raise_for_status().json()
    return job


def finish(client, submitted):
    """The result of the job in this reply."""
    if submitted.is_error:
        raise RuntimeError(submitted.text)
    job = wait(client, submitted.json())
    if job["state"] != "succeeded":
        raise RuntimeError(f"the job is {job['state']}: {job['error']}")
    return job["result"]


def analyse(client, upload, **options):
    """The result of an analysis, from the arguments of the request that uploads its samples."""
    samples_id = client.post("/v1/samples", **upload).raise_for_status().json()["id"]
    return finish(client, client.post("/v1/analyses", json={"samples_id": samples_id, **options}))


def train(client, **request):
    return finish(client, client.post("/v1/estimators", json=request))


def as_json(values, names):
    return {"json": {"samples": values.tolist(), "param_names": names}}


def as_files(folder):
    return {"files": [("files", (path.name, path.read_bytes())) for path in folder.iterdir()]}


def as_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def timed(action, *args, **kwargs):
    """What the action gives, and the seconds that it takes."""
    start = time.perf_counter()
    outcome = action(*args, **kwargs)
    return outcome, time.perf_counter() - start


def seconds(action, *args, **kwargs):
    return timed(action, *args, **kwargs)[1]


def print_table(header, rows):
    for row in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
