"""TIFF's bands and colour spaces, AVIF, and the formats that are only named."""

import io

import numpy as np
import pytest
import tifffile
from making import decode, encode, folder_of, photo, pillow
from PIL import Image

import dlfeed
from dlfeed import transforms as T

UNCHANGED = T.Decode("unchanged")


def tiff(bands, planar=False, photometric="minisblack", **options):
    file = io.BytesIO()
    stored, config = (np.moveaxis(bands, 2, 0), "separate") if planar else (bands, "contig")
    tifffile.imwrite(file, stored, photometric=photometric, planarconfig=config, **options)
    return file.getvalue()


def scene(count, dtype):
    return np.random.default_rng(count).integers(0, 250, (37, 41, count)).astype(dtype)


@pytest.mark.parametrize("layout", [{"rowsperstrip": 5}, {"tile": (16, 32), "compression": "zlib"}])
@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "float32"])
@pytest.mark.parametrize("count", [2, 3, 5, 13])
def test_a_tiff_keeps_all_its_bands(count, dtype, planar, layout):
    bands = scene(count, dtype)
    assert np.array_equal(decode(tiff(bands, planar, **layout), UNCHANGED), bands)


@pytest.mark.parametrize("planar", [False, True])
def test_colours_with_further_bands_give_rgb_or_all(planar):
    bands = scene(6, "uint8")
    data = tiff(bands, planar, "rgb", extrasamples=[0, 0, 0])
    assert np.array_equal(decode(data), bands[..., :3])
    assert np.array_equal(decode(data, UNCHANGED), bands)


def test_bands_that_are_not_colours_do_not_become_grey():
    with pytest.raises(dlfeed.SampleError, match=r'8 bands.*Decode\("unchanged"\)'):
        decode(tiff(scene(8, "uint8")))


def test_geometry_moves_all_bands():
    bands = scene(7, "uint16")
    got = decode(tiff(bands), UNCHANGED, T.CenterCrop((21, 21)), T.RandomHorizontalFlip(1))
    assert np.array_equal(got, bands[8:29, 10:31][:, ::-1])


def test_cielab_is_as_pillow_gives_it():
    data = encode(photo(64, 48).convert("LAB"), "TIFF")
    assert np.abs(decode(data).astype(int) - pillow(data)).max() <= 1


@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:0"])
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L"])
def test_avif_is_as_pillow_gives_it(mode, subsampling):
    image = photo(63, 47).convert(mode)
    if mode == "RGBA":
        image.putalpha(Image.linear_gradient("L").resize(image.size))
    data = encode(image, "AVIF", subsampling=subsampling)
    # Versions of libavif and libyuv round differently.
    assert np.abs(decode(data).astype(int) - pillow(data)).max() <= 2
    assert decode(data, UNCHANGED).shape == pillow(data, mode=None).shape


def test_avif_files_are_samples_of_a_folder(tmp_path):
    assert len(dlfeed.open(folder_of(tmp_path, {"cat/a.avif": encode(photo(8, 8), "AVIF")}))) == 1


def test_a_truncated_avif_is_an_error_and_a_large_one_meets_the_limit():
    data = encode(photo(64, 48), "AVIF")
    with pytest.raises(dlfeed.SampleError, match="AVIF"):
        decode(data[:-40])
    with pytest.raises(dlfeed.SampleError, match="pixels"):
        decode(data, limits={"pixels": 1000})


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(40), "HEIC"),
        (encode(photo(8, 8), "JPEG2000"), "JPEG 2000"),
        (encode(photo(8, 8), "JPEG2000", no_jp2=True), "JPEG 2000"),
        (b"\xff\x0a" + bytes(40), "JPEG XL"),
        (b"\0\0\0\x0cJXL \r\n\x87\n" + bytes(40), "JPEG XL"),
    ],
    ids=["heic", "jp2", "j2k", "bare jxl", "boxed jxl"],
)
def test_formats_that_cannot_be_decoded_are_named(data, name):
    with pytest.raises(dlfeed.SampleError, match=f"Its format is {name}"):
        decode(data)
