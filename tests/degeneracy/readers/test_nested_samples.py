"""PolyChord, MultiNest and UltraNest, on a run whose posterior is a unit Gaussian."""

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.degeneracy.samples.chains import nested_run
from thalweg_degeneracy.readers import read
from thalweg_degeneracy.readers.weights import from_contours

POINTS, LOG_L, BIRTH = nested_run(np.random.default_rng(0))
WEIGHTS = from_contours(LOG_L, BIRTH)
DEAD, LIVE = slice(1500), slice(1500, None)
ONES = np.ones(len(POINTS))


def check(folder, format_name, names=("x", "y")):
    reading = read([folder])
    samples = reading.samples.select()
    assert (reading.format, samples.names, samples.chain_lengths) == (format_name, names, ())
    assert_array_equal(samples.values, POINTS)
    assert_allclose(samples.weights, WEIGHTS)


def test_contour_weights_give_the_posterior_and_match_anesthetic():
    from anesthetic import NestedSamples

    # The mean of r²/2 is 1, with a standard error near 0.06 for 150 live points.
    assert pytest.approx(1, abs=0.2) == -WEIGHTS @ LOG_L
    theirs = NestedSamples(POINTS, logL=LOG_L, logL_birth=BIRTH).get_weights()
    assert_allclose(WEIGHTS, theirs / theirs.sum())


@pytest.mark.parametrize("dead", [DEAD, slice(None)])
def test_polychord_dead_and_live_points_count_once(write, tmp_path, dead):
    write("run_dead-birth.txt", POINTS[dead], LOG_L[dead], BIRTH[dead])
    write("run_phys_live-birth.txt", POINTS[LIVE], LOG_L[LIVE], BIRTH[LIVE])
    write("run.paramnames", "x\ny\n")
    check(tmp_path / "run", "PolyChord")


def test_a_whole_polychord_folder(write, tmp_path):
    write("run.txt", WEIGHTS, -2 * LOG_L, POINTS)
    write("run.paramnames", "x\ny\n")
    for name in (
        "run_equal_weights.txt",
        "run_prior.txt",
        "run_dead.txt",
        "clusters/run_1.txt",
        "clusters/run_1_equal_weights.txt",
    ):
        write(name, ONES, -2 * LOG_L, POINTS)
    check(tmp_path, "PolyChord")


@pytest.mark.parametrize("root", ["run", "run_", "1-"])
def test_multinest_birth_files(write, tmp_path, root):
    write(f"{root}dead-birth.txt", *(column[DEAD] for column in (POINTS, LOG_L, BIRTH, -ONES, ONES)))
    write(f"{root}phys_live-birth.txt", *(column[LIVE] for column in (POINTS, LOG_L, BIRTH, ONES)))
    write(f"{root}params.json", '["x", "y"]')
    check(tmp_path, "MultiNest")


def test_multinest_older_files(write, tmp_path):
    write("runev.dat", *(column[DEAD] for column in (POINTS, LOG_L, -ONES, ONES)))
    write("runphys_live.points", *(column[LIVE][::-1] for column in (POINTS, LOG_L, ONES)))
    check(tmp_path, "MultiNest", ("param1", "param2"))


def test_multinest_weighted_file_alone_or_among_the_others(write, tmp_path):
    write("run-.txt", WEIGHTS, -2 * LOG_L, POINTS)
    check(tmp_path, "GetDist or MultiNest, without names", ("param1", "param2"))
    equal = write("run-post_equal_weights.dat", POINTS[-99:], LOG_L[-99:])
    check(tmp_path, "MultiNest", ("param1", "param2"))
    assert_array_equal(read([equal]).samples.values, POINTS[-99:])


def test_an_ultranest_folder(write, tmp_path):
    write("info/results.json", '{"paramnames": ["x", "y"]}')
    (tmp_path / "results").mkdir()
    with h5py.File(tmp_path / "results/points.hdf5", "w") as file:
        file["points"] = np.column_stack([BIRTH, LOG_L, ONES, POINTS / 20 + 0.5, POINTS])
    check(tmp_path, "UltraNest")
    write("chains/weighted_post.txt", WEIGHTS, LOG_L, POINTS, header="weight logl x y")
    write("chains/weighted_post_untransformed.txt", WEIGHTS, LOG_L, POINTS / 20 + 0.5, header="weight logl x y")
    equal = write("chains/equal_weighted_post.txt", POINTS[-99:], header="x y")
    check(tmp_path, "UltraNest")
    assert_array_equal(read([equal]).samples.values, POINTS[-99:])


def test_a_table_with_birth_contours(write):
    check(write("run.csv", POINTS, LOG_L, BIRTH, header="x,y,logL,logL_birth", separator=","), "text table")


def test_what_anesthetic_saves(tmp_path):
    from anesthetic import NestedSamples

    NestedSamples(POINTS, columns=["x", "y"], labels=["$x$", "$y$"], logL=LOG_L, logL_birth=BIRTH).to_csv(
        tmp_path / "a.csv"
    )
    samples = read([tmp_path]).samples.select()
    assert samples.names == ("x", "y")
    assert_allclose(samples.weights / samples.weights.sum(), WEIGHTS)
