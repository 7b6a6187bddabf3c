"""Two-sample tests of what the steps draw against what torchvision's do. The draws are read off the results."""

import numpy as np
import pytest
import torch
from making import photo, through, write
from PIL import Image
from torchvision.transforms import v2
from twins import Images, assert_alike

import dlfeed
from dlfeed import transforms as T

DRAWS = 3000


def compare(image, make, measure, draws=DRAWS):
    """`make` takes the module of the steps."""
    with Images([image]) as images:
        ours, theirs = images.ours(make(T), times=draws), images.theirs(make(v2), times=draws)
    assert len({each.tobytes() for each in ours}) > 1
    assert_alike([*map(measure, ours)], [*map(measure, theirs)])


def levels(image):
    """A few single levels, which tell the colour changes apart, and the count of those that are fill."""
    return [*image.ravel()[:: image.size // 11], image.mean(), image.std(), np.count_nonzero(image == 0)]


COLOR_STEPS = {
    "brightness": lambda m: m.ColorJitter(brightness=0.6),
    "contrast": lambda m: m.ColorJitter(contrast=1.5),
    "saturation": lambda m: m.ColorJitter(saturation=(0.2, 1.1)),
    "hue": lambda m: m.ColorJitter(hue=0.3),
    "all four": lambda m: m.ColorJitter(0.8, 0.8, 0.8, 0.2),
    "grey": lambda m: m.RandomGrayscale(),
    "solarize": lambda m: m.RandomSolarize(100, 0.2),
    "posterize": lambda m: m.RandomPosterize(2),
    "autocontrast": lambda m: m.RandomAutocontrast(0.7),
    "equalize": lambda m: m.RandomEqualize(0.3),
    "invert": lambda m: m.RandomInvert(),
    "sharpness": lambda m: m.RandomAdjustSharpness(3, 0.8),
    "apply": lambda m: m.RandomApply([m.RandomInvert(), m.RandomPosterize(1, 1)], 0.3),
    "choice": lambda m: m.RandomChoice([m.RandomInvert(1), m.RandomPosterize(1, 1), m.Grayscale(3)], [1, 5, 2]),
    "even choice": lambda m: m.RandomChoice([m.RandomInvert(1), m.RandomPosterize(1, 1), m.Grayscale(3)]),
    "rand": lambda m: m.RandAugment(),
    "trivial": lambda m: m.TrivialAugmentWide(),
    **{
        name: lambda m, name=name: m.AutoAugment(v2.AutoAugmentPolicy(name)) for name in ("imagenet", "cifar10", "svhn")
    },
}


@pytest.mark.parametrize("name", COLOR_STEPS)
def test_colour_steps_choices_and_policies_draw_like_torchvisions(name):
    compare(Image.fromarray(np.asarray(photo(24, 20)) // 2 + 40), COLOR_STEPS[name], levels)


def test_the_two_sample_test_sees_a_range_that_is_a_fifth_too_wide():
    with pytest.raises(AssertionError, match="column"):
        compare(photo(24, 20), lambda m: m.ColorJitter(0.6 if m is T else 0.5), levels)


def test_the_sigma_of_a_blur_is_drawn_like_torchvisions():
    dot = np.zeros((9, 9), np.uint8)
    dot[4, 4] = 255
    compare(Image.fromarray(dot), lambda m: m.GaussianBlur(9), lambda image: image[4, 2:5])


def grid():
    """Each pixel holds its own row and column, so a result shows where its pixels came from."""
    rows, columns = np.meshgrid(np.arange(48), np.arange(64), indexing="ij")
    return Image.fromarray(np.stack([rows, columns, rows * 0 + 255], axis=-1).astype(np.uint8))


def motion(image):
    """The affine map that fits the result best, and the result's size."""
    places = np.argwhere(image[..., 2] == 255)[::7]
    known = np.column_stack([places - np.array(image.shape[:2]) / 2, np.ones(len(places))])
    fit = np.linalg.lstsq(known, image[places[:, 0], places[:, 1], :2], rcond=None)[0]
    return [*fit.round(6).ravel(), *image.shape[:2]]


@pytest.mark.parametrize(
    "make",
    [
        lambda m: m.RandomRotation(40),
        lambda m: m.RandomRotation((10, 200), expand=True),
        lambda m: m.RandomAffine(0, translate=(0.1, 0.3)),
        lambda m: m.RandomAffine(0, scale=(0.6, 1.4)),
        lambda m: m.RandomAffine(0, shear=15),
        lambda m: m.RandomAffine((-5, 20), (0.2, 0.1), (0.8, 1.1), (-10, 5, 0, 25)),
        lambda m: m.RandomResize(20, 26),
    ],
)
def test_turns_shifts_scales_shears_and_sizes_are_drawn_like_torchvisions(make):
    compare(grid(), make, motion, draws=1500)


def box_of(changed):
    """Top, left, height and width, or zeros."""
    places = np.argwhere(changed)
    return [*places.min(axis=0), *np.ptp(places, axis=0) + 1] if len(places) else [0] * 4


@pytest.mark.parametrize("arguments", [(), (0.9, (0.3, 0.9), (0.1, 2))])
def test_erased_rectangles_are_drawn_like_torchvisions(tmp_path, arguments):
    ones = np.ones((30, 44), np.float32)
    ours = through(write(tmp_path / "a.lmdb", [{"image": ones}]).subset([0] * DRAWS), T.RandomErasing(*arguments))
    torch.manual_seed(0)
    theirs = [v2.RandomErasing(*arguments)(torch.ones(1, 30, 44))[0].numpy() for _ in range(DRAWS)]
    assert_alike([box_of(each == 0) for each in ours], [box_of(each == 0) for each in theirs])


def test_random_erasing_is_standard_normal_noise(photos):
    steps = [T.Resize((40, 40)), T.Normalize(-100, 1), T.RandomErasing(1, value="random")]
    images = np.array(through(photos, *steps))
    torch.manual_seed(0)
    assert_alike(images[images < 50], torch.randn(20000).numpy())
    first = images[0][images[0] < 50]
    assert len(np.unique(first)) > 0.99 * len(first)


@pytest.mark.parametrize("alpha", [0.2, 1.0, 6.0])
@pytest.mark.parametrize("name", ["MixUp", "CutMix"])
def test_shares_and_boxes_of_a_mix_are_drawn_like_torchvisions(tmp_path, name, alpha):
    images, labels = torch.arange(2.0).view(2, 1, 1, 1).repeat(1, 1, 14, 22), torch.arange(2)
    dataset = write(tmp_path / "a.lmdb", [{"image": images[i, 0].numpy(), "label": i} for i in range(2)])
    step = getattr(T, name)(alpha, num_classes=2)
    with dlfeed.Loader(dataset.subset([0, 1] * DRAWS), 2, batch_transforms=[step], num_workers=0) as loader:
        ours = [[batch["label"][0, 0], *box_of(batch["image"][0] > 0.5)] for batch in loader]
    torch.manual_seed(0)
    mixed = [getattr(v2, name)(alpha=alpha, num_classes=2)(images, labels) for _ in range(DRAWS)]
    theirs = [[shares[0, 0].item(), *box_of(rows[0, 0].numpy() > 0.5)] for rows, shares in mixed]
    assert_alike(np.round(np.array(ours, float), 4), np.round(theirs, 4))
