"""The recipes in PyTorch's DataLoader, with v2's steps on Pillow images or on uint8 tensors."""

import dataclasses
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from PIL import Image, ImageFilter
from torch.utils.data import DataLoader, Dataset, RandomSampler
from torchvision import tv_tensors
from torchvision.io import ImageReadMode, decode_image
from torchvision.transforms import InterpolationMode, v2

from bench.loaders.augmented import recipes
from bench.loaders.augmented.serve import serve_recipe
from bench.shared.layout import IMAGES, MASKS
from bench.shared.recipe import BATCH_SIZE
from bench.shared.serve import Batches
from bench.shared.torch_steps import normalize_into

Make = Callable[[Any, Path], tuple[Any, Any]]  # From an image and its path to uint8 CHW, and what goes with it.


def pillows_blur(image: Image.Image) -> Image.Image:
    """As MoCo and DINO blur. Pillow approximates the bell with boxes, which is faster than torchvision's step."""
    return image.filter(ImageFilter.GaussianBlur(random.uniform(*recipes.BLUR_SIGMA)))


def maker_of(recipe: str, on_pillow: bool) -> Make:
    flip, to_tensor = v2.RandomHorizontalFlip(), [v2.PILToTensor()] * on_pillow
    if recipe == "reference":
        policy = v2.TrivialAugmentWide(interpolation=InterpolationMode.BILINEAR)
        steps = v2.Compose([v2.RandomResizedCrop(recipes.REFERENCE_SIZE), flip, policy, *to_tensor])
        return lambda image, path: (steps(image), int(path.parent.name))
    if recipe == "simclr":
        blur = pillows_blur if on_pillow else v2.GaussianBlur(recipes.BLUR_SIDE, recipes.BLUR_SIGMA)
        view = v2.Compose(
            [
                v2.RandomResizedCrop(recipes.SIMCLR_SIZE),
                flip,
                v2.RandomApply([v2.ColorJitter(*recipes.JITTER)], recipes.JITTER_CHANCE),
                v2.RandomGrayscale(recipes.GREY_CHANCE),
                v2.RandomApply([blur], recipes.BLUR_CHANCE),
                *to_tensor,
            ]
        )
        return lambda image, _: (view(image), view(image))

    fill = {tv_tensors.Mask: recipes.IGNORED, "others": 0}
    window = v2.RandomCrop(recipes.SEGMENTATION_SIZE, pad_if_needed=True, fill=fill)
    pair = v2.Compose([v2.RandomResize(*recipes.SHORTER_SIDES), window, flip, *to_tensor])

    def make_pair(image: Any, path: Path) -> tuple[Any, Any]:
        mask = decode_image(str(MASKS / path.relative_to(IMAGES).with_suffix(".png")))
        image, mask = pair(image, tv_tensors.Mask(mask))
        return image, mask.as_subclass(torch.Tensor)

    return make_pair


def open_with_pillow(path: Path) -> Image.Image:
    image = Image.open(path)
    return image if image.mode == "RGB" else image.convert("RGB")


def finish_into(row: Any, image: Any, erase: v2.RandomErasing | None) -> Any:
    return erase(normalize_into(row, image)) if erase else normalize_into(row, image)


@dataclasses.dataclass
class Samples(Dataset[list[Any]]):
    paths: list[Path]
    on_pillow: bool
    make: Make
    to_finish: int  # How many of a sample's two values are images to normalise here.
    erase: v2.RandomErasing | None

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> list[Any]:
        path = self.paths[index]
        image = open_with_pillow(path) if self.on_pillow else decode_image(str(path), ImageReadMode.RGB)
        values = list(self.make(image, path))
        for i in range(self.to_finish):
            values[i] = finish_into(torch.empty(values[i].shape), values[i], self.erase)
        return values


def load(data: Path, workers: int, recipe: str, images: str, extra_workers: int, normalize_in: str) -> Batches:
    torch.set_num_threads(1)
    on_pillow, views = images == "pillow", 2 if recipe == "simclr" else 1
    erase = v2.RandomErasing(recipes.ERASING_CHANCE, inplace=True) if recipe == "reference" else None
    in_worker = views if normalize_in == "worker" else 0
    dataset = Samples(sorted(data.glob("*/*.jpg")), on_pillow, maker_of(recipe, on_pillow), in_worker, erase)
    # One long run of permutations: the workers would idle at the end of each short epoch.
    sampler = RandomSampler(dataset, num_samples=2**40)
    floats: list[Any] = []
    for batch in DataLoader(dataset, BATCH_SIZE, sampler=sampler, num_workers=workers + extra_workers):
        floats = floats or [torch.empty(batch[0].shape) for _ in range(views - in_worker)]
        for i, rows in enumerate(floats):
            for row, image in zip(rows, batch[i], strict=True):
                finish_into(row, image, erase)
            batch[i] = rows
        yield batch


if __name__ == "__main__":
    serve_recipe(load)
