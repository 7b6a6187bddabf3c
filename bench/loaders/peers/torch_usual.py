"""The same script as `dlfeed_torch.py` with PyTorch's loader: the recipe as most people write it."""

from pathlib import Path

from torch.utils.data import DataLoader
from torchvision import transforms as tv
from torchvision.datasets import ImageFolder

from bench.shared.recipe import BATCH_SIZE, MEAN, SIZE, STD
from bench.shared.serve import Batches, serve


def load(data: Path, workers: int) -> Batches:
    steps = tv.Compose([tv.RandomResizedCrop(SIZE), tv.RandomHorizontalFlip(), tv.ToTensor(), tv.Normalize(MEAN, STD)])
    dataset = ImageFolder(data, steps)
    loader = DataLoader(dataset, BATCH_SIZE, True, num_workers=workers, drop_last=True, persistent_workers=True)
    while True:
        yield from loader


if __name__ == "__main__":
    serve(load)
