"""LMDB files with pages of 512 bytes, so that few mutations fall on empty space. Every checksum is 0."""

import json
import struct
import zlib
from collections.abc import Iterator

import zstandard

PAGE = 512
IMAGE = b"P5 2 1 255 ab"
BRANCH, LEAF, OVERFLOW, ONLY_KEYS = 1, 2, 4, 0x20
BIG_VALUE, TREE, SEVERAL = 1, 2, 4

# A key, a value, and the node's flags.
Entry = tuple[bytes, bytes, int]


class Writer:
    def __init__(self, version: int = 1) -> None:
        self.version = version
        self.header_bytes = 16 if version == 1 else 24
        self.pages = bytearray(2 * PAGE)

    def head(self, flags: int, pointers: int = 0, key_bytes: int = 0) -> bytes:
        end = 2 * pointers + (16 if self.version == 1 else 0)
        number = struct.pack("<Q", len(self.pages) // PAGE).ljust(self.header_bytes - 8, b"\0")
        return number + struct.pack("<HHHH", key_bytes, flags, end, 0)

    def add(self, page: bytes) -> int:
        number = len(self.pages) // PAGE
        self.pages += page + bytes(-len(page) % PAGE)
        return number

    def page(self, flags: int, nodes: list[bytes]) -> bytes:
        at = 2 * len(nodes) + (16 if self.version == 1 else 0)
        pointers = [at + sum(map(len, nodes[:i])) for i in range(len(nodes))]
        return self.head(flags, len(nodes)) + struct.pack(f"<{len(nodes)}H", *pointers) + b"".join(nodes)

    def node(self, key: bytes, value: bytes, flags: int) -> bytes:
        size = len(value)
        if size > 150:
            value, flags = struct.pack("<Q", self.add(self.head(OVERFLOW) + value)), BIG_VALUE
        return struct.pack("<IHH", size, flags, len(key)) + key + bytes(len(key) % 2 * (self.version != 1)) + value

    def tree(self, entries: list[Entry]) -> bytes:
        """Returns its header."""
        groups = [sorted(entries)[i : i + 3] for i in range(0, len(entries), 3)]
        leaves = [self.add(self.page(LEAF, [self.node(*entry) for entry in group])) for group in groups]
        root = leaves[0]
        if len(leaves) > 1:
            keys = [b"", *(group[0][0] for group in groups[1:])]
            nodes = [struct.pack("<IHH", leaf, 0, len(key)) + key for leaf, key in zip(leaves, keys, strict=True)]
            root = self.add(self.page(BRANCH, nodes))
        return struct.pack("<IHH5Q", 0, 0, 1 + (len(leaves) > 1), 0, 0, 0, len(entries), root)

    def file(self, entries: list[Entry]) -> bytes:
        main = self.tree(entries)
        meta = struct.pack("<IIQQI44x", 0xBEEFC0DE, self.version, 0, 0, PAGE) + main
        meta += struct.pack("<QQ", len(self.pages) // PAGE - 1, 1)
        for at in (self.header_bytes, PAGE + self.header_bytes):
            self.pages[at : at + len(meta)] = meta
        return bytes(self.pages)


def plain(values: dict[bytes, bytes]) -> list[Entry]:
    return [(key, value, 0) for key, value in values.items()]


def record(parts: list[tuple[int, int, bytes]]) -> bytes:
    """Each part is a kind, a field's position, and bytes."""
    directory = b"".join(struct.pack("<IIQ", kind << 24 | field, len(part), 0) for kind, field, part in parts)
    return struct.pack("<QQ", 0, len(parts)) + directory + b"".join(part + bytes(-len(part) % 8) for *_, part in parts)


def ours(fields: list[dict[str, object]], sample: bytes, has_table: bool, **more: object) -> bytes:
    metadata = {"version": 1, "samples": 1, "content": "0", "fields": fields, "classes": ["a", [255]], **more}
    text = json.dumps(metadata, separators=(",", ":")).encode()
    file = Writer().file(plain({bytes(8): sample, b"dlfeed": text, b"dlfeed.checksum": b"0" * 16}))
    return file + (b"<|>" + struct.pack("<QII", file.index(sample), len(sample), 0) if has_table else b"")


def caffe() -> Iterator[bytes]:
    shape = b"\x08\3\x10\1\x18\2"
    yield shape + b"\x22\6abcdef\x28\x07"
    yield shape + b"\x32\x18" + struct.pack("<6f", *range(6)) + b"\x28\x81\1"
    yield b"\x08\1\x10\2\x18\1" + b"\x35abcd" * 2 + b"\x40\1\x4a\2xy\x51abcdefgh"
    yield b"\x22" + bytes([len(IMAGE)]) + IMAGE + b"\x28\1\x38\1"


def lmdb() -> Iterator[bytes]:
    array = struct.pack("<qq", 2, 3) + bytes(12)
    x: dict[str, object] = {"name": "x", "kind": "array", "dtype": "int16", "shape": [None, 3]}
    label: dict[str, object] = {"name": "label", "kind": "array", "dtype": "int64", "shape": []}
    image: dict[str, object] = {"name": "image", "kind": "image"}
    for has_table in (False, True):
        yield ours([image, label], record([(0, 1, bytes(8)), (2, 0, b"key"), (4, 0, b"i"), (0, 0, IMAGE)]), has_table)
        yield ours([x], record([(1, 0, zstandard.compress(array))]), has_table)
        gzipped = record([(3, 0, struct.pack("<Q", len(array)) + zlib.compress(array)), (0, 1, b"text")])
        shard = {"index": 0, "count": 1, "conversion": "ff"}
        yield ours([x, {"name": "t", "kind": "text"}], gzipped, has_table, shard=shard)

    for version in (1, 3):
        yield Writer(version).file(plain({b"%d" % i: IMAGE for i in range(4)} | {b"name": b"x" * 200}))
        yield Writer(version).file(plain({b"a": b"1", b"__len__": b"1"})) + b"<|><|>bytes"
        file = Writer(version)
        small_page = file.page(LEAF, [file.node(b"v", b"", 0), file.node(b"w", b"", 0)])
        fixed_page = file.head(LEAF | ONLY_KEYS, 2, key_bytes=2) + b"aabb"
        value_tree = file.tree(plain({b"x": b"", b"y": b""}))
        yield file.file([(b"a", small_page, SEVERAL), (b"b", fixed_page, SEVERAL), (b"c", value_tree, SEVERAL | TREE)])
    for choices in (b"", b"<|><|>\ny"):
        file = Writer()
        named = {b"x": file.tree(plain({b"k": IMAGE})), b"y": file.tree(plain({b"k": b"1"}))}
        yield file.file([(name, header, TREE) for name, header in named.items()]) + choices
    yield Writer().file(plain({b"num-samples": b"1", b"image-000000001": IMAGE, b"label-000000001": b"a"}))
    yield Writer().file(plain({b"length": b"1", b"4-00000": IMAGE, b"8-00000": IMAGE}))
    for datum in caffe():
        yield Writer().file(plain({b"0": datum, b"1": datum}))
