"""Whole recipes: they repeat themselves, keep out of Python, and are checked when the loader is built."""

import numpy as np
import pytest
from making import contents, encode, photo, write
from test_pairs import KEY, geometry, mask_of

import dlfeed
from dlfeed import transforms as T

NORMALIZE = T.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
CROP = [T.RandomResizedCrop(32), T.RandomHorizontalFlip()]
VIEW = [*CROP, T.RandomApply([T.ColorJitter(0.8, 0.8, 0.8, 0.2)], 0.8), T.RandomGrayscale(0.2), T.GaussianBlur(5)]
POLICY = T.RandomChoice([T.TrivialAugmentWide(interpolation="bilinear"), T.RandAugment(), T.AutoAugment()])
RECIPES = {
    "reference": {
        "transforms": {"image": [*CROP, POLICY, NORMALIZE, T.RandomErasing(value="random")]},
        "batch_transforms": [T.RandomChoice([T.MixUp(0.2, num_classes=3), T.CutMix(num_classes=3)])],
        "fields": ["image", "label"],
    },
    "simclr": {"transforms": {"image": [T.Views(VIEW, VIEW), NORMALIZE]}, "fields": ["image"]},
    "segmentation": {"transforms": {KEY: [*geometry("bilinear", {"mask": 255}), NORMALIZE]}, "masks": ["mask"]},
}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    def sample(i):
        size = (90 + 3 * i, 130 - 2 * i)
        return {"image": encode(photo(*size, i), "JPEG"), "mask": encode(mask_of(*size, i), "PNG"), "label": i % 3}

    return write(tmp_path_factory.mktemp("recipes") / "a.lmdb", map(sample, range(30)))


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_gives_the_same_bytes_for_any_workers_and_after_a_resume(dataset, name):
    def make(workers, seed=0):
        return dlfeed.Loader(dataset, 4, shuffle=True, seed=seed, num_workers=workers, **RECIPES[name])

    loader = make(0)
    expected = [contents(loader) for _ in range(2)]
    assert expected[0] != expected[1]
    assert contents(make(0, seed=1)) != expected[0]
    for workers in (1, 3, 16):
        loader = make(workers)
        assert [contents(loader) for _ in range(2)] == expected

    loader = make(2)
    for done, _ in enumerate(loader, 1):
        resumed = make(done % 4, seed=99)
        resumed.load_state_dict(loader.state_dict())
        assert [contents(resumed) for _ in range(2)] == [expected[0][done:], expected[1]]


