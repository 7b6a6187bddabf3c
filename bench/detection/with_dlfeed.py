"""The recipes in dlfeed's own loader. Files that are not converted are timed in later epochs."""

import functools
import json
import sys
from pathlib import Path

import dlfeed
from bench.detection import recipes
from bench.shared.layout import IMAGES
from bench.shared.recipe import MEAN, STD
from bench.shared.serve import Batches, serve
from dlfeed import transforms as T


def load(data: Path, workers: int, recipe: str) -> Batches:
    size = recipes.SIZES[recipe]
    steps: list[T.Transform] = (
        [T.RandomPhotometricDistort(), T.RandomZoomOut(recipes.FILL), T.RandomIoUCrop(), T.Resize((size, size))]
        if recipe == "ssd"
        else [T.ScaleJitter(size), T.RandomCrop(size, pad_if_needed=True, fill=recipes.FILL)]
    )
    steps += [T.RandomHorizontalFlip(), T.SanitizeBoundingBoxes(), T.Normalize(MEAN, STD)]
    is_converted = data.suffix == ".lmdb"
    dataset = dlfeed.open(data, root=None if is_converted else IMAGES)
    if not is_converted:
        for _ in dlfeed.Loader(dataset, 64, transforms={"image": T.CenterCrop(8)}, fields=["image"]):
            pass
    options = {("image", "boxes"): steps}
    rows = recipes.BATCH_SIZES[recipe]
    loader = dlfeed.Loader(dataset, rows, shuffle=True, transforms=options, num_workers=workers, last_batch="drop")
    while True:
        yield from ((batch["image"], batch["boxes"]) for batch in loader)


if __name__ == "__main__":
    serve(load, functools.partial(recipes.check, json.loads(sys.argv[-1])["recipe"]))
