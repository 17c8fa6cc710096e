"""Archives, and files that are broken or ask for too much. Every link here points into the test's own folder."""

import gzip
import pickle
import shutil
import stat
import tarfile
import zipfile
from compression import zstd

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from thalweg_degeneracy.readers import archives, read
from thalweg_degeneracy.samples import limits
from thalweg_service.errors import InvalidInputError, TooLargeError


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar", "zstdtar"])
def test_an_archive_of_a_folder(write, tmp_path, values, counts, misfit, kind):
    chain = write("chains/deep/run_1.txt", counts, misfit, values)
    chain.with_suffix(".txt.gz").write_bytes(gzip.compress(chain.read_bytes()))
    chain.unlink()
    write("chains/deep/run.paramnames", "a\nb\nc\n")
    write("chains/deep/._run.paramnames", "\0")
    write("chains/README.txt", "Chains 1 2\n")
    archive = shutil.make_archive(str(tmp_path / "upload"), kind, tmp_path / "chains")
    (tmp_path / "scratch").mkdir()
    assert_array_equal(read([tmp_path / archive], scratch=tmp_path / "scratch").samples.values, values)
    assert not list((tmp_path / "scratch").iterdir())


def test_names_in_an_archive_are_not_paths(write, tmp_path, values):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("../../escaped.csv", write("a.csv", values).read_bytes())
    (scratch := tmp_path / "scratch").mkdir()
    assert_array_equal(read([tmp_path / "a.zip"], scratch=scratch).samples.values, values)
    assert not list(tmp_path.rglob("escaped*"))


def test_links_in_archives_are_refused(write, tmp_path, values):
    target = write("private.csv", values)
    (tmp_path / "link.csv").symlink_to(target)
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.add(tmp_path / "link.csv", "link.csv")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        member = zipfile.ZipInfo("link.csv")
        member.external_attr = stat.S_IFLNK << 16
        archive.writestr(member, str(target))
    for name in ("a.tar", "a.zip"):
        with pytest.raises(InvalidInputError, match=r"link\.csv is a link"):
            read([tmp_path / name])


@pytest.mark.parametrize("kind", ["link", "storage", "virtual"])
def test_hdf5_never_reads_another_file(tmp_path, values, kind):
    other = str(tmp_path / "private.h5")
    with h5py.File(other, "w") as file:
        file["samples"] = values
    with h5py.File(tmp_path / "a.h5", "w") as file:
        if kind == "link":
            file["deep/samples"] = h5py.ExternalLink(other, "samples")
        elif kind == "storage":
            file.create_dataset("samples", (30, 3), float, external=other)
        else:
            layout = h5py.VirtualLayout(values.shape, float)
            layout[:] = h5py.VirtualSource(other, "samples", values.shape)
            file.create_virtual_dataset("samples", layout)
    with pytest.raises(InvalidInputError, match="links to another file"):
        read([tmp_path / "a.h5"])


def test_pickles_are_never_opened(tmp_path):
    objects = np.array([{}, {}])
    np.save(tmp_path / "a.npy", objects)
    np.savez(tmp_path / "a.npz", samples=objects)
    (tmp_path / "a.pkl").write_bytes(pickle.dumps(objects))
    for path in tmp_path.iterdir():
        with pytest.raises(InvalidInputError, match="never opened"):
            read([path])


def test_small_files_that_swell_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED_BYTES", 2**20)
    zeros = np.zeros((2**19, 2))
    (tmp_path / "a.gz").write_bytes(gzip.compress(zeros.tobytes()))
    np.savez_compressed(tmp_path / "a.npz", samples=zeros)
    shutil.copy(tmp_path / "a.npz", tmp_path / "a.zip")
    pd.DataFrame(zeros, columns=["a", "b"]).to_parquet(tmp_path / "a.parquet")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("samples", (10**12, 4), float, chunks=(10, 4))
    for path in tmp_path.iterdir():
        with pytest.raises(TooLargeError, match=path.name):
            read([path])


def test_too_many_rows_are_refused(write, values, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    with pytest.raises(TooLargeError, match="rows"):
        read([write("a.csv", values)])


def test_archives_are_not_unpacked_for_ever(tmp_path):
    content = b"1 2\n"
    for _ in range(archives.MAX_DEPTH + 1):
        content = gzip.compress(content)
    (tmp_path / "a.gz").write_bytes(content)
    with pytest.raises(InvalidInputError, match="nested"):
        read([tmp_path])


def test_files_cut_in_half_are_refused_by_name(tmp_path, values):
    frame = pd.DataFrame(values, columns=list("abc"))
    for name in ("a.csv.gz", "a.csv.xz", "a.zip", "a.tar"):
        frame.to_csv(tmp_path / name)
    (tmp_path / "a.csv.zst").write_bytes(zstd.compress(frame.to_csv().encode()))
    frame.to_parquet(tmp_path / "a.parquet")
    np.save(tmp_path / "a.npy", values)
    np.savez(tmp_path / "a.npz", values)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["samples"] = values
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
        with pytest.raises(InvalidInputError, match=f"{path.name} is broken") as refusal:
            read([path])
        assert str(tmp_path) not in str(refusal.value)


def test_an_npz_header_that_promises_too_much_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("samples.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": (10**17, 2)})
    with pytest.raises(TooLargeError, match=r"a\.npz"):
        read([tmp_path])
