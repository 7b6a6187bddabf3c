"""PyTorch's DataLoader, with torchvision.io.decode_image and v2 transforms on uint8."""

from pathlib import Path
from typing import Any

from torchvision.io import ImageReadMode, decode_image
from torchvision.transforms import v2

from bench.loaders.peers.torch_batches import torch_batches
from bench.shared.recipe import SIZE
from bench.shared.serve import Batches, serve

STEPS = v2.Compose([v2.RandomResizedCrop(SIZE, antialias=True), v2.RandomHorizontalFlip()])


def read_crop(path: str) -> Any:
    return STEPS(decode_image(path, ImageReadMode.RGB))


def load(data: Path, workers: int, extra_workers: int, normalize_in: str) -> Batches:
    return torch_batches(data, workers + extra_workers, read_crop, normalize_in)


if __name__ == "__main__":
    serve(load)
