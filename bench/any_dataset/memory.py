"""The peak memory of a loader and its workers."""

import multiprocessing
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

_STEP_SECONDS = 0.4


def _kilobytes(file: str, name: str) -> int:
    return int(Path(file).read_text().split(f"{name}:")[1].split()[0])


def _bytes_in_use() -> int:
    """Shared memory is counted for the whole machine, because no process maps a batch that waits in PyTorch's queue."""
    processes = [os.getpid(), *(child.pid for child in multiprocessing.active_children())]
    private = sum(_kilobytes(f"/proc/{process}/smaps_rollup", "Pss_Anon") for process in processes)
    return 1024 * (private + _kilobytes("/proc/meminfo", "Shmem"))


def peak_growth(loader: Iterable[Any], batches: int = 12) -> int:
    """The trainer is slow, so that the queue fills up."""
    before, peak = _bytes_in_use(), 0
    for _ in zip(range(batches), loader, strict=False):
        step_end = time.monotonic() + _STEP_SECONDS
        while time.monotonic() < step_end:
            peak = max(peak, _bytes_in_use())
            time.sleep(0.02)
    return peak - before
