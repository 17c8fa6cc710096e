"""What any version stored opens, whole, in this one."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from thalweg import Client
from thalweg.local import local_services
from thalweg_degeneracy import DiagnosticsRunner

FOLDERS = sorted(Path(__file__).parent.glob("format-*"))


@pytest.fixture(scope="module", params=FOLDERS, ids=lambda folder: folder.name)
def folder(request, tmp_path_factory):
    return shutil.copytree(request.param, tmp_path_factory.mktemp("stored") / "copy")


@pytest.fixture(scope="module")
def client(folder):
    with local_services(folder / "data"), Client(data_dir=folder / "data") as client:
        yield client


def test_samples_and_their_analysis(client, tmp_path):
    (stored,), (job,) = client.degeneracy.samples(), client.degeneracy.jobs.list()
    assert (stored.param_names, stored.n_samples, stored.parameters[1].derived) == (["x", "Ω"], 200, True)
    analysis = client.degeneracy.analysis(job)
    table = pd.read_csv(analysis.save_samples(tmp_path / "samples.csv"))
    (relation,) = analysis.relations
    level = relation.evaluate(table[relation.parameters].T)
    assert np.average(level, weights=table["weight"]) == pytest.approx(relation.constant, rel=1e-3)
    assert "<svg" in analysis.save_report(tmp_path / "report.html").read_text()


def test_estimators_predict_what_they_predicted(client, folder):
    for id, expected in json.loads((folder / "predictions.json").read_text()).items():
        estimates = client.inference.estimator(id).predict(expected["data"])
        np.testing.assert_allclose((estimates.mean - expected["mean"]) / expected["std"], 0, atol=1e-2)
        np.testing.assert_allclose(estimates.std, expected["std"], rtol=1e-2)


def test_data_sets_give_the_scores_that_they_gave(client):
    trained = [each for each in client.inference.estimators() if each.description.dataset_id]
    assert [each.description.dataset_id for each in trained] == [each.id for each in client.inference.datasets()]
    assert len(trained) == 2
    for estimator in trained:
        again = client.inference.run_study("evaluation", estimator_id=estimator.id).result["evaluation"]
        assert again["parameters"][0]["rmse"] == pytest.approx(estimator.evaluation.parameters[0].rmse, rel=1e-3)


def test_jobs_keep_their_results_and_the_unfinished_one_ends(client):
    oldest = sorted(client.inference.jobs.list(), key=lambda job: job.id)[:8]
    *trainings, evaluation, saliency, cancelled, unfinished = oldest
    assert [job.result["estimator_id"] for job in trainings] == [job.id for job in trainings]
    assert cancelled.state == "cancelled"
    for job in evaluation, saliency, unfinished:
        assert client.inference.study(job).figures()


def test_a_saved_result_gives_its_report(folder):
    assert "<svg" in DiagnosticsRunner(folder / "result").run(formats=[]).read_text()
