import json
import re
import subprocess
from pathlib import Path

import h5py
import lmdb
import numpy as np
import pytest
import xxhash
from making import DL_CONVERT, convert, write
from making_hdf5 import hdf5_of, rows, rows_of
from numpy.testing import assert_array_equal

import dlfeed


def records_of(path):
    with lmdb.open(str(path), readonly=True, lock=False) as env, env.begin() as txn:
        return list(txn.cursor())


@pytest.mark.parametrize("compress", ["none", "zstd", "gzip"])
def test_folder_to_lmdb_to_hdf5_to_lmdb_keeps_every_byte_key_and_class(photo_folder, tmp_path, compress):
    convert(photo_folder, tmp_path / "a.lmdb")
    convert(tmp_path / "a.lmdb", tmp_path / "b.h5", "--compress", compress)
    convert(tmp_path / "b.h5", tmp_path / "c.lmdb")
    assert records_of(tmp_path / "c.lmdb") == records_of(tmp_path / "a.lmdb")

    files = sorted(photo_folder.glob("*/*"))
    with h5py.File(tmp_path / "b.h5") as file:
        stored = np.split(file["image"][...], file["image@ends"][:-1].astype(int))
        assert [part.tobytes() for part in stored] == [path.read_bytes() for path in files]
        assert file["@keys"][...].tobytes().decode() == "".join(f"{p.parent.name}/{p.name}" for p in files)
        assert file["label"][...].tolist() == [0] * 8 + [1] * 8 + [2] * 8
        assert json.loads(file.attrs["dlfeed"])["classes"] == ["cat", "dog", "eel"]


@pytest.mark.parametrize(("compress", "filter_id"), [("none", None), ("zstd", "32015"), ("gzip", "gzip")])
def test_arrays_are_plain_and_have_a_chunk_for_each_sample(tmp_path, compress, filter_id):
    rng = np.random.default_rng(0)
    # Every other sample is noise, which is stored as it is.
    images = np.stack([rng.integers(0, 256 if i % 2 else 3, (40, 40, 3), np.uint8) for i in range(9)])
    small = {"half": np.arange(9, dtype=np.float16), "flag": np.arange(9) > 4, "z": np.arange(9) * 1j}
    samples = [{"x": images[i], **{name: data[i] for name, data in small.items()}} for i in range(9)]
    assert rows(write(tmp_path / "a.h5", samples, compress=compress)) == rows_of(images)
    with h5py.File(tmp_path / "a.h5") as file:
        assert file["x"].chunks == (1, 40, 40, 3)
        assert list(file["x"]._filters) == ([filter_id] if filter_id else [])
        for name, data in (small | {"x": images}).items():
            assert_array_equal(file[name][...], data, strict=True)


@pytest.mark.parametrize("compress", ["none", "zstd"])
@pytest.mark.parametrize("width", [2, 600])
def test_a_shape_that_varies_late_keeps_the_earlier_samples(tmp_path, compress, width):
    arrays = [np.full((3, width), i) for i in range(1500 if width == 2 else 20)] + [np.ones((1, 5), int)]
    assert rows(write(tmp_path / "a.h5", [{"x": x} for x in arrays], compress=compress)) == rows_of(arrays)


def test_the_manual_reads_a_file_without_dlfeed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("train.h5", [{"x": np.arange(3) + i, "caption": f"text {i}", "y": np.ones((i, 3))} for i in range(4)])
    manual = (Path(__file__).parents[2] / "docs/reference/stored-format.md").read_text()
    names = {}
    exec(next(code for code in re.findall(r"```python\n(.*?)```", manual, re.DOTALL) if "h5py" in code), names)
    assert names["sample"]["x"].tolist() == [2, 3, 4]
    assert names["sample"]["y"].shape == (2, 3)
    assert names["sample"]["caption"].tobytes() == b"text 2"


def test_the_checksums_are_as_the_manual_says(tmp_path):
    write(tmp_path / "a.h5", [{"x": np.arange(3) + i} for i in range(2)])
    of_value = xxhash.xxh3_64_intdigest(np.arange(1, 4).tobytes(), xxhash.xxh3_64_intdigest(np.int64(3).tobytes()))
    with h5py.File(tmp_path / "a.h5") as file:
        assert file["x@checksums"][1] == xxhash.xxh3_64_intdigest(np.int64(1).tobytes(), of_value)
        assert file.attrs["dlfeed.checksum"].decode() == xxhash.xxh3_64_hexdigest(bytes(file.attrs["dlfeed"]))


def test_a_newer_format_is_refused_by_name(tmp_path):
    write(tmp_path / "a.h5", [{"x": 1}])
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        file.attrs["dlfeed"] = np.bytes_(json.dumps({"version": 99}))
    with pytest.raises(dlfeed.Error, match=r"a\.h5.*format version 99"):
        dlfeed.open(tmp_path / "a.h5")


def test_shards_open_as_one(photo_folder, photos, tmp_path):
    for shard in range(3):
        convert(photo_folder, tmp_path / "a.h5", "--shard", f"{shard}/3")
    assert rows(dlfeed.open(tmp_path / "a.h5"), "image") == rows(photos, "image")


@pytest.mark.parametrize("options", [[], ["--shuffle", "1"]])
def test_rebuilding_a_badly_chunked_file_reads_each_chunk_once(tmp_path, monkeypatch, options):
    data = np.random.default_rng(0).integers(0, 16, (2000, 48, 48, 3), np.uint8)
    old = hdf5_of(tmp_path / "old.h5", {"x": data}, chunks=(125, 12, 12, 1), compression="gzip", compression_opts=1)
    with h5py.File(old) as file:
        stored = file["x"].id.get_storage_size()
    # The cache holds a third of the file.
    monkeypatch.setenv("DLFEED_CHUNK_CACHE_MB", "4")
    command = [DL_CONVERT, old, tmp_path / "new.h5", "-j", "3", "--json", *options]
    assert json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["bytes_read"] == stored

    new = dlfeed.open(tmp_path / "new.h5")
    order = [int(new.key(i)) for i in range(len(new))]
    assert sorted(order) == list(range(2000))
    assert (order == sorted(order)) == (not options)
    assert_array_equal(new.column("x"), data[order])
