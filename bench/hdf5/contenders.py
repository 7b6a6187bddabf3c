"""dlfeed, and h5py in PyTorch's loader, reading shuffled rows of the array `x`."""

import os
import sys
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin  # noqa: F401  Gives h5py zstd.
import numpy as np

from bench.shared.serve import Batches, serve


def dlfeed_batches(data: Path, workers: int, batch_size: int) -> Batches:
    import dlfeed

    loader = dlfeed.Loader(dlfeed.open(data), batch_size, shuffle=True, num_workers=workers, fields=["x", "_index"])
    while True:
        for batch in loader:
            yield batch["x"], batch["_index"]


class Rows:
    """Each process opens the file once. With `whole_batches`, h5py gets one sorted selection for each batch."""

    def __init__(self, path: Path, whole_batches: bool) -> None:
        self._path, self._whole_batches = path, whole_batches
        self._arrays: dict[int, Any] = {}
        with h5py.File(path) as file:
            self._length = len(file["x"])

    def __len__(self) -> int:
        return self._length

    def __getitems__(self, indices: list[int]) -> tuple[Any, Any]:
        if os.getpid() not in self._arrays:
            # The chunk cache would only add a copy.
            self._arrays[os.getpid()] = h5py.File(self._path, rdcc_nbytes=0)["x"]
        array = self._arrays[os.getpid()]
        if self._whole_batches:
            unique = np.unique(indices)
            return array[unique], unique
        return np.stack([array[index] for index in indices]), np.array(indices)


def h5py_batches(data: Path, workers: int, batch_size: int, whole_batches: bool) -> Batches:
    import torch

    torch.set_num_threads(1)
    rows: Any = Rows(data, whole_batches)
    # One long run of permutations: the workers would idle at the end of each short epoch.
    sampler = torch.utils.data.RandomSampler(rows, num_samples=2**40)
    yield from torch.utils.data.DataLoader(
        rows, batch_size, sampler=sampler, num_workers=workers, collate_fn=torch.utils.data.default_convert
    )


def load(
    data: Path, workers: int, batch_size: int, torch_workers: int | None = None, whole_batches: int = 0
) -> Batches:
    if torch_workers is None:
        return dlfeed_batches(data, workers, batch_size)
    return h5py_batches(data, torch_workers, batch_size, bool(whole_batches))


def check(rows: Any, indices: Any) -> None:
    with h5py.File(sys.argv[1]) as file:
        if not np.array_equal(rows, [file["x"][int(index)] for index in indices]):
            raise ValueError("the batch does not hold the rows that it names")


if __name__ == "__main__":
    serve(load, check)
