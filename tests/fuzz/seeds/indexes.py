"""A tar and a file of JSON Lines with their indexes, written here from the reference of the stored format."""

import io
import struct
import tarfile
from collections.abc import Iterator

PICTURE = b"P5 1 1 255 x"


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields: tuple[int, int | bytes]) -> bytes:
    return b"".join(
        varint(tag << 3) + varint(value)
        if isinstance(value, int)
        else varint(tag << 3 | 2) + varint(len(value)) + value
        for tag, value in fields
    )


def index() -> Iterator[bytes]:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        member = tarfile.TarInfo("cat/a.pgm")
        member.size = len(PICTURE)
        archive.addfile(member, io.BytesIO(PICTURE))
    tar = packed.getvalue()[:2048]
    # With checksums that are all 0, a header's is 1.
    plain = message((1, 0), (3, b"cat/a.pgm"), (4, len(PICTURE)), (5, 512), (7, 1))
    link = message((2, b"A sentence."), (3, b"dog/b.pgm"), (4, 0), (5, 512), (8, b"cat/a.pgm"))
    streamed = message((3, b"cat/a.pgm"), (4, len(PICTURE)), (6, 0))
    for scan in (plain, plain + link, streamed):
        file = message((1, b""), (2, len(tar)), (5, 512), (6, PICTURE), (7, scan))
        folder = message((1, b"/cat"), (2, 3), (3, b"fa.pgm\0dinner\0"))
        yield b"dlfeed index v1\n" + bytes(8) + b"-" + message((1, 0), (2, file), (3, folder)) + b"<|>" + tar

    lines = b'{"x": [1, 2], "y": "a"}\n{"x": [3, 4], "y": "b"}\n'
    scan = b'[["x","int64",[2],["x",null],""],["y","text",[],["y"],""]]\n' + struct.pack("<3Q", 0, 24, len(lines))
    file = message((1, b""), (2, len(lines)), (7, scan))
    yield b"dlfeed index v1\n" + bytes(8) + b"-" + message((1, 0), (2, file)) + b"<|>" + lines
