"""PyTorch's DataLoader, with Pillow to decode and resize."""

from pathlib import Path
from typing import Any

from PIL import Image

from bench.loaders.peers.torch_batches import torch_batches
from bench.shared.serve import Batches, serve
from bench.shared.torch_steps import PILLOW_STEPS


def read_crop(path: str) -> Any:
    with Image.open(path) as image:
        return PILLOW_STEPS(image if image.mode == "RGB" else image.convert("RGB"))


def load(data: Path, workers: int, extra_workers: int, normalize_in: str) -> Batches:
    return torch_batches(data, workers + extra_workers, read_crop, normalize_in)


if __name__ == "__main__":
    serve(load)
