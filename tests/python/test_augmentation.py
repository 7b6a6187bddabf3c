"""With its parameters fixed, each step gives what torchvision gives on a Pillow image."""

import itertools
import os
import random

import numpy as np
import pytest
from making import photo, through, write
from numpy.testing import assert_array_equal
from PIL import Image
from torchvision import transforms as tv
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms.autoaugment import _apply_op
from twins import Images, differences, odd_images

import dlfeed
from dlfeed import transforms as T

NEAREST, BILINEAR, BICUBIC = InterpolationMode.NEAREST, InterpolationMode.BILINEAR, InterpolationMode.BICUBIC


def affine(degrees, scale, shear_x, shear_y, **options):
    shear = [shear_x, shear_x, shear_y, shear_y]
    return "RandomAffine", {"degrees": (degrees, degrees), "scale": (scale, scale), "shear": shear, **options}


def warps(interpolation):
    turns = [{"degrees": (angle, angle)} for angle in (0, 90, 180, -90, 17.25, -133.5)]
    turns += [{"degrees": (angle, angle), "expand": True, "fill": 77} for angle in (90, 30.5)]
    turns += [{"degrees": (41, 41), "center": (3, 10)}]
    steps = [("RandomRotation", options) for options in turns]
    steps += [affine(0, 1.5, 0, 0), affine(12, 0.625, 9, -21, fill=200), affine(-70, 1, 30, 0, center=(5, 2))]
    return [(name, options | {"interpolation": interpolation}) for name, options in steps]


# The factors are those that float32 holds, in which torchvision draws them.
EXACT = [
    *[("ColorJitter", {kind: (x, x)}) for kind in ("brightness", "contrast", "saturation") for x in (0, 0.3125, 1.75)],
    *[("ColorJitter", {"hue": (x, x)}) for x in (-0.5, -0.125, 0.001953125, 0.3125)],
    ("Grayscale", {}),
    ("Grayscale", {"num_output_channels": 3}),
    *[(name, {"p": p}) for name in ("RandomGrayscale", "RandomInvert") for p in (0, 1)],
    *[(name, {"p": 1}) for name in ("RandomAutocontrast", "RandomEqualize")],
    *[("RandomSolarize", {"threshold": threshold, "p": 1}) for threshold in (0, 100.5, 128, 255)],
    *[("RandomPosterize", {"bits": bits, "p": 1}) for bits in (1, 4, 8)],
    *[("RandomAdjustSharpness", {"sharpness_factor": x, "p": 1}) for x in (0, 0.375, 1, 2, 7.5)],
    ("Pad", {"padding": 3, "fill": 9}),
    *[("Pad", {"padding": (1, 0, 4, 2), "padding_mode": mode}) for mode in ("edge", "reflect", "symmetric")],
    ("RandomResize", {"min_size": 24, "max_size": 25}),
    *warps(NEAREST),
]
WITHIN_A_LEVEL = [*warps(BILINEAR), *warps(BICUBIC)]
BLURS = [(3, 0.125), (5, 1), ((3, 9), 2), (23, 0.5), (23, 2), (21, 9), (1, 1)]


def name_of(case):
    return str(case) if isinstance(case, str) else ",".join(f"{k}={getattr(v, 'value', v)}" for k, v in case.items())


