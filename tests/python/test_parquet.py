import base64
import random
import struct

import duckdb
import numpy as np
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as encryption
import pytest
from making import bytes_read_so_far, encode, photo, pillow
from numpy.testing import assert_array_equal
from tables import USUAL, assert_reads_as, opener, random_table, seeds

import dlfeed

CODECS = ["none", "snappy", "gzip", "brotli", "zstd", "lz4"]
SLOW_SHUFFLE = "ignore:.*Shuffled reading"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.parquet"


def encodings_for(table, rng):
    def choices(type):
        if pa.types.is_integer(type):
            return ["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"]
        if pa.types.is_floating(type) or pa.types.is_decimal(type):
            return ["BYTE_STREAM_SPLIT"]
        if type in (pa.string(), pa.binary()):
            return ["DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"]
        return ["DELTA_BYTE_ARRAY"] if type == pa.binary(5) else ["RLE"] if type == pa.bool_() else ["PLAIN"]

    return {field.name: rng.choice(choices(field.type)) for field in table.schema if field.type.num_fields == 0}


@pytest.mark.parametrize("seed", seeds(12))
def test_random_tables_by_pyarrow(path, seed):
    rng, table = random.Random(seed), random_table(seed)
    options = {
        "compression": CODECS[seed % 6],
        "data_page_version": ["1.0", "2.0"][seed // 6 % 2],
        "row_group_size": rng.choice([40, 1000]),
        "data_page_size": rng.choice([1, 100, 2**20]),
        "write_batch_size": rng.choice([5, 64]),
        "dictionary_pagesize_limit": rng.choice([50, 2**20]),
        "use_deprecated_int96_timestamps": seed % 5 == 0,
        "use_compliant_nested_type": seed % 4 != 0,
        **{name: rng.random() < 0.5 for name in ["write_page_index", "write_page_checksum", "store_schema"]},
    }
    if seed % 4 == 1:
        options |= {"use_dictionary": False, "column_encoding": encodings_for(table, rng)}
    elif seed % 4 == 2:
        options |= {"use_dictionary": False, "store_decimal_as_integer": True}
    pq.write_table(table, path, **options)
    assert_reads_as(opener(path), pq.read_table(path))


@pytest.mark.parametrize("seed", seeds(3))
def test_random_tables_by_polars_and_duckdb(path, seed):
    table = random_table(100 + seed, USUAL)
    codec = ["snappy", "zstd", "uncompressed", "gzip", "brotli", "lz4"][seed % 6]
    polars.from_arrow(table).write_parquet(path, compression=codec, row_group_size=64, data_page_size=200)
    assert_reads_as(opener(path), pq.read_table(path))
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.register("source", table)
        database.sql(f"COPY source TO '{path}' (COMPRESSION {codec}, PARQUET_VERSION V{seed % 2 + 1})")
        # pyarrow fails on some of the delta-coded pages of DuckDB's second version.
        expected = database.sql(f"FROM '{path}'").to_arrow_table() if seed % 2 else pq.read_table(path)
    assert_reads_as(opener(path), expected)


@pytest.mark.real_files
def test_the_files_of_parquet_testing(real_files):
    files = sorted((real_files / "samples/parquet-testing").glob("*.parquet"))
    assert len(files) > 20
    for file in files:
        assert_reads_as(opener(file), pq.read_table(file), refused=["column with unknown type"])


def test_maps_and_tensors(path):
    tensors = np.arange(24, dtype=np.float32).reshape(4, 2, 3)
    maps = pa.array([[("a", 1), ("b", 2)], [], None, [("c", 3)]], pa.map_(pa.string(), pa.int16()))
    pq.write_table(pa.table({"t": pa.FixedShapeTensorArray.from_numpy_ndarray(tensors), "m": maps}), path)
    dataset = dlfeed.open(path)
    assert_array_equal(dataset.column("t"), tensors, strict=True)
    assert dataset.column("m/key") == [["a", "b"], [], [], ["c"]]
    assert [sample["m/value"].tolist() for sample in dataset] == [[1, 2], [], [], [3]]


def test_many_columns_of_numbers_keep_their_rows_and_a_null_spoils_only_its_own(path):
    rng = np.random.default_rng(0)
    columns = {f"c{i}": rng.integers(0, 100, 50_000).astype(["i1", "f8", "u2", "f4", "?"][i % 5]) for i in range(10)}
    holed = pa.array(np.arange(50_000), mask=np.arange(50_000) == 31_000)
    pq.write_table(pa.table(columns | {"holed": holed}), path, row_group_size=21_000, data_page_size=3000)
    dataset = dlfeed.open(path)
    with pytest.raises(dlfeed.SampleError, match="sample 31000: Its 'holed' is null"):
        dataset[31_000]
    kept = np.flatnonzero(np.arange(50_000) != 31_000)
    batches = list(dlfeed.Loader(dataset.subset(kept), 4096, shuffle=True, num_workers=2))
    order = np.concatenate([batch["holed"] for batch in batches])
    assert_array_equal(np.sort(order), kept)
    for name, values in columns.items():
        assert_array_equal(np.concatenate([batch[name] for batch in batches]), values[order], strict=True)


LARGE = [random.Random(i).randbytes(30_000 + i) for i in range(60)]


@pytest.mark.parametrize(
    "options",
    [{"use_dictionary": False}, {"data_page_version": "2.0", "write_page_index": True}],
    ids=["plain", "coded"],
)
def test_a_large_value_in_an_uncompressed_page_is_read_by_itself(path, options):
    pq.write_table(pa.table({"x": [None, *LARGE], "unread": [None, *LARGE[::-1]]}), path, compression="none", **options)
    dataset = dlfeed.open(path, ["x"], kinds={"x": "bytes"})
    before = bytes_read_so_far()
    assert [dataset[i + 1]["x"] for i in (41, 7)] == [LARGE[41], LARGE[7]]
    assert bytes_read_so_far() - before < 2.2 * 30_000


def test_long_lists_and_pages_with_checksums_are_read_whole_only_once(path, monkeypatch):
    monkeypatch.setenv("DLFEED_CHUNK_CACHE_MB", "1")
    vectors = np.random.default_rng(0).random((60, 4000), np.float32)
    table = pa.table({"x": LARGE, "v": list(vectors)})
    pq.write_table(table, path, compression="none", use_dictionary=False, write_page_checksum=True)
    dataset = dlfeed.open(path)
    list(dataset)
    before = bytes_read_so_far()
    assert dataset[41]["x"] == LARGE[41]
    assert_array_equal(dataset[7]["v"], vectors[7])
    assert 2 * 46_000 < bytes_read_so_far() - before < 2.2 * 46_000


def test_compressed_pages_warn_of_shuffling_and_are_the_blocks_of_block_sampler(path):
    pq.write_table(pa.table({"x": LARGE * 2, "row": range(120)}), path, row_group_size=20, compression="snappy")
    with pytest.warns(dlfeed.Warning, match=r"pages of 'x' span about 20 samples.*decompresses 60.* kB.*BlockSampler"):
        dataset = dlfeed.open(path, kinds={"x": "bytes"})
    before = bytes_read_so_far()
    batches = list(dlfeed.Loader(dataset, 20, sampler=dlfeed.BlockSampler(dataset, window=1), num_workers=2))
    assert bytes_read_so_far() - before < 1.1 * path.stat().st_size
    assert sorted(sorted(batch["row"]) for batch in batches) == [list(range(i, i + 20)) for i in range(0, 120, 20)]


def test_binary_that_holds_images_is_an_image_in_every_shard(tmp_path):
    jpeg = encode(photo(30, 20), "JPEG")
    for name, cells in {"0": [None], "1": [None, jpeg], "2": [b"words"]}.items():
        table = pa.table({"photo": pa.array(cells, pa.binary()), "hash": [b"BM" * 8] * len(cells)})
        pq.write_table(table, tmp_path / f"{name}.parquet")
    dataset = dlfeed.open(tmp_path / "*.parquet")
    assert [field.kind for field in dataset.fields.values()] == ["image", "bytes"]
    assert_array_equal(dataset[2]["photo"], pillow(jpeg))
    assert dlfeed.open(tmp_path / "*.parquet", kinds={"photo": "bytes"})[2]["photo"] == jpeg


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("codec", ["none", "snappy"])
@pytest.mark.filterwarnings(SLOW_SHUFFLE)
def test_a_checksum_tells_an_altered_value(path, codec, version):
    options = {"compression": codec, "data_page_version": version, "write_page_checksum": True, "row_group_size": 30}
    pq.write_table(pa.table({"x": LARGE}), path, use_dictionary=False, **options)
    data = bytearray(path.read_bytes())
    data[data.index(LARGE[40][9000:9020])] ^= 1
    path.write_bytes(data)
    dataset = dlfeed.open(path)
    assert dataset[3]["x"] == LARGE[3]
    with pytest.raises(dlfeed.SampleError, match=r"a.parquet, sample 40: .*'x'.*checksum is wrong"):
        dataset[40]


def test_a_file_that_is_cut_anywhere_is_an_error_that_names_it(path):
    pq.write_table(pa.table({"x": range(100), "y": ["a"] * 100}), path)
    whole = path.read_bytes()
    for size in [*range(4, len(whole), 37), len(whole) - 1]:
        path.write_bytes(whole[:size])
        with pytest.raises(dlfeed.Error, match=r"a.parquet: It is truncated"):
            dlfeed.open(path)


def test_columns_that_cannot_be_read_are_named_and_the_others_open(path):
    table = pa.table({"good": [1], "odd": [2], "nothing": [None], "blobs": [[b"a"]], "_id": [3]})
    pq.write_table(table, path, use_dictionary=False, compression="none", column_encoding={"odd": "BYTE_STREAM_SPLIT"})
    # The list of that column's encodings, in Thrift's zigzag numbers: RLE, and then 9, which becomes 20.
    path.write_bytes(path.read_bytes().replace(b"\x25\x06\x12", b"\x25\x06\x28"))
    with pytest.warns(dlfeed.Warning) as warned:
        assert list(dlfeed.open(path)) == [{"good": 1}]
    for words in ["'odd': its encoding 20 is unknown", "'nothing': it holds only nulls", "'blobs'", "'_id'"]:
        assert words in str(warned[0].message)
    assert dlfeed.open(path, {"id": "_id"})[0] == {"id": 3}
    with pytest.raises(dlfeed.ArgumentError, match=r"no column 'god'. The columns are 'good', 'odd'"):
        dlfeed.open(path, ["god"])


class MadeUpKeys(encryption.KmsClient):
    def wrap_key(self, key, _name):
        return base64.b64encode(key)


@pytest.mark.parametrize("has_plain_footer", [True, False])
def test_encryption_is_named(path, has_plain_footer):
    settings = encryption.EncryptionConfiguration("f", column_keys={"k": ["secret"]}, plaintext_footer=has_plain_footer)
    factory = encryption.CryptoFactory(lambda _: MadeUpKeys())
    properties = factory.file_encryption_properties(encryption.KmsConnectionConfig(), settings)
    pq.write_table(pa.table({"secret": [1], "open": [2]}), path, encryption_properties=properties)
    if has_plain_footer:
        with pytest.warns(dlfeed.Warning, match="'secret': it is encrypted"):
            assert list(dlfeed.open(path)) == [{"open": 2}]
    else:
        with pytest.raises(dlfeed.Error, match="footer is encrypted"):
            dlfeed.open(path)


@pytest.mark.filterwarnings(SLOW_SHUFFLE)
def test_the_limits_cover_footers_nesting_columns_and_decompressed_sizes(path):
    pq.write_table(pa.table({"zeros": [bytes(200_000)], "deep": [[[[1]]]], "y": [1]}), path, compression="zstd")
    for limit, value in {"fields": 2, "depth": 5}.items():
        with pytest.raises(dlfeed.Error, match=f"limit `{limit}` of {value}"):
            dlfeed.open(path, limits={limit: value})
    with pytest.raises(dlfeed.SampleError, match=r"'zeros'.*limit `sample_bytes` of 100000"):
        dlfeed.open(path, limits={"sample_bytes": 100_000})[0]
    with path.open("r+b") as file:
        file.seek(200 << 20)
        file.write(struct.pack("<I", 100 << 20) + b"PAR1")
    with pytest.raises(dlfeed.Error, match=r"Its footer.*limit `sample_bytes`"):
        dlfeed.open(path, limits={"sample_bytes": 1000})


def test_a_table_with_no_rows_joins_others(tmp_path):
    for name, values in {"a": [], "b": [4, 5]}.items():
        pq.write_table(pa.table({"x": pa.array(values, pa.int64())}), tmp_path / f"{name}.parquet")
    assert dlfeed.open(tmp_path).column("x").tolist() == [4, 5]


def test_a_manifest_whose_first_path_starts_like_parquet_is_still_a_manifest(tmp_path):
    photo(8, 8).save(tmp_path / "PAR1é.png")
    (tmp_path / "list.txt").write_text("PAR1é.png\n")
    assert dlfeed.open(tmp_path / "list.txt").key(0) == "PAR1é.png"
