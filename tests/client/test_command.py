import io
import json
import re
import socket
import subprocess
import sys

import numpy as np
import pytest
from filelock import FileLock

from benchmarks.measured_combinations import EXPERIMENTS
from tests.degeneracy.report.planted import catalogue
from thalweg.cli import main
from thalweg.cli.options import name_list
from thalweg.local import free_ports
from thalweg_degeneracy.result import Result


@pytest.fixture
def thalweg(monkeypatch, capsys, tmp_path):
    """Runs the command in an empty folder, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("THALWEG_DATA_DIR", str(tmp_path / "data"))

    def run(line, status=0):
        monkeypatch.setattr(sys, "argv", ["thalweg", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed.err if status else json.loads(printed.out) if "--json" in line else printed.out

    return run


@pytest.fixture
def served(thalweg, addresses, monkeypatch):
    for name, value in addresses.items():
        monkeypatch.setenv(name, value)
    return thalweg


@pytest.fixture
def chain(law, tmp_path):
    np.savetxt(tmp_path / "chain.csv", law, delimiter=",", header="x,y,z", comments="")


def test_help_imports_nothing_heavy():
    script = "import sys, thalweg.cli; print(*{'numpy', 'pydantic', 'httpx', 'rich'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


def test_detect_prints_the_equation_and_writes_the_report_with_no_server(thalweg, chain, tmp_path):
    printed = thalweg("detect chain.csv --figures figures --exports paper")
    assert re.search(r"\n1\. .* \* .* = ", printed)
    assert printed.split()[-1] == str(tmp_path / "chain-report.html")
    assert "<svg" in (tmp_path / "chain-report.html").read_text()
    assert (tmp_path / "figures" / "corner.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "paper" / "relations.tex").read_text().startswith(r"\begin{equation}")


@pytest.mark.parametrize("through_service", [False, True])
def test_detect_takes_a_formula_and_the_prior(served, chain, law, addresses, through_service):
    np.savetxt("prior.csv", law[::-1], delimiter=",", header="x,y,z", comments="")
    url = f"--url {addresses['THALWEG_DEGENERACY_URL']}" * through_service
    result = served(f"detect chain.csv --exclude z --try y*x^n --prior prior.csv --no-report --json {url}")
    [exponent] = result["formulas"][0]["constants"]
    assert (exponent["name"], exponent["fitted"]) == ("n", pytest.approx(2, abs=0.01))
    assert (result["param_names"], result["relations"][0]["source"]) == (["x", "y"], "prior")


def test_detect_finds_what_the_groups_of_a_table_measure(thalweg):
    _, samples = catalogue()
    table = np.column_stack([samples.groups, samples.values])
    np.savetxt("events.csv", table, delimiter=",", header="event,a,b,c,idle", comments="")
    printed = thalweg("detect events.csv --group-column event --no-report")
    assert re.search(r"\n1\. (a \* b\^2|b \* sqrt\(a\)|sqrt\(a\) \* b) = ", printed)
    assert "Measured alone: c" in printed
    assert "Ignored by the data: idle" in printed


def test_detect_takes_a_file_for_each_group_and_the_options_of_the_search(thalweg, tmp_path):
    _, samples = catalogue()
    (tmp_path / "events").mkdir()
    files = [f"events/{name}.csv" for name in range(len(samples.group_names))]
    for group, file in enumerate(files):
        np.savetxt(file, samples.values[samples.groups == group], delimiter=",", header="a,b,c,idle*", comments="")
    result = thalweg(f"detect {' '.join(files)} --group-by-file --sampled-only --threshold 0.7 --effort 0.5 --json")
    assert (result["param_names"], result["measured"]["n_groups"]) == (["a", "b", "c"], len(files))
    assert (result["options"]["threshold"], result["options"]["effort"]) == (0.7, 0.5)
    assert result["report"] == str(tmp_path / "events-report.html")


@pytest.mark.slow
def test_measure_goes_from_a_suite_to_its_combination(thalweg, tmp_path):
    experiment = EXPERIMENTS["two decay channels"]
    data, parameters = experiment.simulate(np.random.default_rng(0))
    np.save("data.npy", data)
    np.savetxt("table.txt", parameters)
    printed = thalweg(f"measure data.npy table.txt --names {','.join(experiment.names)} --json")
    assert experiment.fault(Result.model_validate(printed)) is None
    assert "Combination 1" in (tmp_path / "measure-report.html").read_text()


@pytest.mark.slow
def test_from_a_simulation_to_a_prediction_with_no_server(thalweg, tmp_path):
    line = "train spectrum --k-max 0.1 --max-samples 50000"
    assert thalweg(line).split()[-1] == str(tmp_path / "spectrum.safetensors")
    assert "--force" in thalweg(line, 2)
    thalweg("simulate spectrum observed.npz --k-max 0.1 --at A=4 --at B=-0.5")
    estimates = thalweg("predict spectrum.safetensors observed.npz --json")
    assert np.all(np.abs(np.subtract(estimates["mean"], [4, -0.5])) < 4 * np.array(estimates["std"]))
    assert estimates["flagged"]["unfamiliar"] == []
    crossed = thalweg("bridge spectrum.safetensors observed.npz --no-report --json")
    assert crossed["found"]["log_k_star"] == pytest.approx(crossed["predicted"]["log_k_star"], abs=0.1)
    assert "trained already" in thalweg("measure spectrum.safetensors --max-seconds 1", 2)


def test_work_is_done_here_once_the_users_service_has_stopped(thalweg, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "token").write_text("left behind")
    (tmp_path / "data" / "addresses").write_text(f"THALWEG_INFERENCE_URL=http://127.0.0.1:{free_ports(1)[0]}")
    thalweg("simulate field maps.npy -n 2 --grid 16")
    assert np.load("maps.npy").shape == (2, 16, 16)
    assert "thalweg serve" in thalweg(f"predict {'0' * 24} maps.npy", 3)


def test_the_answer_is_printed_though_its_report_cannot_be_written(thalweg, chain, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["thalweg", "detect", "chain.csv", "--json", "--report", "chain.csv/report.html"])
    with pytest.raises(SystemExit, match="1"):
        main()
    assert len(json.loads(capsys.readouterr().out)["relations"]) == 1


def test_earlier_work_is_found_and_reported_by_its_id(served, client, law, estimator, tmp_path):
    analysis = client.degeneracy.detect(law, ["x", "y", "z"])
    written = served(f"report {analysis.id} --exports paper --no-report --json")
    assert written == {"id": analysis.id, "exports": str(tmp_path / "paper")}
    assert (tmp_path / "paper" / "relations.tex").read_text() == analysis.export("latex", relation=1)
    assert re.search(rf"{estimator.id} .* A, B +spectrum baryons=none k_max=0.1", served("estimators"))
    served(f"report {estimator.id}")
    assert "Calibration" in (tmp_path / f"{estimator.id}-report.html").read_text()
    assert "Only an analysis" in served(f"report {estimator.id} --exports paper", 2)
    assert "Neither" in served(f"report {'0' * 24}", 2)


def test_detect_gives_the_same_answer_through_a_service(served, chain, addresses):
    options = "chain.csv --params y,x --burn-in 0.2 --period z=100 --no-report --json"
    here, there = served(f"detect {options}"), served(f"detect {options} --url {addresses['THALWEG_DEGENERACY_URL']}")
    assert here["n_samples"] == there["n_samples"] == 1200
    assert [relation["text"] for relation in here["relations"]] == [there["relations"][0]["text"]]


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("detect nothing", 2, "nothing"),
        ("detect chain.csv --params x,why", 2, "why"),
        ("detect chain.csv --try x*zeta(y)", 2, "at character 3"),
        ("measure chain.csv", 2, "table of parameters"),
        ("detect chain.csv --engine psyr", 2, "pysr"),
        ("detect chain.csv --report chain.csv", 2, "must end in .html"),
        ("simulate spectrum chain.csv", 2, "--force"),
        ("simulate spectrum new.txt", 2, "must end in .npy"),
        ("train spectrum --save chain.csv", 2, "must end in .safetensors"),
        ("predict chain.csv chain.csv", 2, "neither an estimator's file nor an id"),
        ("predict missing.safetensors chain.csv", 2, "missing.safetensors"),
        ("evaluate my.safetensors", 2, "thalweg serve"),
        ("demo --report chain.csv", 2, "must end in .html"),
        ("train spectra", 2, "lognormal"),
        ("train spectrum --url localhost:8001", 2, "http://"),
        ("detect chain.csv --period x", 2, "NAME=NUMBER"),
        ("worker inference", 2, "THALWEG_BROKER_URL"),
        pytest.param(f"train spectrum --url http://127.0.0.1:{free_ports(1)[0]}", 3, "thalweg serve", id="no service"),
    ],
)
def test_a_mistake_has_a_message_and_an_exit_code_and_loses_nothing(thalweg, chain, tmp_path, line, status, words):
    before = (tmp_path / "chain.csv").read_bytes()
    assert words in thalweg(line, status)
    assert (tmp_path / "chain.csv").read_bytes() == before


def test_serve_refuses_a_port_or_a_folder_that_is_in_use(thalweg, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Cannot listen on 127.0.0.1:{port}" in thalweg(f"serve --inference-port {port}", 3)
        with FileLock(tmp_path / "data" / "serve.lock"):
            assert "Another `thalweg serve`" in thalweg(f"serve --inference-port {port}", 3)


def test_the_data_folder_alone_leads_to_its_services_and_their_token(thalweg, services, addresses, estimator):
    assert "--data-dir" in thalweg("token", 2)
    assert thalweg(f"token --data-dir {services.data_dir}").strip() == addresses["THALWEG_TOKEN"]
    assert "succeeded" in thalweg(f"jobs watch {estimator.id} --data-dir {services.data_dir}")


def test_from_a_simulation_to_a_prediction_and_over_the_bridge(served, estimator, tmp_path):
    served("simulate spectrum observed.npy --k-max 0.1 --at A=4 --at B=-0.5")
    estimates = served(f"predict {estimator.id} observed.npy --json")
    assert np.all(np.abs(np.subtract(estimates["mean"], [4, -0.5])) < 4 * np.array(estimates["std"]))
    assert "±" in served(f"predict {estimator.id} observed.npy")
    served("simulate spectrum observed.npz --k-max 0.1 --at A=4 --at B=-0.5")
    assert served(f"predict {estimator.id} observed.npz --json") == estimates
    crossed = served(f"bridge {estimator.id} observed.npy --report new/report.html --json")
    assert crossed["found"]["log_k_star"] == pytest.approx(crossed["predicted"]["log_k_star"], abs=0.05)
    assert (tmp_path / crossed["report"]).exists()


def test_upload_train_evaluate_and_manage_the_jobs(served):
    rng = np.random.default_rng(0)
    theta = rng.uniform(size=(500, 2))
    np.save("data.npy", theta[:, :1] + rng.normal(0, 0.05, (500, 4)))
    np.savetxt("table.txt", theta)
    dataset = served("upload data.npy table.txt --names a,b --json")["id"]
    trained = served(f"train {dataset} --max-samples 20000 --save kept.safetensors --json")
    here, there = (served(f"predict {each} data.npy") for each in (trained["estimator"], trained["id"]))
    assert here == there
    assert [score["learned"] for score in trained["evaluation"]["parameters"]] == [True, False]
    assert [score["name"] for score in trained["evaluation"]["parameters"]] == ["a", "b"]
    assert "not learned" in served(f"evaluate {trained['id']}")
    assert trained["id"] in served("jobs list")
    assert served(f"jobs watch {trained['id']} --json")["state"] == "succeeded"
    served(f"jobs retry {trained['id']}", 1)
    served(f"jobs delete {trained['id']}")
    assert "Neither" in served(f"jobs cancel {trained['id']}", 2)


def test_names_with_commas_in_brackets_stay_whole():
    assert name_list(r"a, theta[1,2],\Omega_{b,0}") == ["a", "theta[1,2]", r"\Omega_{b,0}"]


def test_escape_codes_in_names_and_file_names_never_reach_the_terminal(served, law, tmp_path):
    code = "\x1b]0;title\x07\x9b2J\u202e"
    np.savetxt(f"run{code}.csv", law, delimiter=",", header="x,y,z", comments="")
    np.save("data.npy", law)
    np.savetxt("table.txt", law[:, :2])
    printed = [
        served(f"detect run{code}.csv --report r{code}.html"),
        served(f"detect missing{code}.csv", 2),
        served(f"detect run{code}.csv --params x,y{code}", 2),
        served(f"upload data.npy table.txt --names a{code},b"),
    ]
    assert all(text.replace("\n", "").isprintable() and "title" in text for text in printed)


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_terminal_that_is_not_utf8_gets_the_answer(law, tmp_path, monkeypatch, options):
    np.savetxt(tmp_path / "chain.csv", law, delimiter=",", header="σ₈,𝜃,z", comments="", encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", terminal := io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    monkeypatch.setattr(sys, "argv", ["thalweg", "detect", str(tmp_path / "chain.csv"), "--no-report", *options])
    with pytest.raises(SystemExit, match="0"):
        main()
    printed = terminal.buffer.getvalue().decode("ascii")
    assert json.loads(printed)["param_names"] == ["σ₈", "𝜃", "z"] if options else r"\u03c3\u2088" in printed
