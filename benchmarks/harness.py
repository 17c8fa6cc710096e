"""What the benchmarks share: running services, waiting for jobs, and printing tables."""

import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from thalweg.local import local_services


@dataclass(frozen=True)
class Services:
    inference: httpx.Client
    degeneracy: httpx.Client
    data_dir: Path


def connect(url, token):
    return httpx.Client(base_url=url, headers={"authorization": f"Bearer {token}"}, timeout=600, trust_env=False)


@contextmanager
def serving():
    """`thalweg serve` on a new data folder."""
    with (
        tempfile.TemporaryDirectory() as folder,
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


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
