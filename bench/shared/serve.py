"""The contender's end of the line protocol, which `serve.h` speaks too.

A contender prints `ready`. For each line of input, a number of seconds, it warms up, runs for that long and prints its
images a second. It exits at the end of its input.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bench.shared.recipe import check_batch

Batches = Iterator[tuple[Any, Any]]  # Images and labels, without end.

# The consumer does no work, so it empties any queue of prefetched batches well within this time.
WARM_UP_SECONDS = 0.5


def images_per_second(batches: Batches, seconds: float) -> float:
    """Both ends of the interval are arrivals of a batch, so no part of a batch is counted or lost."""
    count, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds or count == 0:
        count += len(next(batches)[0])
    return count / elapsed


def serve(load: Callable[..., Batches], check: Callable[[Any, Any], None] = check_batch) -> None:
    """Times `load(data, workers, **settings)`, given the command line DATA WORKERS SETTINGS_AS_JSON."""
    # Libraries print too: only the protocol keeps the real standard output.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    data, workers, settings = sys.argv[1:]
    batches = load(Path(data), int(workers), **json.loads(settings))
    check(*next(batches))
    print("ready", file=answers)
    for line in sys.stdin:
        images_per_second(batches, WARM_UP_SECONDS)
        print(images_per_second(batches, float(line)), file=answers)
    # Several loaders hang or abort when the interpreter shuts down in mid-epoch.
    os._exit(0)
