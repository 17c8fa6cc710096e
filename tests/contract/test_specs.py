"""Both services keep to their OpenAPI specs, on the specs' own examples and on whatever Schemathesis invents."""

import json
import re
import subprocess
import sys
from functools import reduce
from pathlib import Path

import pytest

from benchmarks.harness import finish, serving
from thalweg_service.ids import EXAMPLE_ID

SERVICES = ["degeneracy", "inference"]
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth"


def operations(spec):
    return [(method, path, operation) for path, item in spec["paths"].items() for method, operation in item.items()]


def json_examples(spec, operation):
    media = operation.get("requestBody", {}).get("content", {}).get("application/json")
    if media is None:
        return None
    named = spec["components"]["schemas"].get(media["schema"].get("$ref", "").rpartition("/")[2], {})
    return [media["example"]] if "example" in media else media["schema"].get("examples") or named.get("examples", [])


@pytest.mark.parametrize("service", SERVICES)
def test_every_endpoint_has_a_summary_and_examples(services, service):
    spec = getattr(services, service).get("/openapi.json").json()
    for _, path, operation in operations(spec):
        assert " " in operation["summary"], path
        assert operation["summary"] != operation["operationId"].replace("_", " ").title(), path
        assert json_examples(spec, operation) != [], path
        for parameter in operation.get("parameters", []):
            schema = parameter["schema"]
            assert parameter["in"] != "path" or schema.keys() & {"examples", "enum", "$ref"}, (path, parameter["name"])


@pytest.mark.parametrize("service", SERVICES)
def test_every_reference_resolves(services, service):
    spec = getattr(services, service).get("/openapi.json")
    document = spec.json()
    for pointer in set(re.findall(r'"\$ref":"#/(.*?)"', spec.text)):
        assert reduce(dict.get, pointer.split("/"), document), pointer


@pytest.fixture(scope="module")
def stocked():
    """Services of their own, as these tests fill queues and delete things."""
    with serving() as services:
        yield services


def post_examples(client, spec, path, id=EXAMPLE_ID):
    bodies = json.loads(json.dumps(json_examples(spec, spec["paths"][path]["post"])).replace(EXAMPLE_ID, id))
    return [client.post(path.replace("{id}", id), json=body).raise_for_status() for body in bodies]


def get_examples(client, spec, prefix, id):
    """Fetch everything below a prefix, with the example of each further path parameter."""
    for method, path, operation in operations(spec):
        if method == "get" and path.startswith(prefix):
            for parameter in operation["parameters"]:
                if parameter["in"] == "path" and parameter["name"] != "id":
                    schema = parameter["schema"]
                    path = path.replace(f"{{{parameter['name']}}}", (schema.get("examples") or schema["enum"])[0])
            client.get(path.replace("{id}", id)).raise_for_status()


@pytest.mark.slow
def test_the_degeneracy_examples_work(stocked):
    client = stocked.degeneracy
    spec = client.get("/openapi.json").json()
    samples_id = post_examples(client, spec, "/v1/samples")[0].json()["id"]
    get_examples(client, spec, "/v1/samples/{id}", samples_id)
    post_examples(client, spec, "/v1/fisher")
    submitted = post_examples(client, spec, "/v1/analyses", samples_id)[0]
    assert finish(client, submitted)["relations"]
    get_examples(client, spec, "/v1/analyses/{id}", submitted.json()["id"])


@pytest.mark.slow
def test_the_inference_examples_work(stocked):
    client = stocked.inference
    spec = client.get("/openapi.json").json()
    first, *others = post_examples(client, spec, "/v1/estimators")
    for submitted in others:
        client.post(f"{submitted.headers['location']}/cancel")
    estimator_id = finish(client, first)["estimator_id"]
    get_examples(client, spec, "/v1/estimators/{id}", estimator_id)
    for method, path, operation in operations(spec):
        if method == "post" and path != "/v1/estimators" and json_examples(spec, operation):
            for reply in post_examples(client, spec, path, estimator_id):
                if path == "/v1/studies/evaluation":
                    finish(client, reply)
                    get_examples(client, spec, "/v1/studies/{id}", reply.json()["id"])
                elif reply.status_code == 202:  # the studies' own tests see these to their end
                    client.post(f"{reply.headers['location']}/cancel")


def stock_degeneracy(client):
    spec = client.get("/openapi.json").json()
    samples_id = post_examples(client, spec, "/v1/samples")[0].json()["id"]
    finish(client, submitted := client.post("/v1/analyses", json={"samples_id": samples_id}))
    return {"samples": samples_id, "analyses": submitted.json()["id"]}


def stock_inference(client):
    training = {"simulator": {"kind": "spectrum"}, "max_samples": 10_000}
    estimator_id = finish(client, client.post("/v1/estimators", json=training))["estimator_id"]
    finish(client, submitted := client.post("/v1/studies/saliency", json={"estimator_id": estimator_id}))
    return {"estimators": estimator_id, "studies": submitted.json()["id"]}


@pytest.mark.slow
@pytest.mark.parametrize("service", SERVICES)
def test_schemathesis_finds_no_server_error_and_no_reply_that_breaks_the_spec(stocked, service, tmp_path):
    client = getattr(stocked, service)
    ids = stock_degeneracy(client) if service == "degeneracy" else stock_inference(client)
    # With real ids it gets past the 404s. A long poll would only make it wait.
    fixed = [f'include-path-regex = "^/v1/{kind}/.+/"\nparameters = {{id = "{id}"}}' for kind, id in ids.items()]
    fixed.append('include-operation-id = "get_job"\nparameters = {wait = 0}')
    (tmp_path / "schemathesis.toml").write_text("".join(f"[[operations]]\n{rule}\n" for rule in fixed))
    options = [
        f"--header=Authorization: {client.headers['authorization']}",
        f"--checks={CHECKS}",
        "--max-examples=15",
        "--seed=0",
        "--request-timeout=120",
        "--suppress-health-check=all",
    ]
    schemathesis = Path(sys.executable).with_name("schemathesis")
    run = subprocess.run([schemathesis, "run", f"{client.base_url}/openapi.json", *options], cwd=tmp_path)
    assert run.returncode == 0
    assert client.get("/health/ready").status_code == 200
