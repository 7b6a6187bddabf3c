import io

import numpy as np
import pytest
from making import decode, encode, photo, pillow, through, write
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from torchvision import transforms as tv

import dlfeed
from dlfeed import transforms as T

DATA = encode(photo(67, 45), "JPEG")
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def torchvisions(*steps, mode="RGB"):
    return tv.Compose(steps)(Image.open(io.BytesIO(DATA)).convert(mode)).numpy()


def unchanged(value):
    return value


@pytest.mark.parametrize("channels_last", [False, True])
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-6), ("float16", 1e-3)])
@pytest.mark.parametrize("way", ["implied", "after ToTensor", "after a callable", "before a callable", "before a flip"])
def test_normalize_gives_torchvisions_values(way, dtype, tolerance, channels_last):
    to_tensor, normalize = T.ToTensor(dtype, channels_last), T.Normalize(MEAN, STD)
    alone, flip = T.Normalize(MEAN, STD, dtype=dtype, channels_last=channels_last), T.RandomHorizontalFlip(1)
    steps = {
        "implied": [flip, alone],
        "after ToTensor": [flip, to_tensor, normalize],
        "after a callable": [flip, T.ToTensor(), unchanged, alone],
        "before a callable": [flip, alone, unchanged],
        "before a flip": [alone, flip],
    }[way]
    result = decode(DATA, T.Resize((32, 48)), *steps)
    expected = torchvisions(tv.Resize((32, 48)), tv.RandomHorizontalFlip(1), tv.ToTensor(), tv.Normalize(MEAN, STD))
    assert result.dtype == dtype
    assert_allclose(result, expected, atol=tolerance, rtol=0)
    assert (result.transpose(1, 2, 0) if channels_last else result).flags.c_contiguous


def test_a_grey_image_is_hw_and_its_tensor_1hw():
    assert decode(DATA, T.Decode("L")).shape == (45, 67)
    result = decode(DATA, T.Decode("L"), T.Normalize(0.5, 0.25))
    assert_allclose(result, torchvisions(tv.ToTensor(), tv.Normalize(0.5, 0.25), mode="L"), atol=1e-6, strict=True)


@pytest.mark.parametrize(
    ("dtype", "scale"), [("uint8", 255), ("uint16", 65535), ("float32", 1), ("float64", 1), ("int32", 1)]
)
def test_to_tensor_scales_only_uint8_and_uint16(tmp_path, dtype, scale):
    array = np.arange(2 * 4 * 5, dtype=dtype).reshape(2, 4, 5)
    with pytest.warns(dlfeed.Warning, match="takes 'image' for HWC"):
        [result] = through(write(tmp_path / "a.lmdb", [{"image": array}]), T.ToTensor())
    assert_allclose(result, (array.transpose(2, 0, 1) / scale).astype(np.float32), rtol=2e-7, strict=True)


def test_white_is_exactly_one():
    assert (
        decode(encode(Image.new("RGB", (3, 3), "white"), "PNG"), T.ToTensor()).tolist() == np.ones((3, 3, 3)).tolist()
    )


DTYPES = [
    "bool",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "int8",
    "int16",
    "int32",
    "int64",
    "float16",
    "float32",
    "float64",
]


def test_cast_agrees_with_numpy(tmp_path):
    sample = {dtype: np.array([0, 1, 2.75, 100.5, 127]).astype(dtype) for dtype in DTYPES}
    dataset = write(tmp_path / "a.lmdb", [sample])
    for target in [*DTYPES, "complex64"]:
        [batch] = dlfeed.Loader(dataset, transforms={name: [T.Cast(target)] for name in sample})
        for name, array in sample.items():
            assert_array_equal(batch[name][0], array.astype(target), strict=True)


def test_cast_to_float16_rounds_as_numpy_does(tmp_path):
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float64)
    ties = (halves[1:] + halves[:-1]) / 2
    doubles = np.concatenate(
        [halves, ties, -ties, np.nextafter(ties, 0), np.nextafter(ties, 1e9), [65520, np.inf, np.nan]]
    )
    [result] = through(write(tmp_path / "a.lmdb", [{"image": doubles}]), T.Cast("float16"), T.Cast("float64"))
    with np.errstate(over="ignore"):
        assert_array_equal(result, doubles.astype(np.float16))


def test_cast_holds_floats_to_the_integers_range(tmp_path):
    dataset = write(tmp_path / "a.lmdb", [{"image": np.array([-1e30, -1.9, np.nan, 300])}])
    assert through(dataset, T.Cast("int8"))[0].tolist() == [-128, -1, 0, 127]


def test_cast_of_an_image_scales_nothing():
    assert_array_equal(decode(DATA, T.Cast(np.float32)), pillow(DATA).astype(np.float32), strict=True)


def test_numpy_cannot_take_bfloat16(photos):
    with pytest.raises(dlfeed.ArgumentError, match="NumPy has no bfloat16"):
        dlfeed.Loader(photos, transforms={"image": [T.ToTensor("bfloat16")]})


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([T.Normalize([0.5, 0.5], [1, 1])], "Normalize has 2 values, but 'image' has 3"),
        ([T.ToTensor(), unchanged, T.Resize(5)], "Resize cannot take the CHW tensor .* Put it before ToTensor"),
        ([T.ToTensor(), T.CenterCrop(99)], "CenterCrop .* before ToTensor"),
        ([np.ravel, T.Resize(5)], r"Resize needs an image, .* but got uint8 \(9045,\)"),
    ],
)
def test_a_step_that_cannot_work_says_why(steps, message):
    with pytest.raises(dlfeed.ArgumentError, match=message):
        decode(DATA, *steps)


def test_to_tensor_can_keep_the_levels_of_uint8(photos):
    levels = through(photos, T.Resize((9, 70)))
    for ours, image in zip(through(photos, T.Resize((9, 70)), T.ToTensor("uint8")), levels, strict=True):
        assert ours.dtype == np.uint8
        assert np.array_equal(ours, image.transpose(2, 0, 1))
    with pytest.raises(dlfeed.ArgumentError, match="uint8 only from an image of uint8"):
        through(photos, T.ToTensor(), T.ToTensor("uint8"))


@pytest.mark.parametrize("between", [[], [unchanged], [T.PadTo(multiple=1)]])
def test_a_tensor_of_levels_is_scaled_whatever_comes_before_normalize(between):
    floats = decode(DATA, T.ToTensor("uint8"), *between, T.Normalize(0.5, 0.5))
    np.testing.assert_allclose(floats, pillow(DATA).transpose(2, 0, 1) / 127.5 - 1, atol=1e-6)
