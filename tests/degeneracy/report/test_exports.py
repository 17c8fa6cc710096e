import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.degeneracy.report.planted import lensing, relation_in, result_of, samples_of
from thalweg_degeneracy.detector import detect
from thalweg_degeneracy.exports import columns_with_combinations, export
from thalweg_degeneracy.labels import latex_label
from thalweg_degeneracy.samples import Parameter
from thalweg_service.errors import NotFoundError

AWKWARD = [
    "lambda",
    "np",
    "theta[1]",
    "theta_1_",
    "a--b",
    "a__b",
    "2x",
    "__debug__",
    "Ω",
    "None",
    "x\ny = 1 / 0",
    "')#",
]
EVERY_FUNCTION = "log(p0, 10) + log(p1) + Abs(p0 - 1) + atan(p1) + Mod(p0, 0.3) + sqrt(p1) + exp(-p0)/tanh(p1)**(1/3)"


def defined(source):
    names = {}
    exec(source, names)
    return names


def combination(samples):
    return samples.values[:, 0] * samples.values[:, 1] ** 0.57


def test_python_has_every_function_of_a_formula():
    _, samples = lensing()
    relation = relation_in(samples, EVERY_FUNCTION, list(samples.names))
    function = defined(export(result_of(samples, [relation]), samples, "python"))["degeneracy_1"]
    a, b = samples.values.T
    truth = np.log10(a) + np.log(b) + abs(a - 1) + np.arctan(b) + a % 0.3 + b**0.5 + np.exp(-a) / np.cbrt(np.tanh(b))
    np.testing.assert_allclose(function(sigma8=a, omegam=b), truth)


@settings(max_examples=60)
@given(st.lists(st.sampled_from(AWKWARD) | st.text(min_size=1, max_size=6), min_size=2, max_size=2, unique=True))
def test_any_names_give_code_that_computes_the_same(names):
    _, plain = lensing()
    samples = replace(plain, parameters=tuple(map(Parameter, names)))
    result = result_of(samples, [relation_in(samples, "p0*p1**0.57", names)])
    module = defined(export(result, samples, "getdist"))
    derived = yaml.safe_load(export(result, samples, "cobaya"))["params"]["degeneracy_1"]["derived"]
    assert set(module) == {"__builtins__", "np", "degeneracy_1", "add_derived"}
    for function in (module["degeneracy_1"], eval(derived)):
        np.testing.assert_allclose(function(*samples.values.T), combination(samples))


@pytest.mark.parametrize("names", [("sigma8", "omegam"), ("a--sigma[8]", "lambda")])
def test_getdist_loads_the_derived_parameter(names):
    from getdist import MCSamples

    result, samples = lensing(names, labels={"sigma8": r"\sigma_8", "omegam": r"\Omega_m"})
    chain = MCSamples(samples=samples.values, weights=samples.weights, names=names)
    defined(export(result, samples, "getdist"))["add_derived"](chain)
    assert chain.mean("degeneracy_1") == pytest.approx(0.4, rel=0.003)
    assert chain.std("degeneracy_1") == pytest.approx(0.008, rel=0.1)
    if "sigma8" in names:
        assert chain.getParamNames().parWithName("degeneracy_1").label == r"\sigma_8\,\Omega_m^{0.57}"


