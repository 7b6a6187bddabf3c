"""Manifests, NumPy's files, zip files, states, and the files of a cache."""

import gzip
import io
import itertools
import json
import lzma
import struct
import zipfile
from collections.abc import Iterator

import numpy as np
import numpy.typing as npt

IMAGE = b"P5 2 1 255 ab"


def manifest() -> Iterator[bytes]:
    table = 'A title\r\npath;label;weight;text\na.jpg;cat;0,5;"a ""b""\nc"\n\n# note\nb.png;Cat.;NA;é\n'
    for encoding in ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"]:
        yield table.encode(encoding)
    yield table.encode() + b"<|>\npath\nweight"
    yield b"d/a.jpg 0\nd\\b.jpg 1\nd/e\xcc\x81.jpg 2\nd/a.jpg 3\nd/b.jpg 1\n\x1a"
    yield b'"a.jpg"\nb.png\n'
    yield b",file,mask,y\n0,a.jpg,b.png,1.5\n1,b.png,a.jpg,-2e3\n"
    yield b"a.npy\t1\tx\nb.npy\ttwo\t3\n"
    yield b"name|id|id\nc|1|2\nc|3|4\n"


def npy(array: npt.ArrayLike, version: tuple[int, int] = (1, 0)) -> bytes:
    file = io.BytesIO()
    np.lib.format.write_array(file, np.asarray(array), version)
    return file.getvalue()


def zip_of(members: dict[str, bytes], method: int) -> bytes:
    """With every checksum 0."""
    memory = io.BytesIO()
    with zipfile.ZipFile(memory, "w") as file:
        for name, content in members.items():
            file.writestr(zipfile.ZipInfo(name), content, method)
            file.getinfo(name).CRC = 0
    return memory.getvalue()


def as_zip64(file: bytes) -> bytes:
    """Of a file with one member."""
    directory, end = file.index(b"PK\1\2"), file.index(b"PK\5\6")
    entry = bytearray(file[directory:end])
    stored_size, size = struct.unpack_from("<II", entry, 20)
    entry[20:28], entry[30:32], entry[42:46] = b"\xff" * 8, struct.pack("<H", 28), b"\xff" * 4
    entry += struct.pack("<HHQQQ", 1, 24, size, stored_size, 0)
    end64 = b"PK\6\6" + struct.pack("<Q12x4Q", 44, 1, 1, len(entry), directory)
    locator = b"PK\6\7" + struct.pack("<IQI", 0, directory + len(entry), 1)
    return file[:directory] + entry + end64 + locator + file[end:]


def arrays() -> Iterator[bytes]:
    numbers = np.arange(12).reshape(3, 2, 2)
    for dtype in ["u1", ">i2", "<f4", ">c8", "?"]:
        yield npy(numbers.astype(dtype))
    yield npy(np.asfortranarray(numbers.astype("i2")), (2, 0))
    yield npy(np.array(["ab", "é"]), (3, 0))
    yield npy(np.array([b"ab", b"c"]))
    x = npy(numbers.astype("u1"))
    for method in [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]:
        yield zip_of({"x.npy": x, "y.npy": npy([1, 2, 3]), "z.npy": npy(1)}, method)
        yield zip_of({"x.npy": x, "y.npy": npy([1])}, method) + b"<|>\ny"
        yield as_zip64(zip_of({"x.npy": x}, method))
        yield zip_of({"r/cat/a.jpg": IMAGE, "r/dog/é.png": IMAGE, "r/dog/": b"", "README": b""}, method)
        sample = {".cls": b"1", ".npy": x, ".jpg": IMAGE, ".txt.gz": gzip.compress(b"text", mtime=0)}
        yield zip_of({key + ending: content for key in "01" for ending, content in sample.items()}, method)
    # One changed byte for the method makes this an xz member, whose window is checked.
    yield zip_of({"0.bin": lzma.compress(b"x")}, zipfile.ZIP_STORED)


def state() -> Iterator[bytes]:
    for sampler, (setting, place) in itertools.product(range(8), [(0, 0), (13, 8), (26, 12)]):
        members = {"version": 1, "samples": 23, "dataset": "17", "sampler": "$", "seed": "a", "sampler_seed": "0"}
        members |= {"epoch": 2, "epoch_was_set": place == 8, "pass": place % 5, "place": place}
        members |= {"world_size": 1 if sampler == 7 else 2, "batch_size": 4}
        if sampler == 7:
            members["delivered"] = {"rank": 0, "indices": "5e"}
        yield bytes([sampler, setting]) + json.dumps(members, separators=(",", ":")).encode()


def cache() -> Iterator[bytes]:
    reads = struct.pack("<8H", 0, 100, 8000, 5000, 4000, 16000, 20000, 580)
    edits = [b"", struct.pack("<HB", 3, 1), struct.pack("<HBHB", 4200, 7, 13000, 255)]
    ledgers = [
        b"",
        struct.pack("<qq", 4096, 4096),
        struct.pack("<qq", 1 << 20, 0),
        struct.pack("<qq", 1 << 20, 1 << 20),
    ]
    for edit, ledger in itertools.product(edits, ledgers):
        yield b"<|>".join([b"fa.jpg\0fnotes.txt\0f._a.jpg\0d.git\0", ledger, edit, reads])
