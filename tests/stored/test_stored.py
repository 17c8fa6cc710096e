"""What any version stored opens, whole, in this one."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from thalweg import Client
from thalweg.local import local_services
from thalweg_degeneracy import DiagnosticsRunner

pytestmark = pytest.mark.slow  # Each format needs services of its own.

FOLDERS = sorted(Path(__file__).parent.glob("format-*"))


@pytest.fixture(scope="module", params=FOLDERS, ids=lambda folder: folder.name)
def original(request):
    return request.param


@pytest.fixture(scope="module")
def folder(original, tmp_path_factory):
    return shutil.copytree(original, tmp_path_factory.mktemp("stored") / "copy")


@pytest.fixture(scope="module")
def client(folder):
    with local_services(folder / "data"), Client(data_dir=folder / "data") as client:
        yield client


def oldest_first(things):
    return sorted(things, key=lambda thing: thing.id)


def holds(served, stored):
    """Whether all that was stored is served, beside any fields that are new."""
    if isinstance(stored, dict):
        return all(holds(served[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(served) == len(stored) and all(map(holds, served, stored, strict=True))
    return served == stored


def test_samples_and_their_analysis(client, tmp_path):
    stored, job = oldest_first(client.degeneracy.samples())[0], oldest_first(client.degeneracy.jobs.list())[0]
    assert (stored.param_names[:2], stored.n_samples, stored.parameters[1].derived) == (["x", "Ω"], 200, True)
    analysis = client.degeneracy.analysis(job)
    table = pd.read_csv(analysis.save_samples(tmp_path / "samples.csv"))
    (relation,) = analysis.relations
    level = relation.evaluate(table[relation.parameters].T)
    assert np.average(level, weights=table["weight"]) == pytest.approx(relation.constant, rel=1e-3)
    assert "<svg" in analysis.save_report(tmp_path / "report.html").read_text()


def test_samples_keep_every_field(client, original):
    entries = [json.loads(path.read_bytes()) for path in sorted(original.glob("data/degeneracy/samples/*/entry.json"))]
    assert holds([each.model_dump(mode="json") for each in oldest_first(client.degeneracy.samples())], entries)


def test_results_keep_every_field(client, original):
    with closing(sqlite3.connect(f"{(original / 'data/degeneracy/jobs.sqlite').as_uri()}?immutable=1", uri=True)) as db:
        rows = db.execute("SELECT id, kind, result FROM jobs").fetchall()
    assert rows
    for id, kind, stored in rows:
        opened = {"analysis": client.degeneracy.analysis, "comparison": client.degeneracy.comparison}[kind](id)
        assert holds(opened.result.model_dump(mode="json"), json.loads(stored))
        assert opened.figures()


def test_samples_keep_their_priors_and_groups(client, original):
    if original.name == "format-1":
        (stored,) = client.degeneracy.samples()
        assert (stored.n_prior_samples, stored.n_groups, stored.parameters[0].prior_std) == (0, 0, None)
        return
    _, with_prior, grouped, with_width = oldest_first(client.degeneracy.samples())
    (relation,) = client.degeneracy.analyse(with_prior, params=["u", "v"]).relations
    assert relation.source == "prior"
    assert client.degeneracy.analyse(grouped).result.measured.n_groups == 12
    assert {each.name: each.prior_std for each in with_width.parameters}["x"] == 0.5


def is_pooled(estimator, original):
    """A pool's moments are Monte Carlo estimates, and another CPU's rounding can change their resampling."""
    return original.name != "format-1" and estimator.description.simulator is None


def test_estimators_predict_what_they_predicted(client, original):
    for id, expected in json.loads((original / "predictions.json").read_text()).items():
        estimator = client.inference.estimator(id)
        estimates = estimator.predict(expected["data"])
        shift, stretch = (0.3, 0.25) if is_pooled(estimator, original) else (1e-2, 1e-2)
        np.testing.assert_allclose((estimates.mean - expected["mean"]) / expected["std"], 0, atol=shift)
        np.testing.assert_allclose(estimates.std, expected["std"], rtol=stretch)


def test_data_sets_give_the_scores_that_they_gave(client, original):
    trained = [each for each in client.inference.estimators() if each.description.dataset_id]
    stored = {each.name for each in original.glob("data/inference/datasets/*")}
    assert {each.description.dataset_id for each in trained} <= stored == {x.id for x in client.inference.datasets()}
    assert len(trained) == len(stored) >= 2
    for estimator in trained:
        again = client.inference.run_study("evaluation", estimator_id=estimator.id).result["evaluation"]
        rmse, tolerance = estimator.evaluation.parameters[0].rmse, 0.1 if is_pooled(estimator, original) else 1e-3
        assert again["parameters"][0]["rmse"] == pytest.approx(rmse, rel=tolerance)


def test_jobs_keep_their_results_and_the_unfinished_one_ends(client, original):
    n_estimators = len(json.loads((original / "predictions.json").read_text()))
    oldest = oldest_first(client.inference.jobs.list())[: n_estimators + 4]
    *trainings, evaluation, saliency, cancelled, unfinished = oldest
    assert [job.result["estimator_id"] for job in trainings] == [job.id for job in trainings]
    assert cancelled.state == "cancelled"
    for job in evaluation, saliency, unfinished:
        assert client.inference.study(job).figures()


def test_a_saved_result_gives_its_report(folder):
    assert "<svg" in DiagnosticsRunner(folder / "result").run(formats=[]).read_text()
