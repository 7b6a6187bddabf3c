"""v2's steps for detection run natively, and CocoDetection gives PyTorch's targets."""

import numpy as np
import pytest
import torch
from objects import coco_contents, write_coco
from PIL import Image
from torch.testing import assert_close
from torch.utils import data
from torchvision import tv_tensors
from torchvision.datasets import CocoDetection, wrap_dataset_for_transforms_v2
from torchvision.transforms import v2

import dlfeed
from dlfeed import transforms as T
from dlfeed.torch import DataLoader

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")
TO_FLOATS = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
WITH_MASKS = ("image_id", "boxes", "labels", "masks")


def as_columns(samples):
    return tuple(zip(*samples, strict=True))


@pytest.fixture
def coco(tmp_path):
    def make(steps, target_keys=None, least_objects=1):
        path = write_coco(tmp_path, coco_contents(least_objects=least_objects))
        dataset = CocoDetection(tmp_path / "images", path, transforms=steps and v2.Compose(steps))
        return wrap_dataset_for_transforms_v2(dataset, target_keys)

    return make


CUT = [v2.RandomHorizontalFlip(1), v2.CenterCrop(14), v2.ClampBoundingBoxes(), v2.SanitizeBoundingBoxes(5)]


@pytest.mark.parametrize(
    ("steps", "target_keys"),
    [
        (None, None),
        ([*CUT, *TO_FLOATS], WITH_MASKS),
        ([v2.ToImage(), *CUT, v2.ConvertBoundingBoxFormat("XYXY"), TO_FLOATS[1], v2.ToPureTensor()], WITH_MASKS),
        ([v2.RandomShortestSize(40, 50), v2.PILToTensor(), v2.SanitizeBoundingBoxes()], ("boxes", "labels")),
    ],
)
def test_fixed_steps_give_pytorchs_images_and_targets(coco, steps, target_keys):
    whole = coco(steps, target_keys)
    whole._dataset.ids.reverse()
    dataset = data.ConcatDataset([whole, data.Subset(whole, [3, 1])])
    ours = DataLoader(dataset, 5, collate_fn=as_columns, native=True)
    for batch, expected in zip(ours, data.DataLoader(dataset, 5, collate_fn=as_columns), strict=True):
        for image, target, their_image, their_target in zip(*batch, *expected, strict=True):
            assert isinstance(image, Image.Image if steps is None else type(their_image))
            assert_close(
                np.array(image) if steps is None else image, np.array(their_image) if steps is None else their_image
            )
            assert [(name, type(value)) for name, value in target.items()] == [
                (name, type(value)) for name, value in their_target.items()
            ]
            assert_close(target, their_target)
            assert getattr(target["boxes"], "canvas_size", 0) == getattr(their_target["boxes"], "canvas_size", 0)


FILL = {tv_tensors.Image: (123, 117, 104), "others": 0}
RECIPES = {
    "ssd": [v2.RandomPhotometricDistort(), v2.RandomZoomOut(FILL), v2.RandomIoUCrop(), v2.RandomHorizontalFlip()],
    "lsj": [v2.ScaleJitter((64, 64)), v2.RandomCrop(64, pad_if_needed=True, fill=FILL), v2.RandomHorizontalFlip()],
}


@pytest.mark.parametrize("recipe", RECIPES)
def test_recipes_run_natively_and_an_image_with_no_object_has_an_empty_target(coco, recipe):
    dataset = coco(
        [v2.ToImage(), *RECIPES[recipe], v2.SanitizeBoundingBoxes(), TO_FLOATS[1]], WITH_MASKS, least_objects=0
    )
    loader = DataLoader(dataset, 8, collate_fn=as_columns)
    assert loader.native
    assert [report.native for report in loader.steps] == [True] * (len(RECIPES[recipe]) + 3)
    [(images, targets)] = loader
    assert targets[0]["boxes"].shape == (0, 4)
    for image, target in zip(images, targets, strict=True):
        assert target["masks"].shape == (len(target["labels"]), *image.shape[1:])
        assert (target["boxes"][:, 2:] >= target["boxes"][:, :2] + 1).all()


@pytest.mark.parametrize(
    ("steps", "target_keys", "reason"),
    [
        ([v2.RandomPerspective()], None, "RandomPerspective would run in Python"),
        ([lambda image, target: (image, target)], None, "not one of v2's own"),
        ([v2.SanitizeBoundingBoxes(labels_getter=None)], None, "arguments of its own"),
        ([v2.ToImage()], "all", "target_keys"),
    ],
)
def test_anything_else_takes_the_exact_path(coco, steps, target_keys, reason):
    assert not DataLoader(coco(steps, target_keys)).native
    with pytest.raises(dlfeed.ArgumentError, match=reason):
        DataLoader(coco(steps, target_keys), native=True)


def test_on_our_dataset_v2s_steps_move_the_objects_also_in_python(tmp_path):
    dataset = dlfeed.open(write_coco(tmp_path, coco_contents()), ["image", "boxes", "labels", "masks"]).subset([2])

    def target_after(*steps):
        [batch] = DataLoader(
            dataset, transforms=[*steps, v2.CenterCrop(20), v2.SanitizeBoundingBoxes(9), *TO_FLOATS], as_dict=True
        )
        return {name: batch[name] for name in ("boxes", "labels", "masks")}

    boxes = tv_tensors.BoundingBoxes(dataset[0]["boxes"], format="XYXY", canvas_size=(54, 40))
    target = {
        "boxes": boxes,
        "labels": torch.tensor(dataset[0]["labels"]),
        "masks": tv_tensors.Mask(dataset[0]["masks"]),
    }
    expected = v2.Compose([v2.Resize((27, 20)), v2.CenterCrop(20), v2.SanitizeBoundingBoxes(9)])(
        Image.new("RGB", (40, 54)), target
    )[1]
    with pytest.warns(dlfeed.Warning, match="run in Python"):
        in_python = target_after(v2.Resize((27, 20), v2.InterpolationMode.LANCZOS))
    assert_close(in_python, {name: value[None] for name, value in expected.items()}, check_stride=False)
    assert_close(target_after(v2.Resize((27, 20)))["boxes"], in_python["boxes"])


def test_images_are_padded_to_the_largest_but_not_with_a_collate_fn(tmp_path):
    dataset = dlfeed.open(write_coco(tmp_path, coco_contents()))
    options = {"transforms": [*TO_FLOATS, T.PadToLargest(32)], "fields": ["image", "image_size", "boxes"]}
    images, sizes, boxes, offsets = next(iter(DataLoader(dataset, 2, ragged=["boxes"], **options)))
    assert (images.shape, sizes.tolist(), boxes.shape, offsets.tolist()) == (
        (2, 3, 64, 64),
        [[60, 30], [57, 35]],
        (2, 4),
        [0, 0, 2],
    )
    with pytest.raises(dlfeed.ArgumentError, match="PadToLargest"):
        DataLoader(dataset, 2, collate_fn=list, **options)
