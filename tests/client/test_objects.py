"""Samplers' objects are read as their own files are."""

import numpy as np
import pytest

import thalweg

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


def assert_same(ours, theirs):
    np.testing.assert_array_equal(ours.values, theirs.values)
    np.testing.assert_array_equal(ours.weights, theirs.weights)
    assert (ours.parameters, ours.chain_lengths) == (theirs.parameters, theirs.chain_lengths)


def test_getdist_samples_keep_their_weights_labels_marks_ranges_and_chains(tmp_path):
    from getdist import loadMCSamples

    rng = np.random.default_rng(0)
    for number, rows in enumerate((700, 500), start=1):
        a, angle = rng.normal(5, 1, rows), rng.uniform(0, 6, rows)
        table = [rng.integers(1, 5, rows), (a - 5) ** 2 / 2, a, angle, a * angle]
        np.savetxt(tmp_path / f"run_{number}.txt", np.column_stack(table))
    (tmp_path / "run.paramnames").write_text("a \\alpha_1\nangle \\phi\nproduct* \\alpha_1 \\phi\n")
    (tmp_path / "run.ranges").write_text("a 0 N\nangle 0 6 periodic\n")
    held = loadMCSamples(str(tmp_path / "run"), no_cache=True, settings={"ignore_rows": 100})
    samples = thalweg.read(held)
    assert_same(samples, thalweg.read(tmp_path / "run", burn_in=100))
    a, angle, product = samples.parameters
    assert (a.label, a.lower, a.upper, angle.period, product.derived) == (r"\alpha_1", 0, None, 6, True)
    assert samples.chain_lengths == (600, 400)
    assert "1,000 rows in 2 chains" in str(samples)


@pytest.mark.slow
def test_arviz_samples_keep_their_chains_vectors_and_prior(client, tmp_path):
    import arviz

    rng = np.random.default_rng(0)
    posterior = {"mu": rng.normal(size=(3, 200)), "theta": rng.normal(size=(3, 200, 2))}
    prior = {"mu": rng.normal(0, 10, (1, 300)), "theta": rng.normal(0, 10, (1, 300, 2))}
    stats = {"lp": -(posterior["mu"] ** 2) / 2}
    held = arviz.from_dict({"posterior": posterior, "prior": prior, "sample_stats": stats})
    held["posterior"]["theta"] = held["posterior"]["theta"].transpose()
    held.to_netcdf(tmp_path / "fit.nc")
    from_file = thalweg.read(tmp_path / "fit.nc")
    assert (from_file.names, from_file.chain_lengths) == (("mu", "theta[0]", "theta[1]"), (200, 200, 200))
    for form in (held, held.posterior, held.posterior.to_dataset()):
        assert_same(thalweg.read(form), from_file)
    assert_same(thalweg.read(held).prior, from_file.prior)
    stored = client.degeneracy.upload(held)
    assert (stored.n_chains, stored.n_prior_samples) == (3, 300)
    with pytest.raises(thalweg.InvalidInputError, match="need a posterior"):
        thalweg.read(arviz.from_dict({"prior": prior}))


def test_walkers_chains_and_records_are_read_from_arrays():
    steps = np.random.default_rng(0).normal(size=(300, 4, 2))
    walkers = thalweg.read(steps, ["file", "b"])
    assert walkers.chain_lengths == (300,) * 4
    np.testing.assert_array_equal(walkers.values, steps.swapaxes(0, 1).reshape(-1, 2))
    assert_same(thalweg.read({"file": steps[..., 0].T, "b": steps[..., 1].T}), walkers)
    records = thalweg.read(np.rec.fromarrays(walkers.values.T, names="file,b"))
    assert records.names == walkers.names
    np.testing.assert_array_equal(records.values, walkers.values)


def test_an_error_names_no_file_that_the_user_never_had():
    table = dict(zip("ab", np.random.default_rng(0).normal(size=(2, 100)), strict=True))
    with pytest.raises(thalweg.InvalidInputError, match=r"^There is no column 'c'"):
        thalweg.read(table, group_column="c")
