"""The same photos in each format, and how to make a copy of them cold."""

import contextlib
import ctypes
import mmap
import os
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
from PIL import Image, ImageOps

from bench.shared.layout import DLFEED_VENV
from bench.shared.samples import list_samples, write_copy

# The last has pixels, with a chunk for each sample, of about the size of a photo's file.
FORMATS = {"folder": "images", "lmdb": "images.lmdb", "hdf5": "images.h5", "hdf5-pixels": "pixels.h5"}
SIDE = 192


def make_data(photos: Path, count: int, to: Path) -> None:
    """Where there are few photos, they are copied many times: links would share their pages."""
    samples = list_samples(photos)
    stamp = to / "made-from"
    if stamp.exists() and stamp.read_text() == f"{photos} {len(samples)} {count}":
        return
    shutil.rmtree(to, ignore_errors=True)
    samples = (samples * -(-count // len(samples)))[:count]
    for index, (path, _) in enumerate(samples):
        copy = to / "images" / f"{index * 16 // count:02}" / f"{index:07}.jpg"
        copy.parent.mkdir(parents=True, exist_ok=True)
        write_copy(path, index, copy)
    for name in ("images.lmdb", "images.h5"):
        subprocess.run(
            [DLFEED_VENV / "bin/dl-convert", to / "images", to / name], stdout=subprocess.DEVNULL, check=True
        )
    pixels = {path: ImageOps.fit(Image.open(path).convert("RGB"), (SIDE, SIDE)) for path, _ in set(samples)}
    with h5py.File(to / "pixels.h5", "w") as file:
        file["label"] = np.arange(count) * 16 // count
        array = file.create_dataset("image", (count, SIDE, SIDE, 3), np.uint8, chunks=(1, SIDE, SIDE, 3))
        for index, (path, _) in enumerate(samples):
            array[index] = pixels[path]
    stamp.write_text(f"{photos} {len(list_samples(photos))} {count}")
    os.sync()


def files_of(dataset: Path) -> list[Path]:
    return sorted(path for path in dataset.rglob("*") if path.is_file()) if dataset.is_dir() else [dataset]


def pages_in_memory(descriptor: int) -> tuple[int, int]:
    """And the number of all pages."""
    with mmap.mmap(descriptor, 0, access=mmap.ACCESS_COPY) as memory:
        flags = np.zeros(-(-len(memory) // mmap.PAGESIZE), np.uint8)
        address = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(memory)))
        if ctypes.CDLL(None, use_errno=True).mincore(address, ctypes.c_size_t(len(memory)), flags.ctypes) != 0:
            raise OSError(ctypes.get_errno(), "mincore fails")
    return int((flags & 1).sum()), len(flags)


def forget(dataset: Path) -> None:
    """Drops the pages that this process's open files of it have in memory, with no call of the storage."""
    for link in list(Path("/proc/self/fd").iterdir()):
        with contextlib.suppress(OSError):
            if link.readlink().is_relative_to(dataset):
                os.posix_fadvise(int(link.name), 0, 0, os.POSIX_FADV_DONTNEED)


def make_cold(dataset: Path) -> float:
    """Drops its pages from this machine's memory, and returns the share that is still there."""
    counts = []
    for path in files_of(dataset):
        with contextlib.closing(path.open("rb")) as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            counts.append(pages_in_memory(file.fileno()))
    return sum(kept for kept, _ in counts) / sum(pages for _, pages in counts)
