"""Unchanged datasets in PyTorch's loader and in dlfeed's, with 2 workers and 64 samples a batch.

It runs in the environment of scripts/test.sh: build/venv/bin/python -m bench.any_dataset FOLDER
"""

import argparse
import os
import statistics
import time
from pathlib import Path
from typing import Any

import torch.utils.data

import dlfeed.torch
from bench.any_dataset.memory import peak_growth
from bench.any_dataset.workloads import WORKLOADS, Workload
from bench.shared.layout import DATA, IMAGES
from bench.shared.samples import link_samples, list_samples

BATCH_SIZE = 64
# PyTorch's rate does not depend on the length of its epoch, so that is shorter where it is slow.
PYTORCHS_PHOTOS = 16 * BATCH_SIZE


def make_loader(loader_class: Any, workload: Workload, workers: int, samples: int | None = None) -> Any:
    sampler = torch.utils.data.RandomSampler(workload.dataset, num_samples=samples)
    return loader_class(
        workload.dataset,
        BATCH_SIZE,
        sampler=sampler,
        num_workers=workers,
        collate_fn=workload.collate_fn,
        persistent_workers=workers > 0,
    )


def rate_of_epoch(loader: Any) -> float:
    start = time.perf_counter()
    for _ in loader:
        pass
    return len(loader.sampler) / (time.perf_counter() - start)


def measure(workload: Workload, workers: int, rounds: int) -> str:
    """PyTorch's workers are always warm. The first epoch of ours has a new loader, which starts its workers and its
    shared memory, and remembers nothing."""
    theirs = make_loader(
        torch.utils.data.DataLoader, workload, workers, PYTORCHS_PHOTOS if workload.has_images else None
    )
    rate_of_epoch(theirs)
    rates, first, later = [rate_of_epoch(theirs)], [], []
    for _ in range(rounds):
        with make_loader(dlfeed.torch.DataLoader, workload, workers) as ours:
            at_first, afterwards = rate_of_epoch(ours), rate_of_epoch(ours)
        del ours
        # Each of our rounds lies between two of PyTorch's, so that drift in the machine's speed cancels.
        rates.append(rate_of_epoch(theirs))
        first.append(at_first / statistics.mean(rates[-2:]))
        later.append(afterwards / statistics.mean(rates[-2:]))
    return f"{statistics.median(rates):,.0f} | {statistics.median(first):.1f}× | {statistics.median(later):.1f}×"


def memory_of(workload: Workload, workers: int) -> str:
    peaks = [
        peak_growth(make_loader(each, workload, workers))
        for each in (torch.utils.data.DataLoader, dlfeed.torch.DataLoader)
    ]
    return " | ".join(f"{peak / 1e6:,.0f}" for peak in peaks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="class folders of JPEGs")
    parser.add_argument("--samples", type=int, default=4000, help="fewer photos are copied, each copy with other bytes")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--memory", action="store_true", help="measure peak memory in place of speed")
    arguments = parser.parse_args()
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # Its import would ask the network.
    samples = list_samples(arguments.folder.resolve())[: arguments.samples]
    link_samples(samples, max(arguments.samples // len(samples), 1), DATA)

    columns = (
        ["PyTorch, MB", "dlfeed, MB"] if arguments.memory else ["PyTorch, samples/s", "First epoch", "Later epochs"]
    )
    print(f"| Dataset | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name in arguments.only:
        workload = WORKLOADS[name](IMAGES)
        cells = (
            memory_of(workload, arguments.workers)
            if arguments.memory
            else measure(workload, arguments.workers, arguments.rounds)
        )
        print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
