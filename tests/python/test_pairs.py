"""Tuple keys and masks."""

import numpy as np
import pytest
from making import encode, folder_of, photo, write
from numpy.testing import assert_array_equal
from PIL import Image
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode, v2

import dlfeed
from dlfeed import transforms as T

KEY = ("image", "mask")
CLASSES = [0, 3, 40, 200]


def mask_of(width, height, seed=0):
    coarse = np.random.default_rng(seed).choice(CLASSES, (7, 9)).astype(np.uint8)
    return Image.fromarray(coarse).resize((width, height), Image.NEAREST)


def samples(dataset, transforms, masks=("mask",), **options):
    with dlfeed.Loader(dataset, transforms=transforms, masks=masks, num_workers=0, **options) as loader:
        return [{name: rows[0] for name, rows in batch.items()} for batch in loader]


@pytest.fixture(scope="module", params=["grey", "palette", "16 bits", "array"])
def pair(request, tmp_path_factory):
    """One photo and its mask, in each way that masks are stored."""
    image, mask = photo(83, 61), mask_of(83, 61)
    palette = mask.copy()
    palette.putpalette(np.random.default_rng(0).bytes(768))
    stored = {
        "grey": encode(mask, "PNG"),
        "palette": encode(palette, "PNG"),
        "16 bits": encode(Image.fromarray(np.asarray(mask).astype(np.uint16)), "PNG"),
        "array": np.asarray(mask).astype(np.int64),
    }[request.param]
    dataset = write(tmp_path_factory.mktemp("pair") / "a.lmdb", [{"image": encode(image, "PNG"), "mask": stored}])
    return dataset, image, mask, {"16 bits": np.uint16, "array": np.int64}.get(request.param, np.uint8)


BILINEAR = InterpolationMode.BILINEAR


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Resize", {"size": (50, 131)}),
        ("Resize", {"size": 17, "interpolation": InterpolationMode.BICUBIC}),
        ("RandomResize", {"min_size": 97, "max_size": 98}),
        ("CenterCrop", {"size": (70, 40)}),
        ("Pad", {"padding": (1, 2, 3, 4), "fill": 255}),
        ("RandomVerticalFlip", {"p": 1}),
        ("RandomRotation", {"degrees": (31, 31), "interpolation": BILINEAR, "expand": True, "fill": 255}),
        ("RandomAffine", {"degrees": (-9, -9), "scale": (1.25, 1.25), "shear": (8, 8), "interpolation": BILINEAR}),
    ],
)
def test_a_mask_moves_as_pillows_nearest_moves_it_and_its_image_as_ever(pair, name, options):
    dataset, image, mask, dtype = pair
    [sample] = samples(dataset, {KEY: [getattr(T, name)(**options)]})
    nearest = {"interpolation": InterpolationMode.NEAREST} if "Resize" in name or "interpolation" in options else {}
    expected = np.asarray(getattr(v2, name)(**options | nearest)(mask))
    assert_array_equal(sample["mask"], expected.astype(dtype), strict=True)
    np.testing.assert_allclose(sample["image"], getattr(v2, name)(**options)(image), atol=1)


def geometry(interpolation, fill):
    return [
        T.RandomResize(40, 120, interpolation),
        T.RandomCrop(64, pad_if_needed=True, fill=fill),
        T.RandomHorizontalFlip(),
        T.RandomChoice([T.RandomRotation(50, interpolation, fill=fill), T.RandomVerticalFlip()]),
        T.RandomApply([T.RandomAffine(20, (0.2, 0.2), (0.7, 1.3), 10, interpolation, fill)]),
        T.RandomResizedCrop(48, interpolation=interpolation),
    ]


def test_both_fields_get_the_same_draws(tmp_path):
    data = encode(photo(83, 61).convert("L"), "PNG")
    dataset = write(tmp_path / "a.lmdb", [{"image": data, "mask": data}] * 200)
    results = samples(dataset, {KEY: geometry("nearest", 7)})
    for sample in results:
        assert_array_equal(sample["image"], np.stack([sample["mask"]] * 3, axis=-1))
    assert len({sample["mask"].tobytes() for sample in results}) > 190