@pytest.fixture(scope="module", params=["RGB", "L", pytest.param("photos", marks=pytest.mark.real_files)])
def images(request):
    if request.param == "photos":
        paths = sorted((request.getfixturevalue("real_files") / "imagenet").glob("*/*"))
        chosen = paths[:: max(len(paths) // int(os.environ.get("DLFEED_TEST_PHOTOS", 4)), 1)]
        pillows = [Image.open(path).convert("RGB") for path in chosen]
    else:
        pillows = odd_images(request.param)
    with Images(pillows) as made:
        yield made


def differences_of(images, name, options):
    theirs = getattr(tv, name, None) or getattr(v2, name)
    return differences(images.ours(getattr(T, name)(**options)), images.theirs(theirs(**options)))


@pytest.mark.parametrize(("name", "options"), EXACT, ids=name_of)
def test_a_step_gives_torchvisions_bytes(images, name, options):
    assert differences_of(images, name, options).max() == 0


@pytest.mark.parametrize(("name", "options"), WITHIN_A_LEVEL, ids=name_of)
def test_an_interpolating_warp_is_within_one_level_also_at_the_edges(images, name, options):
    found = differences_of(images, name, options)
    print(f"{found.mean():.4%} of the levels differ")
    assert found.max() <= 1


@pytest.mark.parametrize(("kernel_size", "sigma"), BLURS)
def test_a_blur_is_within_one_level_and_seldom_that(images, kernel_size, sigma):
    ours, step = images.ours(T.GaussianBlur(kernel_size, sigma)), tv.GaussianBlur(kernel_size, sigma)
    reach = np.max(kernel_size) // 2
    theirs = []
    for image in images.images:
        # torchvision refuses an image that is smaller than the kernel's reach, so NumPy reflects it beforehand.
        padded = np.pad(image, [(reach, reach)] * 2 + [(0, 0)] * (image.mode == "RGB"), "reflect")
        theirs.append(np.asarray(step(Image.fromarray(padded)))[reach:, reach:][: image.height, : image.width])
    found = differences(ours, theirs)
    print(f"{found.mean():.4%} of the levels differ")
    assert found.max() <= 1
    assert found.mean() < 0.02


@pytest.mark.parametrize("options", [{"hue": (0.21875, 0.21875)}, {"saturation": (1.4375, 1.4375)}])
def test_every_colour_there_is_changes_as_in_pillow(options):
    colours = np.arange(2**24, dtype="<u4").view(np.uint8).reshape(4096, 4096, 4)[..., :3]
    with Images([Image.fromarray(colours)]) as images:
        assert np.array_equal(*images.ours(T.ColorJitter(**options)), *images.theirs(tv.ColorJitter(**options)))


def test_negative_padding_cuts_off():
    with Images([photo(20, 13)]) as images:
        assert differences_of(images, "Pad", {"padding": (-2, 3, -4, -1), "fill": (1, 2, 3)}).max() == 0


def test_jitter_is_its_four_changes_in_each_of_their_orders():
    factors = {"brightness": 1.375, "contrast": 0.5, "saturation": 1.75, "hue": 0.125}
    with Images([photo(19, 11)]) as images:
        ours = images.ours(T.ColorJitter(**{kind: (x, x) for kind, x in factors.items()}), times=300)
        singles = [tv.ColorJitter(**{kind: (x, x)}) for kind, x in factors.items()]
        expected = {images.theirs(*order)[0].tobytes() for order in itertools.permutations(singles)}
    assert {each.tobytes() for each in ours} == expected


def outcomes(policy, image, bins, magnitudes):
    """All that one operation of torchvision's policy can make of the image."""
    sized = () if isinstance(policy, tv.TrivialAugmentWide) else ((image.height, image.width),)
    fill = None if policy.fill is None else [policy.fill] * len(image.getbands())
    for name, (amounts, signed) in policy._augmentation_space(bins, *sized).items():
        for amount in [amounts[i].item() for i in magnitudes] if amounts.ndim else [0.0]:
            for sign in [1, -1][: 1 + signed]:
                yield np.asarray(_apply_op(image, name, sign * amount, policy.interpolation, fill))


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("size", [(1, 1), (45, 38)])
def test_trivial_augment_makes_all_that_torchvisions_does_and_nothing_else(mode, size):
    image = photo(*size).convert(mode)
    with Images([image]) as images:
        ours = {each.tobytes() for each in images.ours(T.TrivialAugmentWide(fill=99), times=12000)}
    assert ours == {each.tobytes() for each in outcomes(tv.TrivialAugmentWide(fill=99), image, 31, range(31))}


@pytest.mark.parametrize(("magnitude", "bins"), [(0, 31), (9, 31), (15, 31), (22, 31), (30, 31), (3, 10), (1, 2)])
def test_rand_augment_has_torchvisions_magnitudes(magnitude, bins):
    image = photo(331, 47)
    with Images([image]) as images:
        ours = {each.tobytes() for each in images.ours(T.RandAugment(1, magnitude, bins), times=400)}
    assert ours == {each.tobytes() for each in outcomes(tv.RandAugment(), image, bins, [magnitude])}


def test_a_policys_bilinear_warps_are_within_one_level():
    image = photo(45, 38)
    expected = np.array([*outcomes(tv.TrivialAugmentWide(interpolation=BILINEAR), image, 5, range(5))], np.int16)
    with Images([image]) as images:
        for each in images.ours(T.TrivialAugmentWide(5, BILINEAR), times=300):
            assert abs(expected - each).max(axis=(1, 2, 3)).min() <= 1


@pytest.mark.parametrize("name", ["imagenet", "cifar10", "svhn"])
def test_auto_augment_makes_all_that_torchvisions_does_and_nothing_else(name):
    image, policy = photo(37, 29), tv.AutoAugment(tv.AutoAugmentPolicy(name))
    space = policy._augmentation_space(10, (image.height, image.width))

    def after(image, operation, chance, level):
        amounts, signed = space[operation]
        amount = 0.0 if level is None else amounts[level].item()
        changed = [_apply_op(image, operation, sign * amount, NEAREST, None) for sign in [1, -1][: 1 + signed]]
        return changed * (chance > 0) + [image] * (chance < 1)

    expected = {
        b.tobytes() for first, second in policy.policies for a in after(image, *first) for b in after(a, *second)
    }
    with Images([image]) as images:
        assert {each.tobytes() for each in images.ours(T.AutoAugment(name), times=20000)} == expected


@pytest.mark.parametrize("seed", range(4))
def test_any_chain_of_steps_gives_torchvisions_bytes_though_tables_and_geometry_fuse(seed):
    rng = random.Random(seed)
    framing = [("Resize", {"size": (29, 35)}), ("CenterCrop", {"size": 21}), ("RandomHorizontalFlip", {"p": 1})]
    with Images(odd_images("RGB")[4:]) as images:
        for _ in range(40):
            chain = [rng.choice(rng.choice([EXACT, EXACT, framing])) for _ in range(rng.randint(2, 5))]
            ours = [getattr(T, name)(**options) for name, options in chain]
            theirs = images.theirs(*[(getattr(tv, name, None) or getattr(v2, name))(**each) for name, each in chain])
            assert differences(images.ours(*ours), theirs).max() == 0, chain
            for channels_last in (False, True):
                floats = images.ours(*ours, T.Normalize(0.5, 0.25, channels_last=channels_last))
                for one, levels in zip(floats, theirs, strict=True):
                    expected = (np.atleast_3d(levels).transpose(2, 0, 1) / 255 - 0.5) / 0.25
                    np.testing.assert_allclose(one, expected, atol=1e-5, err_msg=str(chain))


@pytest.mark.parametrize("dtype", ["uint16", "int32", "float32"])
def test_arrays_of_other_types_turn_as_pillow_turns_them(tmp_path, dtype):
    pixels = (np.asarray(photo(40, 31).convert("L")).astype(np.float64) * 200).astype(dtype)
    [ours] = through(write(tmp_path / "a.lmdb", [{"image": pixels}]), T.RandomRotation((25, 25), fill=7))
    wide = Image.fromarray(pixels.astype(np.float32))
    assert_array_equal(ours, np.asarray(wide.rotate(25, fillcolor=7)).astype(dtype), strict=True)


@pytest.mark.parametrize("options", [{}, {"channels_last": True}, {"dtype": "float16"}])
@pytest.mark.parametrize("value", [0, 2.5, (1, -2, 3)])
def test_erasing_sets_one_rectangle_after_normalize(photos, options, value):
    steps = [T.Resize((30, 40)), T.Normalize(0.3, 0.11, **options)]
    erased = through(photos, *steps, T.RandomErasing(1, (0.25, 0.25), (0.75, 0.75), value))
    for before, after in zip(through(photos, *steps), erased, strict=True):
        top, left = np.argwhere((before != after).any(axis=0)).min(axis=0)
        expected = before.copy()
        expected[:, top : top + 15, left : left + 20] = np.reshape(value, (-1, 1, 1))
        assert_array_equal(after, expected, strict=True)


def test_erasing_before_normalize_sets_levels(photos):
    erase = T.RandomErasing(1, value=(255, 0, 51))
    levels = np.array(through(photos, T.Resize((30, 40)), erase))
    assert (levels == (255, 0, 51)).all(axis=3).any(axis=(1, 2)).all()
    floats = through(photos, T.Resize((30, 40)), erase, T.Normalize(0.5, 0.5))
    np.testing.assert_allclose(floats, levels.transpose(0, 3, 1, 2) / 127.5 - 1, atol=1e-6)


def test_a_step_of_ones_own_sees_the_work_before_it_and_is_followed_by_the_rest(photos):
    steps = [T.Resize((9, 11)), T.RandomInvert(1), lambda image: 255 - image, T.RandomPosterize(2, 1)]
    expected = [image & 0xC0 for image in through(photos, T.Resize((9, 11)))]
    assert_array_equal(through(photos, *steps), expected)


def test_steps_leave_the_stored_array_alone(tmp_path):
    pixels = np.asarray(photo(20, 10))
    dataset = write(tmp_path / "a.h5", [{"image": pixels}] * 2)
    with dlfeed.Loader(dataset, 2, transforms={"image": [T.ColorJitter(hue=0.4), T.RandomErasing(1)]}) as loader:
        assert not np.array_equal(next(iter(loader))["image"][0], pixels)
    assert_array_equal(dataset[0]["image"], pixels)
