"""torchvision's steps in dlfeed's DataLoader: the same images, and the truth about what runs natively."""

import contextlib

import pytest
import torch
from comparing import assert_same, both
from torchvision import transforms as tv
from torchvision import tv_tensors
from torchvision.datasets import ImageFolder
from torchvision.transforms import InterpolationMode, v2

import dlfeed
from dlfeed import transforms as T
from dlfeed.torch import DataLoader

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
EXACT, LEVEL = 1e-5, 1.001 / 255
SIZE = (20, 28)


def compare(folder, steps, tolerance, in_python=()):
    """`in_python` has the names of the steps that must not run natively."""
    compose = v2.Compose if any("v2" in type(step).__module__ for step in steps) else tv.Compose
    with pytest.warns(UserWarning, match=in_python[0]) if in_python else contextlib.nullcontext([]) as warnings:
        theirs, ours = both(ImageFolder(folder, compose(steps)), 6)
    assert len(warnings) == bool(in_python)
    slow = [getattr(report.step, "__name__", type(report.step).__name__) for report in ours.steps if not report.native]
    assert slow == list(in_python)
    assert all(report.native or report.reason for report in ours.steps)
    assert_same(list(ours), list(theirs), tolerance)


def whole_crop(module, **options):
    """With nothing to draw: no area fits, so it takes the centre."""
    return module.RandomResizedCrop(SIZE, scale=(9, 9), ratio=(1, 1), **options)


def padded(module, **options):
    return [module.Resize(SIZE), module.RandomCrop((26, 32), padding=(1, 2, 3, 4), **options)]


NATIVE = {
    "evaluation": (lambda m: [m.Resize(32), m.CenterCrop(28), tv.ToTensor(), m.Normalize(MEAN, STD)], EXACT),
    "bicubic": (lambda m: [m.Resize(SIZE, InterpolationMode.BICUBIC), m.PILToTensor()], 0),
    "nearest": (lambda m: [m.Resize(SIZE, 0), m.RandomVerticalFlip(1), m.PILToTensor()], 0),
    "max_size": (lambda m: [m.Resize(30, max_size=33), m.CenterCrop(40), m.PILToTensor()], 0),
    "crop": (lambda m: [whole_crop(m), m.RandomHorizontalFlip(1), m.RandomVerticalFlip(0), m.PILToTensor()], 0),
    "fill": (lambda m: [*padded(m, fill=(9, 8, 7)), m.PILToTensor()], 0),
    "reflect": (lambda m: [*padded(m, padding_mode="reflect"), m.PILToTensor()], 0),
    "convert": (lambda m: [m.Resize(SIZE), m.PILToTensor(), m.ConvertImageDtype(torch.float32)], EXACT),
    "half": (lambda m: [m.Resize(SIZE), m.PILToTensor(), m.ConvertImageDtype(torch.float16)], 1e-3),
    "on levels": (lambda m: [m.PILToTensor(), m.Resize(SIZE), m.RandomHorizontalFlip(1)], 1),
    "on floats": (lambda m: [tv.ToTensor(), m.Resize(30), m.CenterCrop(40)], LEVEL),
    "on normalized": (lambda m: [tv.ToTensor(), m.Normalize([0.5], [1]), whole_crop(m)], LEVEL),
    "nested": (
        lambda m: [m.Compose([m.Resize(SIZE)]), tv.ToTensor(), torch.nn.Sequential(m.Normalize(MEAN, STD))],
        EXACT,
    ),
}


@pytest.mark.parametrize("module", [tv, v2], ids=["v1", "v2"])
@pytest.mark.parametrize("name", NATIVE)
def test_steps_that_we_have_run_natively_with_their_arguments(photo_folder, name, module):
    make, tolerance = NATIVE[name]
    compare(photo_folder, make(module), tolerance)


