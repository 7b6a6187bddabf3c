"""Disconnects, hangs and restores a real mount in mid-epoch, and says what the trainer sees.

Usage: build/venv/bin/python -m bench.storage.outage, after bench/storage.sh has made its data.
"""

import contextlib
import itertools
import multiprocessing
import os
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dlfeed
from bench.shared.layout import WORK
from bench.storage.mount import Mount
from dlfeed import transforms as T

DATA = WORK / "storage"
SECONDS = 3


def loader_of(path: Path, **options: Any) -> dlfeed.Loader:
    return dlfeed.Loader(
        dlfeed.open(path), 64, shuffle=True, transforms={"image": [T.RandomResizedCrop(64)]}, **options
    )


def train(path: Path, is_under_way: Any, retry_seconds: float, timeout: float | None) -> None:
    os.environ["DLFEED_RETRY_SECONDS"] = str(retry_seconds)
    expected = [zlib.crc32(batch["image"]) for batch in loader_of(DATA / path.name)]
    loader, matches, times = loader_of(path, timeout=timeout), [], [time.monotonic()]
    try:
        for batch, checksum in zip(loader, expected, strict=True):
            matches.append(zlib.crc32(batch["image"]) == checksum)
            times.append(time.monotonic())
            if len(matches) == 10:
                is_under_way.set()
    except dlfeed.Error as error:
        print(f"  {type(error).__name__}: {error}")
    longest, start = max(b - a for a, b in itertools.pairwise(times)), time.monotonic()
    loader.close()
    print(
        f"  {sum(matches)} of {len(expected)} batches right and {matches.count(False)} wrong. The longest wait for one "
        f"was {longest:.1f} s, and closing took {time.monotonic() - start:.2f} s.",
        flush=True,
    )


def trial(
    title: str, name: str, harm: Callable[[Mount], None], retry_seconds: float = 30, timeout: float | None = None
) -> None:
    print(f"{name}, {title}:", flush=True)
    context = multiprocessing.get_context("fork")
    with contextlib.closing(Mount(DATA, 4)) as mount:
        is_under_way = context.Event()
        trainer = context.Process(target=train, args=(mount.path / name, is_under_way, retry_seconds, timeout))
        trainer.start()
        is_under_way.wait(60)
        harm(mount)
        time.sleep(SECONDS)
        mount.restore()
        trainer.join(60)
        trainer.kill()


if __name__ == "__main__":
    for each in ("images.lmdb", "images.h5", "pixels.h5", "images"):
        trial(f"disconnected for {SECONDS} s", each, Mount.disconnect)
    trial("disconnected for longer than it is retried", "images.lmdb", Mount.disconnect, retry_seconds=1)
    trial("hung, with a timeout of 1 s", "images.lmdb", Mount.hang, timeout=1)