def test_cobaya_loads_the_derived_parameter():
    from cobaya.model import get_model
    from cobaya.yaml import yaml_load

    _, samples = lensing(labels={"sigma8": r"\sigma_8"})
    relations = [relation_in(samples, each, list(samples.names)) for each in ("p0*p1**0.57", "exp(p0) - log(p1)")]
    info = yaml_load(export(result_of(samples, relations), samples, "cobaya"))
    info["params"] |= {name: {"prior": [0, 2]} for name in samples.names}
    model = get_model(info | {"likelihood": {"flat": lambda sigma8, omegam: 0.0}})
    derived = model.logposterior({"sigma8": 0.8, "omegam": 0.3}, as_dict=True)["derived"]
    assert derived["degeneracy_1"] == pytest.approx(0.8 * 0.3**0.57)
    assert derived["degeneracy_2"] == pytest.approx(np.exp(0.8) - np.log(0.3))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_whatever_the_names(tmp_path):
    names = ["50% of a_b & c", r"\input{x}", "$#~^", "a--b-c", "theta[1]", "x'y", "sigma8", "omegam", "Ω_μ", "θ"]
    labels = {"sigma8": r"\sigma_8", "omegam": r"\input{absent}"}
    samples = samples_of(dict(zip(names, np.random.default_rng(0).uniform(1, 2, (10, 200)), strict=True)), None, labels)
    relations = [relation_in(samples, EVERY_FUNCTION + "*p0**2", names[i : i + 2]) for i in range(0, 10, 2)]
    body = export(result_of(samples, relations), samples, "latex")
    document = r"\documentclass{article}\usepackage{amsmath}\begin{document}" + body + r"\end{document}"
    (tmp_path / "paper.tex").write_text(document)
    run = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, input=b"")
    assert run.returncode == 0, run.stdout.decode(errors="replace")


@pytest.mark.parametrize("label", [r"\input{x}", "a}", "}a{", "a$", "a % b", "^^5cinput", r"a\\b", "a\nb", "#1", "a\\"])
def test_a_label_that_could_do_more_than_typeset_gives_way_to_the_name(label):
    assert latex_label(Parameter("my_name", label)) == r"\mathrm{my\_name}"


@pytest.mark.parametrize("label", [r"\Omega_{\rm b} h^2", r"{\rm{ln}}(10^{10} A_s)", r"\langle d^2\rangle^{1/2}"])
def test_a_usual_label_is_kept(label):
    assert latex_label(Parameter("name", label)) == label


@pytest.mark.parametrize("label", [r"\Omega_b+\Omega_c", r"D_{\rm M}/{\rm Gpc}", r"100\theta_*"])
def test_a_label_that_is_itself_a_formula_gets_brackets(label):
    assert latex_label(Parameter("name", label)) == rf"\left({label}\right)"


def test_such_a_label_never_reaches_a_found_equation():
    _, samples = lensing(labels={"sigma8": r"\sigma_8", "omegam": r"\input{notes}"})
    source = export(detect(samples), samples, "latex")
    assert r"\sigma_8" in source
    assert r"\mathrm{omegam}" in source
    assert "input" not in source


def test_a_section_is_left_out_only_where_that_is_clear():
    names = ["COSMOLOGICAL_PARAMETERS--SIGMA_8", "shear--m1", "a--alpha", "b--alpha"]
    parameters = [Parameter(name) for name in names]
    labels = [latex_label(each, parameters) for each in parameters]
    assert labels[:2] == [r"\sigma_8", r"\mathrm{m1}"]
    assert labels[2] != labels[3]


def test_one_relation_is_chosen_by_its_number():
    _, samples = lensing()
    relations = [
        relation_in(samples, "p0 + p1", list(samples.names), kind=kind) for kind in ("degeneracy", "definition")
    ]
    result = result_of(samples, relations)
    assert set(defined(export(result, samples, "python", relation=2))) == {"__builtins__", "np", "definition_1"}
    with pytest.raises(NotFoundError, match="has 2"):
        export(result, samples, "python", relation=3)


def test_a_new_column_never_replaces_one_of_the_users():
    result, samples = lensing(("degeneracy_1", "omegam"))
    columns = columns_with_combinations(result, samples)
    assert list(columns) == ["weight", "degeneracy_1", "omegam", "degeneracy_1_"]
    np.testing.assert_array_equal(columns["degeneracy_1"], samples.values[:, 0])
    np.testing.assert_allclose(columns["degeneracy_1_"], combination(samples))
