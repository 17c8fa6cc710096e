"""GetDist, Cobaya, MontePython, CosmoSIS and CmdStan."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.degeneracy.samples.chains import autoregressive, noted
from thalweg_degeneracy.readers import ReadOptions, read
from thalweg_degeneracy.samples import Parameter
from thalweg_service.errors import InvalidInputError


@pytest.fixture
def getdist_root(write, tmp_path, counts, misfit, values):
    for name, rows in {"run_1": slice(200), "run_3": slice(200, 299), "run_10": slice(299, None)}.items():
        write(f"{name}.txt", counts[rows], misfit[rows], values[rows])
    write("run.paramnames", "a\t!alpha  # a comment\nb\n\nc*  c_{1} c_2\n")
    write("run.ranges", "a 0 2 periodic\nb 0 N\n")
    return tmp_path / "run"


def test_getdist_chains_with_gaps_in_their_numbers(getdist_root, values, counts):
    reading = read([getdist_root])
    assert (reading.format, reading.rows) == ("GetDist", {"run_1.txt": 200, "run_3.txt": 99, "run_10.txt": 1})
    assert_array_equal(reading.samples.values, values)
    assert_array_equal(reading.samples.weights, counts)
    assert reading.samples.chain_lengths == (200, 99, 1)
    assert reading.samples.parameters == (
        Parameter("a", r"\alpha", 0, 2, period=2),
        Parameter("b", lower=0),
        Parameter("c", "c_{1} c_2", derived=True),
    )


def test_what_getdist_itself_saves(tmp_path, values, counts, misfit):
    from getdist import MCSamples

    theirs = MCSamples(samples=values, weights=counts, loglikes=misfit, names=["a", "b", "c*"], ranges={"a": (0, None)})
    theirs.saveAsText(str(tmp_path / "saved"))
    ours = read([tmp_path]).samples
    assert_allclose(np.average(ours.values, axis=0, weights=ours.weights), theirs.getMeans(), rtol=1e-7)
    assert (ours.names, ours.parameters[0].lower, ours.parameters[2].derived) == (("a", "b", "c"), 0, True)


def test_a_wrong_count_of_names_is_refused_unless_the_user_gives_others(getdist_root, write):
    write("run.paramnames", "a\nb\n")
    with pytest.raises(InvalidInputError, match=r"run_1\.txt: there are 2 names for the 3 columns"):
        read([getdist_root])
    assert read([getdist_root], ReadOptions(param_names=("x", "y", "z"))).samples.names == ("x", "y", "z")


def test_two_runs_in_one_folder_are_never_mixed(getdist_root, write, tmp_path, counts, misfit, values):
    write("run_post_1.txt", counts[:50], misfit[:50], values[:50])
    write("run_post.paramnames", "a\nb\nc\n")
    with pytest.raises(InvalidInputError, match="several runs: run, run_post"):
        read([tmp_path])
    assert len(read([tmp_path], ReadOptions(run="post")).samples.values) == 50
    assert len(read([tmp_path], ReadOptions(run="run")).samples.values) == len(read([getdist_root]).samples.values)


def test_burn_in_is_cut_unless_the_properties_say_it_is_done(write, tmp_path, counts):
    chain = autoregressive(np.random.default_rng(0), (300, 2), 0.8, start=50)
    write("run.txt", counts, (chain**2).sum(axis=1) / 2, chain)
    write("run.paramnames", "a\nb\n")
    assert read([tmp_path]).samples.values.max() < 4
    write("run.properties.ini", "burn_removed=T\n")
    assert read([tmp_path]).samples.values.max() == 50


def test_a_chain_that_has_not_started_is_passed_over(getdist_root, write):
    write("run_4.txt", "")
    assert noted(read([getdist_root]).samples, "Did not use run_4.txt")


@pytest.mark.slow
@pytest.mark.parametrize("temperature", [1, 2])
def test_what_cobaya_itself_writes(tmp_path, temperature):
    import cobaya

    params = {
        "x": {"prior": {"min": -9, "max": 9}, "latex": r"\xi", "proposal": 2},
        "y": {"prior": [-9, 9], "proposal": 2},
        "r": {"derived": "lambda x, y: x * y"},
    }
    sampler = {"mcmc": {"max_samples": 2000, "seed": 1, "temperature": temperature, "Rminus1_stop": 0}}
    likelihood = {"gaussian": "lambda x, y: -(x**2 + y**2) / 2"}
    cobaya.run({"likelihood": likelihood, "params": params, "sampler": sampler, "output": str(tmp_path / "run")})
    for files in ([tmp_path], [tmp_path / "run.1.txt"]):
        samples = read(files).samples.select()
        assert samples.names == ("x", "y", "r")
        assert np.average(samples.values[:, :2] ** 2, axis=0, weights=samples.weights) == pytest.approx(1, abs=0.25)
    assert read([tmp_path / "run"]).samples.select().parameters[0] == Parameter("x", r"\xi", -9, 9)


@pytest.mark.slow
def test_what_cobaya_itself_post_processes(tmp_path):
    import cobaya

    params = {name: {"prior": {"dist": "norm", "loc": 0, "scale": 2}, "proposal": 2} for name in "xy"}
    sampler = {"mcmc": {"max_samples": 2000, "seed": 1, "Rminus1_stop": 0}}
    run = {"output": str(tmp_path / "run")}
    cobaya.run(run | {"likelihood": {"one": None}, "params": params, "sampler": sampler})
    cobaya.run(run | {"post": {"suffix": "more", "skip": 0.3, "add": {"likelihood": {"x_": "lambda x: -x**2 / 2"}}}})
    samples = read([tmp_path], ReadOptions(run="more")).samples.select()
    assert noted(samples, "burn-in or warm-up is done")
    assert [parameter.prior_std for parameter in samples.parameters] == [2, 2]
    assert np.average(samples.values**2, axis=0, weights=samples.weights) == pytest.approx([0.8, 4], rel=0.25)


def test_cobaya_settings_are_read_and_their_tags_are_not_run(write, tmp_path, values, counts, misfit):
    write("run.1.txt", counts, misfit, values, header="#  weight  minuslogpost  a  b  c")
    write("run.2.txt", "#  weight  minuslogpost  a  b  c\n")
    write(
        "run.updated.yaml",
        f"likelihood: !!python/object/apply:os.mkdir ['{tmp_path}/made']\nsampler:\n  mcmc:\n    temperature: 2\n"
        "params:\n  a: {prior: {min: 0, max: 2e0}, periodic: true, latex: '\\alpha'}\n  c: {derived: true}\n",
    )
    samples = read([tmp_path]).samples.select()
    assert samples.parameters == (Parameter("a", r"\alpha", 0, 2, 2), Parameter("b"), Parameter("c", derived=True))
    assert_allclose(samples.weights, counts * np.exp(misfit.min() - misfit))
    assert not (tmp_path / "made").exists()


def test_montepython_takes_its_names_from_the_log(write, tmp_path, values, counts, misfit):
    for name in ("2031-05-01_1000__1.txt", "2031-05-02_5000__1.txt"):
        write(name, counts, misfit, values, footer="# After 300 accepted steps: starting jumping factor adaptation")
    write(
        "log.param",
        "data.parameters['age'] = [0, None, None, 0, 1, 'derived']\n"
        "data.parameters['omega_b'] = [1, -1, 3, 0.1, 0.01, 'cosmo']\n"
        "data.parameters['fixed'] = [1, 1, 1, 0, 1, 'nuisance']\n"
        "#data.parameters['unused'] = [1, 0, 2, 1, 1, 'cosmo']\n"
        "data.parameters['100*theta'] = [20, -1.0, None, 1, 1, 'cosmo']\n",
    )
    samples = read([tmp_path]).samples
    expected = Parameter("omega_b", upper=3), Parameter("100*theta", lower=-1), Parameter("age", derived=True)
    assert (samples.parameters, samples.chain_lengths) == (expected, (300, 300))
    assert noted(samples, "omega_b (0.01)")


@pytest.fixture
def cosmosis(write):
    def cosmosis(sampler, extra_names, *columns, settings="", footer=""):
        header = "\t".join(["#s--a", "t--a", "S--C", *extra_names]) + f"\n#sampler={sampler}\n{settings}"
        header += "## START_OF_VALUES_INI\n## [s]\n## a = 0 1 2\n## [t]\n## a = 10 20 30\n## END_OF_VALUES_INI"
        return read([write("chain.txt", *columns, header=header, footer=footer, separator="\t")]).samples

    return cosmosis


def test_cosmosis_log_weights_and_ranges(cosmosis, values, counts, misfit):
    logs = np.where(np.arange(300) < 10, -np.inf, np.log(counts) - 5000)
    samples = cosmosis("nautilus", ["log_weight", "post"], values, logs, -misfit).select()
    assert_allclose(samples.weights, counts[10:] / counts[10:].max())
    assert samples.parameters == (
        Parameter("s--a", None, 0, 2),
        Parameter("t--a", None, 10, 30),
        Parameter("S--C", derived=True),
    )
    assert samples.chain_lengths == ()


@pytest.mark.parametrize("footer", ["#nsample=200", ""])
def test_only_the_last_dump_of_a_cosmosis_nested_run_counts(cosmosis, values, footer):
    samples = cosmosis("multinest", ["weight"], values, np.repeat([1 / 100, 1 / 200], [100, 200]), footer=footer)
    assert_array_equal(samples.values, values[100:])


def test_an_unfinished_run_of_pmc_gives_its_last_iteration(cosmosis, values):
    samples = cosmosis("pmc", ["log_weight"], values, np.zeros(300), settings="#samples_per_iteration=100\n")
    assert_array_equal(samples.values, values[200:])


def test_cosmosis_walkers_take_turns(cosmosis, values):
    samples = cosmosis("emcee", [], values, settings="#walkers=4\n")
    assert_array_equal(samples.values[:75], values[::4])


def test_cosmosis_importance_weights_multiply_the_old_ones(cosmosis, values, counts, misfit):
    """The columns are those that CosmoSIS 3.25 writes for a MultiNest chain."""
    names = ["s--c", "prior", "like", "old_weight", "old_post", "log_weight", "prior", "post"]
    samples = cosmosis("importance", names, values, 2 * values[:, 2], misfit, misfit, counts, misfit, *[-misfit] * 3)
    assert_allclose(samples.weights / samples.weights[0], counts * np.exp(misfit[0] - misfit) / counts[0])
    assert_array_equal(samples.select().values, values)


def test_an_unknown_cosmosis_sampler_is_noted(cosmosis, values):
    assert noted(cosmosis("newfangled", [], values), "sampler newfangled is not known")


def test_a_cosmosis_grid_is_weighted_and_a_fisher_matrix_is_refused(cosmosis, values, misfit):
    assert_allclose(cosmosis("grid", ["post"], values, -misfit).weights, np.exp(misfit.min() - misfit))
    with pytest.raises(InvalidInputError, match="fisher"):
        cosmosis("fisher", [], values)


@pytest.mark.parametrize(
    ("flag", "thin", "dropped"), [("1", 1, 100), ("true", 3, 34), ("0 (Default)", 1, 0), ("false", 1, 0)]
)
def test_stan_warm_up_goes_exactly_when_it_was_saved(write, values, misfit, flag, thin, dropped):
    header = f"# stan_version_major = 2\n# method = sample\n#   num_warmup = 100\n#   save_warmup = {flag}\n"
    header += f"#   thin = {thin}\nlp__,b.1,b.2,weight\n# Adaptation terminated"
    samples = read(
        [write("out.csv", -misfit, values, header=header, footer="# Elapsed", separator=",")]
    ).samples.select()
    assert samples.names == ("b.1", "b.2", "weight")
    assert_array_equal(samples.values, values[dropped:])


def test_a_restarted_montepython_chain_counts_once(write, tmp_path, values, counts, misfit):
    write("2031-05-01_100__1.txt", counts[:100], misfit[:100], values[:100])
    write("2031-05-02_300__1.txt", counts, misfit, values)
    write("2031-05-01_100_.paramnames", "a\nb\nc\n")
    assert_array_equal(read([tmp_path]).samples.values, values)


def test_a_cobaya_header_with_far_too_many_names_is_refused(tmp_path):
    np.savetxt(tmp_path / "run.1.txt", np.ones((50, 4)), header="weight minuslogpost a b c d e f g")
    with pytest.raises(InvalidInputError, match="does not name the 4 columns"):
        read([tmp_path])
