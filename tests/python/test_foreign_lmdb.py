import pickle
import resource
import struct

import lmdb
import numpy as np
import pytest
from making import convert, encode, lmdb_of, photo, pillow, run_python
from making_hdf5 import plain, rows, rows_of

import dlfeed

JPEGS = [encode(photo(20 + 30 * i, 24, seed=i), "JPEG") for i in range(12)]
PIXELS = [plain(pillow(data)) for data in JPEGS]


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def datum(numbers, data=b"", floats=()):
    """Caffe's record. `numbers` are by their tags."""
    record = b"".join(bytes([tag << 3]) + varint(number % 2**64) for tag, number in numbers.items())
    record += b"\x22" + varint(len(data)) + data if data else b""
    return record + b"".join(b"\x35" + struct.pack("<f", number) for number in floats)


def test_caffes_planes_of_bgr_become_rgb_pixels(tmp_path):
    images = [np.asarray(photo(5, 4, seed=i)) for i in range(3)]
    planes = [image[..., ::-1].transpose(2, 0, 1).tobytes() for image in images]
    entries = {f"{9 - i}_name": datum({1: 3, 2: 4, 3: 5, 5: i - 1}, planes[i]) for i in range(3)}
    dataset = dlfeed.open(lmdb_of(tmp_path, entries))
    assert rows(dataset, "image") == rows_of(images[::-1])
    assert dataset.column("label").tolist() == [1, 0, -1]
    assert dataset.key(0) == "7_name"


def test_caffes_floats_are_arrays(tmp_path):
    dataset = dlfeed.open(lmdb_of(tmp_path, {"a": datum({1: 2, 2: 1, 3: 2, 5: 300}, floats=[1, 2, 3, 4])}))
    assert rows(dataset, "image") == [plain(np.float32([[[1, 3], [2, 4]]]))]
    assert dataset[0]["label"] == 300


@pytest.mark.parametrize("flag", [{7: 1}, {}])
def test_caffes_encoded_images_are_images_with_or_without_the_flag(tmp_path, flag):
    dataset = dlfeed.open(lmdb_of(tmp_path, {f"{i:08}": datum({5: i} | flag, data) for i, data in enumerate(JPEGS)}))
    assert rows(dataset, "image") == PIXELS
    assert dataset.column("label").tolist() == list(range(12))


def test_ocr_counts_from_one_and_has_text_labels(tmp_path):
    entries = {f"image-{i + 1:09}": data for i, data in enumerate(JPEGS)} | {"num-samples": b"12"}
    entries |= {f"label-{i + 1:09}": f"straße {i}".encode() for i in range(11)}
    dataset = dlfeed.open(lmdb_of(tmp_path, entries))
    assert rows(dataset.subset(range(11)), "image") == PIXELS[:11]
    assert dataset[3]["label"] == "straße 3"
    with pytest.raises(dlfeed.SampleError, match=r"sample 11 .*no key for its field 'label'"):
        dataset[11]


def test_stylegan_has_a_field_for_each_size(tmp_path):
    entries = {f"{size}-{i:05}": JPEGS[i + first] for size, first in [(1024, 6), (256, 0)] for i in range(6)}
    dataset = dlfeed.open(lmdb_of(tmp_path, entries | {"length": b"6"}))
    assert list(dataset.fields) == ["256", "1024"]
    assert rows(dataset, "256") + rows(dataset, "1024") == PIXELS
    assert rows(dlfeed.open(tmp_path, {"image": "256"}), "image") == PIXELS[:6]


def test_bare_images_are_images_unless_the_layout_says_bytes(tmp_path):
    lmdb_of(tmp_path / "a", {f"key{i:02}": data for i, data in enumerate(JPEGS)})
    assert rows(dlfeed.open(tmp_path / "a"), "image") == PIXELS
    as_bytes = dlfeed.open(tmp_path / "a", layout="bytes")
    assert pickle.loads(pickle.dumps(as_bytes)).column("value") == JPEGS
    convert(tmp_path / "a", tmp_path / "b.h5", "--layout", "bytes")
    assert dlfeed.open(tmp_path / "b.h5").column("value") == JPEGS