@pytest.mark.parametrize(
    ("steps", "tolerance"),
    [
        (
            [v2.ToImage(), v2.ToDtype(torch.uint8, scale=True), whole_crop(v2), v2.ToDtype(torch.float32, scale=True)],
            LEVEL,
        ),
        (
            [v2.Resize(SIZE), v2.ToImage(), v2.ToDtype(torch.float32), v2.Normalize([100], [50]), v2.ToPureTensor()],
            EXACT,
        ),
        ([*padded(v2, fill={"others": 7}), v2.PILToTensor()], 0),
        ([v2.Resize(SIZE), v2.Identity(), v2.ToImage(), v2.ToDtype(torch.bfloat16, scale=True)], 2**-7),
        ([v2.Resize(SIZE), v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.ToDtype(torch.bfloat16)], 2**-8),
    ],
)
def test_to_image_and_to_dtype_run_natively(photo_folder, steps, tolerance):
    compare(photo_folder, steps, tolerance)


class Shifted(tv.CenterCrop):
    def forward(self, image):
        return super().forward(image.rotate(90))


def hooked():
    step = tv.CenterCrop(SIZE)
    step.register_forward_hook(lambda module, inputs, image: image.rotate(180))
    return step


def two_views(image):
    return image, {"flipped": image.flip(2)}


def is_tv_image(image):
    return torch.tensor(isinstance(image, tv_tensors.Image))


@pytest.mark.parametrize(
    ("steps", "in_python"),
    [
        ([tv.Resize(SIZE), tv.RandomOrder([tv.RandomInvert(1)]), tv.Pad(1), tv.ToTensor()], ["RandomOrder"]),
        ([tv.RandomOrder([tv.Grayscale()]), tv.Resize(SIZE), tv.ToTensor(), tv.Normalize(0.5, 0.5)], ["RandomOrder"]),
        ([tv.Resize(SIZE), tv.RandomApply([tv.RandomOrder([tv.Pad(2)])], 1), tv.PILToTensor()], ["RandomApply"]),
        ([v2.Resize(SIZE), v2.ToImage(), v2.RandomOrder([v2.Grayscale()]), v2.CenterCrop(9)], ["RandomOrder"]),
        (
            [tv.Resize(SIZE), tv.ToTensor(), tv.RandomInvert(1), tv.CenterCrop(9), tv.Normalize(MEAN, STD)],
            ["RandomInvert", "CenterCrop"],
        ),
        ([tv.Resize(SIZE, InterpolationMode.LANCZOS), tv.ToTensor()], ["Resize"]),
        ([v2.PILToTensor(), v2.Resize(SIZE, antialias=False)], ["Resize"]),
        ([v2.PILToTensor(), v2.Resize(SIZE, InterpolationMode.NEAREST)], ["Resize"]),
        ([v2.Resize(None, max_size=30), v2.CenterCrop(30), v2.PILToTensor()], ["Resize"]),
        ([v2.ToImage(), v2.ToDtype(torch.float32), v2.Pad(1, fill=0.5), v2.CenterCrop(9)], ["Pad", "CenterCrop"]),
        ([tv.Resize(SIZE), tv.ToTensor(), tv.Normalize(MEAN, STD), tv.CenterCrop(40)], ["CenterCrop"]),
        ([v2.Resize(SIZE), v2.ToImage(), v2.ToDtype(torch.float64, scale=True)], ["ToDtype"]),
        ([Shifted(SIZE), tv.ToTensor()], ["Shifted", "ToTensor"]),
        ([hooked(), tv.ToTensor()], ["CenterCrop", "ToTensor"]),
        ([tv.Resize(SIZE), tv.Lambda(lambda image: image.convert("HSV")), tv.ToTensor()], ["Lambda", "ToTensor"]),
        ([tv.Resize(SIZE), tv.ToTensor(), two_views], ["two_views"]),
        ([v2.ToImage(), is_tv_image], ["is_tv_image"]),
        ([v2.ToImage(), v2.ToPureTensor(), is_tv_image], ["is_tv_image"]),
    ],
)
def test_any_other_step_gets_what_torchvision_would_give_it_and_one_warning(photo_folder, steps, in_python):
    compare(photo_folder, steps, EXACT, in_python)


