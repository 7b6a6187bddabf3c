"""dlfeed's DataLoader recognises torchvision's augmentation, with its arguments, also on pairs, views and batches."""

import contextlib

import pytest
import torch
from comparing import assert_same
from making import encode, photo, write
from test_augmentation import EXACT, WITHIN_A_LEVEL
from test_pairs import KEY, mask_of
from test_torch_steps import MEAN, SIZE, STD, compare
from torchvision import transforms as tv
from torchvision import tv_tensors
from torchvision.datasets import ImageFolder
from torchvision.transforms import InterpolationMode, v2

import dlfeed
from dlfeed import transforms as T
from dlfeed.torch import DataLoader

BILINEAR = InterpolationMode.BILINEAR


@pytest.mark.parametrize("module", [tv, v2], ids=["v1", "v2"])
def test_each_fixed_step_runs_natively_and_gives_pytorchs_batches(photo_folder, module):
    blur = ("GaussianBlur", {"kernel_size": (3, 7), "sigma": 1.5})
    for cases, tolerance in [(EXACT, 0), ([*WITHIN_A_LEVEL[4::3], blur], 1)]:
        for name, options in cases:
            if hasattr(module, name):
                compare(
                    photo_folder, [module.Resize(SIZE), getattr(module, name)(**options), tv.PILToTensor()], tolerance
                )


RANDOM = [
    lambda m: m.ColorJitter(0.4, 0.3, (0.5, 0.7), 0.1),
    lambda m: m.RandomApply([m.GaussianBlur(5, (0.3, 1)), m.RandomGrayscale(0.6)], 0.7),
    lambda m: m.RandomChoice(
        [m.RandomSolarize(90, 0.9), m.Compose([m.RandomPosterize(3), m.RandomInvert(0.1)])], [1, 3]
    ),
    lambda m: m.RandomAffine(12, (0.1, 0.2), (0.8, 1.3), 7, BILINEAR, 50),
    lambda m: m.RandomRotation(30, fill=(1, 2, 3)),
    lambda m: m.RandAugment(3, 5, 11, BILINEAR, 128),
    lambda m: m.TrivialAugmentWide(7),
    lambda m: m.AutoAugment(tv.AutoAugmentPolicy.SVHN),
]


@pytest.mark.parametrize("module", [tv, v2], ids=["v1", "v2"])
@pytest.mark.parametrize("make", RANDOM)
def test_a_random_step_becomes_ours_with_the_same_arguments(photo_folder, photos, make, module):
    def batches(dataset, **options):
        loader = DataLoader(dataset, 8, seed=3, **options)
        assert all(report.native for report in loader.steps)
        return list(loader)

    def recipe(m):
        erase = m.RandomErasing(0.7, (0.1, 0.2), (0.5, 2), "random")
        return [m.Resize(SIZE), make(m), (tv if m is v2 else m).ToTensor(), m.Normalize(MEAN, STD), erase]

    assert_same(batches(ImageFolder(photo_folder, tv.Compose(recipe(module)))), batches(photos, transforms=recipe(T)))


def test_torchvisions_reference_recipe_on_tensors_is_all_native(photo_folder, photos):
    def geometry(m):
        return [m.RandomResizedCrop(16), m.RandomHorizontalFlip(), m.TrivialAugmentWide(interpolation=BILINEAR)]

    def mix(m):
        return m.RandomChoice([m.MixUp(alpha=0.2, num_classes=3), m.CutMix(num_classes=3)])

    scale = [v2.ToDtype(torch.float, scale=True), v2.Normalize(MEAN, STD)]
    steps = v2.Compose([v2.PILToTensor(), *geometry(v2), *scale, v2.RandomErasing(0.4), v2.ToPureTensor()])
    loader = DataLoader(ImageFolder(photo_folder, steps), 8, seed=3, batch_transforms=mix(v2))
    assert [report.native for report in loader.steps] == [True] * 9
    ours = [*geometry(T), T.Normalize(MEAN, STD), T.RandomErasing(0.4)]
    batches = list(loader)
    assert_same(batches, list(DataLoader(photos, 8, seed=3, transforms=ours, batch_transforms=mix(T))))
    assert {(labels.shape, labels.dtype) for _, labels in batches} == {((8, 3), torch.float32)}
    assert loader.stats()["seconds"]["callables"] == 0


def test_bfloat16_mixes_as_float32_does(photos):
    def first_images(dtype):
        steps = [T.Resize(SIZE), T.ToTensor(dtype)]
        return next(iter(DataLoader(photos, 8, seed=1, transforms=steps, batch_transforms=T.MixUp(9))))[0]

    torch.testing.assert_close(first_images("bfloat16").float(), first_images("float32"), atol=2**-7, rtol=0)


def test_a_batch_step_runs_in_python_after_a_collate_fn_and_ours_is_refused_there(photo_folder):
    dataset = ImageFolder(photo_folder, tv.Compose([tv.Resize(SIZE), tv.ToTensor()]), lambda label: label + 2)
    with pytest.warns(UserWarning, match="MixUp: the batch is collated in Python"):
        [(_, labels)] = DataLoader(dataset, 24, batch_transforms=v2.MixUp(num_classes=5))
    assert labels.sum(0).tolist() == pytest.approx([0, 0, 8, 8, 8])
    with pytest.raises(dlfeed.ArgumentError, match="MixUp cannot run here"):
        DataLoader(dataset, 24, batch_transforms=T.MixUp())


