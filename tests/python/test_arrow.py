import io

import numpy as np
import polars
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from making import bytes_read_so_far
from tables import USUAL, assert_reads_as, opener, random_table, seeds

import dlfeed


def with_dictionaries(table):
    words = pa.array(["b", None, "a", "b", "c"] * (len(table) // 5)).dictionary_encode()
    numbers = pa.array([2.5, 2.5, None, 1.0, 7.0] * (len(table) // 5)).dictionary_encode()
    lists = pa.ListArray.from_arrays([i // 2 * 2 for i in range(len(table) + 1)], words)
    return table.append_column("words", words).append_column("numbers", numbers).append_column("lists", lists)


def stored(table, new_writer=pa.ipc.new_stream, rows=37, **options):
    file = io.BytesIO()
    with new_writer(file, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, rows)
    return file.getvalue()


@pytest.mark.parametrize("new_writer", [pa.ipc.new_stream, pa.ipc.new_file])
@pytest.mark.parametrize(("seed", "codec"), [(0, None), (1, "lz4"), (2, "zstd")])
def test_random_tables_in_streams_and_files(tmp_path, new_writer, seed, codec):
    table = with_dictionaries(random_table(seed + 10 * (new_writer is pa.ipc.new_file)))
    (tmp_path / "a").write_bytes(stored(table, new_writer, compression=codec))
    assert_reads_as(opener(tmp_path / "a"), table)


@pytest.mark.parametrize("seed", seeds(2))
def test_the_files_of_polars(tmp_path, seed):
    polars.from_arrow(random_table(20 + seed, USUAL)).write_ipc(tmp_path / "a.feather")
    assert_reads_as(opener(tmp_path / "a.feather"), pa.ipc.open_file(tmp_path / "a.feather").read_all())


@pytest.mark.parametrize("seed", seeds(2))
def test_random_tables_in_memory_that_are_slices_of_others(seed):
    whole = with_dictionaries(random_table(30 + seed))
    table = pa.concat_tables([whole.slice(3, 60), whole.slice(0, 0), whole.slice(77)])
    assert_reads_as(lambda fields: dlfeed.from_table(table, fields), table)


def test_a_stream_may_replace_a_dictionary_and_one_that_grows_is_refused_by_name(tmp_path):
    parts = [pa.table({"w": pa.array(words).dictionary_encode(), "n": [1, 2]}) for words in (["a", "a"], ["a", "b"])]
    (tmp_path / "a").write_bytes(stored(pa.concat_tables(parts[::-1])))
    assert dlfeed.open(tmp_path / "a").column("w") == ["a", "b", "a", "a"]
    (tmp_path / "b").write_bytes(stored(pa.concat_tables(parts), emit_dictionary_deltas=True))
    with pytest.warns(dlfeed.Warning, match="'w': its dictionary is stored in several parts"):
        assert dlfeed.open(tmp_path / "b").column("n").tolist() == [1, 2, 1, 2]


def test_the_columns_after_those_of_rare_types_open(tmp_path):
    union = pa.UnionArray.from_dense(pa.array([0], pa.int8()), pa.array([0], pa.int32()), [pa.array(["a"])])
    rare = {"union": union, "runs": pc.run_end_encode(pa.array([1])), "views": pa.array([[1]], pa.list_view(pa.int8()))}
    (tmp_path / "a").write_bytes(stored(pa.table(rare | {"last": ["here"]})))
    with pytest.warns(dlfeed.Warning, match="(?s)'union'.*is a union.*'runs'.*run-end.*'views'.*list view"):
        assert list(dlfeed.open(tmp_path / "a")) == [{"last": "here"}]


def test_a_large_value_is_read_by_itself(tmp_path):
    values = [np.random.default_rng(i).bytes(50_000) for i in range(40)]
    (tmp_path / "a").write_bytes(stored(pa.table({"x": values})))
    dataset = dlfeed.open(tmp_path / "a")
    before = bytes_read_so_far()
    assert dataset[17]["x"] == values[17]
    assert bytes_read_so_far() - before < 55_000


@pytest.mark.parametrize("new_writer", [pa.ipc.new_stream, pa.ipc.new_file])
def test_a_file_that_is_cut_anywhere_is_an_error_that_names_it(tmp_path, new_writer):
    whole = stored(pa.table({"x": range(6)}), new_writer, rows=2)
    for size in range(8, len(whole), 4):
        (tmp_path / "a.arrow").write_bytes(whole[:size])
        with pytest.raises(dlfeed.Error, match=r"a.arrow: It is truncated"):
            dlfeed.open(tmp_path / "a.arrow")
