"""DistributedSampler beside PyTorch's: time to the first index, memory, and indices a second.

It runs in the environment of scripts/test.sh: build/venv/bin/python -m bench.samplers
"""

import json
import resource
import statistics
import subprocess
import sys
import time
from typing import Any

from bench.shared.layout import PROGRAMS

NATIVE = PROGRAMS / "sampler-speed"
RANKS = 4096
ROUNDS = 3
CASES = [("dlfeed, C++", 10**10), ("dlfeed, C++", 10**8), ("dlfeed, Python", 10**8), ("PyTorch", 10**8)]


def measure_here(who: str, samples: int) -> dict[str, float]:
    """Memory is the growth of the process's peak. The rate covers whole epochs, with the start of each."""
    make: Any
    if who == "PyTorch":
        from torch.utils.data import DistributedSampler

        make = DistributedSampler
    else:
        import dlfeed

        make = dlfeed.DistributedSampler

    peak_before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    start = time.perf_counter()
    sampler = make(range(samples), num_replicas=RANKS, rank=RANKS - 1)
    indices = iter(sampler)
    next(indices)
    first = time.perf_counter() - start
    grown = 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak_before)
    count = 1 + sum(1 for _ in indices)
    while time.perf_counter() - start < 1:
        count += sum(1 for _ in sampler)
    return {"first_index_seconds": first, "bytes": grown, "indices_per_second": count / (time.perf_counter() - start)}


def measure(who: str, samples: int) -> Any:
    command = (
        [NATIVE, samples, RANKS] if who == "dlfeed, C++" else [sys.executable, "-m", "bench.samplers", who, samples]
    )
    return json.loads(subprocess.run(list(map(str, command)), capture_output=True, check=True).stdout)


def main() -> None:
    rounds = [[measure(*case) for case in CASES] for _ in range(ROUNDS)]
    print(f"One of {RANKS} ranks; medians of {ROUNDS} alternating rounds, each in a new process.")
    print(f"{'':16}{'samples':>16}{'first index, ms':>18}{'memory, MB':>13}{'indices/s':>14}")
    for (who, samples), results in zip(CASES, zip(*rounds, strict=True), strict=True):
        median = {name: statistics.median(result[name] for result in results) for name in results[0]}
        first, memory, rate = 1000 * median["first_index_seconds"], median["bytes"] / 1e6, median["indices_per_second"]
        print(f"{who:16}{samples:16,}{first:18,.3f}{memory:13,.3f}{rate:14,.0f}")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        print(json.dumps(measure_here(sys.argv[1], int(sys.argv[2]))))
    else:
        main()
