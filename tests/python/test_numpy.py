import numpy as np
import pytest
from making import convert, values
from making_hdf5 import rows, rows_of

import dlfeed

X = np.arange(5 * 4 * 6).reshape(5, 4, 6)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["u1", ">i2", "<u8", ">f2", "f4", ">c8", "?"])
def test_a_npy_file_has_a_sample_in_each_row(tmp_path, dtype, order):
    array = X.astype(dtype, order=order)
    np.save(tmp_path / "x.npy", array)
    dataset = dlfeed.open(tmp_path / "x.npy")
    assert rows(dataset) == rows_of(array)
    with dlfeed.Loader(dataset, 2) as loader:
        assert values(loader) == array.tolist()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_the_arrays_of_a_npz_file_are_its_fields(tmp_path, save):
    save(tmp_path / "a.npz", x=X, y=np.arange(5.0), name=["a", "ü", "", "猫猫", "e"], classes=["cat", "dog"], n=5)
    convert(tmp_path / "a.npz", tmp_path / "a.lmdb")
    for dataset in [dlfeed.open(tmp_path / "a.npz"), dlfeed.open(tmp_path / "a.lmdb")]:
        assert list(dataset.fields) == ["x", "y", "name"]
        assert (rows(dataset), rows(dataset, "y")) == (rows_of(X), rows_of(np.arange(5.0)))
        assert dataset.column("name") == ["a", "ü", "", "猫猫", "e"]


def test_shards_lose_their_numbers(tmp_path):
    np.save(tmp_path / "x_10.npy", X[2:])
    np.save(tmp_path / "x_9.npy", X[:2])
    assert rows(dlfeed.open(tmp_path / "x_*.npy")) == rows_of(X)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([{}, None]), "never unpickles"),
        (np.zeros(3, [("a", "i4")]), "structured"),
        (np.zeros(3, "datetime64[s]"), "M8"),
        (np.float32(1), "scalar"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, array, message):
    np.save(tmp_path / "x.npy", array)
    with pytest.raises(dlfeed.Error, match=f"x.npy.*{message}"):
        dlfeed.open(tmp_path / "x.npy")


def test_truncated_files_and_unequal_lengths_are_errors(tmp_path):
    np.save(tmp_path / "x.npy", X)
    (tmp_path / "x.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-1])
    with pytest.raises(dlfeed.Error, match=r"x.npy.*truncated"):
        dlfeed.open(tmp_path / "x.npy")
    np.savez(tmp_path / "a.npz", x=X, y=X[:2])
    with pytest.raises(dlfeed.Error, match=r"a.npz.*'x' has 5 samples, and 'y' has 2"):
        dlfeed.open(tmp_path / "a.npz", ["x", "y"])
