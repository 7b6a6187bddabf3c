"""Files of tokens, lengths, and packing."""

import pickle

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
from making import bytes_read_so_far, contents, run_program, run_python, write
from numpy.testing import assert_array_equal
from sequences import numbered_documents, write_megatron

import dlfeed


def documents_in(folder, kind, documents):
    documents = [np.asarray(document, np.int32) for document in documents]
    if kind == "megatron":
        return dlfeed.open(write_megatron(folder / "a", documents, "int32"), ["x"])
    if kind.startswith("own"):
        return write(folder / kind, [{"x": document} for document in documents])
    if kind == "vlen.h5":
        with h5py.File(folder / kind, "w") as file:
            array = file.create_dataset("x", (len(documents),), h5py.vlen_dtype(np.int32))
            for i, document in enumerate(documents):
                array[i] = document
    else:
        table = pa.table({"x": pa.array(documents, pa.list_(pa.int32()))})
        if kind == "a.arrow":
            pyarrow.feather.write_feather(table, folder / kind, "uncompressed")
        else:
            pyarrow.parquet.write_table(table, folder / kind)
    return dlfeed.open(folder / kind)


KINDS = ["megatron", "own.lmdb", "own.h5", "vlen.h5", "a.arrow", "a.parquet"]


@pytest.mark.parametrize("dtype", ["uint16", np.int32, np.dtype("float64")])
def test_windows_of_raw_shards_are_numpys_slices_and_never_cross_a_shard(tmp_path, dtype):
    shards = [np.arange(start, start + size).astype(dtype) for start, size in [(0, 1000), (5000, 65), (9000, 300)]]
    for number, shard in enumerate(shards):
        shard.tofile(tmp_path / f"{number}.bin")
    tokens = dlfeed.open(tmp_path / "*.bin", dtype=dtype)
    assert (len(tokens), tokens[1001]) == (1365, {"value": 5001})
    expected = np.concatenate([np.lib.stride_tricks.sliding_window_view(shard, 65)[::64] for shard in shards])
    rows = pickle.loads(pickle.dumps(dlfeed.windows(tokens, 65, 64)))
    assert_array_equal(np.concatenate([batch["value"] for batch in dlfeed.Loader(rows, 7)]), expected, strict=True)


def test_raw_files_that_cannot_be_are_refused(tmp_path):
    (tmp_path / "odd.bin").write_bytes(bytes(7))
    with pytest.raises(dlfeed.Error, match=r"odd.bin: Its size of 7 bytes is no multiple of 2"):
        dlfeed.open(tmp_path / "odd.bin", dtype="uint16")
    with pytest.raises(dlfeed.Error, match="raw numbers, with `dtype`"):
        dlfeed.open(tmp_path / "odd.bin")
    np.save(tmp_path / "a.npy", np.arange(4))
    write_megatron(tmp_path / "m", [[1, 2]], "int32")
    for source, dtype, words in [
        ("", "uint16", "is a folder"),
        ("a.npy", "uint16", "has a header"),
        ("m.bin", "uint16", "says that its tokens are int32"),
        ("m.bin", ">i4", "little-endian"),
    ]:
        with pytest.raises(dlfeed.ArgumentError, match=words):
            dlfeed.open(tmp_path / source, dtype=dtype)
    assert "2 samples in raw numbers" in run_program("dl-inspect", tmp_path / "m.bin", "--dtype", "int32").stdout


def test_a_trillion_tokens_take_no_memory(tmp_path):
    for number in range(4):
        with (tmp_path / f"{number}.bin").open("wb") as file:
            file.truncate(500_000_000_000)
    code = """
        import resource, sys, dlfeed
        rows = dlfeed.windows(dlfeed.open(sys.argv[1], dtype="uint16"), 2048, 1)
        batch = next(iter(dlfeed.Loader(rows, 8, shuffle=True, num_workers=2)))
        print(len(rows), *batch["value"].shape, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """
    *sizes, kilobytes = map(int, run_python(code, tmp_path / "*.bin").split())
    assert sizes == [10**12 - 4 * 2047, 8, 2048]
    assert kilobytes < 100_000


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int32", "int64"])
def test_megatrons_pair_opens_by_either_file(tmp_path, dtype):
    documents = [np.arange(length % 100).astype(dtype) for length in range(5000)]
    index = write_megatron(tmp_path / "a", documents, dtype)
    for path in (index, index.with_suffix(".bin")):
        dataset = dlfeed.open(path)
        assert dataset.fields == {"value": ("array", dtype, (None,))}
        for i in (0, 1, 4095, 4096, 4999):
            assert_array_equal(dataset[i]["value"], documents[i], strict=True)


def test_a_cut_or_altered_pair_is_an_error(tmp_path):
    index = write_megatron(tmp_path / "a", numbered_documents([3, 1, 4]))
    whole = index.read_bytes()
    for position in range(9, len(whole) - 32):
        index.write_bytes(whole[:position])
        with pytest.raises(dlfeed.Error, match="truncated"):
            dlfeed.open(index)
    for position, words in [(9, "version"), (17, "dtype"), (37, "negative"), (50, "beyond the end")]:
        index.write_bytes(whole[:position] + b"\xf0" + whole[position + 1 :])
        with pytest.raises(dlfeed.Error, match=words):
            list(dlfeed.open(index))
    index.write_bytes(whole)
    index.with_suffix(".bin").write_bytes(bytes(14))
    with pytest.raises(dlfeed.Error, match="has 14 bytes, and its index says 16"):
        dlfeed.open(index)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.filterwarnings("ignore:.*Shuffled reading")
