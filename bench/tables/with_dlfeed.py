"""dlfeed, on photos or on rows of numbers."""

from pathlib import Path

import dlfeed
from bench.loaders.dlfeed_loader import RECIPES
from bench.shared.recipe import BATCH_SIZE
from bench.shared.serve import Batches, serve
from bench.tables.rows import ROWS_IN_BATCH, check


def load(data: Path, workers: int, order: str, epochs: str = "later") -> Batches:
    """`order` is "shuffled" or "blocks". In the "first" of `epochs`, no JPEG has been seen before."""
    dataset = dlfeed.open(data, seek_memory=0) if epochs == "first" else dlfeed.open(data)
    sampler = dlfeed.BlockSampler(dataset) if order == "blocks" else dlfeed.DistributedSampler(dataset)
    if "image" not in dataset.fields:
        loader = dlfeed.Loader(
            dataset, ROWS_IN_BATCH, sampler=sampler, num_workers=workers, fields=[*dataset.fields, "_index"]
        )
        while True:
            for batch in loader:
                yield batch.pop("_index"), batch
    steps = {"image": RECIPES["train"]}
    loader = dlfeed.Loader(
        dataset, BATCH_SIZE, sampler=sampler, num_workers=workers, last_batch="drop", transforms=steps
    )
    if epochs == "later":
        for _ in loader:
            pass
    while True:
        for batch in loader:
            yield batch["image"], batch["label"]


if __name__ == "__main__":
    serve(load, check)
