"""A loader's peak memory with large samples, beside the formula of docs/reference/memory.md and what `stats()` reports.

It runs in the environment of scripts/test.sh: build/venv/bin/python -m bench.large_samples
"""

import argparse
import itertools
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import dlfeed

MB = 10**6
STORED_SAMPLES = 4
SAMPLES_IN_EPOCH = 64


@dataclass(frozen=True)
class Case:
    """Batches have one row, and come from the page cache, so nothing is read ahead."""

    sample_bytes: int
    workers: int
    prefetch: int | None

    def formula(self, rank_memory: int) -> int:
        """A sample is read as it is stored, so the batch and a worker's scratch memory are each as large as it."""
        fitting = rank_memory // 32 // self.sample_bytes
        usual_prefetch = max(3, 2 * self.workers)
        batches = self.prefetch or min(max(fitting, 3), usual_prefetch)
        active_workers = min(self.workers, batches, max(fitting, 2))
        return (batches + 2 + active_workers) * self.sample_bytes


def resident_bytes(name: str) -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split(f"{name}:")[1].split()[0])


def measure(path: Path, case: Case) -> tuple[int, int]:
    """The growth of the process's peak, and the most that was reported. The trainer is slow, so that all fills up."""
    dataset = dlfeed.open(path).subset([index % STORED_SAMPLES for index in range(SAMPLES_IN_EPOCH)])
    before, reported = resident_bytes("VmRSS"), 0
    with dlfeed.Loader(dataset, num_workers=case.workers, prefetch=case.prefetch) as loader:
        for _ in loader:
            time.sleep(case.sample_bytes / (1500 * MB))
            reported = max(reported, loader.stats()["memory_bytes"])
    return resident_bytes("VmHWM") - before, reported


def write_samples(path: Path, sample_bytes: int) -> None:
    with dlfeed.Writer(path, overwrite=True) as writer:
        for seed in range(STORED_SAMPLES):
            writer.write({"x": np.random.default_rng(seed).integers(0, 256, sample_bytes, np.uint8)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memory-mb", type=int, default=24576, help="the rank's memory, as for DLFEED_MEMORY_MB")
    parser.add_argument("--format", choices=["lmdb", "h5"], default="lmdb")
    arguments = parser.parse_args()
    os.environ["DLFEED_MEMORY_MB"] = str(arguments.memory_mb)

    print("| Sample | Workers | `prefetch` | Formula | Peak | Reported |\n|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"large.{arguments.format}")
        for megabytes in (32, 100):
            write_samples(path, megabytes * MB)
            for prefetch, workers in itertools.product((None, 3), (2, 16, 64)):
                case = Case(megabytes * MB, workers, prefetch)
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as new_process:
                    measured = new_process.submit(measure, path, case).result()
                sizes = " | ".join(f"{size / MB:,.0f}" for size in (case.formula(arguments.memory_mb << 20), *measured))
                print(f"| {megabytes} MB | {workers} | {prefetch or 'default'} | {sizes} |", flush=True)


if __name__ == "__main__":
    main()
