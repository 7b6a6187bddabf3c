"""How good dl-tune's choices are: ten default runs, against a long sweep of all settings.

Usage: build/venv/bin/python -m bench.tuning FOLDER, after scripts/install.sh.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

import dlfeed
from bench.shared.layout import DLFEED_VENV
from bench.shared.recipe import BATCH_SIZE, MEAN, SIZE, STD
from bench.shared.serve import images_per_second
from dlfeed import transforms as T

RUNS = 10
ROUNDS = 9
SECONDS = 1


def rate_of(dataset: dlfeed.Dataset, workers: int, prefetch: int) -> float:
    steps = {"image": [T.RandomResizedCrop(SIZE), T.RandomHorizontalFlip(), T.Normalize(MEAN, STD)]}
    with dlfeed.Loader(
        dataset, BATCH_SIZE, shuffle=True, transforms=steps, num_workers=workers, prefetch=prefetch
    ) as loader:

        def batches() -> Iterator[tuple[Any, Any]]:
            while True:
                yield from ((batch["image"], None) for batch in loader)

        endless = batches()
        for _ in range(prefetch + 2):
            next(endless)
        return images_per_second(endless, SECONDS)


def main(folder: str) -> None:
    dataset, cpus = dlfeed.open(folder), len(os.sched_getaffinity(0))
    list(dataset)
    runs = []
    for _ in range(RUNS):
        start = time.perf_counter()
        best = json.loads(subprocess.check_output([DLFEED_VENV / "bin/dl-tune", folder, "--json"]))["best"]
        runs.append(((best["num_workers"], best["prefetch"]), time.perf_counter() - start))

    grid = {(0, 1), (1, 3), *((workers, prefetch) for workers in range(2, 2 * cpus + 1) for prefetch in (3, 6))}
    settings = sorted(grid | {chosen for chosen, _ in runs})
    shares: dict[tuple[int, int], list[float]] = {each: [] for each in settings}
    for number in range(ROUNDS):
        rates = {each: rate_of(dataset, *each) for each in (settings[::-1] if number % 2 else settings)}
        for each, rate in rates.items():
            shares[each].append(rate / statistics.mean(rates.values()))
    medians = {each: statistics.median(values) for each, values in shares.items()}

    print("workers  prefetch  of the best  chosen")
    for each, median in medians.items():
        times = sum(chosen == each for chosen, _ in runs)
        print(f"{each[0]:7}{each[1]:10}{median / max(medians.values()):13.1%}{times:8}")
    good = sum(medians[chosen] >= 0.95 * max(medians.values()) for chosen, _ in runs)
    print(f"{good} of {RUNS} runs reach 95% of the best. The longest took {max(seconds for _, seconds in runs):.1f} s.")


if __name__ == "__main__":
    if len(sys.argv) != 2 or not os.path.isdir(sys.argv[1]):
        sys.exit(__doc__)
    main(sys.argv[1])
