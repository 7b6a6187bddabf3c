import io
import random

import numpy as np
import pytest
import torch
from making import decode, encode, photo, pillow, through, write
from numpy.testing import assert_array_equal
from PIL import Image
from test_decoding import with_alpha
from torchvision import transforms as tv

import dlfeed
from dlfeed import transforms as T

MODES = [tv.InterpolationMode.NEAREST, tv.InterpolationMode.BILINEAR, tv.InterpolationMode.BICUBIC]


def torchvisions(data, steps, mode="RGB"):
    image = Image.open(io.BytesIO(data))
    image = image.convert(mode) if mode else image
    return np.asarray(tv.Compose([getattr(tv, name)(*arguments) for name, *arguments in steps])(image))


def ours(data, steps, mode="RGB"):
    return decode(data, T.Decode(mode or "unchanged"), *[getattr(T, name)(*arguments) for name, *arguments in steps])


def random_step(rng):
    size = (rng.randint(1, 90), rng.randint(1, 90))
    return rng.choice(
        [
            ("Resize", size, rng.choice(MODES)),
            ("Resize", size[0], rng.choice(MODES)),
            ("CenterCrop", size),
            ("RandomHorizontalFlip", 1.0),
            ("RandomVerticalFlip", 1.0),
        ]
    )


@pytest.mark.parametrize("seed", range(6))
def test_any_chain_of_steps_gives_torchvisions_bytes(seed):
    rng = random.Random(seed)
    for _ in range(60):
        image = photo(rng.choice([1, 2, 17, 64, 131, 300]), rng.choice([1, 3, 16, 97, 250]), seed)
        data = encode(image, "JPEG", subsampling=rng.randrange(3)) if rng.random() < 0.7 else encode(image, "PNG")
        steps = [random_step(rng) for _ in range(rng.randint(1, 4))]
        mode = rng.choice(["RGB", "L"])
        assert_array_equal(
            ours(data, steps, mode), torchvisions(data, steps, mode), f"{image.size} {steps}", strict=True
        )


@pytest.mark.parametrize("interpolation", MODES)
@pytest.mark.parametrize(("source", "size"), [((3000, 40), (7, 5)), ((40, 3000), (5, 7)), ((2, 2), (300, 500))])
def test_extreme_scales_give_torchvisions_bytes(source, size, interpolation):
    data, steps = encode(photo(*source), "PNG"), [("Resize", size, interpolation)]
    assert_array_equal(ours(data, steps), torchvisions(data, steps))


@pytest.mark.parametrize("source", [(100, 30), (30, 100), (41, 40)])
def test_max_size_bounds_the_longer_side(source):
    data, steps = encode(photo(*source), "PNG"), [("Resize", 20, MODES[1], 45)]
    assert_array_equal(ours(data, steps), torchvisions(data, steps))


@pytest.mark.parametrize("interpolation", MODES)
@pytest.mark.parametrize("kind", ["palette", "RGBA", "LA", "16 bits", "floats"])
def test_unchanged_images_resize_as_in_pillow(kind, interpolation):
    grey = np.asarray(photo(67, 45).convert("L"))
    data = {
        "palette": lambda: encode(photo(67, 45).quantize(9), "PNG"),
        "RGBA": lambda: encode(with_alpha("RGB"), "PNG"),
        "LA": lambda: encode(with_alpha("L"), "PNG"),
        "16 bits": lambda: encode(Image.fromarray(grey.astype(np.uint16) * 150 + 9000), "PNG"),
        "floats": lambda: encode(Image.fromarray(grey.astype(np.float32) / 7), "TIFF"),
    }[kind]()
    steps = [("RandomHorizontalFlip", 1.0), ("Resize", (31, 80), interpolation), ("CenterCrop", 30)]
    np.testing.assert_allclose(ours(data, steps, None), torchvisions(data, steps, None), rtol=1e-6, strict=True)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric"])
@pytest.mark.parametrize(("padding", "size"), [(2, (9, 11)), ((1, 3), (11, 9)), ((1, 2, 3, 12), (19, 11))])
def test_random_crop_pads_as_torchvision(mode, padding, size):
    data = encode(photo(7, 5), "PNG")
    steps = [("RandomCrop", size, padding, False, (10, 20, 30), mode)]
    assert_array_equal(ours(data, steps), torchvisions(data, steps))


def test_a_crop_larger_than_the_image_needs_pad_if_needed():
    data = encode(Image.new("RGB", (1, 1), (9, 9, 9)), "PNG")
    with pytest.raises(dlfeed.Error, match=r"cannot take 3x3 pixels from an image of 1x1. Set pad_if_needed"):
        decode(data, T.RandomCrop(3))
    assert sorted(decode(data, T.RandomCrop(3, pad_if_needed=True))[..., 0].ravel()) == [0] * 8 + [9]


