"""Against real PySR. Julia starts twice: once for the library's tests, and once in the service."""

import subprocess
import sys
import time
from contextlib import suppress
from typing import get_args

import numpy as np
import psutil
import pytest

from benchmarks.harness import as_json, finish, wait
from benchmarks.pysr_engine import is_the_s_curve, s_curve
from tests.service.cluster import eventually, is_gone
from thalweg_degeneracy import DegenLogMode
from thalweg_degeneracy.equations.calculus import evaluate
from thalweg_degeneracy.equations.parsing import parse
from thalweg_degeneracy.options import Operator
from thalweg_degeneracy.pysr_engine.process import PYSR, SCRIPT

pytestmark = pytest.mark.pysr

X = np.linspace(-2, 2, 100)


@pytest.fixture(scope="module")
def pysr():
    yield PYSR
    PYSR.close()


def scripts_under(pid):
    """The processes that run the script, with their launcher and their watcher."""
    found = []
    for child in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):  # the launcher starts some that end at once
            if str(SCRIPT) in child.cmdline():
                found.append(child)
    return found


def test_log_mode_finds_a_power_law_and_reports_its_progress(pysr):
    rng, messages = np.random.default_rng(0), []
    matter = rng.uniform(0.15, 0.5, 1000)
    values = np.column_stack([0.4 / matter**0.57 * rng.normal(1, 0.02, 1000), matter])
    detector = DegenLogMode(values, ["sigma8", "omegam"])
    result = detector.search_couplings(engine="pysr", niterations=2, progress=lambda _, text: messages.append(text))
    (relation,) = result.relations
    columns = values.T[[["sigma8", "omegam"].index(name) for name in relation.parameters]]
    slopes = dict(zip(relation.parameters, relation.gradient(columns) * columns, strict=True))
    np.testing.assert_allclose(slopes["omegam"] / slopes["sigma8"], 0.57, atol=0.01)
    assert any("PySR is fitting component 2 of 2" in text for text in messages)


def test_a_warm_process_takes_every_operator_heeds_weights_and_repeats_itself(pysr):
    is_counted = np.arange(100) % 2 == 0
    asked = X, np.where(is_counted, X**2, -X), np.where(is_counted, 1, 1e-9), list(get_args(Operator)), 2, 7
    first = pysr.regress(*asked)
    started = scripts_under(None)
    assert pysr.regress(*asked) == first
    assert scripts_under(None) == started != []
    assert any(np.allclose(evaluate(parse(each.formula), X[None]), X**2, atol=0.01) for each in first)


def test_it_dies_with_its_parent():
    program = (
        "import numpy as np; from thalweg_degeneracy.pysr_engine.process import PYSR;"
        "PYSR.regress(np.arange(9.), np.arange(9.), np.ones(9), ['+'], 10_000, 0)"
    )
    with subprocess.Popen([sys.executable, "-c", program]) as parent:
        try:
            eventually(lambda: sum(each.cpu_times().user for each in scripts_under(parent.pid)) > 5)
            orphans = scripts_under(parent.pid)
        finally:
            parent.kill()
    time.sleep(2)
    assert all(is_gone(each.pid) for each in orphans)


def test_the_service_finds_the_s_curve_and_cancels_a_long_search(degeneracy):
    others = set(scripts_under(None))
    samples_id = degeneracy.post("/v1/samples", **as_json(*s_curve())).raise_for_status().json()["id"]
    request = {"samples_id": samples_id, "engine": "pysr", "coupling_depth": 3}
    result = finish(degeneracy, degeneracy.post("/v1/analyses", json=request | {"niterations": 5}))
    assert is_the_s_curve(result["relations"][0])

    def busy():
        idle = {each: each.cpu_times().user for each in set(scripts_under(None)) - others}
        time.sleep(1)
        return [each for each, seconds in idle.items() if each.cpu_times().user > seconds + 0.1]

    job = degeneracy.post("/v1/analyses", json=request | {"niterations": 10_000}).json()
    eventually(busy)
    working = busy()
    degeneracy.post(f"/v1/jobs/{job['id']}/cancel").raise_for_status()
    assert wait(degeneracy, job)["state"] == "cancelled"
    eventually(lambda: working and all(is_gone(each.pid) for each in working))
