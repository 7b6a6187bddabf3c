"""Hugging Face's datasets in PyTorch's loader. It reads Parquet by first copying it to Arrow, which is not timed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import torch
from torch.utils.data import DataLoader, RandomSampler
from torchvision.io import ImageReadMode, decode_image

from bench.loaders.peers.torch_decode import STEPS
from bench.shared.recipe import BATCH_SIZE, SIZE
from bench.shared.serve import Batches, serve
from bench.shared.torch_steps import PILLOW_STEPS, normalize_into
from bench.tables.rows import ROWS_IN_BATCH, check

# Rows are shuffled within a block of this many, and so are the blocks.
BLOCK = 64 * ROWS_IN_BATCH


def crops_by_pillow(batch: dict[str, Any]) -> dict[str, Any]:
    return batch | {"image": [PILLOW_STEPS(image.convert("RGB")) for image in batch["image"]]}


def crops_by_torchvision(batch: dict[str, Any]) -> dict[str, Any]:
    files = (torch.frombuffer(image["bytes"], dtype=torch.uint8) for image in batch["image"])
    return batch | {"image": [STEPS(decode_image(file, ImageReadMode.RGB)) for file in files]}


def photos(dataset: Any, workers: int, decoder: str) -> Batches:
    dataset = dataset.cast_column("image", datasets.Image(decode=decoder == "Pillow"))
    dataset.set_transform(crops_by_pillow if decoder == "Pillow" else crops_by_torchvision)
    # One long run of permutations: the workers would idle at the end of each short epoch.
    sampler = RandomSampler(dataset, num_samples=2**40)
    normalized = torch.empty(BATCH_SIZE, 3, SIZE, SIZE)
    for batch in DataLoader(dataset, BATCH_SIZE, sampler=sampler, num_workers=workers):
        for row, image in zip(normalized, batch["image"], strict=True):
            normalize_into(row, image)
        yield normalized, batch["label"]


def batches_in_block_order(size: int) -> Iterator[Any]:
    rng = np.random.default_rng(0)
    while True:
        for block in rng.permutation(size // BLOCK):
            yield from (block * BLOCK + rng.permutation(BLOCK)).reshape(-1, ROWS_IN_BATCH)


class WholeBatches(torch.utils.data.Dataset[Any]):
    """One call fetches a batch as NumPy's columns, with no dict for each row."""

    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset.with_format("numpy")

    def __getitem__(self, indices: Any) -> tuple[Any, Any]:
        return indices, self._dataset[indices.tolist()]


def load(data: Path, workers: int, torch_workers: int, decoder: str = "") -> Batches:
    torch.set_num_threads(1)
    datasets.disable_progress_bars()
    if data.is_dir():
        dataset = datasets.load_from_disk(data)
    else:
        dataset = datasets.Dataset.from_parquet(str(data), cache_dir=str(data.with_suffix(".cache")))
    if decoder:
        return photos(dataset, torch_workers, decoder)
    # As arrays they are pickled, which is quicker than shared memory for each small column.
    order = batches_in_block_order(len(dataset))
    return iter(DataLoader(WholeBatches(dataset), None, sampler=order, num_workers=torch_workers, collate_fn=tuple))


if __name__ == "__main__":
    serve(load, check)
