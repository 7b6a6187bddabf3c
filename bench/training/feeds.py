"""The ways to bring the recipe's batches to the GPU. Each gives float images and labels there, without end."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils.data import RandomSampler
from torchvision.datasets import ImageFolder

import dlfeed.torch
from bench.any_dataset.workloads import torchvision_v1, usual_steps
from bench.loaders.peers.torch_decode import read_crop
from bench.shared.layout import IMAGES, LMDB
from bench.shared.recipe import SIZE
from bench.shared.torch_steps import SCALE, SHIFT

BATCH_SIZE = 256
Feed = Iterator[Any]


def endless(loader_class: Any, dataset: Any, workers: int, **options: Any) -> Any:
    """One long run of permutations, because PyTorch's workers would idle at the end of each short epoch."""
    sampler = RandomSampler(dataset, num_samples=1 << 24)
    return loader_class(dataset, BATCH_SIZE, sampler=sampler, num_workers=workers, **options)


def copied_by_trainer(loader: Any) -> Feed:
    return ([tensor.cuda(non_blocking=True) for tensor in batch] for batch in loader)


def no_loader(_workers: int) -> Feed:
    images = torch.randn(BATCH_SIZE, 3, SIZE, SIZE, device="cuda")
    return itertools.repeat((images, torch.randint(1000, [BATCH_SIZE], device="cuda")))


def pytorch_usual(workers: int) -> Feed:
    dataset = torchvision_v1(IMAGES).dataset
    return copied_by_trainer(endless(torch.utils.data.DataLoader, dataset, workers, pin_memory=True))


def pytorch_best(workers: int) -> Feed:
    """`decode_image` and uint8 batches, which the GPU normalises."""
    loader = endless(torch.utils.data.DataLoader, ImageFolder(IMAGES, loader=read_crop), workers, pin_memory=True)
    scale, shift = SCALE.cuda(), SHIFT.cuda()
    return ((torch.addcmul(shift, images, scale), labels) for images, labels in copied_by_trainer(loader))


def exact_path(workers: int) -> Feed:
    dataset = torchvision_v1(IMAGES).dataset
    return copied_by_trainer(endless(dlfeed.torch.DataLoader, dataset, workers, pin_memory=True))


def exact_path_to_device(workers: int) -> Feed:
    loader = endless(dlfeed.torch.DataLoader, torchvision_v1(IMAGES).dataset, workers, device="cuda")
    yield from loader


def image_folder(workers: int) -> Feed:
    dataset = ImageFolder(IMAGES, usual_steps())
    return copied_by_trainer(endless(dlfeed.torch.DataLoader, dataset, workers, pin_memory=True))


def lmdb_to_device(workers: int) -> Feed:
    loader = endless(dlfeed.torch.DataLoader, dlfeed.open(LMDB), workers, transforms=usual_steps(), device="cuda")
    yield from loader


FEEDS: dict[str, Callable[[int], Feed]] = {
    make.__name__: make
    for make in (
        no_loader,
        pytorch_usual,
        pytorch_best,
        exact_path,
        exact_path_to_device,
        image_folder,
        lmdb_to_device,
    )
}
