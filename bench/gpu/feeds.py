"""The ways to bring the recipe's batches to the device. Each gives float images and labels there, without end."""

import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils.data import RandomSampler
from torchvision.datasets import ImageFolder

import dlfeed.torch
from bench.any_dataset.workloads import torchvision_v1, usual_steps
from bench.gpu.setup import Setup
from bench.loaders.peers.torch_decode import read_crop
from bench.shared.recipe import MEAN, SIZE, STD
from bench.shared.torch_steps import SCALE, SHIFT
from dlfeed import transforms as T

Feed = Iterator[Any]


def native_steps() -> list[Any]:
    return [T.RandomResizedCrop(SIZE), T.RandomHorizontalFlip(), T.Normalize(MEAN, STD)]


def endless(loader_class: Any, dataset: Any, setup: Setup, **options: Any) -> Any:
    """One long run of permutations, because PyTorch's workers would idle at the end of each short epoch."""
    sampler = RandomSampler(dataset, num_samples=1 << 24)
    return loader_class(dataset, setup.batch_size, sampler=sampler, num_workers=setup.workers, **options)


def copied_by_trainer(dataset: Any, setup: Setup) -> Feed:
    for batch in endless(torch.utils.data.DataLoader, dataset, setup, pin_memory=setup.has_gpu):
        yield [tensor.to(setup.device, non_blocking=True) for tensor in batch]


def delivered_to_device(dataset: Any, setup: Setup, **options: Any) -> Feed:
    with endless(dlfeed.torch.DataLoader, dataset, setup, device=setup.device, **options) as loader:
        yield from loader


def no_loader(setup: Setup) -> Feed:
    images = torch.randn(setup.batch_size, 3, SIZE, SIZE, device=setup.device)
    return itertools.repeat((images, torch.randint(1000, [setup.batch_size], device=setup.device)))


def pytorch_usual(setup: Setup) -> Feed:
    return copied_by_trainer(torchvision_v1(setup.images).dataset, setup)


def pytorch_best(setup: Setup) -> Feed:
    """`decode_image` and uint8 batches, which the device normalises."""
    scale, shift = SCALE.to(setup.device), SHIFT.to(setup.device)
    for images, labels in copied_by_trainer(ImageFolder(setup.images, loader=read_crop), setup):
        yield torch.addcmul(shift, images, scale), labels


def exact_path(setup: Setup) -> Feed:
    return delivered_to_device(torchvision_v1(setup.images).dataset, setup)


def native_path(setup: Setup) -> Feed:
    return delivered_to_device(dlfeed.open(setup.lmdb), setup, transforms=usual_steps())


LOADERS: dict[str, Callable[[Setup], Feed]] = {
    "PyTorch, as usual": pytorch_usual,
    "PyTorch, at its best": pytorch_best,
    "dlfeed, exact path": exact_path,
    "dlfeed, native path": native_path,
}


def images_per_second(feed: Feed, step: Callable[..., None], setup: Setup) -> float:
    """Worker processes deliver in bursts, of a batch each. So it times whole bursts, after it has used up what was
    prefetched."""

    def run_burst() -> None:
        for _ in range(setup.workers):
            step(*next(feed))

    def now() -> float:
        if setup.has_gpu:
            torch.cuda.synchronize()
        return time.perf_counter()

    for _ in range(2 * setup.workers):
        next(feed)
    run_burst()
    bursts, start = 0, now()
    while bursts == 0 or time.perf_counter() - start < setup.seconds:
        run_burst()
        bursts += 1
    return bursts * setup.workers * setup.batch_size / (now() - start)
