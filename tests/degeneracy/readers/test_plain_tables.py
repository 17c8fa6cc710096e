"""Text tables, NumPy files, Parquet and JSON."""

import json
from compression import zstd

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tests.degeneracy.samples.chains import autoregressive, noted
from thalweg_degeneracy.readers import ReadOptions, read
from thalweg_degeneracy.samples import export, from_arrays
from thalweg_degeneracy.samples.export import table_bytes, table_columns
from thalweg_service.errors import InvalidInputError

FRAME_WRITERS = {
    "a.csv": lambda frame, path: frame.to_csv(path),
    "a.tsv": lambda frame, path: frame.to_csv(path, sep="\t", index=False),
    "sheet.csv": lambda frame, path: frame.to_csv(
        path, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n"
    ),
    "a.csv.gz": lambda frame, path: frame.to_csv(path),
    "a.csv.xz": lambda frame, path: frame.to_csv(path),
    "a.csv.bz2": lambda frame, path: frame.to_csv(path),
    "a.csv.zst": lambda frame, path: path.write_bytes(zstd.compress(frame.to_csv().encode())),
    "a.parquet": lambda frame, path: frame.to_parquet(path),
    "a.npy": lambda frame, path: np.save(path, frame.drop(columns="model").to_records(index=False)),
    "a.npz": lambda frame, path: np.savez_compressed(path, **{name: frame[name].tolist() for name in frame}),
    "columns.json": lambda frame, path: frame.to_json(path),
    "records.json": lambda frame, path: frame.to_json(path, orient="records"),
    "split.json": lambda frame, path: frame.drop(columns="model").to_json(path, orient="split"),
    "lists.json": lambda frame, path: path.write_text(json.dumps({"posterior": frame.to_dict("list")})),
}


@pytest.mark.parametrize("name", FRAME_WRITERS)
def test_a_data_frame_however_it_is_saved(tmp_path, values, counts, name):
    frame = pd.DataFrame(values, columns=["a", "w", "c"]).assign(model="cold", weight=counts)
    FRAME_WRITERS[name](frame, tmp_path / name)
    samples = read([tmp_path]).samples.select()
    assert samples.names == ("a", "w", "c")
    assert_allclose(samples.values, values)
    assert_array_equal(samples.weights, counts)


def test_r_row_names_and_chain_numbers(write, values):
    rows = (f'"{i + 1}" {a} {b} {c} {i % 2 + 1}\n' for i, (a, b, c) in enumerate(values))
    samples = read([write("draws.txt", '"a" "b" "c" ".chain"\n' + "".join(rows))]).samples.select()
    assert (samples.names, samples.chain_lengths) == (("a", "b", "c"), (150, 150))
    assert_array_equal(samples.values[:150], values[::2])


def test_lalinference_table(write, values, misfit):
    reading = read(
        [
            write(
                "posterior_samples.dat", values, -misfit, misfit, header="mc\tq\tdist\tlogl\tlogprior\t", separator="\t"
            )
        ]
    )
    assert (reading.format, reading.samples.select().names) == ("LALInference", ("mc", "q", "dist"))


def test_columns_are_matched_by_name_between_files(write, tmp_path, values):
    write("a_1.csv", values[:100], header="a b c")
    write("a_2.csv", values[100:, ::-1], header="c b a")
    assert_array_equal(read([tmp_path]).samples.values, values)
    write("a_3.csv", values, header="a b d")
    with pytest.raises(InvalidInputError, match=r"a_3\.csv.*c, d"):
        read([tmp_path])


def test_unrelated_files_that_disagree_are_refused(write, tmp_path, values):
    write("lensing.csv", values, header="a b c")
    write("clusters.csv", values * 1.2, header="a b c")
    with pytest.raises(InvalidInputError, match="different runs"):
        read([tmp_path])
    assert_array_equal(read([tmp_path], ReadOptions(run="lensing")).samples.values, values)


def test_a_misspelt_run_is_refused(write, values):
    with pytest.raises(InvalidInputError, match="'lensign' is none of the runs"):
        read([write("lensing.csv", values)], ReadOptions(run="lensign"))


def test_chain_numbers_without_a_header_are_no_weights(write, values):
    assert np.ptp(read([write("chains.txt", np.repeat([1, 2, 3], 100), values)]).samples.weights) == 0


def test_weights_are_found_without_a_header(write, values, counts, misfit):
    shares = counts / counts.sum()
    assert_array_equal(read([write("plain.txt", values)]).samples.values, values)
    for name, columns, weights in [
        ("last.txt", (values, shares), shares),
        ("chain.txt", (counts, misfit, values), counts),
        ("importance_1.txt", (counts**2 / 7, misfit, values), counts**2 / 7),
    ]:
        samples = read([write(name, *columns)]).samples
        assert_array_equal(samples.values, values)
        assert_array_equal(samples.weights, weights)


def test_a_column_that_may_be_weights_is_left_to_the_user(write, values, counts):
    path = write("a.txt", values, counts)
    with pytest.raises(InvalidInputError, match="Set weight_column to 4"):
        read([path])
    assert read([path], ReadOptions(weight_column="none")).samples.values.shape == (300, 4)
    for names in (("a", "b", "c"), ("a", "b", "c", "n")):
        samples = read([path], ReadOptions(weight_column="4", param_names=names)).samples
        assert samples.names == ("a", "b", "c")
        assert_array_equal(samples.weights, counts)


