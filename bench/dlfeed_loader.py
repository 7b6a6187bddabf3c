"""dlfeed through Python, from LMDB or from a folder."""

from pathlib import Path

from recipe import BATCH_SIZE, MEAN, SIZE, STD
from serve import Batches, serve

import dlfeed
from dlfeed import transforms as T


def load(data: Path, workers: int) -> Batches:
    loader = dlfeed.Loader(
        dlfeed.open(str(data)),
        batch_size=BATCH_SIZE,
        shuffle=True,
        num_workers=workers,
        last_batch="drop",
        transforms={"image": [T.RandomResizedCrop(SIZE), T.RandomHorizontalFlip(), T.Normalize(MEAN, STD)]},
    )
    while True:
        for batch in loader:
            yield batch["image"], batch["label"]


if __name__ == "__main__":
    serve(load)
