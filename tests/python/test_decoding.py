import io
import struct
import subprocess
import zlib

import numpy as np
import pytest
from making import decode, encode, photo, pillow
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

from dlfeed import transforms as T

PHOTO = photo(67, 45)


def cjpeg(*options):
    return subprocess.run(["cjpeg", *options], input=encode(PHOTO, "PPM"), capture_output=True, check=True).stdout


def ycck():
    """Pillow writes only CMYK. The last byte of Adobe's marker says how to take the four channels."""
    data = bytearray(encode(PHOTO.convert("CMYK"), "JPEG"))
    data[data.index(b"Adobe") + 11] = 2
    return bytes(data)


def with_alpha(mode):
    image = PHOTO.convert(mode)
    image.putalpha(photo(67, 45, seed=1).convert("L"))
    return image


def four_inks():
    return Image.merge("CMYK", [*PHOTO.split(), photo(67, 45, seed=1).convert("L")])


def png(width, height, depth, color_type, rows, interlace=0):
    def chunk(name, body):
        return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))

    header = struct.pack(">IIBBBBB", width, height, depth, color_type, 0, 0, interlace)
    data = zlib.compress(b"".join(b"\0" + row for row in rows))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", data) + chunk(b"IEND", b"")


def interlaced_png():
    passes = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]
    rows = [row.tobytes() for x, y, dx, dy in passes for row in np.asarray(PHOTO)[y::dy, x::dx]]
    return png(67, 45, 8, 2, rows, interlace=1)


def bmp(width, height, bits, compression, table, data):
    colors = len(table) // 4 if bits <= 8 else 0
    info = struct.pack("<IiiHHIIiiII", 40, width, height, 1, bits, compression, len(data), 0, 0, colors, 0)
    return b"BM" + struct.pack("<IHHI", 54 + len(table + data), 0, 0, 54 + len(table)) + info + table + data


def tiled_planar_tiff():
    """20x18 pixels in tiles of 16x16, with a plane for each colour."""
    padded = np.pad(np.asarray(PHOTO)[:18, :20], [(0, 14), (0, 12), (0, 0)])
    tiles = b"".join(padded[y : y + 16, x : x + 16, c].tobytes() for c in range(3) for y in (0, 16) for x in (0, 16))
    lists = struct.pack("<24I", *range(8, 8 + len(tiles), 256), *[256] * 12) + struct.pack("<3H", 8, 8, 8)
    at = 8 + len(tiles)
    tags = [(256, 3, 1, 20), (257, 3, 1, 18), (258, 3, 3, at + 96), (259, 3, 1, 1), (262, 3, 1, 2), (277, 3, 1, 3)]
    tags += [(284, 3, 1, 2), (322, 3, 1, 16), (323, 3, 1, 16), (324, 4, 12, at), (325, 4, 12, at + 48)]
    directory = struct.pack("<H", len(tags)) + b"".join(struct.pack("<HHII", *tag) for tag in tags) + bytes(4)
    return b"II*\0" + struct.pack("<I", at + len(lists)) + tiles + lists + directory


def animation(format):
    return encode(PHOTO, format, save_all=True, append_images=[photo(67, 45, seed=2)])


