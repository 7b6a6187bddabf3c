"""The recipes in dlfeed. Files that are not converted are timed in later epochs."""

from pathlib import Path
from typing import Any

import dlfeed
from bench.loaders.augmented import recipes
from bench.loaders.augmented.serve import serve_recipe
from bench.shared.recipe import BATCH_SIZE, MEAN, STD
from bench.shared.serve import Batches
from dlfeed import transforms as T


def options_of(recipe: str) -> dict[str, Any]:
    flip, normalize = T.RandomHorizontalFlip(), T.Normalize(MEAN, STD)
    if recipe == "reference":
        crop, policy = T.RandomResizedCrop(recipes.REFERENCE_SIZE), T.TrivialAugmentWide(interpolation="bilinear")
        return {"transforms": {"image": [crop, flip, policy, normalize, T.RandomErasing(recipes.ERASING_CHANCE)]}}
    if recipe == "simclr":
        view = [
            T.RandomResizedCrop(recipes.SIMCLR_SIZE),
            flip,
            T.RandomApply([T.ColorJitter(*recipes.JITTER)], recipes.JITTER_CHANCE),
            T.RandomGrayscale(recipes.GREY_CHANCE),
            T.RandomApply([T.GaussianBlur(recipes.BLUR_SIDE, recipes.BLUR_SIGMA)], recipes.BLUR_CHANCE),
        ]
        return {"transforms": {"image": [T.Views(view, view), normalize]}}
    window = T.RandomCrop(recipes.SEGMENTATION_SIZE, pad_if_needed=True, fill={"mask": recipes.IGNORED})
    steps = [T.RandomResize(*recipes.SHORTER_SIDES), window, flip, normalize]
    return {"transforms": {("image", "mask"): steps}, "masks": ["mask"]}


def load(data: Path, workers: int, recipe: str) -> Batches:
    dataset = dlfeed.open(data)
    options = options_of(recipe)
    loader = dlfeed.Loader(dataset, BATCH_SIZE, shuffle=True, num_workers=workers, last_batch="drop", **options)
    if data.suffix != ".lmdb":
        for _ in loader:
            pass
    while True:
        for batch in loader:
            first, second = batch["image"] if recipe == "simclr" else batch.values()
            yield first, second


if __name__ == "__main__":
    serve_recipe(load)
