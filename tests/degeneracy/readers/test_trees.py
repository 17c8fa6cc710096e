"""Tables among other things, in JSON, HDF5 and .npz files."""

import json

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.degeneracy.samples.chains import nested_run, noted
from thalweg_degeneracy.readers import ReadOptions, read
from thalweg_service.errors import InvalidInputError


@pytest.fixture(params=["json", "hdf5"])
def save(request, tmp_path):
    path = tmp_path / f"tree.{request.param}"

    def fill(group, tree):
        for name, value in tree.items():
            if isinstance(value, dict):
                fill(group.create_group(name), value)
            else:
                group[name] = value

    def save(tree):
        if request.param == "json":
            path.write_text(json.dumps(tree, default=np.ndarray.tolist))
        else:
            with h5py.File(path, "w", userblock_size=512) as file:
                fill(file, tree)
        return path

    return save


def named(values):
    return dict(zip("abc", values.T, strict=True))


def test_the_posterior_is_found(save, values):
    other = named(9 * values)
    for tree in [
        {"prior_samples": other, "post_samples": named(values)},
        {"run": {"posterior_samples": {"parameter_names": list("abc"), "samples": values}, "priors": other}},
        {"samples": values, "names": list("abc"), "fit": other},
        {"Phenom_posterior": other, "Overall_posterior": named(values)},
        named(values) | {"data": np.ones((50, 2))},
        {name: column[:, None] for name, column in named(values).items()},
    ]:
        samples = read([save(tree)]).samples
        assert samples.names == ("a", "b", "c")
        assert_array_equal(samples.values, values)


def test_weights_beside_a_group_are_its_weights(save, values, counts):
    assert_array_equal(read([save({"samples": named(values), "weights": counts})]).samples.weights, counts)
    with pytest.raises(InvalidInputError, match="weights has 30 values for 300 rows"):
        read([save({"samples": named(values), "weights": counts[:30]})])


def test_numbered_groups_are_chains_and_others_are_runs(save, values):
    samples = read([save({"chain_10": named(values[100:]), "chain_2": named(values[:100])})]).samples
    assert samples.chain_lengths == (100, 200)
    assert_array_equal(samples.values, values)
    path = save({"GW150914": named(2 * values), "GW170817": named(values)})
    with pytest.raises(InvalidInputError, match="several tables"):
        read([path])
    assert_array_equal(read([path], ReadOptions(run="GW170817")).samples.values, values)


def test_vectors_are_not_taken_for_walkers_or_for_the_whole_table(save, values):
    vector = np.random.default_rng(0).normal(np.arange(30), size=(300, 30))
    assert read([save({"u": vector, "v": -vector})]).samples.values.shape == (300, 60)
    assert read([save({"beta": values[:, 1:], "log_sigma": values[:, 0]})]).samples.values.shape == (300, 3)


def test_json_chains_with_settings_and_json_records(write, values):
    chains = [{"id": i, "draws": named(part)} for i, part in enumerate(np.split(values, 3))]
    records = [named(row) for row in values]
    for document in ({"chains": chains}, records, dict(enumerate(records))):
        path = write("a.json", json.dumps(document, default=np.ndarray.tolist))
        assert_array_equal(read([path]).samples.values, values)


def test_a_table_with_weights_a_small_table_and_a_pickle_beside_it(tmp_path, values, counts):
    table = np.rec.fromarrays(values.T, names="a,b,c")
    np.savez(tmp_path / "a.npz", samples=table, weights=counts, best=table[:1], settings={"seed": 1})
    samples = read([tmp_path]).samples
    assert_array_equal(samples.values, values)
    assert_array_equal(samples.weights, counts)
    assert noted(samples, "settings holds pickled objects")


@pytest.mark.parametrize("run", ["lalinference_nest", "lalinference_nest_H1L1"])
def test_raw_nested_samples_of_lalinference_are_weighted(tmp_path, run):
    points, log_likelihood, _ = nested_run(np.random.default_rng(0))
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        group = file.create_group(f"lalinference/{run}")
        group["nested_samples"] = np.rec.fromarrays([*points.T, log_likelihood], names="chirpmass,q,logL")
        group.attrs["number_live_points"] = 150
    samples = read([tmp_path]).samples.select()
    assert_allclose(np.average(samples.values**2, axis=0, weights=samples.weights), [1, 1], atol=0.2)


def test_the_hot_chains_of_lalinference_are_no_posterior(tmp_path, values):
    with h5py.File(tmp_path / "a.hdf5.01", "w") as file:
        file["lalinference/lalinference_mcmc/chain_01"] = np.rec.fromarrays(values.T, names="chirpmass,q,logl")
    with pytest.raises(InvalidInputError, match="found no posterior"):
        read([tmp_path])


@pytest.mark.parametrize("in_attributes", [True, False])
@pytest.mark.parametrize(("burnt_in", "kept"), [(True, 20), (False, 30)])
def test_pycbc_says_where_its_burn_in_ends(tmp_path, values, burnt_in, kept, in_attributes):
    with h5py.File(tmp_path / "a.hdf", "w") as file:
        file.update({f"samples/{name}": column.reshape(10, 30) for name, column in named(values).items()})
        info = file.create_group("sampler_info")
        (info.attrs if in_attributes else info).update({"is_burned_in": burnt_in, "burn_in_iteration": 40})
        file.attrs["thinned_by"] = 4
    assert read([tmp_path]).samples.chain_lengths == (kept,) * 10


def test_json_with_numbers_for_names_and_ragged_settings(write, values):
    document = dict(enumerate(values.T.tolist())) | {"bounds": [[0, 1], [2]]}
    assert read([write("a.json", json.dumps(document))]).samples.names == ("0", "1", "2")


def test_json_chains_take_their_names_from_above(write, values):
    document = {"names": list("abc"), "chains": [{"samples": part.tolist()} for part in np.split(values, 2)]}
    assert read([write("a.json", json.dumps(document))]).samples.names == ("a", "b", "c")
