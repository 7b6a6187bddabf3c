"""dlfeed, fully shuffled, with its defaults."""

from collections.abc import Iterator
from typing import Any

import dlfeed
from bench.loaders.dlfeed_loader import RECIPES
from bench.object_store.timing import report_epoch
from bench.shared.recipe import BATCH_SIZE


def load(source: str, workers: int, blocks: bool = False) -> Iterator[tuple[Any, Any]]:
    dataset = dlfeed.open(source)
    order: dict[str, Any] = {"sampler": dlfeed.BlockSampler(dataset)} if blocks else {"shuffle": True}
    for batch in dlfeed.Loader(
        dataset, BATCH_SIZE, num_workers=workers, transforms={"image": RECIPES["train"]}, **order
    ):
        yield batch["image"], batch["label"]


if __name__ == "__main__":
    report_epoch(load)
