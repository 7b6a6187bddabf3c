import gzip
import re
import tarfile

import h5py
import lmdb
import numpy as np
import pytest
from making import pillow
from making_hdf5 import plain, rows, rows_of

import dlfeed

pytestmark = [pytest.mark.real_files, pytest.mark.filterwarnings("ignore::UserWarning")]


@pytest.fixture
def samples(real_files):
    """Nothing may be written among them."""
    root = real_files / "samples"
    before = {path: path.stat().st_mtime_ns for path in root.rglob("*")}
    yield root
    assert {path: path.stat().st_mtime_ns for path in root.rglob("*")} == before


def fields_of(name, array):
    """For each field that we make of an array, its stored name and h5py's rows."""
    data = array[()]
    if array.dtype.names:
        return {f"{name}/{member}": rows_of(data[member]) for member in array.dtype.names}
    if array.dtype.kind in "OS" and array.ndim > 1:
        return {f"{name}/{i}": rows_of(column) for i, column in enumerate(data.reshape(len(data), -1).T)}
    return {name: rows_of(data)} if array.ndim else {f"**/{name}": [plain(data)]}


def test_every_array_has_the_values_of_h5py_or_an_error_that_says_why(samples, capfd):
    compared, refused = 0, set()
    for path in sorted(samples.glob("h5-*/*.h*5")):
        try:
            file = h5py.File(path)
        except OSError:
            with pytest.raises(dlfeed.Error, match=path.name):
                dlfeed.open(path, {"x": "**"})
            continue
        with file:
            names = []
            file.visit(names.append)
            for name in [name for name in names if isinstance(file[name], h5py.Dataset)]:
                fields = fields_of(name, file[name]) if file[name].shape is not None else {name: None}
                for stored, expected in fields.items():
                    try:
                        ours = rows(dlfeed.open(path, {"x": stored}))
                    except dlfeed.Error as error:
                        refused.add(re.search(rf"{path.name}.* cannot be read\. ([^.]*)", str(error))[1])
                        continue
                    assert ours == expected, (path, stored)
                    compared += 1
    assert compared > 1200
    assert refused == {"It needs the unknown filter 32008 (bitshuffle)", "It is empty: it has no shape, and no values"}
    assert capfd.readouterr().err == ""


def test_a_course_file_opens_with_no_options(samples):
    dataset = dlfeed.open(samples / "h5-catvnoncat/test_catvnoncat.h5")
    assert dataset.fields == {"test_set_x": ("array", np.uint8, (64, 64, 3)), "test_set_y": ("array", np.int64, ())}


def entries_of(path):
    with lmdb.open(str(path), subdir=path.is_dir(), readonly=True, lock=False) as env, env.begin() as txn:
        return dict(txn.cursor())


def parse_datum(record):
    def varint():
        nonlocal at
        end = next(i for i in range(at, len(record)) if record[i] < 128) + 1
        number, at = sum((byte & 127) << 7 * i for i, byte in enumerate(record[at:end])), end
        return number

    members, at = {}, 0
    while at < len(record):
        tag = varint()
        members[tag >> 3] = varint()
        if tag & 7 == 2:
            members[tag >> 3], at = record[at : at + members[tag >> 3]], at + members[tag >> 3]
    return members


@pytest.mark.parametrize("name", ["authorship", "mis.ustc"])
def test_caffe_records(samples, name):
    path = samples / f"lmdb-caffe-{name}/test_lmdb"
    for sample, record in zip(dlfeed.open(path), map(parse_datum, entries_of(path).values()), strict=True):
        if record.get(7):
            expected = pillow(record[4])
        else:
            expected = (
                np.frombuffer(record[4], np.uint8).reshape(record[1], record[2], record[3])[::-1].transpose(1, 2, 0)
            )
        assert (plain(sample["image"]), sample["label"]) == (plain(expected), record[5])


@pytest.mark.parametrize("name", ["gt", "lq"])
def test_bare_images(samples, name):
    path = samples / f"lmdb-basicsr/{name}.lmdb"
    assert rows(dlfeed.open(path), "image") == [plain(pillow(data)) for data in entries_of(path).values()]


@pytest.mark.parametrize(("name", "fields"), [("imgs", ["image", "label"]), ("label", ["label"])])
def test_text_recognition(samples, name, fields):
    path = samples / f"lmdb-mmocr/{name}.lmdb"
    dataset, entries = dlfeed.open(path), entries_of(path)
    assert (list(dataset.fields), len(dataset)) == (fields, int(entries[b"num-samples"]))
    for i, sample in enumerate(dataset, 1):
        assert sample["label"] == entries[b"label-%09d" % i].decode()
        assert "image" not in sample or plain(sample["image"]) == plain(pillow(entries[b"image-%09d" % i]))


def test_pickles_stay_bytes(samples):
    path = samples / "lmdb-matsciml/oqmd/devset/data.lmdb"
    numbered = {int(key): value for key, value in entries_of(path).items() if key.isdigit()}
    assert dlfeed.open(path).column("value") == [value for _, value in sorted(numbered.items())]


@pytest.mark.parametrize(
    ("name", "field", "ending", "read"),
    [
        ("compressed.tar", "txt", ".txt.gz", gzip.decompress),
        ("mpdata.tar", "mp", ".mp", bytes),
        ("sample.tgz", "image", ".png", pillow),
        ("sample.tgz", "label", ".cls", int),
    ],
)
def test_webdatasets(samples, name, field, ending, read):
    path = samples / "tar-webdataset" / name
    with tarfile.open(path) as archive:
        expected = [read(archive.extractfile(each).read()) for each in archive if each.name.endswith(ending)]
    assert rows(dlfeed.open(path), field) == rows_of(expected)
