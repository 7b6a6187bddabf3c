"""A PyTorch script's ImageFolder and Pillow recipe, with only the loader's class changed. It times later epochs."""

from pathlib import Path

from torchvision import transforms as tv
from torchvision.datasets import ImageFolder

from bench.shared.recipe import BATCH_SIZE, MEAN, SIZE, STD
from bench.shared.serve import Batches, serve
from dlfeed.torch import DataLoader


def load(data: Path, workers: int) -> Batches:
    steps = tv.Compose([tv.RandomResizedCrop(SIZE), tv.RandomHorizontalFlip(), tv.ToTensor(), tv.Normalize(MEAN, STD)])
    loader: DataLoader[object] = DataLoader(
        ImageFolder(data, steps), BATCH_SIZE, True, num_workers=workers, drop_last=True
    )
    for _ in loader:
        pass
    while True:
        yield from loader


if __name__ == "__main__":
    serve(load)
