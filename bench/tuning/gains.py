"""Each gain that the tuner quotes, against what its cure gives on the whole dataset."""

import contextlib
import io
import os
import re
import shutil
import statistics
import subprocess
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from PIL import Image

import dlfeed
from bench.shared.layout import PROGRAMS, WORK
from bench.shared.recipe import BATCH_SIZE
from bench.shared.samples import list_samples
from bench.tuning.rates import RECIPE, rate_of

ROUNDS = 3
SECONDS = 1.5
# The search is not what is measured here, so it may be short.
TUNING_SECONDS = 10


class Case:
    """The tuner's advice of one kind on `dataset`, and the rate with the best settings."""

    def __init__(self, kind: str, dataset: dlfeed.Dataset, **options: Any) -> None:
        tuning = dlfeed.tune(dataset, BATCH_SIZE, seconds=TUNING_SECONDS, shuffle=True, **options)
        self.kind, self.dataset, self.options = kind, dataset, options | tuning["best"]
        by_kind = {each["kind"]: each for each in tuning["advice"]}
        self.advice: dict[str, Any] = by_kind.get(kind, {"text": "", "gain": 1})

    def rate(self, dataset: dlfeed.Dataset | None = None, **changes: Any) -> float:
        return rate_of(dataset or self.dataset, SECONDS, **self.options | changes)

    def report(self, cured: Callable[[], float], before: Callable[[], float] | None = None) -> None:
        given = statistics.median(cured() / (before or self.rate)() for _ in range(ROUNDS))
        how = "a trial" if self.advice.get("measured") else "an upper bound" if self.advice["text"] else "no advice"
        quoted = self.advice["gain"]
        print(f"| {self.kind} | {how} | {quoted:.1f}× | {given:.1f}× | {quoted / given:.2f} |", flush=True)


def converted(dataset: Any, path: Path, **options: Any) -> dlfeed.Dataset:
    dlfeed.convert(dataset, path, progress=False, overwrite=True, **options)
    return dlfeed.open(path)


def in_page_cache(file: Path) -> dlfeed.Dataset:
    """Writing leaves little there, and a virtual machine may drop what is idle."""
    with file.open("rb") as stream:
        while stream.read(1 << 20):
            pass
    return dlfeed.open(file)


def as_pngs(photos: list[Path]) -> dlfeed.Dataset:
    def encoded(path: Path) -> bytes:
        Image.open(path).convert("RGB").save(file := io.BytesIO(), "PNG", compress_level=1)
        return file.getvalue()

    return dlfeed.from_table({"image": [encoded(path) for path in photos]})


def in_large_chunks(photos: list[Path], path: Path) -> dlfeed.Dataset:
    """Far more than the chunk cache holds."""
    chunk = np.stack([np.asarray(Image.open(photo).convert("RGB").resize((96, 96))) for photo in photos[:32]])
    with h5py.File(path, "w") as file:
        images = file.create_dataset("image", (64_000, *chunk.shape[1:]), np.uint8, chunks=chunk.shape, compression=1)
        images[: len(chunk)] = chunk
        _, stored = images.id.read_direct_chunk((0, 0, 0, 0))
        for start in range(len(chunk), len(images), len(chunk)):
            images.id.write_direct_chunk((start, 0, 0, 0), stored)
    return dlfeed.open(path)


def brighten(sample: dict[str, Any]) -> dict[str, Any]:
    return sample | {"image": np.clip(sample["image"] * 1.1 + 0.1, -2, 2) ** 2}


@contextlib.contextmanager
def on_one_cpu() -> Iterator[None]:
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cpus)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cpus)


@contextlib.contextmanager
def slow_store(folder: Path) -> Iterator[dict[str, Any]]:
    """Gives the `storage_options` with which each folder in `folder` is a bucket."""
    command = [str(PROGRAMS / "slow-store"), str(folder), "100"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        yield {"endpoint_url": f"http://127.0.0.1:{int(process.stdout.readline())}", "anon": True, "region": "none"}


def compare_conversions(photos: dlfeed.Dataset, paths: list[Path], work: Path) -> None:
    case = Case("max-side", photos, transforms=RECIPE)
    side = re.search(r"--max-side (\d+)", case.advice["text"])
    small = converted(photos, work / "small.lmdb", max_side=int(side[1]) if side else 352)
    case.report(lambda: case.rate(small))

    case = Case("repack", converted(as_pngs(paths[::2]), work / "png.lmdb"), transforms=RECIPE)
    repacked = converted(case.dataset, work / "repacked.lmdb", repack=True)
    case.report(lambda: case.rate(repacked))

    case = Case("chunks", in_large_chunks(paths, work / "chunks.h5"))
    converted(case.dataset, work / "rechunked.h5")
    case.report(lambda: case.rate(in_page_cache(work / "rechunked.h5")))


def compare_bounds(photos: dlfeed.Dataset, work: Path) -> None:
    cpus = len(os.sched_getaffinity(0))
    case = Case("python", photos, transforms=RECIPE, map=brighten)
    case.report(lambda: case.rate(map=None))

    case = Case("workers", photos, transforms=RECIPE, num_workers=1)
    case.report(lambda: case.rate(num_workers=cpus))

    with on_one_cpu():
        case = Case("cores", photos, transforms=RECIPE)
    case.report(lambda: case.rate(num_workers=2), on_one_cpu()(case.rate))

    with slow_store(work.parent) as store:
        url = f"s3://{work.name}/photos.lmdb"
        case = Case("cache", dlfeed.open(url, storage_options=store), transforms=RECIPE, io_depth=64)
        cached = dlfeed.open(url, storage_options=store, cache_dir=work / "cache")
        for _ in dlfeed.Loader(cached, BATCH_SIZE, transforms=RECIPE):
            pass
        case.report(lambda: case.rate(cached))


def compare_with_cures(folder: Path) -> None:
    warnings.filterwarnings("ignore", category=dlfeed.Warning)
    work = WORK / "tuning"
    work.mkdir(parents=True, exist_ok=True)
    try:
        photos = converted(folder, work / "photos.lmdb")
        print("| Advice | Its gain is | Quoted | Given | Ratio |\n|---|---|--:|--:|--:|")
        compare_conversions(photos, [path for path, _ in list_samples(folder)], work)
        compare_bounds(photos, work)
    finally:
        shutil.rmtree(work)