@pytest.mark.parametrize("in_python", [False, True])
def test_v2s_segmentation_recipe_gives_its_images_and_masks(tmp_path, in_python):
    pairs = [(photo(60, 40, i), mask_of(60, 40, i)) for i in range(4)]
    dataset = write(tmp_path / "a.lmdb", [{"image": encode(a, "PNG"), "mask": encode(b, "PNG")} for a, b in pairs])
    flip = v2.RandomOrder([v2.RandomHorizontalFlip(1)]) if in_python else v2.RandomHorizontalFlip(1)
    steps = v2.Compose(
        [
            v2.RandomResize(20, 21),
            v2.Pad((1, 2, 3, 4), fill={tv_tensors.Mask: 255, "others": 0}),
            flip,
            v2.ToImage(),
            v2.ToDtype({tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64, "others": None}, scale=True),
            v2.Normalize(MEAN, STD),
            v2.ToPureTensor(),
        ]
    )
    with pytest.warns(UserWarning, match="RandomOrder") if in_python else contextlib.nullcontext():
        [(images, masks)] = DataLoader(dataset, 4, transforms={KEY: steps}, masks=["mask"])
    # A mask of torchvision's takes other pixels in a resize than Pillow's nearest, so Pillow resizes these.
    expected = [steps(image, tv_tensors.Mask(mask.resize((30, 20), 0))) for image, mask in pairs]
    assert_same([images, masks], [torch.stack([a for a, _ in expected]), torch.cat([b for _, b in expected])])


@pytest.mark.parametrize("collate_fn", [None, lambda samples: torch.utils.data.default_collate(samples)])
def test_views_take_torchvisions_steps_and_come_as_a_list(photo_folder, collate_fn):
    first = tv.Compose([tv.Resize(SIZE), tv.RandomInvert(1), tv.ToTensor()])
    second = v2.Compose([v2.CenterCrop(9), v2.PILToTensor()])
    ours = DataLoader(ImageFolder(photo_folder, T.Views(first, second)), 5, collate_fn=collate_fn)
    assert all(report.native for report in ours.steps)
    theirs = torch.utils.data.DataLoader(ImageFolder(photo_folder, lambda image: [first(image), second(image)]), 5)
    assert_same(list(ours), list(theirs))


def collate(samples):
    return torch.utils.data.default_collate(samples)


@pytest.fixture
def pairs(tmp_path):
    return write(tmp_path / "a.lmdb", [{"image": encode(photo(9, 8), "PNG"), "mask": encode(mask_of(9, 8), "PNG")}] * 2)


def test_python_steps_under_a_later_key_run_on_each_view(pairs):
    transforms = {KEY: T.Views([], T.CenterCrop(4)), "image": [v2.PILToTensor(), lambda image: image.shape[1]]}
    with pytest.warns(UserWarning, match="lambda"):
        [(heights, _)] = DataLoader(pairs, 2, transforms=transforms, masks=["mask"])
    assert [each.tolist() for each in heights] == [[8, 8], [4, 4]]


def test_a_masks_dtype_holds_for_the_views_after_it_and_views_must_agree(pairs):
    widen = v2.ToDtype({tv_tensors.Mask: torch.int64, "others": None})
    [(_, masks)] = DataLoader(pairs, 2, transforms={KEY: [v2.ToImage(), widen, T.Views([], [])]}, masks=["mask"])
    assert [each.dtype for each in masks] == [torch.int64] * 2
    with pytest.raises(dlfeed.ArgumentError, match="ToDtype must give all views"):
        DataLoader(pairs, 2, transforms={KEY: [v2.ToImage(), T.Views([], widen)]}, masks=["mask"])


def test_a_map_comes_after_the_steps_that_run_in_python_and_after_the_target_transform(photo_folder):
    steps = tv.Compose([tv.Resize(SIZE), tv.Lambda(lambda image: image.rotate(180)), tv.ToTensor()])
    dataset = ImageFolder(photo_folder, steps, lambda label: label + 10)
    with pytest.warns(UserWarning, match="Lambda"):
        loader = DataLoader(dataset, 24, map=lambda sample: {"x": sample["image"][::-1], "y": sample["label"] * 2})
    [(images, labels)] = torch.utils.data.DataLoader(dataset, 24)
    assert_same(list(loader), [[images.flip(1), labels * 2]])


def test_a_mix_takes_the_classes_of_an_image_folder(photo_folder):
    [(_, labels)] = DataLoader(ImageFolder(photo_folder, T.Resize(SIZE)), 24, batch_transforms=T.CutMix())
    assert labels.sum(0).tolist() == pytest.approx([8, 8, 8])


def test_a_python_batch_step_gets_each_field_of_a_list_or_a_tuple(photos):
    def double(*fields):
        return 2 * fields[0] if len(fields) == 1 else [2 * field for field in fields]

    with pytest.warns(UserWarning, match="double"):
        [[one]] = DataLoader(photos, 24, fields=["label"], batch_transforms=double)
    with pytest.warns(UserWarning, match="double"):
        [[both, _]] = DataLoader(
            photos,
            24,
            fields=["label", "_index"],
            collate_fn=lambda rows: tuple(collate(rows)),
            batch_transforms=double,
        )
    assert one.tolist() == both.tolist() == [0] * 8 + [2] * 8 + [4] * 8


def test_lengths_are_never_those_after_padding_and_another_axis_does_not_pad_the_first(tmp_path):
    dataset = write(tmp_path / "a.lmdb", [{"x": torch.ones(rows, 2).numpy()} for rows in (2, 3)])
    with pytest.raises(dlfeed.ArgumentError, match="'x_length' is lost"):
        DataLoader(dataset, 2, transforms={"x": T.PadTo(8)}, fields=["x", "x_length"], collate_fn=collate)
    with pytest.raises(dlfeed.Error, match="equal size"):
        list(DataLoader(dataset, 2, transforms={"x": T.PadTo(8, axis=1)}))
