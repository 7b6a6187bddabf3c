"""Steps do what was meant, or say that they will not."""

import numpy as np
import pytest
import torch
from making import encode, photo, through, write
from torchvision import transforms as v1
from torchvision.transforms import v2

import dlfeed
from dlfeed import transforms as T
from dlfeed.torch import DataLoader

CHW = np.random.default_rng(0).integers(0, 256, (3, 12, 10), np.uint8)


@pytest.fixture
def holding(tmp_path):
    return lambda array: write(tmp_path / "a.lmdb", [{"x": array}], overwrite=True)


@pytest.fixture
def pairs(tmp_path):
    image = photo(16, 12)
    return write(tmp_path / "pairs.lmdb", [{"image": encode(image, "PNG"), "mask": encode(image.convert("L"), "PNG")}])


@pytest.mark.parametrize(
    "step",
    [
        v2.RandomHorizontalFlip(1),
        v1.RandomHorizontalFlip(1),
        v2.Compose([v2.Resize(4), v2.ToImage()]),
        v2.RandomApply([v2.Resize(4)]),
    ],
    ids=["v2", "v1", "composed", "applied"],
)
def test_a_step_of_torchvisions_that_would_get_an_array_is_refused(photos, step):
    for options in (
        {"transforms": {"image": [step]}},
        {"transforms": {"image": [T.RandomApply([step])]}},
        {"map": step},
    ):
        with pytest.raises(dlfeed.ArgumentError, match="would get a NumPy array"):
            dlfeed.Loader(photos, **options)


def test_steps_of_torchvisions_that_take_an_array_are_honoured(holding):
    pixels = CHW.transpose(1, 2, 0)
    [got] = through(holding(pixels), v2.Compose([v2.ToImage(), v2.RandomVerticalFlip(1)]), field="x")
    assert np.array_equal(got, CHW[:, ::-1])


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("channels", [1, 3, 7])
def test_channels_first_arrays_stay_so_through_the_steps(holding, channels, dtype):
    planes = np.resize(CHW, (channels, 12, 10)).astype(dtype)
    steps = [T.CenterCrop((8, 6)), T.RandomHorizontalFlip(1)]
    [got] = through(holding(planes), *steps, field="x", channels_first=["x"])
    assert np.array_equal(got, planes[:, 2:10, 2:8][:, :, ::-1])


def test_channels_first_arrays_are_normalised_by_plane(holding):
    mean, std = np.array([0.1, 0.5, 0.9]), np.array([0.2, 0.3, 0.4])
    [got] = through(holding(CHW), T.ToTensor(), T.Normalize(mean, std), field="x", channels_first=["x"])
    assert np.allclose(got, (CHW / 255 - mean[:, None, None]) / std[:, None, None], atol=1e-5)


def test_an_array_that_looks_like_chw_is_not_taken_for_hwc_in_silence(holding):
    with pytest.warns(dlfeed.Warning, match=r'looks like CHW.*channels_first=\["x"\]'):
        dlfeed.Loader(holding(CHW), transforms={"x": [T.RandomVerticalFlip(1)]})


@pytest.mark.parametrize(("name", "message"), [("image", "is for CHW arrays"), ("other", "other")])
def test_only_arrays_can_be_channels_first(photos, name, message):
    with pytest.raises(dlfeed.ArgumentError, match=message):
        dlfeed.Loader(photos, channels_first=[name])


@pytest.mark.filterwarnings("ignore:These steps run in Python")
@pytest.mark.parametrize("dtype", ["uint8", "float32", "int16"])
@pytest.mark.parametrize(
    "steps",
    [
        [v2.RandomVerticalFlip(1)],
        [v1.CenterCrop(6), v1.RandomHorizontalFlip(1)],
        [v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.1, 0.2, 0.3], [1, 2, 3])],
        [v2.RandomHorizontalFlip(1), v2.Lambda(lambda x: x[:2])],
    ],
    ids=["flip", "v1", "normalize", "lambda"],
)
def test_torchvisions_steps_take_a_stored_array_as_they_would_its_tensor(holding, steps, dtype):
    planes = CHW.astype(dtype)
    [[got]] = DataLoader(holding(planes), transforms={"x": steps})
    torch.testing.assert_close(got[0], v1.Compose(steps)(torch.from_numpy(planes)))


@pytest.mark.parametrize(
    ("loader", "step"),
    [
        (dlfeed.Loader, T.RandomHorizontalFlip()),
        (dlfeed.Loader, T.RandomResizedCrop(8)),
        (dlfeed.Loader, T.RandomCrop(8)),
        (dlfeed.Loader, T.RandomRotation(10)),
        (dlfeed.Loader, T.RandomApply([T.CenterCrop(8)])),
        (dlfeed.Loader, T.RandAugment()),
        (DataLoader, v2.RandomHorizontalFlip()),
        (DataLoader, v2.RandomPerspective()),
    ],
    ids=lambda value: getattr(value, "__name__", type(value).__name__),
)
def test_a_mask_is_not_left_behind(pairs, loader, step):
    with pytest.raises(dlfeed.ArgumentError, match="leave 'mask' behind"):
        loader(pairs, transforms={"image": [step]}, masks=["mask"])


def test_a_mask_may_stay_while_colours_change_and_may_move_with_its_image(pairs):
    transforms = {("image", "mask"): [T.RandomHorizontalFlip(1)], "image": [T.ColorJitter(0.5)]}
    [batch] = dlfeed.Loader(pairs, transforms=transforms, masks=["mask"])
    assert np.array_equal(batch["mask"][0], np.asarray(photo(16, 12).convert("L"))[:, ::-1])


def test_a_mean_in_levels_for_scaled_values_is_warned_of_once(photos):
    with pytest.warns(dlfeed.Warning, match="mean of 123.7") as seen:
        through(photos, T.ToTensor(), T.Normalize([123.7, 116.3, 103.5], [58.4, 57.1, 57.4]))
    assert len(seen) == 1


def test_a_mean_in_levels_fits_values_that_are_not_scaled(holding):
    pixels = CHW.transpose(1, 2, 0).astype(np.float32)
    [got] = through(holding(pixels), T.Normalize([100] * 3, [50] * 3), field="x")
    assert np.allclose(got, (CHW - 100.0) / 50)


@pytest.mark.parametrize(("value", "dtype"), [(300, "uint8"), (-1, "uint8"), (2**31, "int32")])
def test_a_cast_that_wraps_is_warned_of(holding, value, dtype):
    assert through(holding(np.array([1, 100])), T.Cast(dtype), field="x")[0].tolist() == [1, 100]
    with pytest.warns(dlfeed.Warning, match=f"sample 0.*Cast wraps values of 'x'.*{dtype}"):
        through(holding(np.array([1, value])), T.Cast(dtype), field="x")
