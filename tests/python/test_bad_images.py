import struct

import pytest
from making import decode, encode, folder_of, photo, pillow
from numpy.testing import assert_array_equal
from test_decoding import FILES, NOISE, bmp, cjpeg, png

import dlfeed
from dlfeed import transforms as T

JPEG = encode(photo(64, 200), "JPEG")


def with_frame(code=0xC0, bits=8, height=200, width=64):
    at = JPEG.index(b"\xff\xc0")
    return (
        JPEG[: at + 1]
        + bytes([code])
        + JPEG[at + 2 : at + 4]
        + struct.pack(">BHH", bits, height, width)
        + JPEG[at + 9 :]
    )


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<html>404 Not Found</html>", "not an image"),
        (JPEG[:100], "JPEG data ends after 100 bytes"),
        (JPEG[:1500], "JPEG data ends after 1500 bytes"),
        (with_frame(0xC1, bits=12), "12-bit JPEG"),
        (with_frame(0xC3), "lossless JPEG"),
        (with_frame(height=0), "64x0 pixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_error_names_the_folder_the_sample_and_the_cause(tmp_path, data, cause):
    dataset = dlfeed.open(folder_of(tmp_path, {"cat/a.jpg": JPEG, "cat/b.jpg": data}))
    for read in (lambda: dataset[1], lambda: list(dlfeed.Loader(dataset))):
        with pytest.raises(dlfeed.SampleError, match=cause) as error:
            read()
        assert str(error.value).startswith(f"{tmp_path}, sample 1 (cat/b.jpg): ")


@pytest.mark.parametrize("kind", FILES)
def test_a_truncated_file_is_an_error_or_has_lost_no_pixel(kind):
    data = FILES[kind]()
    # In an arithmetic JPEG, a cut within the last row of blocks looks just like a missing end marker.
    shares = (0.02, 0.1, 0.3, 0.5) if kind == "jpeg arithmetic" else (0.02, 0.1, 0.3, 0.5, 0.7, 0.85)
    refused = 0
    for share in shares:
        cut = data[: int(len(data) * share)]
        try:
            decode(cut, T.CenterCrop(1))
        except dlfeed.SampleError:
            refused += 1
        else:
            assert_array_equal(decode(cut), pillow(data))
    assert refused >= 3


def test_truncation_shows_also_in_a_crop_above_it():
    with pytest.raises(dlfeed.SampleError, match="truncated"):
        decode(JPEG[:-40], T.CenterCrop(8))


@pytest.mark.parametrize(("options", "marker"), [(["-progressive"], b"\xff\xc4"), (["-restart", "1"], b"\xff\xd1")])
def test_a_jpeg_that_ends_exactly_before_a_marker_is_truncated(options, marker):
    data = cjpeg(*options)
    with pytest.raises(dlfeed.SampleError, match="truncated"):
        decode(data[: data.rindex(marker)])


def test_corruption_that_libjpeg_only_warns_of_decodes_as_in_pillow():
    data = JPEG[:-2] + b"stray bytes" * 3 + JPEG[-2:]
    assert_array_equal(decode(data), pillow(data))


def test_a_png_whose_pixels_fail_their_checksum_is_bad():
    data = bytearray(png(16, 16, 8, 0, [NOISE[16 * y :][:16] for y in range(16)]))
    data[-40] ^= 1  # Noise is stored as it is, so this changes one pixel.
    with pytest.raises(dlfeed.SampleError, match="PNG"):
        decode(bytes(data))


@pytest.mark.parametrize(
    "data",
    [
        with_frame(height=65000, width=65000),
        png(2**31 - 1, 2**31 - 1, 8, 2, []),
        bmp(100_000, -100_000, 24, 0, b"", b""),
        b"P6 100000 100000 255\n",
        b"GIF89a\xff\xff\xff\xff" + FILES["gif"]()[10:],
    ],
    ids=["jpeg", "png", "bmp", "pnm", "gif"],
)
def test_a_claim_of_billions_of_pixels_is_refused_by_name(data):
    with pytest.raises(dlfeed.SampleError, match=r"limit `pixels` of 268435456.*--limit pixels=N"):
        decode(data)


@pytest.mark.parametrize(("name", "enough"), [("pixels", 67 * 45), ("scans", 10), ("sample_bytes", None)])
def test_a_limit_allows_its_value_and_no_more(name, enough):
    data = cjpeg("-progressive")
    assert data.count(b"\xff\xda") == 10
    enough = enough or len(data)
    assert decode(data, limits={name: enough}).shape == (45, 67, 3)
    with pytest.raises(dlfeed.SampleError, match=f"limit `{name}` of {enough - 1}"):
        decode(data, limits={name: enough - 1})


def test_a_resize_cannot_blow_a_thin_image_up_beyond_the_limit():
    with pytest.raises(dlfeed.SampleError, match=r"Resize would make .* limit `pixels`"):
        decode(encode(photo(20000, 1), "PNG"), T.Resize(256))


def test_an_unknown_limit_lists_the_known_ones(photo_folder):
    with pytest.raises(dlfeed.ArgumentError, match=r"no limit 'pixel'. The limits are 'pixels', "):
        dlfeed.open(photo_folder, limits={"pixel": 1})
