"""Chunks, heaps and object headers, cut out of files that h5py writes."""

import io
import struct
from collections.abc import Iterator

import h5py
import hdf5plugin
import numpy as np

# In the order of the target's list.
FILTER_IDS = [1, 2, 3, 32000, 32001, 32004, 32015]


def chunks() -> Iterator[bytes]:
    codecs = [{}, {"compression": "gzip"}, {"compression": "lzf"}, hdf5plugin.Zstd(), hdf5plugin.LZ4()]
    codecs += [hdf5plugin.LZ4(nbytes=64), *(hdf5plugin.Blosc(cname=name) for name in ["blosclz", "lz4", "zstd"])]
    with h5py.File(io.BytesIO(), "w") as file:
        for number, codec in enumerate(codecs):
            for dtype, shuffle, fletcher32 in [("u1", False, False), ("u2", True, True), ("u4", True, False)]:
                data = (np.arange(151) // 9).astype(dtype)
                array = file.create_dataset(
                    f"{number}{dtype}", data=data, chunks=data.shape, shuffle=shuffle, fletcher32=fletcher32, **codec
                )
                creation = array.id.get_create_plist()
                ids = bytes(FILTER_IDS.index(creation.get_filter(i)[0]) for i in range(creation.get_nfilters()))
                skipped, stored = array.id.read_direct_chunk((0,))
                yield b"f" + struct.pack("<HBB", data.nbytes - 1, skipped, data.itemsize) + ids + b"<|>" + stored


def heaps() -> Iterator[bytes]:
    memory = io.BytesIO()
    with h5py.File(memory, "w") as file:
        file["x"] = ["one", "and two", "a third one"]
        offset = file["x"].id.get_offset()
    for row in range(3):
        length, address, number = struct.unpack_from("<IQI", memory.getvalue(), offset + 16 * row)
        heap = b"GCOL\1\0\0\0" + struct.pack("<Q", 128) + memory.getvalue()[address + 16 : address + 128]
        yield b"h" + struct.pack("<IQIB", length, 0, number, 0) + b"<|>" + heap


def headers() -> Iterator[bytes]:
    compound = [("a", "i2"), ("b", "f4", (2,)), ("c", "?")]
    for dtype in ["i4", "f8", "?", "S3", "V5", [("r", "f4"), ("i", "u1")], compound, h5py.vlen_dtype("u1")]:
        memory = io.BytesIO()
        with h5py.File(memory, "w") as file:
            fill = 7 if dtype in ("i4", "f8") else None
            array = file.create_dataset("x", (4, 2), dtype, chunks=(2, 2), fillvalue=fill)
            array.attrs["unit"] = 1.5
            address = h5py.h5o.get_info(array.id).addr
        header = bytearray(memory.getvalue()[address : address + 600])
        # The first piece alone, because the addresses of any others are no longer true.
        yield b"o<|>" + header[: 16 + struct.unpack_from("<I", header, 8)[0]]
    continuation = struct.pack("<HHIQQ", 16, 16, 0, 40, 16)
    compact = struct.pack("<HHIBBH4x", 8, 8, 0, 3, 0, 4)
    yield b"o<|>" + struct.pack("<HHIII", 1, 2, 1, len(continuation), 0) + continuation + compact


def hdf5() -> Iterator[bytes]:
    yield from chunks()
    yield from heaps()
    yield from headers()
