import os

import numpy as np
import pytest
from making import encode, photo, pillow, write
from numpy.testing import assert_array_equal
from test_output_steps import DTYPES

import dlfeed

JPEG = encode(photo(30, 20), "JPEG")


@pytest.fixture(params=["a.lmdb", "a.h5"])
def path(request, tmp_path):
    return tmp_path / request.param


@pytest.mark.parametrize("compress", [None, "zstd", "gzip"])
def test_every_kind_of_value_comes_back(path, compress):
    arrays = {
        dtype: (np.arange(600) % 7).astype(dtype).reshape(2, 300) for dtype in [*DTYPES, "complex64", "complex128"]
    }
    arrays |= {
        "big endian": np.arange(3, dtype=">i4"),
        "strided": np.arange(12).reshape(3, 4).T,
        "empty": np.zeros((0, 2)),
    }
    others = {"int": 3, "float": 0.5, "flag": True, "text": "naïve\0語" * 50, "bytes": b"\0\xff", "nothing": b""}
    dataset = write(path, [{**arrays, **others, "picture": JPEG}], compress=compress)

    sample, [batch] = dataset[0], dlfeed.Loader(dataset)
    for name, array in {**arrays, "picture": pillow(JPEG)}.items():
        native = array.astype(array.dtype.newbyteorder("="))
        assert_array_equal(sample[name], native, strict=True)
        assert_array_equal(batch[name][0], native, strict=True)
    assert {name: sample[name] for name in others} == {name: batch[name][0] for name in others} == others
    assert [dataset.fields[name][:2] for name in ("int", "float", "flag", "text", "bytes", "picture")] == [
        ("array", "int64"),
        ("array", "float64"),
        ("array", "bool"),
        ("text", None),
        ("bytes", None),
        ("image", "uint8"),
    ]


@pytest.mark.parametrize("compress", ["zstd", "gzip"])
def test_compression_makes_the_file_smaller(path, compress):
    sizes = []
    for name in ("none", compress):
        write(path, [{"x": np.zeros(100_000)}] * 5, compress=name, overwrite=True)
        sizes.append((path / "data.mdb" if path.is_dir() else path).stat().st_size)
    assert sizes[1] * 50 < sizes[0]


def test_axes_that_vary_are_none(path):
    dataset = write(path, [{"x": np.zeros((2, 3, 4))}, {"x": np.zeros((5, 3, 1))}])
    assert dataset.fields["x"].shape == (None, 3, None)


def test_keys_and_classes_may_be_any_file_name(path):
    odd = os.fsdecode(b'\xe9 "<\n')
    with dlfeed.Writer(path, classes=["é", odd]) as writer:
        writer.write({"label": 0}, key=odd)
        writer.write({"label": 1})
    dataset = dlfeed.open(path)
    assert (dataset.classes, dataset.key(0), dataset.key(1)) == (["é", odd], odd, "1")


def test_kinds_keeps_an_images_bytes_as_bytes(path):
    assert write(path, [{"file": JPEG}], kinds={"file": "bytes"})[0] == {"file": JPEG}


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        ({"x": 1}, "has the fields 'x', and the samples before it have 'x', 'image'"),
        ({"x": 1, "image": JPEG, "y": 1}, "has the fields"),
        ({"x": 0.5, "image": JPEG}, r"'x' is float64 \(\), and in the samples before it that is int64 \(\)"),
        ({"x": [1], "image": JPEG}, r"'x' is int64 \(1,\)"),
        ({"x": None, "image": JPEG}, "must be numbers, text or bytes, not NoneType"),
        ({"x": [[1], [2, 3]], "image": JPEG}, "cannot be made an array"),
        ({"x": 1, "image": b"words"}, "not an image"),
    ],
)
def test_a_sample_that_does_not_fit_is_refused_and_nothing_is_lost(path, sample, message):
    with dlfeed.Writer(path) as writer:
        writer.write({"x": 7, "image": JPEG})
        with pytest.raises(dlfeed.Error, match=message):
            writer.write(sample)
        writer.write({"image": JPEG, "x": 8})
    assert dlfeed.open(path).column("x").tolist() == [7, 8]


@pytest.mark.parametrize("name", ["_index", "a@b", ""])
def test_reserved_names_are_refused(path, name):
    with pytest.raises(dlfeed.ArgumentError, match="name"):
        write(path, [{name: 1}])


def test_a_dataset_appears_only_when_it_is_whole(path):
    write(path, [{"x": 1}])

    def failing():
        yield {"x": 2}
        assert dlfeed.open(path)[0] == {"x": 1}
        raise KeyError

    with pytest.raises(dlfeed.Error, match="already exists"):
        dlfeed.Writer(path)
    with pytest.raises(KeyError):
        write(path, failing(), overwrite=True)
    old = dlfeed.open(path)
    assert write(path, [{"x": 3}], overwrite=True)[0] == {"x": 3}
    assert old[0] == {"x": 1}
    assert os.listdir(path.parent) == [path.name]


def test_of_two_writers_the_second_does_not_replace_the_first(path):
    slow = dlfeed.Writer(path)
    slow.write({"x": 1})
    write(path, [{"x": 2}])
    with pytest.raises(dlfeed.IoError, match="exists"):
        slow.close()
    assert dlfeed.open(path)[0] == {"x": 2}


def test_a_writer_that_is_never_closed_warns(path):
    writer = dlfeed.Writer(path)
    writer.write({"x": 1})
    with pytest.warns(UserWarning, match="never closed"):
        del writer
    assert os.listdir(path.parent) == []


def test_limits_hold_for_writing_and_for_reading(path):
    with pytest.raises(dlfeed.Error, match="limit `fields` of 1"):
        write(path, [{"x": 1, "y": 2}], limits={"fields": 1})
    write(path, [{"x": 1, "y": np.zeros(100_000)}], compress="zstd")
    with pytest.raises(dlfeed.Error, match="limit `fields` of 1"):
        dlfeed.open(path, limits={"fields": 1})
    stored = 800_008 if path.is_dir() else 800_000  # LMDB has the shape too.
    with pytest.raises(dlfeed.SampleError, match=f"{stored} bytes, more than the limit `sample_bytes` of 5000"):
        dlfeed.open(path, limits={"sample_bytes": 5000})[0]


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with dlfeed.Writer("~/a.lmdb") as writer:
        writer.write({"x": 4})
    assert (tmp_path / "a.lmdb").is_dir()
    assert dlfeed.open("~/*.lmdb")[0]["x"] == 4


def test_one_string_is_no_list_of_classes(tmp_path):
    with pytest.raises(dlfeed.ArgumentError, match="list of names"):
        dlfeed.Writer(tmp_path / "a.lmdb", classes="cat")


def test_hdf5_takes_only_as_many_axes_as_open_again(tmp_path):
    with dlfeed.Writer(tmp_path / "a.h5") as writer:
        with pytest.raises(dlfeed.ArgumentError, match="at most 14 axes"):
            writer.write({"x": np.ones((1,) * 15)})
        writer.write({"x": np.ones((1,) * 14)})
    assert dlfeed.open(tmp_path / "a.h5")[0]["x"].shape == (1,) * 14
