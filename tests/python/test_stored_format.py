"""Holds the stored format against its page in the docs, with py-lmdb as the other side."""

import functools
import json
import os
import re
import shutil
import struct
from pathlib import Path

import lmdb
import numpy as np
import pytest
import xxhash
import zstandard
from making import convert, run_python, write

import dlfeed

PAGE = (Path(__file__).parents[2] / "docs/reference/stored-format.md").read_text()


def record(index, parts):
    """`parts` are (kind, field, bytes)."""
    directory = struct.pack("<Q", len(parts))
    for kind, field, data in parts:
        directory += struct.pack("<IIQ", kind << 24 | field, len(data), xxhash.xxh3_64_intdigest(data))
    payload = b"".join(data + bytes(-len(data) % 8) for _, _, data in parts)
    return struct.pack("<Q", xxhash.xxh3_64_intdigest(directory, index)) + directory + payload


def change(path, entries):
    with lmdb.open(str(path), lock=False) as environment, environment.begin(write=True) as transaction:
        for key, value in entries(transaction).items():
            transaction.put(key, value)


def change_metadata(path, **changes):
    def entries(transaction):
        text = json.dumps(json.loads(transaction.get(b"dlfeed")) | changes).encode()
        return {b"dlfeed": text, b"dlfeed.checksum": xxhash.xxh3_64_hexdigest(text).encode()}

    change(path, entries)


def test_the_reader_in_the_docs_reads_a_converted_folder(photo_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    convert(photo_folder, "train.lmdb")
    [code] = [code for code in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL) if "lmdb" in code]
    names = {}
    exec(code, names)
    assert names["metadata"]["classes"] == ["cat", "dog", "eel"]
    assert names["sample"] == {"image": (photo_folder / "cat/00.jpg").read_bytes(), "label": bytes(8)}


def test_what_we_write_is_what_the_docs_describe(tmp_path):
    with dlfeed.Writer(tmp_path / "a.lmdb") as writer:
        writer.write({"x": np.zeros((1, 1), np.int16), "text": ""})
        writer.write({"x": np.array([[1, 2, 3]], np.int16), "text": "hello"}, key="k")
    with (
        lmdb.open(str(tmp_path / "a.lmdb"), readonly=True, lock=False) as environment,
        environment.begin() as transaction,
    ):
        stored = transaction.get((1).to_bytes(8, "big"))
    assert stored == record(1, [(2, 0, b"k"), (0, 1, b"hello"), (0, 0, struct.pack("<2q3h", 1, 3, 1, 2, 3))])


@pytest.mark.parametrize("name", ["a.lmdb", "a.h5"])
def test_the_checksum_of_the_content_is_what_the_docs_describe(name, tmp_path):
    def chained(checksums):
        return functools.reduce(lambda seed, each: checksum(struct.pack("<Q", each), seed), checksums, 0)

    checksum, texts = xxhash.xxh3_64_intdigest, ["", "hello"]
    arrays = [np.zeros((1, 1), np.int16), np.array([[1, 2, 3]], np.int16)]
    dataset = write(tmp_path / name, [{"x": x, "text": text} for x, text in zip(arrays, texts, strict=True)])
    content = chained(
        chained([checksum(x.tobytes(), checksum(struct.pack("<2q", *x.shape))), checksum(text.encode(), checksum(b""))])
        for x, text in zip(arrays, texts, strict=True)
    )
    assert int(dlfeed.Loader(dataset).state_dict()["dataset"], 16) == content


def test_side_records_and_unknown_metadata_are_passed_over(tmp_path):
    write(tmp_path / "a.lmdb", [{"x": 1}, {"x": 2}])
    frame = zstandard.compress(struct.pack("<q", 77))
    change(tmp_path / "a.lmdb", lambda _: {(1).to_bytes(8, "big"): record(1, [(9, 0, b"an aid" * 500), (1, 0, frame)])})
    change_metadata(tmp_path / "a.lmdb", aids={"later": 1})
    assert dlfeed.open(tmp_path / "a.lmdb").column("x").tolist() == [1, 77]


def test_a_newer_version_is_refused_by_name(tmp_path):
    write(tmp_path / "a.lmdb", [{"x": 1}])
    change_metadata(tmp_path / "a.lmdb", version=3)
    with pytest.raises(dlfeed.Error, match=r"a.lmdb: It has format version 3, .* up to version 2. Upgrade"):
        dlfeed.open(tmp_path / "a.lmdb")


