"""PyTorch's DataLoader, around any way to decode and crop one image."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader, RandomSampler
from torchvision.datasets import ImageFolder

from bench.shared.recipe import BATCH_SIZE, SIZE
from bench.shared.serve import Batches
from bench.shared.torch_steps import normalize_into


def normalized(image: Any) -> Any:
    return normalize_into(torch.empty(image.shape), image)


def torch_batches(data: Path, workers: int, read_crop: Callable[[str], Any], normalize_in: str) -> Batches:
    """`read_crop` gives uint8 CHW. Normalising in the "trainer", not the "worker", moves a quarter of the bytes."""
    torch.set_num_threads(1)
    dataset = ImageFolder(data, loader=read_crop, transform=normalized if normalize_in == "worker" else None)
    # One long run of permutations: the workers would idle at the end of each short epoch.
    sampler = RandomSampler(dataset, num_samples=2**40)
    loader = DataLoader(dataset, BATCH_SIZE, sampler=sampler, num_workers=workers, persistent_workers=True)
    if normalize_in == "worker":
        yield from loader
    else:
        batch = torch.empty(BATCH_SIZE, 3, SIZE, SIZE)
        for images, labels in loader:
            for row, image in zip(batch, images, strict=True):
                normalize_into(row, image)
            yield batch, labels
