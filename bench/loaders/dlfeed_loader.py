"""dlfeed through Python, from LMDB or from a folder."""

import os
from pathlib import Path

import dlfeed
from bench.shared.recipe import BATCH_SIZE, MEAN, SIZE, STD
from bench.shared.serve import Batches, serve
from dlfeed import transforms as T

RECIPES = {
    "train": [T.RandomResizedCrop(SIZE), T.RandomHorizontalFlip(), T.Normalize(MEAN, STD)],
    "eval": [T.Resize(256), T.CenterCrop(SIZE), T.Normalize(MEAN, STD)],
}


def load(data: Path, workers: int, recipe: str = "train", decoder: str = "ours", epochs: str = "any") -> Batches:
    """`epochs` may be "first", in which no file has been seen before, or "later", in which each has."""
    if decoder == "libjpeg":
        os.environ["DLFEED_JPEG"] = "off"
    dataset = dlfeed.open(data, seek_memory=0) if epochs == "first" else dlfeed.open(data)
    steps = {"image": RECIPES[recipe]}
    if epochs == "later":
        for _ in dlfeed.Loader(dataset, BATCH_SIZE, num_workers=workers, transforms=steps):
            pass
    loader = dlfeed.Loader(dataset, BATCH_SIZE, shuffle=True, num_workers=workers, last_batch="drop", transforms=steps)
    while True:
        for batch in loader:
            yield batch["image"], batch["label"]


if __name__ == "__main__":
    serve(load)
