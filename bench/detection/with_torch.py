"""The recipes in v2's steps: in PyTorch's loader at its best, and as a usual script with either loader."""

import functools
import json
import sys
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader, RandomSampler
from torchvision.datasets import CocoDetection, wrap_dataset_for_transforms_v2
from torchvision.io import ImageReadMode, decode_image
from torchvision.transforms import v2

import dlfeed.torch
from bench.detection import recipes
from bench.shared.layout import IMAGES
from bench.shared.recipe import MEAN, STD
from bench.shared.serve import Batches, serve
from bench.shared.torch_steps import normalize_into


class DecodedByTorchvision(CocoDetection):  # type: ignore[misc]
    def _load_image(self, id: int) -> Any:
        return decode_image(str(IMAGES / self.coco.imgs[id]["file_name"]), ImageReadMode.RGB)


def steps_of(recipe: str) -> list[Any]:
    size = recipes.SIZES[recipe]
    steps = (
        [v2.RandomPhotometricDistort(), v2.RandomZoomOut(recipes.FILL), v2.RandomIoUCrop(), v2.Resize((size, size))]
        if recipe == "ssd"
        else [v2.ScaleJitter((size, size)), v2.RandomCrop(size, pad_if_needed=True, fill=recipes.FILL)]
    )
    return [*steps, v2.RandomHorizontalFlip(), v2.SanitizeBoundingBoxes()]


def as_columns(samples: list[Any]) -> tuple[Any, ...]:
    return tuple(zip(*samples, strict=True))


def as_few_tensors(samples: list[Any]) -> tuple[Any, Any]:
    """Each tensor that a worker sends costs a file of shared memory, so the targets go as NumPy arrays."""
    images, targets = as_columns(samples)
    return torch.utils.data.default_collate(list(images)), [
        (each["boxes"].numpy(), each["labels"].numpy()) for each in targets
    ]


def usual_script(data: Path, workers: int, recipe: str, loader_class: Any) -> Batches:
    steps = [*steps_of(recipe), v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]
    dataset = wrap_dataset_for_transforms_v2(CocoDetection(IMAGES, data, transforms=v2.Compose(steps)))
    loader = loader_class(
        dataset, recipes.BATCH_SIZES[recipe], True, num_workers=workers, collate_fn=as_columns, drop_last=True
    )
    while True:
        yield from loader


def load(data: Path, workers: int, recipe: str, way: str, extra_workers: int = 0) -> Batches:
    """At its best, PyTorch's workers send uint8, which the trainer normalises in place."""
    torch.set_num_threads(1)
    if way in ("usual", "dlfeed"):
        yield from usual_script(data, workers, recipe, DataLoader if way == "usual" else dlfeed.torch.DataLoader)
    kind, last = (CocoDetection, [v2.PILToTensor()]) if way == "pillow" else (DecodedByTorchvision, [])
    dataset = wrap_dataset_for_transforms_v2(kind(IMAGES, data, transforms=v2.Compose(steps_of(recipe) + last)))
    # One long run of permutations: the workers would idle at the end of each short epoch.
    sampler = RandomSampler(dataset, num_samples=2**40)
    rows, size = recipes.BATCH_SIZES[recipe], recipes.SIZES[recipe]
    floats = torch.empty(rows, 3, size, size)
    for images, targets in DataLoader(
        dataset, rows, sampler=sampler, num_workers=workers + extra_workers, collate_fn=as_few_tensors
    ):
        for row, image in zip(floats, images, strict=True):
            normalize_into(row, image)
        yield floats, targets


if __name__ == "__main__":
    serve(load, functools.partial(recipes.check, json.loads(sys.argv[-1])["recipe"]))