def test_rival_weight_columns_must_agree(write, values, counts):
    agreed = read([write("a.csv", values, counts, np.log(counts), header="a b c weight logwt")]).samples
    assert agreed.select().names == ("a", "b", "c")
    path = write("b.csv", values, counts, counts / 9, header="a b c weight logwt")
    with pytest.raises(InvalidInputError, match="weight, logwt"):
        read([path])
    assert_allclose(
        read([path], ReadOptions(log_weight_column="logwt")).samples.weights, np.exp((counts - counts.max()) / 9)
    )


@pytest.mark.parametrize("shape", [(400, 12), (30, 100)])
@pytest.mark.parametrize("steps_first", [True, False])
def test_the_axis_of_steps_is_found(tmp_path, shape, steps_first):
    steps = autoregressive(np.random.default_rng(0), (*shape, 2), 0.8)
    np.save(tmp_path / "chain.npy", steps if steps_first else steps.swapaxes(0, 1))
    samples = read([tmp_path], ReadOptions(burn_in=0)).samples
    assert samples.chain_lengths == (shape[0],) * shape[1]
    assert_array_equal(samples.values[: shape[0]], steps[:, 0])


@pytest.mark.parametrize("transposed", [False, True])
def test_a_matrix_with_its_names_and_weights(tmp_path, values, counts, transposed):
    np.savez(
        tmp_path / "a.npz", samples=values.T if transposed else values, names=list("abc"), logwt=np.log(counts), logz=1
    )
    samples = read([tmp_path]).samples
    assert samples.names == ("a", "b", "c")
    assert_array_equal(samples.values, values)
    assert_allclose(samples.weights, counts / counts.max())


def test_vectors_become_columns_and_other_variables_are_set_aside(tmp_path, values):
    np.savez(tmp_path / "a.npz", mu=values[:, 0], theta=values[:, 1:], snr=values[:, 0] * 1j, model=["x"] * 300)
    samples = read([tmp_path]).samples
    assert samples.names == ("mu", "theta[0]", "theta[1]")
    assert_array_equal(samples.values, values)
    assert noted(samples, "snr, model")


def test_json_chains_of_named_draws(write, values):
    chains = [dict(zip("abc", part.T.tolist(), strict=True)) for part in (values[:100], values[100:])]
    chains[1] = dict(reversed(chains[1].items()))
    samples = read([write("draws.json", json.dumps(chains))]).samples
    assert samples.chain_lengths == (100, 200)
    assert_array_equal(samples.values, values)


def test_json_variables_by_chain_and_draw(write, values):
    chains = values.reshape(3, 100, 3)
    document = {"posterior": {"a": chains[..., 0].tolist(), "v": chains[..., 1:].tolist()}}
    samples = read([write("draws.json", json.dumps(document))]).samples
    assert (samples.names, samples.chain_lengths) == (("a", "v[0]", "v[1]"), (100,) * 3)
    assert_array_equal(samples.values, values)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps({"a": [0.5] * 30, "b": [0.5] * 29}), "b has 29 values"),
        (json.dumps({"a": [0.5] * 30, "b": [0.5] * 29 + ["oops"]}), "oops"),
        (json.dumps({"samples": [[1, 2]] * 30, "weights": [1] * 29}), "29 values for 30 rows"),
        ('{"a": [1,\n2,', "line 2"),
    ],
)
def test_broken_json_is_refused(write, text, cause):
    with pytest.raises(InvalidInputError, match=rf"a\.json.*{cause}"):
        read([write("a.json", text)])


NAMES = st.text(st.characters(categories=("L", "N", "P", "S")), max_size=5).map(lambda text: f"{text}x")


@settings(max_examples=50)
@given(
    names=st.lists(NAMES, min_size=2, max_size=5, unique=True),
    seed=st.integers(0, 1000),
    table_format=st.sampled_from(["csv", "parquet"]),
)
def test_written_samples_read_back_the_same(tmp_path_factory, names, seed, table_format):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(60, len(names))) * 10.0 ** rng.integers(-200, 200, len(names))
    samples = from_arrays(values, names, rng.uniform(0.5, 2, 60))
    path = tmp_path_factory.mktemp("table") / f"samples.{table_format}"
    path.write_bytes(b"".join(table_bytes(table_columns(samples), table_format)))
    again = read([path]).samples
    assert again.names == samples.names
    assert_array_equal(again.values, samples.values)
    assert_array_equal(again.weights / again.weights.max(), samples.weights / samples.weights.max())


def test_a_csv_download_in_pieces_keeps_its_rows(monkeypatch):
    monkeypatch.setattr(export, "VALUES_A_PIECE", 4)
    columns = {"a": np.array([1, np.nan, 3]), "b": np.array([0.1, 2e-300, -4])}
    assert b"".join(table_bytes(columns, "csv")) == b'"a","b"\n1.0,0.1\nnan,2e-300\n3.0,-4.0\n'
