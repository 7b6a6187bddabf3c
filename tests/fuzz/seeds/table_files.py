"""Small tables of each type, in each encoding and codec."""

import decimal
import io
import itertools
import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

FEATURES = {"label": {"_type": "ClassLabel", "names": ["a", "b"]}, "image": {"_type": "Image"}}
DESCRIBED = pa.table(
    {"label": [0, 1, 0], "image": [{"bytes": b"P5 1 1 255 x", "path": "a"}] * 3},
    metadata={"huggingface": json.dumps({"info": {"features": FEATURES}})},
)
COLUMNS = {
    "integers": pa.array([1, -70_000, 3], pa.int32()),
    "narrow": pa.array([1, 2, 2], pa.uint8()),
    "floats": pa.array([0.5, None, 2]),
    "truths": pa.array([True, False, True]),
    "text": pa.array(["a long common start", None, "a long common end"]),
    "fixed": pa.array([b"ab", b"ac", b"ab"], pa.binary(2)),
    "decimals": pa.array([decimal.Decimal("-1.25"), None, 10**20], pa.decimal128(30, 2)),
    "times": pa.array([1, 2, 3], pa.timestamp("ns")),
    "lists": pa.array([[[1.0, None]], None, [[], []]]),
    "words": pa.array([["a", None], [], ["b"]]),
    "structs": pa.array([[{"a": 1}], [], [{"a": 2}, {"a": 3}]]),
    "maps": pa.array([[("a", 1)], [], None], pa.map_(pa.string(), pa.int8())),
    "tensors": pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.int8(), 2)).cast(
        pa.fixed_shape_tensor(pa.int8(), [1, 2])
    ),
    "categories": pa.array(["b", None, "a"]).dictionary_encode(),
}
TABLES = [DESCRIBED, *(pa.table({name: values}) for name, values in COLUMNS.items())]
ENCODINGS = [
    ("integers", "DELTA_BINARY_PACKED"),
    ("floats", "BYTE_STREAM_SPLIT"),
    ("truths", "RLE"),
    ("text", "DELTA_LENGTH_BYTE_ARRAY"),
    ("text", "DELTA_BYTE_ARRAY"),
    ("fixed", "DELTA_BYTE_ARRAY"),
]


def as_parquet(table: pa.Table, compression: str = "none", **options: Any) -> bytes:
    file = io.BytesIO()
    pq.write_table(table, file, compression=compression, write_statistics=False, **options)
    return file.getvalue()


def parquet() -> Iterator[bytes]:
    small_pages = {"data_page_size": 1, "write_batch_size": 2, "use_dictionary": False, "store_schema": False}
    for table in TABLES:
        yield as_parquet(table, use_deprecated_int96_timestamps=True)
        yield as_parquet(table, data_page_version="2.0", write_page_index=True, **small_pages)
    for name, encoding in ENCODINGS:
        yield as_parquet(pa.table({name: COLUMNS[name]}), column_encoding=encoding, **small_pages)
    for codec, version in itertools.product(["snappy", "gzip", "brotli", "zstd", "lz4"], ["1.0", "2.0"]):
        yield as_parquet(pa.table({"x": COLUMNS["words"]}), codec, data_page_version=version, store_schema=False)
    yield as_parquet(pa.table({name: [1, 2, 3] for name in "abcd"}), row_group_size=2, store_schema=False) + b"<|>"
    yield as_parquet(pa.table({"x": [bytes(17_000)], "y": [[0.5] * 200]}), **small_pages) + b"<|>\nx\ny"


def as_arrow(table: pa.Table, new_writer: Any, codec: str | None = None) -> bytes:
    file = io.BytesIO()
    with new_writer(file, table.schema, options=pa.ipc.IpcWriteOptions(compression=codec)) as writer:
        writer.write_table(table, 2)
    return file.getvalue()


def arrow() -> Iterator[bytes]:
    views = pa.table({"x": COLUMNS["text"].cast(pa.string_view()), "y": COLUMNS["text"].cast(pa.large_string())})
    for table in [*TABLES, views]:
        yield as_arrow(table, pa.ipc.new_stream)
    for codec in [None, "lz4", "zstd"]:
        yield as_arrow(pa.table({"x": COLUMNS["categories"], "y": COLUMNS["lists"]}), pa.ipc.new_file, codec)


def json_lines() -> Iterator[bytes]:
    yield b'{"a": 1, "b": true, "c": "\\u00e9"}\n\n{"a": -2.5e3, "b": false, "d": NaN}\n'
    yield b'\xef\xbb\xbf{"a": [[1, 2], [3, 4]], "b": ["x", null]}\r\n{"a": [], "b": null}'
    yield b'{"a": [{"b": 18446744073709551615}], "c": {"d": 7}}\n{"a": [], "c": {"d": "7"}}<|>\na/b\nc/d'