@pytest.mark.parametrize(
    ("keys", "samples"),
    [
        (["b", "a", "__keys__", "__len__"], ["a", "b"]),
        ([*map(str, range(12)), "length", "metadata"], list(map(str, range(12)))),
        (["9", "10", "11", "__len__"], ["9", "10", "11"]),
        (["1", "2", "10", "length"], ["1", "10", "2", "length"]),
    ],
)
def test_all_else_is_bytes_and_is_never_unpickled(tmp_path, keys, samples):
    dataset = dlfeed.open(lmdb_of(tmp_path, {key: pickle.dumps(key) for key in keys}))
    assert [dataset.key(i) for i in range(len(dataset))] == samples
    assert list(dataset) == [{"value": pickle.dumps(key)} for key in samples]


@pytest.mark.parametrize(
    ("layout", "message"), [("ocr", "needs the key 'num-samples'"), ("caffe", "Datum"), ("lsun", "'stylegan'")]
)
def test_a_layout_that_does_not_fit_is_an_error(tmp_path, layout, message):
    with pytest.raises(dlfeed.Error, match=message):
        dlfeed.open(lmdb_of(tmp_path, {"a": b"text"}), layout=layout)


@pytest.mark.parametrize("lib_version", [0, 1])
def test_a_deep_tree_that_has_been_edited_is_that_of_py_lmdb(tmp_path, lib_version):
    rng = np.random.default_rng(0)
    with lmdb.open(str(tmp_path), map_size=2**28, lib_version=lib_version, sync=False) as env:
        for _ in range(4):
            with env.begin(write=True) as txn:
                for key in rng.integers(0, 9000, 3000):
                    txn.put(b"k%d" % key * (1 + key % 20), b"?" + rng.bytes(rng.choice([0, 5, 500, 2100, 9000])))
                    txn.delete(b"k%d" % (key + 20) * (1 + key % 20))
        with env.begin() as txn:
            expected = [value for _, value in txn.cursor()]
    assert dlfeed.open(tmp_path).column("value") == expected


@pytest.mark.parametrize("lib_version", [0, 1])
def test_named_databases_are_fields_and_keys_may_repeat(tmp_path, lib_version):
    with lmdb.open(str(tmp_path), max_dbs=3, lib_version=lib_version) as env:
        images, notes, many = env.open_db(b"image"), env.open_db(b"note"), env.open_db(b"many", dupsort=True)
        with env.begin(write=True) as txn:
            for i, data in enumerate(JPEGS):
                txn.put(b"%02d" % i, data, db=images)
                txn.put(b"%02d" % i, b"note %d" % i, db=notes)
            for i in range(3000):
                txn.put(b"few" if i < 3 else b"lots", b"%04d" % i, db=many)
    with pytest.warns(dlfeed.Warning, match="'many': It is a database of 3000 values"):
        dataset = dlfeed.open(tmp_path)
    assert (rows(dataset, "image"), dataset[4]["note"]) == (PIXELS, b"note 4")
    assert dlfeed.open(tmp_path, ["many"]).column("many") == [b"%04d" % i for i in range(3000)]


@pytest.mark.parametrize("subdir", [True, False])
def test_it_opens_read_only_with_a_huge_map_and_hundreds_of_readers(tmp_path, subdir):
    path = lmdb_of(tmp_path / "a", {str(i): b"v%d" % i for i in range(50)}, subdir=subdir, map_size=2**41)
    before = {file: file.stat().st_mtime_ns for file in [tmp_path, *tmp_path.rglob("*")]}
    for file in before:
        file.chmod(0o555)
    code = """
        import sys, dlfeed
        datasets = [dlfeed.open(sys.argv[1]) for _ in range(500)]
        print({each[7]["value"] for each in datasets})
    """
    printed = run_python(code, path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32)))
    assert printed == "{b'v7'}\n"
    with dlfeed.Loader(dlfeed.open(path), 50, num_workers=300) as loader:
        assert next(iter(loader))["value"] == [b"v%d" % i for i in range(50)]
    assert {file: file.stat().st_mtime_ns for file in [tmp_path, *tmp_path.rglob("*")]} == before
    for file in before:
        file.chmod(0o755)


def test_a_truncated_file_is_an_error(tmp_path):
    data = lmdb_of(tmp_path, {str(i): bytes(5000) for i in range(300)}) / "data.mdb"
    data.write_bytes(data.read_bytes()[:500_000])
    with pytest.raises(dlfeed.Error, match=f"{tmp_path.name}: The file is truncated"):
        dlfeed.open(tmp_path)
