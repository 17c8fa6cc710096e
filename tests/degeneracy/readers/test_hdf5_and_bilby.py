import json

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.degeneracy.samples.chains import noted
from thalweg_degeneracy.readers import ReadOptions, read
from thalweg_degeneracy.samples import Parameter
from thalweg_service.errors import InvalidInputError


@pytest.fixture
def save(tmp_path):
    def save(datasets, attributes=None):
        with h5py.File(tmp_path / "file.h5", "w") as file:
            file.update(datasets)
            for name, attrs in (attributes or {}).items():
                file[name].attrs.update(attrs)
        return tmp_path / "file.h5"

    return save


def test_emcee_is_cut_at_its_iteration_and_keeps_its_axes(save):
    chain = np.random.default_rng(0).normal(size=(40, 60, 3))
    chain[15:] = 0
    datasets = {"mcmc/chain": chain, "mcmc/log_prob": -(chain**2).sum(axis=2) / 2}
    samples = read([save(datasets, {"mcmc": {"iteration": 15, "nwalkers": 60}})], ReadOptions(burn_in=0)).samples
    assert samples.chain_lengths == (15,) * 60
    assert_array_equal(samples.values[15:30], chain[:15, 1])
    with pytest.raises(InvalidInputError, match="2 of 40 steps"):
        read([save(datasets, {"mcmc": {"iteration": 2, "nwalkers": 60}})])


def test_arviz_variables_with_their_axes_in_any_order(save, values):
    chains = values.reshape(3, 100, 3)
    variables = {"chain": np.arange(3), "draw": np.arange(100), "mu": chains[..., 0].T, "v": chains[..., 1:]}
    path = save({f"{group}/{name}": array for name, array in variables.items() for group in ("posterior", "prior")})
    with h5py.File(path, "r+") as file:
        group = file["posterior"]
        for axis, name in enumerate(("chain", "draw")):
            group[name].make_scale(name)
            group["mu"].dims[1 - axis].attach_scale(group[name])
            group["v"].dims[axis].attach_scale(group[name])
    reading = read([path])
    assert (reading.format, reading.samples.names) == ("ArviZ", ("mu", "v[0]", "v[1]"))
    assert_array_equal(reading.samples.values, values)


@pytest.mark.parametrize("container", ["json", "hdf5"])
def test_bilby(save, write, values, container):
    posterior = dict(zip("abc", values.T.tolist(), strict=True)) | {"model": ["x"] * 300, "unset": [np.nan] * 300}
    priors = {"a": {"kwargs": {"minimum": 0, "maximum": 2, "boundary": "periodic", "latex_label": r"$\phi$"}}}
    common = {"sampler": "dynesty", "log_evidence": np.nan, "search_parameter_keys": ["a", "b"]}
    if container == "json":
        posterior["snr"] = [{"__complex__": True, "real": 1, "imag": 2}] * 300
        path = write("result.json", json.dumps(common | {"priors": priors, "posterior": {"content": posterior}}))
    else:
        path = save(common | {"priors": json.dumps(priors)} | {f"posterior/{k}": v for k, v in posterior.items()})
    reading = read([path])
    assert reading.format == "bilby"
    assert reading.samples.parameters == (
        Parameter("a", r"\phi", 0, 2, 2),
        Parameter("b"),
        Parameter("c", derived=True),
    )
    assert_array_equal(reading.samples.values, values)
    assert noted(reading.samples, "model")


def test_plain_layouts(save, values):
    table = np.rec.fromarrays(values.T, names="a,b,c")
    for datasets, attributes in [
        (dict(zip("abc", values.T, strict=True)), {}),
        ({f"{group}/{name}": table[name] for name in "abc" for group in ("samples", "prior_samples")}, {}),
        ({"lalinference/nest/posterior_samples": table, "lalinference/nest/nested_samples": table[:50]}, {}),
        ({"posterior": table, "prior": table[:50]}, {}),
        ({"x": values}, {"x": {"names": ["a", "b", "c"]}}),
        ({"run/samples": values, "run/parameter_names": ["a", "b", "c"]}, {}),
        (
            {"df/axis0": list("abc"), "df/block0_items": list("cba"), "df/block0_values": values[:, ::-1]},
            {"df": {"pandas_type": "frame"}},
        ),
    ]:
        samples = read([save(datasets, attributes)]).samples
        assert samples.names == ("a", "b", "c")
        assert_array_equal(samples.values, values)


def test_pycbc_keeps_only_its_coldest_walkers(save, values):
    cold = values.T.reshape(3, 20, 15)
    path = save(
        {f"samples/{n}": [each, 9 * each] for n, each in zip("abc", cold, strict=True)}, {"/": {"nwalkers": 20}}
    )
    samples = read([path], ReadOptions(burn_in=0)).samples
    assert samples.chain_lengths == (15,) * 20
    assert_array_equal(samples.values, values)


def test_one_of_several_posteriors_must_be_chosen(save, values):
    table = np.rec.fromarrays(values.T, names="a,b,c")
    path = save({"fast/posterior_samples": table, "slow/posterior_samples": table[:50]})
    with pytest.raises(InvalidInputError, match="fast/posterior_samples, slow/posterior_samples"):
        read([path])
    assert len(read([path], ReadOptions(run="slow")).samples.values) == 50
