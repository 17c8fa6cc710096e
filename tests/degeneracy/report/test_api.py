import io

import numpy as np
import pandas as pd
import pytest

from thalweg_service.ids import EXAMPLE_ID


@pytest.fixture(scope="module")
def analysis(analysed):
    return analysed(["=sigma8", "omegam"])


def test_every_listed_figure_is_drawn(degeneracy, analysis):
    names = [entry["name"] for entry in degeneracy.get(f"{analysis[0]}/figures").json()]
    assert {"corner", "mutual-information", "relation-1-curve"} <= set(names)
    assert all(degeneracy.get(f"{analysis[0]}/figures/{name}").content.startswith(b"\x89PNG") for name in names)
    reply = degeneracy.get(f"{analysis[0]}/figures/corner", params={"format": "pdf"})
    assert (reply.headers["content-type"], reply.content[:4]) == ("application/pdf", b"%PDF")


def test_the_report_holds_the_answer(degeneracy, analysis):
    address, result, _ = analysis
    reply = degeneracy.get(f"{address}/report")
    assert reply.headers["content-type"] == "text/html; charset=utf-8"
    assert result["relations"][0]["text"] in reply.text


def test_the_new_column_is_the_exported_function_of_the_others(degeneracy, analysis):
    address, result, _ = analysis
    relation, module = result["relations"][0], {}
    table = pd.read_csv(io.BytesIO(degeneracy.get(f"{address}/samples").content))
    assert list(table) == ["weight", "'=sigma8", "omegam", "degeneracy_1"]
    assert np.average(table.degeneracy_1, weights=table.weight) == pytest.approx(relation["constant"], rel=1e-3)
    table = pd.read_parquet(io.BytesIO(degeneracy.get(f"{address}/samples", params={"format": "parquet"}).content))
    exec(degeneracy.get(f"{address}/exports/python", params={"relation": 1}).text, module)
    np.testing.assert_allclose(module["degeneracy_1"](*table[relation["parameters"]].to_numpy().T), table.degeneracy_1)


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("figures/triangle", 404, "corner"),
        ("figures/corner?format=gif", 422, "format"),
        ("figures/corner?fromat=pdf", 422, "fromat"),
        ("exports/fortran", 422, "cobaya"),
        ("exports/latex?relation=9", 404, "no relation 9"),
    ],
)
def test_a_wrong_request_is_told_the_cause(degeneracy, analysis, path, status, cause):
    reply = degeneracy.get(f"{analysis[0]}/{path}")
    assert reply.status_code == status
    assert cause in reply.json()["detail"]


def test_a_report_needs_its_job_and_its_samples(degeneracy, analysed):
    assert degeneracy.get(f"/v1/analyses/{EXAMPLE_ID}/report").status_code == 404
    address, _, samples_id = analysed(["a", "b"])
    degeneracy.delete(f"/v1/samples/{samples_id}")
    reply = degeneracy.get(f"{address}/report")
    assert reply.status_code == 404
    assert samples_id in reply.json()["detail"]
