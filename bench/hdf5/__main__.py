"""Shuffled reading of HDF5: dlfeed, h5py in PyTorch's loader at its best, and bare `pread` with the decompressor.

Usage: build/venv/bin/python -m bench.hdf5 FOLDER, after scripts/test.sh, which installs h5py and PyTorch.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin
import numpy as np
from PIL import Image, ImageOps

from bench.shared.comparison import time_side_by_side
from bench.shared.contender import Contender, Settings
from bench.shared.layout import PROGRAMS, WORK
from bench.shared.samples import list_samples

PHOTOS = 8000
ONE_A_CHUNK = {"chunks": (1, 96, 96, 3)}
STORAGE: dict[str, dict[str, Any]] = {
    "zstd": {**ONE_A_CHUNK, **hdf5plugin.Zstd()},
    "gzip": {**ONE_A_CHUNK, "compression": "gzip"},
    "lzf": {**ONE_A_CHUNK, "compression": "lzf"},
    "contiguous": {},
}
OPEN = """
import sys, time, dlfeed
peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
before, start = peak(), time.perf_counter()
dataset = dlfeed.open(sys.argv[1])
print(time.perf_counter() - start, (peak() - before) / 1000)
assert dataset[-1]["x"][0] == len(dataset) - 1
"""


def small_photos(folder: Path) -> Any:
    photos = [ImageOps.fit(Image.open(path).convert("RGB"), (96, 96)) for path, _ in list_samples(folder)[:PHOTOS]]
    return np.resize(np.array(photos), (PHOTOS, 96, 96, 3))


def write_table(path: Path, storage: str) -> Path:
    """For the bound."""
    with h5py.File(path) as file:
        array, places = file["x"], []
        size = array[0].nbytes
        if array.chunks:
            array.id.chunk_iter(lambda chunk: places.append((chunk.byte_offset, chunk.size, chunk.filter_mask)))
        else:
            places = [(array.id.get_offset() + i * size, size, 1) for i in range(len(array))]
    table = path.with_suffix(".txt")
    table.write_text(f"{path}\n{storage}\n{size}\n" + "".join(f"{a} {b} {c}\n" for a, b, c in places))
    return table


def compare(name: str, data: Any, storage: str, batch_size: int, options: argparse.Namespace) -> None:
    path = WORK / "hdf5" / f"{storage}.h5"
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=data, **STORAGE[storage])
    os.sync()
    cpus = sorted(os.sched_getaffinity(0))
    variants: list[Settings] = [
        {"batch_size": batch_size, "torch_workers": workers, "whole_batches": whole}
        for workers in sorted({0, 1, len(cpus) // 2, len(cpus), len(cpus) + 1})
        for whole in (0, 1)
    ]
    contenders = [
        Contender("dlfeed", "bench.hdf5.contenders", path, variants=[{"batch_size": batch_size}]),
        Contender("h5py", "bench.hdf5.contenders", path, variants=variants),
        Contender("bare-chunks", PROGRAMS / "bare-chunks", write_table(path, storage)),
    ]
    ours, peer, bare = time_side_by_side(contenders, options)
    best = f"{peer.settings['torch_workers']} workers{', whole batches' if peer.settings['whole_batches'] else ''}"
    rates = "".join(f"{entry.median:12,.0f}" for entry in (ours, peer, bare))
    print(f"{name:12}{rates}{ours.ratio_to(peer):9.2f}x{ours.ratio_to(bare):9.0%}  {best}", flush=True)
    path.unlink()


def time_opening() -> None:
    print(f"\n{'chunks':>10}{'format':>10}{'seconds':>10}{'MB':>8}")
    path = WORK / "hdf5" / "chunks.h5"
    for libver in ("earliest", "v110"):
        for count in (250_000, 1_000_000, 2_000_000):
            with h5py.File(path, "w", libver=(libver, "v110")) as file:
                array = file.create_dataset("x", (count, 20), np.int32, chunks=(1, 20))
                for first in range(0, count, 10_000):
                    array[first : first + 10_000] = np.arange(first, first + 10_000)[:, None].repeat(20, axis=1)
            runs = [subprocess.check_output([sys.executable, "-c", OPEN, path]).split() for _ in range(3)]
            seconds, megabytes = np.median(np.array(runs, float), axis=0)
            print(f"{count:10,}{libver:>10}{seconds:10.2f}{megabytes:8.0f}", flush=True)
    path.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of class folders with JPEG files")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=1)
    parser.add_argument("--only", nargs="+", choices=(cases := [*STORAGE, "floats", "opening"]), default=cases)
    options = parser.parse_args()
    (WORK / "hdf5").mkdir(parents=True, exist_ok=True)

    print(f"{'samples/s':12}{'dlfeed':>12}{'h5py':>12}{'bare':>12}{'to h5py':>10}{'of bare':>9}  h5py's best")
    if storages := [storage for storage in STORAGE if storage in options.only]:
        photos = small_photos(options.folder)
        for storage in storages:
            compare(storage, photos, storage, 64, options)
    if "floats" in options.only:
        # dlfeed keeps the smaller array in memory, and not the larger.
        for millions in (1, 4):
            floats = np.random.default_rng(0).random((millions * 10**6, 64), np.float32)
            compare(f"{millions}M rows", floats, "contiguous", 1024, options)
    if "opening" in options.only:
        time_opening()


if __name__ == "__main__":
    main()