def test_a_mask_gains_no_value_but_its_fill(pair):
    fill = {"image": (1, 2, 3), "mask": 255}
    colours = [T.ColorJitter(0.5, 0.5, 0.5, 0.2), T.GaussianBlur(5), T.RandomInvert(), T.RandomEqualize()]
    policies = [T.RandAugment(fill=fill, interpolation="bicubic"), T.TrivialAugmentWide(fill=fill)]
    steps = [*geometry("bicubic", fill), *colours, *policies, T.Normalize(0.5, 0.5), T.RandomErasing(1, value=9)]
    results = samples(pair[0].subset([0] * 200), {KEY: steps})
    assert np.unique([sample["mask"] for sample in results]).tolist() == [*CLASSES, 255]
    types = {(value.dtype, value.shape) for sample in results for value in sample.values()}
    assert types == {(np.dtype("float32"), (3, 48, 48)), (np.dtype(pair[3]), (48, 48))}


def test_a_mask_follows_the_shifts_and_turns_of_a_policy(tmp_path):
    mask = np.full((40, 50), 1, np.uint8)
    dataset = write(tmp_path / "a.lmdb", [{"image": np.full((40, 50, 3), 90, np.uint8), "mask": mask}] * 200)
    results = samples(dataset, {KEY: [T.TrivialAugmentWide(fill={"image": (255, 0, 255), "mask": 2})]})
    for sample in results:
        assert_array_equal(sample["mask"] == 2, (sample["image"] == (255, 0, 255)).all(axis=2))
    assert 40 < sum((sample["mask"] == 2).any() for sample in results) < 100  # 5 of 14 operations move pixels.


@pytest.mark.parametrize("fill", [{"mask": 255}, {"image": 0, "others": 255}, {tv_tensors.Mask: 255, "others": 0}])
def test_a_mask_has_its_own_fill(pair, fill):
    [sample] = samples(pair[0], {KEY: [T.Pad(1, fill)]})
    assert (sample["image"][0].max(), sample["mask"][0].min()) == (0, 255)


def test_keys_run_in_their_order_so_fields_of_different_sizes_can_be_brought_together(tmp_path):
    image, mask = photo(80, 60), mask_of(40, 30)
    dataset = write(tmp_path / "a.lmdb", [{"image": encode(image, "PNG"), "mask": encode(mask, "PNG")}])
    with pytest.raises(dlfeed.SampleError, match=r"sample 0.*RandomCrop.*'image' has 80x60 pixels and 'mask' 40x30"):
        samples(dataset, {KEY: [T.RandomCrop(9)]})
    keys = {"mask": [T.Resize((60, 80))], KEY: [T.RandomHorizontalFlip(1)], ("mask", "image"): [T.CenterCrop((60, 2))]}
    [sample] = samples(dataset, keys)
    assert_array_equal(sample["mask"], np.asarray(mask.resize((80, 60), Image.NEAREST))[:, 40:38:-1])
    assert_array_equal(sample["image"], np.asarray(image)[:, 40:38:-1])


def test_a_field_is_the_same_whether_or_not_its_partner_is_delivered(pair):
    dataset, steps = pair[0].subset([0] * 5), {KEY: geometry("bilinear", 0)}
    for both, alone in zip(samples(dataset, steps), samples(dataset, steps, fields=["mask"]), strict=True):
        assert list(alone) == ["mask"]
        assert_array_equal(alone["mask"], both["mask"])


def test_a_callable_gets_all_the_fields_in_one_call(pair):
    def cut(image, mask):
        return image[: len(mask) // 2], mask[: len(image) // 2] + 1

    [sample] = samples(pair[0], {KEY: [T.RandomHorizontalFlip(1), cut, T.RandomHorizontalFlip(1)]})
    assert_array_equal(sample["image"], np.asarray(pair[1])[:30])
    assert_array_equal(sample["mask"], np.asarray(pair[2])[:30] + 1)
    with pytest.raises(dlfeed.Error, match="2"):
        samples(pair[0], {KEY: [lambda image, mask: image]})


def test_folders_of_images_and_masks_pair_by_name_and_cast_gives_the_losss_dtype(tmp_path):
    masks = {f"{i}.png": encode(mask_of(30, 20, i), "PNG") for i in range(3)}
    images = dlfeed.open(folder_of(tmp_path / "images", {f"{i}.jpg": encode(photo(30, 20), "JPEG") for i in range(3)}))
    dataset = dlfeed.zip([images, dlfeed.open(folder_of(tmp_path / "masks", masks), {"mask": "image"})], by="key")
    results = samples(dataset, {KEY: [T.RandomVerticalFlip(1), T.ToTensor()], "mask": [T.Cast("int64")]})
    expected = [np.asarray(mask_of(30, 20, i))[::-1].astype(np.int64) for i in range(3)]
    assert_array_equal(np.array([sample["mask"] for sample in results]), np.array(expected), strict=True)