def test_a_chain_that_ends_in_pillow_images_gives_those_or_pytorchs_refusal(photo_folder):
    dataset = ImageFolder(photo_folder, tv.Resize(20))
    theirs, ours = both(dataset, 5, collate_fn=list)
    assert_same(list(ours), list(theirs))
    for loader in both(dataset, 5):
        with pytest.raises(TypeError, match="default_collate"):
            next(iter(loader))


def test_images_of_different_sizes_are_refused_as_in_pytorch(photo_folder):
    for loader in both(ImageFolder(photo_folder, tv.ToTensor()), 5):
        with pytest.raises(RuntimeError):
            next(iter(loader))


def test_an_exception_in_a_step_has_its_traceback_and_the_samples_key(photo_folder):
    def refuse(image):
        raise LookupError("not this one")

    with pytest.warns(UserWarning, match="refuse: it is Python code"):
        loader = DataLoader(ImageFolder(photo_folder, refuse), num_workers=2)
    with pytest.raises(LookupError, match="not this one") as raised:
        next(iter(loader))
    assert raised.traceback[-1].name == "refuse"
    assert "cat/00.jpg" in raised.value.__notes__[0]


def test_transforms_takes_a_compose_for_our_own_datasets(photo_folder, photos):
    steps = tv.Compose([tv.Resize(SIZE), tv.ToTensor(), tv.Normalize(MEAN, STD)])
    expected = list(torch.utils.data.DataLoader(ImageFolder(photo_folder, steps), 7))
    for transforms in [steps, steps.transforms, {"image": steps}, [T.Resize(SIZE), T.Normalize(MEAN, STD)]]:
        assert_same(list(DataLoader(photos, 7, transforms=transforms)), expected)


@pytest.mark.parametrize("collate_fn", [None, lambda samples: torch.utils.data.default_collate(samples)])
def test_our_steps_after_torchvisions_give_bfloat16_and_channels_last(photo_folder, collate_fn):
    dataset = ImageFolder(photo_folder, tv.Compose([tv.Resize(SIZE), tv.ToTensor(), tv.Normalize(MEAN, STD)]))
    loader = DataLoader(dataset, 24, collate_fn=collate_fn, transforms=[T.ToTensor(torch.bfloat16, channels_last=True)])
    [(images, _)] = loader
    assert (images.dtype, images.shape) == (torch.bfloat16, (24, 3, *SIZE))
    assert collate_fn or images.is_contiguous(memory_format=torch.channels_last)
    torch.testing.assert_close(images, torch.stack([image for image, _ in dataset]).bfloat16())


def test_our_step_cannot_follow_one_whose_result_is_unknown(photo_folder):
    with pytest.raises(dlfeed.ArgumentError, match="cannot follow two_views"):
        DataLoader(ImageFolder(photo_folder, two_views), transforms=[T.Resize(8)])


def test_random_steps_draw_anew_for_each_sample_and_epoch(photo_folder):
    dataset = ImageFolder(photo_folder, v2.Compose([v2.RandomResizedCrop(8), v2.PILToTensor()]))
    loader = DataLoader(dataset, 4, sampler=[0] * 4)
    assert len({image.numpy().tobytes() for _ in range(3) for images, _ in loader for image in images}) == 12


@pytest.mark.real_files
def test_the_evaluation_recipe_on_photos_is_pytorchs(real_files):
    steps = tv.Compose([tv.Resize(256), tv.CenterCrop(224), tv.ToTensor(), tv.Normalize(MEAN, STD)])
    theirs, ours = both(ImageFolder(real_files / "imagenet", steps), 50)
    for one, other in zip(ours, theirs, strict=True):
        assert_same(one, other)
