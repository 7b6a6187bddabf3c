"""Ten default runs of dl-tune, against a long sweep of all settings."""

import json
import os
import statistics
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import dlfeed
from bench.shared.layout import DLFEED_VENV
from bench.tuning.rates import RECIPE, rate_of

RUNS = 10
ROUNDS = 5
SECONDS = 1


class Settings(NamedTuple):
    num_workers: int
    prefetch: int
    io_depth: int | None = None


def compare_with_sweep(folder: Path) -> None:
    dataset, cpus = dlfeed.open(folder), len(os.sched_getaffinity(0))
    list(dataset)
    chosen, longest = [], 0.0
    for _ in range(RUNS):
        start = time.perf_counter()
        best = json.loads(
            subprocess.check_output([DLFEED_VENV / "bin/dl-tune", folder, "--json"], stderr=subprocess.DEVNULL)
        )["best"]
        chosen.append(Settings(best["num_workers"], best["prefetch"], best.get("io_depth")))
        longest = max(longest, time.perf_counter() - start)

    many = (Settings(workers, prefetch) for workers in (cpus, cpus * 3 // 2, 2 * cpus) for prefetch in (3, 6))
    settings = sorted(
        {Settings(0, 1), Settings(1, 3), Settings(4 * cpus, 3), Settings(8 * cpus, 3), *many, *chosen},
        key=lambda each: each[:2],
    )
    shares: dict[Settings, list[float]] = {each: [] for each in settings}
    for number in range(ROUNDS):
        in_turn = settings[::-1] if number % 2 else settings
        rates = {each: rate_of(dataset, SECONDS, transforms=RECIPE, **each._asdict()) for each in in_turn}
        for each, rate in rates.items():
            shares[each].append(rate / statistics.mean(rates.values()))
    medians = {each: statistics.median(values) for each, values in shares.items()}

    print("workers  prefetch  io_depth  of the best  chosen")
    for each, median in medians.items():
        numbers = f"{each.num_workers:7}{each.prefetch:10}{each.io_depth or 'auto':>10}"
        print(f"{numbers}{median / max(medians.values()):13.1%}{chosen.count(each):8}")
    good = sum(medians[each] >= 0.9 * max(medians.values()) for each in chosen)
    print(f"{good} of {RUNS} runs reach 90% of the best. The longest took {longest:.1f} s.")
