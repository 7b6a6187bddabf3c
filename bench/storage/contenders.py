"""One timed epoch of each contender of the storage benchmark."""

import io
import itertools
import os
import random
import struct
import threading
import time
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import h5py
import lmdb
import numpy as np
import torch
from PIL import Image
from torchvision.datasets import ImageFolder

import dlfeed
from bench.shared.recipe import BATCH_SIZE, MEAN, SIZE, STD, check_batch
from bench.shared.torch_steps import PILLOW_STEPS, normalize_into
from bench.storage.data import files_of, forget
from dlfeed import transforms as T

Result = dict[str, float]
# Gives one epoch, of at most that many seconds.
Epoch = Callable[[float], Result]


def time_batches(batches: Iterable[Any], seconds: float, multiple: int = 1) -> Result:
    """The wait for the first batch counts. It stops at a multiple of `multiple` batches, since PyTorch's workers
    deliver in waves."""
    start, count = time.perf_counter(), 0
    for count, _ in enumerate(batches, 1):
        if count % multiple == 0 and time.perf_counter() - start > seconds:
            break
    return {"samples": count * BATCH_SIZE, "rate": count * BATCH_SIZE / (time.perf_counter() - start)}


def dlfeed_epochs(path: Path, workers: int, cache_dir: Path | None = None) -> Epoch:
    start = time.perf_counter()
    dataset = dlfeed.open(path, cache_dir=cache_dir)
    opening = time.perf_counter() - start
    steps = [T.RandomResizedCrop(SIZE), T.RandomHorizontalFlip(), T.Normalize(MEAN, STD)]
    epochs = itertools.count()

    def epoch(seconds: float) -> Result:
        """Each has a new loader, so that all pay alike for its start."""
        seed = next(epochs)
        if cache_dir and seed > 0:
            # Otherwise the page cache could stand in for ours, and nobody would know.
            forget(path)
        options: dict[str, Any] = {
            "shuffle": True,
            "seed": seed,
            "num_workers": workers,
            "transforms": {"image": steps},
        }
        with dlfeed.Loader(dataset, BATCH_SIZE, **options) as loader:
            result, stats = time_batches(loader, seconds), loader.stats()
        return result | {"opening": opening, "bytes_used": stats["bytes_read"], "io_depth": stats["io_depth"]}

    return epoch


class Photos:
    """A map-style dataset, which each worker opens for itself."""

    def __init__(self, path: Path) -> None:
        self._path, self._length = path, len(dlfeed.open(path))
        self._read: Callable[[int], Any] | None = None

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> tuple[Any, int]:
        self._read = self._read or (self._lmdb() if self._path.is_dir() else self._hdf5())
        return PILLOW_STEPS(self._read(index).convert("RGB")), 0

    def _lmdb(self) -> Callable[[int], Any]:
        # Without the kernel's read-ahead, each page is a round trip.
        transaction = lmdb.open(str(self._path), readonly=True, lock=False, readahead=True).begin()

        def read(index: int) -> Any:
            record: Any = transaction.get(index.to_bytes(8, "big"))
            # The image is the largest part, and so the last.
            size = struct.unpack_from("<I", record, 16 * struct.unpack_from("<Q", record, 8)[0] + 4)[0]
            return Image.open(io.BytesIO(record[-((size + 7) // 8 * 8) :]))

        return read

    def _hdf5(self) -> Callable[[int], Any]:
        file = h5py.File(self._path, rdcc_nbytes=0, locking=False)
        images = file["image"]
        if "image@ends" not in file:
            return lambda index: Image.fromarray(images[index])
        ends = np.concatenate([[0], file["image@ends"][...]]).astype(int)
        return lambda index: Image.open(io.BytesIO(images[ends[index] : ends[index + 1]].tobytes()))


def torch_epochs(path: Path, workers: int) -> Epoch:
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "This DataLoader will create")
    dataset: Any = Photos(path) if path.suffix else ImageFolder(path, PILLOW_STEPS)
    loader = torch.utils.data.DataLoader(
        dataset, BATCH_SIZE, shuffle=True, num_workers=workers, persistent_workers=True
    )
    batch = torch.empty(BATCH_SIZE, 3, SIZE, SIZE)

    def normalized(images: Any) -> Any:
        for row, image in zip(batch, images, strict=True):
            normalize_into(row, image)
        return batch

    def epoch(seconds: float) -> Result:
        # The workers start before the clock does.
        result = time_batches((normalized(images) for images, _ in iter(loader)), seconds, workers)
        check_batch(batch, torch.zeros(BATCH_SIZE))
        return result

    return epoch


def plain_epochs(path: Path, threads: int, samples: int) -> Epoch:
    """Threads that only read: each file of a folder, or as many equal pieces of one file, in random order."""
    files = files_of(path)
    is_one = len(files) < samples
    descriptor = os.open(files[0], os.O_RDONLY)
    os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_RANDOM)
    size = os.fstat(descriptor).st_size // samples

    def epoch(seconds: float) -> Result:
        left, sizes = random.sample(range(samples), samples), []
        order, start = iter(left), time.perf_counter()

        def read() -> None:
            for index in order:
                sizes.append(len(os.pread(descriptor, size, index * size) if is_one else files[index].read_bytes()))
                if time.perf_counter() - start > seconds:
                    return

        readers = [threading.Thread(target=read) for _ in range(threads)]
        for reader in readers:
            reader.start()
        for reader in readers:
            reader.join()
        return {"samples": len(sizes), "rate": len(sizes) / (time.perf_counter() - start), "bytes_used": sum(sizes)}

    return epoch
