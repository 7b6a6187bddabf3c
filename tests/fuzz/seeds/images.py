"""Small images of each kind that our own code reads."""

import io
import itertools
import struct
import subprocess
from collections.abc import Iterator

import numpy as np
from PIL import Image

SAMPLINGS = ["grey", "1x1", "2x1", "1x2", "2x2"]


def picture(width: int, height: int, noise: int = 3) -> Image.Image:
    rng = np.random.default_rng([width, height, noise])
    smooth = Image.fromarray(rng.integers(0, 256, (4, 4, 3), np.uint8)).resize((width, height))
    noisy = np.asarray(smooth) + rng.normal(0, noise, (height, width, 3))
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))


def saved(image: Image.Image, kind: str, **options: object) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def cjpeg(image: Image.Image, sampling: str, *options: str) -> bytes:
    command = ["cjpeg", *(["-grayscale"] if sampling == "grey" else ["-sample", sampling]), *options]
    return subprocess.run(command, input=saved(image, "PPM"), capture_output=True, check=True).stdout


def jpeg() -> Iterator[bytes]:
    kinds = itertools.product(SAMPLINGS, [(9, 7), (45, 33), (150, 70)], ["5", "75", "98"], [[], ["-optimize"]])
    for number, (sampling, size, quality, tables) in enumerate(kinds):
        image = picture(*size, noise=[0, 3, 30, 3, 0][number % 5])
        yield cjpeg(image, sampling, "-baseline", "-quality", quality, *tables) + bytes(40) + bytes([40])
        other_form = ["-progressive"] if tables else ["-restart", ["1B", "3B", "1"][number % 3]]
        yield cjpeg(image, sampling, "-baseline", "-quality", quality, *other_form) + bytes(40) + bytes([40])


def seek_index() -> Iterator[bytes]:
    """The points are spread evenly, and so are false."""
    for sampling, (width, height), spacing in itertools.product(SAMPLINGS, [(20, 17), (100, 40)], [1, 2]):
        file = cjpeg(picture(width, height), sampling, "-optimize")
        across, down = (1, 1) if sampling == "grey" else map(int, sampling.split("x"))
        count = -(-width // (8 * across * spacing)) * -(-height // (8 * down))
        bits = 8 * (len(file) - file.index(b"\xff\xda") - 20)
        no_dc = 2048 << 28 | 2048 << 40 | 2048 << 52
        points = [bits * i // count | no_dc for i in range(count + 1)]
        yield struct.pack(f"<QII{len(points)}Q", 0, 1, spacing, *points) + b"<|>" + file


def png() -> Iterator[bytes]:
    for mode, noise in itertools.product(["1", "L", "LA", "P", "RGB", "RGBA", "I;16"], [0, 20]):
        image = picture(21, 6, noise)
        yield saved((image.convert("L") if mode == "I;16" else image).convert(mode), "PNG", compress_level=noise // 4)
    yield saved(picture(21, 6).quantize(4), "PNG", bits=2)


def tiles() -> Iterator[bytes]:
    """Four tiles of 3 by 2 pixels. The checksum is 0, as the fuzzer's are."""
    kinds = [("L", 1, 0), ("P", 1, 1), ("LA", 2, 1), ("RGB", 1, 2), ("RGBA", 2, 2)]
    for mode, channel_bytes, prediction in kinds:
        size = 6 * len(mode) * channel_bytes
        # A zstd frame of one raw block.
        frame = b"\x28\xb5\x2f\xfd\x20" + bytes([size]) + (size << 3 | 1).to_bytes(3, "little") + bytes(range(size))
        header = struct.pack("<8sQ4I4s4B", b"dlfeedT1", 0, 6, 4, 3, 2, mode.encode(), channel_bytes, 1, prediction, 0)
        ends = struct.pack("<4I", *(len(frame) * count for count in range(1, 5)))
        yield header + bytes(768 if mode == "P" else 0) + ends + 4 * frame


def bmp(bits: int, compression: int, table: bytes, pixels: bytes, height: int = 2) -> bytes:
    colors = len(table) // 4 if bits <= 8 else 0
    header = struct.pack("<IiiHHIIiiII", 40, 4, height, 1, bits, compression, len(pixels), 0, 0, colors, 0)
    return b"BM" + struct.pack("<III", 0, 0, 54 + len(table)) + header + table + pixels


def others() -> Iterator[bytes]:
    small = picture(5, 3)
    for mode in ["1", "L", "P", "RGB", "RGBA"]:
        yield saved(small.convert(mode), "BMP")
    yield bmp(8, 1, bytes(range(16)), b"\1\1\0\3\1\2\3\0\0\0\0\2\1\0\2\2\0\1")
    yield bmp(4, 2, bytes(range(16)), b"\4\x12\0\0\0\4\x12\x30\0\1")
    yield bmp(16, 3, struct.pack("<III", 0xF800, 0x7E0, 0x1F), bytes(range(16)), height=-2)
    yield b"BM" + struct.pack("<IIIIHHHH", 0, 0, 32, 12, 4, 1, 1, 1) + bytes(range(10))
    for mode in ["1", "L", "RGB"]:
        yield saved(small.convert(mode), "PPM")
    yield from [b"P1 2 2 0110", b"P2\n# orientation 6\n2 1 300 7 299", b"P3 1 1 9 1 2 3", b"P5 1 2 65535 abcd"]
    for order in "<>":
        exif = Image.Exif()
        exif.endian, exif[0x10F], exif[0x112] = order, "maker", 6
        yield saved(small, "JPEG", exif=exif, optimize=True)
        yield saved(small, "PNG", exif=exif)