@pytest.mark.parametrize("name", RECIPES)
def test_no_worker_asks_for_the_gil(dataset, name):
    def seconds_in_python(**options):
        with dlfeed.Loader(dataset, 4, num_workers=2, **RECIPES[name], **options) as loader:
            list(loader)
            return loader.stats()["seconds"]["gil"] + loader.stats()["seconds"]["callables"]

    assert seconds_in_python() == 0
    assert seconds_in_python(map=lambda sample: sample) > 0


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("ColorJitter", [-0.1]),
        ("ColorJitter", [(2, 1)]),
        ("ColorJitter", [0, 0, 0, 0.6]),
        ("ColorJitter", [0, float("nan")]),
        ("ColorJitter", ["much"]),
        ("Grayscale", [2]),
        ("RandomGrayscale", [1.1]),
        ("GaussianBlur", [4]),
        ("GaussianBlur", [3, 0]),
        ("GaussianBlur", [3, (2, 1)]),
        ("GaussianBlur", [(3, 3, 3)]),
        ("RandomSolarize", [300]),
        ("RandomPosterize", [9]),
        ("RandomPosterize", [2.5]),
        ("RandomAutocontrast", [-1]),
        ("RandomEqualize", [None]),
        ("RandomInvert", [2]),
        ("RandomAdjustSharpness", [-1]),
        ("RandomRotation", [-10]),
        ("RandomRotation", [float("inf")]),
        ("RandomRotation", [10, "lanczos"]),
        ("RandomRotation", [10, "nearest", False, (1, 2, 3)]),
        ("RandomAffine", [0, (0.1, 1.5)]),
        ("RandomAffine", [0, None, (0, 1)]),
        ("RandomAffine", [0, None, None, (1, 2, 3)]),
        ("Pad", [(1, 2, 3)]),
        ("Pad", [1, "red"]),
        ("Pad", [1, {3: 0}]),
        ("Pad", [1, 0, "wrap"]),
        ("RandomResize", [30, 20]),
        ("RandAugment", [2, 31]),
        ("RandAugment", [-1]),
        ("TrivialAugmentWide", [1]),
        ("AutoAugment", ["mnist"]),
        ("RandomErasing", [0.5, (0.5, 1.5)]),
        ("RandomErasing", [0.5, (0.1, 0.2), (0, 1)]),
        ("RandomErasing", [0.5, (0.1, 0.2), (1, 1), "noise"]),
        ("RandomApply", [[]]),
        ("RandomApply", [[T.Grayscale]]),
        ("RandomApply", [[T.Grayscale()], 7]),
        ("RandomChoice", [[T.Grayscale()], [1, 2]]),
        ("RandomChoice", [[T.Grayscale()], [0]]),
        ("Views", []),
        ("Views", [[3]]),
        ("MixUp", [0]),
        ("CutMix", [-1]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_argument_is_refused_with_the_steps_name(name, arguments):
    with pytest.raises(dlfeed.ArgumentError, match=name):
        getattr(T, name)(*arguments)


def on_image(*steps, **options):
    return {"transforms": {"image": steps}, **options}


def on_pair(*steps, **options):
    return {"transforms": {KEY: steps}, "masks": ["mask"], **options}


MIX = T.MixUp(num_classes=3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (on_image(NORMALIZE, T.ColorJitter(0.1)), "ColorJitter .* before ToTensor or Normalize"),
        (on_image(T.ToTensor(), T.RandomApply([T.RandomRotation(9)], 0.01)), "RandomRotation .* before ToTensor"),
        (on_image(NORMALIZE, T.RandomErasing(), T.RandomCrop(3)), "RandomCrop .* before ToTensor"),
        (on_image(T.Cast("float32"), T.TrivialAugmentWide()), "TrivialAugmentWide needs uint8"),
        (on_image(T.Grayscale(), NORMALIZE), "Normalize has 3 values, but 'image' has 1"),
        (on_image(T.RandomApply([T.ToTensor()])), "RandomApply would make only some"),
        (on_image(T.RandomInvert(), T.Decode(exif=True)), "Decode cannot follow the EXIF .* Put it first"),
        (on_pair(T.Views(T.Decode(exif=True))), "Decode cannot follow the EXIF of 'mask'"),
        (on_image(NORMALIZE, T.Decode()), "Decode .* before ToTensor"),
        (on_image(T.RandomErasing(value="random")), "RandomErasing"),
        (on_image(NORMALIZE, T.RandomErasing(value=(1, 2))), "RandomErasing has 2 values"),
        (on_image(T.Pad(1, 256)), "Pad.* 256"),
        (on_image(T.RandomRotation(5, fill={"msak": 1})), "RandomRotation's fill names 'msak'"),
        (on_pair(T.Pad(1, (1, 2, 3))), "Pad's fill is a colour, which the mask 'mask' cannot take"),
        ({"transforms": {"label": T.GaussianBlur(3)}}, "GaussianBlur needs an image"),
        (on_image(T.RandomChoice([T.Views([], [])])), "Views must stand directly"),
        (on_image(T.Views([], []), T.Views([], [])), "Views must stand directly .* only once"),
        (on_image(T.Views([NORMALIZE], []), T.RandomEqualize()), "RandomEqualize .* before ToTensor"),
        (on_image(MIX), "MixUp works on whole batches"),
        ({"batch_transforms": [MIX, T.RandomErasing()]}, "RandomErasing works on samples"),
        ({"batch_transforms": [MIX, np.copy]}, "batch_transforms takes MixUp"),
        ({"batch_transforms": [T.CutMix()]}, "CutMix needs num_classes"),
        ({"batch_transforms": [T.MixUp(num_classes=3, label="class")]}, "MixUp needs the field 'class'"),
        ({"batch_transforms": [MIX], "fields": ["label"]}, "MixUp needs the field 'image'"),
        ({"batch_transforms": [MIX, T.CutMix(num_classes=4)]}, "MixUp and CutMix must agree"),
        (on_image(T.Views([], []), batch_transforms=[MIX]), "MixUp cannot mix Views"),
        (on_pair(T.CenterCrop(5), batch_transforms=[MIX]), "MixUp would mix 'image' but not 'mask'"),
        ({"masks": ["masks"]}, "masks"),
        ({"transforms": {("image", "image"): []}}, "'image' twice"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_order_that_cannot_work_is_refused_when_the_loader_is_built(dataset, options, message):
    with pytest.raises(dlfeed.ArgumentError, match=message):
        dlfeed.Loader(dataset, **options)


def test_exif_is_not_passed_over_in_silence_after_a_step_of_ones_own(dataset):
    with pytest.raises(dlfeed.ArgumentError, match="Decode cannot follow the EXIF"):
        list(dlfeed.Loader(dataset, **on_image(np.copy, T.Decode(exif=True))))