def test_records_that_changed_places_are_not_delivered(tmp_path):
    write(tmp_path / "a.lmdb", [{"x": 1}, {"x": 2}])
    change(tmp_path / "a.lmdb", lambda transaction: {bytes(8): transaction.get((1).to_bytes(8, "big"))})
    with pytest.raises(dlfeed.SampleError, match="sample 0: The stored bytes are corrupt"):
        dlfeed.open(tmp_path / "a.lmdb")[0]


def test_a_file_overwritten_in_place_never_gives_a_mix(tmp_path):
    dataset = write(tmp_path / "a.lmdb", [{"x": 1}, {"x": 2}])
    write(tmp_path / "b.lmdb", [{"x": 3}, {"x": 4}])
    before = (tmp_path / "a.lmdb/data.mdb").stat()
    shutil.copyfile(tmp_path / "b.lmdb/data.mdb", tmp_path / "a.lmdb/data.mdb")
    with pytest.raises(dlfeed.IoError, match="has changed since it was opened"):
        dataset[1]
    os.utime(tmp_path / "a.lmdb/data.mdb", ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(dlfeed.SampleError, match="not the one that was written here"):
        dataset[1]


@pytest.mark.parametrize("fault", ["missing", "stale", "cut", "corrupt", "compacted", "lone file"])
def test_the_offset_table_is_only_an_aid(tmp_path, fault):
    path, table = tmp_path / "a.lmdb", tmp_path / "a.lmdb/offsets.v1"
    write(path, [{"x": i, "filler": bytes(i * 37 % 5000)} for i in range(2000)])
    if fault == "missing":
        table.unlink()
    elif fault == "stale":
        write(tmp_path / "b.lmdb", [{"x": i} for i in range(2000)])
        shutil.copyfile(tmp_path / "b.lmdb/offsets.v1", table)
    elif fault == "cut":
        os.truncate(table, 10_000)
    elif fault == "corrupt":
        table.write_bytes(table.read_bytes()[:5000] + bytes(8000) + table.read_bytes()[13000:])
    elif fault == "compacted":
        path = tmp_path / "copy.lmdb"
        path.mkdir()
        with lmdb.open(str(table.parent), readonly=True, lock=False) as environment:
            environment.copy(str(path), compact=True)
        shutil.copy(table, path)
    else:
        path = (path / "data.mdb").rename(tmp_path / "no-ending")
    before = sorted(tmp_path.rglob("*"))
    assert dlfeed.open(path).column("x").tolist() == list(range(2000))
    assert sorted(tmp_path.rglob("*")) == before


def test_the_offset_table_of_the_same_samples_stored_otherwise_is_stale(tmp_path):
    samples = [{"x": bytes([i] * 500)} for i in range(3)]
    write(tmp_path / "a.lmdb", samples)
    write(tmp_path / "b.lmdb", samples, compress="zstd")
    assert (tmp_path / "a.lmdb/data.mdb").stat().st_size == (tmp_path / "b.lmdb/data.mdb").stat().st_size
    shutil.copyfile(tmp_path / "b.lmdb/offsets.v1", tmp_path / "a.lmdb/offsets.v1")
    dataset = dlfeed.open(tmp_path / "a.lmdb")
    assert [dataset[i] for i in range(3)] == samples


def test_a_truncated_file_is_refused_at_opening_and_is_an_error_later(tmp_path):
    dataset = write(tmp_path / "a.lmdb", [{"x": bytes(10_000)}] * 50)
    os.truncate(tmp_path / "a.lmdb/data.mdb", 200_000)
    with pytest.raises(dlfeed.Error, match=r"a.lmdb: The file is truncated"):
        dlfeed.open(tmp_path / "a.lmdb")
    with pytest.raises(dlfeed.IoError, match="truncated since it was opened"):
        list(dlfeed.Loader(dataset))


def test_reading_takes_no_address_space_for_the_file(tmp_path):
    write(tmp_path / "a.lmdb", [{"x": 5}])
    os.truncate(tmp_path / "a.lmdb/data.mdb", 2**36)
    code = """
        import resource, sys, dlfeed
        resource.setrlimit(resource.RLIMIT_AS, (2**34, 2**34))
        print(dlfeed.open(sys.argv[1])[0]["x"])
    """
    assert run_python(code, tmp_path / "a.lmdb") == "5\n"
