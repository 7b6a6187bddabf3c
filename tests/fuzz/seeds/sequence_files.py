"""Small arrays of Zarr's, and Megatron's files."""

import json
import struct
import warnings
from collections.abc import Iterator
from typing import Any

import numcodecs
import numpy as np
import zarr
from zarr import codecs

NUMBERS = np.arange(6).reshape(2, 3)
WORDS = np.array(["a", "é語"], np.dtypes.StringDType())


def first_chunk_of(data: Any, **options: Any) -> bytes:
    """The array has more rows than that chunk."""
    files: dict[str, Any] = {}
    layout = {"shape": (5, *data.shape[1:]), "chunks": data.shape, "chunk_key_encoding": {"name": "v2"}}
    with warnings.catch_warnings(action="ignore"):
        zarr.create_array(files, dtype=data.dtype, **(layout | options))[:2] = data
    metadata = json.loads(files.get("zarr.json", files.get(".zarray")).to_bytes())
    return json.dumps(metadata, separators=(",", ":")).encode() + b"<|>" + files.get("0", files.get("0.0")).to_bytes()


def zarr_arrays() -> Iterator[bytes]:
    for compressor in [None, numcodecs.Blosc(), numcodecs.Zlib(), numcodecs.LZ4()]:
        yield first_chunk_of(NUMBERS.astype(">i2"), zarr_format=2, order="F", compressors=compressor)
    yield first_chunk_of(NUMBERS.astype("c8"), zarr_format=2, filters=[numcodecs.Shuffle(8)], fill_value=np.inf)
    yield first_chunk_of(NUMBERS.astype("f4"), filters=[codecs.TransposeCodec(order=(1, 0))], fill_value=np.nan)
    yield first_chunk_of(NUMBERS, compressors=[codecs.GzipCodec(), codecs.Crc32cCodec()])
    yield first_chunk_of(NUMBERS.astype("u1"), chunks=(1, 2), shards=(2, 4), compressors=None)
    yield first_chunk_of(WORDS, compressors=None, fill_value="x")
    yield first_chunk_of(WORDS, zarr_format=2)
    yield first_chunk_of(WORDS.astype("U2"), compressors=None, fill_value="x")
    yield first_chunk_of(np.array([b"ab", b"c"]), zarr_format=2, fill_value=b"x")


def megatron() -> Iterator[bytes]:
    yield struct.pack("<QBQQ3i3q", 1, 8, 3, 0, 2, 0, 3, 0, 4, 4) + b"<|>" + bytes(10)
