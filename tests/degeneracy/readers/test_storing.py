import anyio
import h5py
import pytest

from thalweg_degeneracy.readers import ReadOptions, storing
from thalweg_service.errors import InvalidInputError


def test_an_hdf5_file_that_never_finishes_reading_is_refused(tmp_path, values, monkeypatch):
    good, damaged = tmp_path / "good.h5", tmp_path / "damaged.h5"
    with h5py.File(good, "w") as file:
        file.update({"samples": values, "names": ["a", "b", "c"]})
    # The library steps through its heap of strings by each one's size, which is now zero.
    content = bytearray(good.read_bytes())
    heap = content.index(b"GCOL")
    content[heap + 16 : heap + 200] = bytes(184)
    damaged.write_bytes(content)
    monkeypatch.setattr(storing, "LEAST_SECONDS", 1)

    async def store(path):
        return await storing.store_files(tmp_path, {path.name: path}, ReadOptions(), tmp_path, anyio.CapacityLimiter(1))

    with pytest.raises(InvalidInputError, match=r"damaged\.h5"):
        anyio.run(store, damaged)
    assert anyio.run(store, good).param_names == ["a", "b", "c"]