def test_lengths_are_known_without_the_values_where_the_format_knows_them(tmp_path, kind):
    lengths = [20_000, 0, 1, 30_000, 25_000]
    dataset = documents_in(tmp_path, kind, numbered_documents(lengths))
    before = bytes_read_so_far()
    assert_array_equal(dlfeed.concat([dataset, dataset.subset([3])]).lengths("x"), [*lengths, 30_000], strict=True)
    assert kind == "a.parquet" or bytes_read_so_far() - before < 20_000


def test_lengths_of_other_kinds(tmp_path, photos):
    dataset = write(tmp_path / "a.lmdb", [{"t": "é語a", "l": ["a", "bc"], "b": b"1234", "f": np.ones((5, 2)), "n": 1}])
    assert [dataset.lengths(name).tolist() for name in "tlbf"] == [[3], [2], [4], [5]]
    assert dataset.subset([]).lengths("t").shape == (0,)
    for source, name in [(dataset, "n"), (photos, "image")]:
        with pytest.raises(dlfeed.ArgumentError, match="has no length"):
            source.lengths(name)


def test_the_packing_of_the_manual():
    documents = dlfeed.from_table({"x": [[7, 7, 7], [8, 8], [9]]})
    [batch] = dlfeed.Loader(dlfeed.pack(documents, "x", 4), 2)
    assert {name: rows.tolist() for name, rows in batch.items()} == {
        "x": [[7, 7, 7, 8], [8, 9, 0, 0]],
        "x_segments": [[1, 1, 1, 2], [1, 2, 0, 0]],
        "x_positions": [[0, 1, 2, 0], [0, 0, 0, 0]],
    }
    rows = dlfeed.pack(documents, "x", 4, separator=1, pad_value=-1)
    assert rows.column("x").tolist() == [[7, 7, 7, 1], [8, 8, 1, 9], [1, -1, -1, -1]]
    assert rows.column("x_segments").tolist() == [[1, 1, 1, 1], [1, 1, 1, 2], [1, 0, 0, 0]]


def pieces_of(rows):
    for row in rows:
        segments = row["x_segments"]
        assert (row["x"][segments == 0] == 0).all()
        assert (row["x_positions"][segments == 0] == 0).all()
        assert (np.diff(segments[segments != 0], prepend=0) <= 1).all()
        for segment in range(1, segments.max() + 1):
            assert row["x_positions"][segments == segment].tolist() == list(range((segments == segment).sum()))
            yield row["x"][segments == segment].tolist()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("split", [True, False])
@pytest.mark.parametrize("seed", [None, 3])
def test_packing_loses_and_repeats_no_token(tmp_path, kind, split, seed):
    documents = numbered_documents(np.random.default_rng(len(kind)).choice([0, 1, 5, 9, 31, 32, 33, 64, 100], 300))
    separator = -1 if kind in KINDS[::2] else None
    rows = dlfeed.pack(documents_in(tmp_path, kind, documents), "x", 32, split=split, seed=seed, separator=separator)
    whole = [[*document.tolist(), *[-1] * (separator is not None)] for document in documents]
    pieces = list(pieces_of(rows))
    if split:
        stream = [token for piece in pieces for token in piece]
        assert sorted(stream) == sorted(token for document in whole for token in document)
        assert (stream == [token for document in whole for token in document]) == (seed is None)
        assert len(rows) == -(-len(stream) // 32)
    else:
        assert sorted(pieces) == sorted(each[i : i + 32] for each in whole for i in range(0, len(each), 32))
    again = pickle.loads(pickle.dumps(rows))
    assert contents(dlfeed.Loader(again, 5, num_workers=3)) == contents(dlfeed.Loader(rows, 5, num_workers=0))


def test_whole_documents_of_mixed_lengths_fill_the_rows(tmp_path):
    lengths = np.random.default_rng(0).lognormal(5.5, 1.2, 5000).astype(int)
    rows = dlfeed.pack(
        dlfeed.open(write_megatron(tmp_path / "a", [np.ones(n) for n in lengths])), "value", 2048, split=False
    )
    assert (rows.column("value_segments") != 0).sum() == lengths.sum() > 0.99 * len(rows) * 2048


def test_what_cannot_be_packed_is_refused(tmp_path, numbers):
    documents = dlfeed.open(write_megatron(tmp_path / "a", [[1, 2], []]))
    for dataset, field, options, words in [
        (numbers, "x", {}, "use `windows`"),
        (documents, "x", {}, "'value'"),
        (documents, "value", {"separator": 70_000}, "separator is 70000, which 'value' cannot hold"),
        (documents, "value", {"pad_value": -100}, "pad_value is -100"),
        (documents.subset([1]), "value", {}, "nothing to pack"),
    ]:
        with pytest.raises(dlfeed.ArgumentError, match=words):
            dlfeed.pack(dataset, field, 4, **options)


def test_a_state_is_refused_by_another_packing(tmp_path):
    documents = dlfeed.open(write_megatron(tmp_path / "a", numbered_documents([5, 6, 7, 8])))
    state = dlfeed.Loader(dlfeed.pack(documents, "value", 4, seed=1)).state_dict()
    dlfeed.Loader(dlfeed.pack(documents, "value", 4, seed=1)).load_state_dict(state)
    with pytest.raises(dlfeed.ArgumentError, match="dataset"):
        dlfeed.Loader(dlfeed.pack(documents, "value", 4, seed=2)).load_state_dict(state)