@pytest.mark.parametrize("source", [(1, 1), (200, 10), (10, 200)])
def test_where_no_crop_fits_the_centre_is_taken_as_in_torchvision(source):
    data, steps = encode(photo(*source), "PNG"), [("RandomResizedCrop", 16, (0.9, 1.0))]
    assert_array_equal(ours(data, steps), torchvisions(data, steps))


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    """One image, 3000 times over, in which each pixel holds its own row and column."""
    pixels = np.stack(np.meshgrid(np.arange(40), np.arange(60), indexing="ij"), axis=-1).astype(np.uint8)
    return write(tmp_path_factory.mktemp("grid") / "grid.lmdb", [{"image": pixels}]).subset([0] * 3000)


def largest_gap(a, b):
    """The Kolmogorov-Smirnov statistic."""
    return max(abs(np.mean(a <= level) - np.mean(b <= level)) for level in np.union1d(a, b))


def test_random_resized_crops_are_drawn_like_torchvisions(grid):
    crops = np.array(through(grid, T.RandomResizedCrop(64, interpolation="nearest"))).astype(int)
    drawn = np.concatenate([crops[:, 0, 0], crops[:, -1, -1] - crops[:, 0, 0] + 1], axis=1)
    torch.manual_seed(0)
    image = Image.new("L", (60, 40))
    expected = np.array([tv.RandomResizedCrop.get_params(image, (0.08, 1), (3 / 4, 4 / 3)) for _ in range(3000)])
    # Two samples of 3000 from one distribution differ by more than 0.05 once in a thousand times.
    assert max(largest_gap(drawn[:, i], expected[:, i]) for i in range(4)) < 0.05


def test_random_crops_reach_every_place_and_flips_keep_their_odds(grid):
    corners = np.array(through(grid, T.RandomCrop((38, 57))))[:, 0, 0]
    places, counts = np.unique(corners, axis=0, return_counts=True)
    assert places.tolist() == [[y, x] for y in range(3) for x in range(4)]
    assert abs(counts - 250).max() < 60  # Four standard deviations.

    flipped = np.array(through(grid, T.RandomVerticalFlip(0.2), T.RandomHorizontalFlip()))[:, 0, 0] > 0
    assert [*flipped.mean(axis=0), flipped.all(axis=1).mean()] == pytest.approx([0.2, 0.5, 0.1], abs=0.035)


def test_a_random_resized_crop_is_a_crop_and_then_a_resize(tmp_path):
    data = encode(photo(60, 40), "JPEG", subsampling=2)
    pixels = np.stack(np.meshgrid(np.arange(40), np.arange(60), indexing="ij"), axis=-1).astype(np.uint8)
    # The same seed draws the same crops from a grid of the same size, which shows where they lie.
    places = through(write(tmp_path / "a.lmdb", [{"image": pixels}] * 200), T.RandomResizedCrop(64, interpolation=0))
    results = through(write(tmp_path / "b.lmdb", [{"image": data}] * 200), T.RandomResizedCrop((24, 33)))
    for place, result in zip(places, results, strict=True):
        (top, left), (bottom, right) = place[0, 0], place[-1, -1] + 1
        expected = Image.fromarray(pillow(data)[top:bottom, left:right]).resize((33, 24), Image.BILINEAR)
        assert_array_equal(result, expected)


@pytest.mark.parametrize(
    "make",
    [
        lambda: T.Resize(0),
        lambda: T.Resize((1, 2, 3)),
        lambda: T.Resize(2.5),
        lambda: T.Resize(20, max_size=20),
        lambda: T.Resize((20, 20), max_size=30),
        lambda: T.Resize(20, tv.InterpolationMode.LANCZOS),
        lambda: T.RandomCrop(5, padding=-1),
        lambda: T.RandomCrop(5, padding_mode="wrap"),
        lambda: T.RandomResizedCrop(5, scale=(1, 0.5)),
        lambda: T.RandomResizedCrop(5, ratio=(0, 1)),
        lambda: T.RandomHorizontalFlip(1.5),
        lambda: T.Decode("CMYK"),
        lambda: T.Normalize([0.5], [0]),
        lambda: T.Normalize([1, 2], [1, 2, 3]),
        lambda: T.ToTensor("int32"),
        lambda: T.Cast("words"),
        lambda: T.PadTo(),
        lambda: T.PadTo(length=3, multiple=2),
    ],
)
def test_a_bad_argument_is_refused_when_the_step_is_made(make):
    with pytest.raises(dlfeed.ArgumentError):
        make()