NOISE = np.random.default_rng(0).bytes(4096)
SAMPLINGS = ["1x1", "2x1", "1x2", "2x2", "4x1", "4x2", "3x1", "2x2,2x1,1x2", "1x1,2x2,1x1"]
FILES = {
    **{f"jpeg {sampling}": lambda sampling=sampling: cjpeg("-sample", sampling) for sampling in SAMPLINGS},
    "jpeg grey": lambda: cjpeg("-grayscale"),
    "jpeg grey 2x2": lambda: cjpeg("-grayscale", "-sample", "2x2"),
    "jpeg rgb": lambda: cjpeg("-rgb"),
    "jpeg progressive": lambda: cjpeg("-progressive"),
    "jpeg arithmetic": lambda: cjpeg("-arithmetic"),
    "jpeg progressive arithmetic": lambda: cjpeg("-arithmetic", "-progressive"),
    "jpeg restarts": lambda: cjpeg("-restart", "2B"),
    "jpeg cmyk": lambda: encode(four_inks(), "JPEG"),
    "jpeg ycck": ycck,
    **{f"png {mode}": lambda mode=mode: encode(PHOTO.convert(mode), "PNG") for mode in ["1", "L", "P", "RGB"]},
    **{f"png {mode}A": lambda mode=mode: encode(with_alpha(mode), "PNG") for mode in ["L", "RGB"]},
    **{f"png palette of {n} bits": lambda n=n: encode(PHOTO.quantize(2**n), "PNG", bits=n) for n in (1, 2, 4)},
    **{f"png grey of {n} bits": lambda n=n: png(8, 4, n, 0, [NOISE[y * n :][:n] for y in range(4)]) for n in (2, 4)},
    "png transparent index": lambda: encode(PHOTO.quantize(16), "PNG", transparency=3),
    "png interlaced": interlaced_png,
    "webp lossy": lambda: encode(PHOTO, "WEBP"),
    "webp lossless with alpha": lambda: encode(with_alpha("RGB"), "WEBP", lossless=True),
    "webp animation": lambda: animation("WEBP"),
    **{f"tiff {mode}": lambda mode=mode: encode(PHOTO.convert(mode), "TIFF") for mode in ["1", "L", "P", "RGB", "F"]},
    **{f"tiff {c}": lambda c=c: encode(PHOTO, "TIFF", compression=c) for c in ["tiff_lzw", "packbits", "jpeg"]},
    "tiff fax": lambda: encode(PHOTO.convert("1"), "TIFF", compression="group4"),
    "tiff alpha": lambda: encode(with_alpha("RGB"), "TIFF"),
    "tiff cmyk": lambda: encode(four_inks(), "TIFF"),
    "tiff strips": lambda: encode(PHOTO, "TIFF", compression="tiff_deflate", strip_size=1500),
    "tiff tiles and planes": tiled_planar_tiff,
    "tiff turned": lambda: encode(PHOTO, "TIFF", tiffinfo={274: 6}),
    "gif": lambda: encode(PHOTO, "GIF", interlace=False),
    "gif interlaced": lambda: encode(PHOTO, "GIF", interlace=True),
    "gif transparent index": lambda: encode(PHOTO.quantize(16), "GIF", transparency=3),
    "gif animation": lambda: animation("GIF"),
    **{f"bmp {mode}": lambda mode=mode: encode(PHOTO.convert(mode), "BMP") for mode in ["1", "L", "P", "RGB", "RGBA"]},
    "bmp top-down 555": lambda: bmp(6, -5, 16, 0, b"", NOISE[:60]),
    "bmp 565": lambda: bmp(6, 5, 16, 3, struct.pack("<3I", 0xF800, 0x7E0, 0x1F), NOISE[:60]),
    "bmp 4 bits": lambda: bmp(7, 5, 4, 0, NOISE[:64], NOISE[100:120]),
    "bmp runs of 8": lambda: bmp(5, 2, 8, 1, NOISE[:16], bytes([2, 1, 0, 3, 2, 3, 0, 0, 0, 0, 5, 2, 0, 1])),
    "bmp runs of 4": lambda: bmp(7, 2, 4, 2, NOISE[:64], bytes([3, 0x12, 0, 4, 0x34, 0x56, 0, 0, 7, 0x9A, 0, 1])),
    **{f"pnm {mode}": lambda mode=mode: encode(PHOTO.convert(mode), "PPM") for mode in ["1", "L", "RGB"]},
    "pnm bits as text": lambda: b"P1\n# a comment\n3 2\n101\n0 1 0\n",
    "pnm grey as text": lambda: b"P2 3 2 15\n0 1 7\n8 14 15\n",
    "pnm rgb as text": lambda: b"P3 2 1 255 1 2 3 250 251 252\n",
    "pnm maximum 100": lambda: b"P6 5 4 100\n" + bytes(n % 101 for n in NOISE[:60]),
}


@pytest.mark.parametrize("kind", FILES)
def test_pixels_equal_pillows(kind):
    data = FILES[kind]()
    assert_array_equal(decode(data), pillow(data), strict=True)
    assert_array_equal(decode(data, T.Decode("L")), pillow(data, "L"), strict=True)


@pytest.mark.parametrize("kind", FILES)
def test_unchanged_keeps_the_files_own_values(kind):
    data = FILES[kind]()
    expected = pillow(data, None)
    if expected.dtype == bool:
        expected = pillow(data, "L")
    assert_array_equal(decode(data, T.Decode("unchanged")), expected, strict=True)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "PPM"])
def test_16_bit_grey_is_scaled_and_not_clipped(format):
    levels = np.array([[0, 257, 100 * 257], [128 * 257, 254 * 257, 65535]], np.uint16)
    data = encode(Image.fromarray(levels), format)
    assert decode(data)[..., 1].tolist() == [[0, 1, 100], [128, 254, 255]]
    assert_array_equal(decode(data, T.Decode("unchanged")), levels, strict=True)


def test_16_bit_colour_keeps_its_depth_when_unchanged():
    levels = np.frombuffer(NOISE[:72], ">u2").reshape(3, 4, 3)
    data = png(4, 3, 16, 2, [row.tobytes() for row in levels])
    assert_array_equal(decode(data), pillow(data))
    assert_array_equal(decode(data, T.Decode("unchanged")), levels.astype(np.uint16), strict=True)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("orientation", range(10))
def test_exif_orientation_applies_only_when_asked(format, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    data = encode(PHOTO, format, exif=exif)
    assert_array_equal(decode(data), pillow(data))
    assert_array_equal(decode(data, T.Decode(exif=True)), ImageOps.exif_transpose(Image.open(io.BytesIO(data))))


@pytest.mark.parametrize("kind", [kind for kind in FILES if kind.startswith("jpeg")])
def test_a_jpeg_needs_no_end_marker_and_may_have_bytes_after_it(kind):
    data = FILES[kind]()
    for changed in (data[:-2], data[:-1], data + b"and more \xff\xd8\xff"):
        assert_array_equal(decode(changed), pillow(data))
        assert_array_equal(decode(changed, T.CenterCrop(9)), pillow(data)[18:27, 29:38])
