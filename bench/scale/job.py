"""One measurement, in a process of its own. It prints CPU seconds and peak bytes as JSON.

job.py load SOURCE  |  job.py convert SOURCE DEST
"""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Cost = tuple[float, int]


def memory(name: str) -> int:
    return 1024 * int(Path("/proc/self/status").read_text().partition(f"{name}:")[2].split()[0])


def load(source: str) -> dict[str, Cost]:
    """Memory counts from before the opening, so that of an epoch includes the open dataset."""
    import dlfeed  # A child's peak starts at its parent's, so converting must do without.

    def measure(work: Callable[[], Any]) -> tuple[Any, Cost]:
        Path("/proc/self/clear_refs").write_text("5")
        start = time.process_time()
        return work(), (time.process_time() - start, memory("VmHWM") - at_start)

    def run_epoch() -> int:
        steps = {"image": [dlfeed.transforms.RandomResizedCrop(8 if len(dataset) > 500 else 224)]}
        options: dict[str, Any] = {"transforms": steps} if "image" in dataset.fields else {}
        with dlfeed.Loader(dataset, 64, shuffle=True, num_workers=2, **options) as loader:
            return sum(len(next(iter(batch.values()))) for batch in loader)

    at_start = memory("VmRSS")
    dataset, opening = measure(lambda: dlfeed.open(source))
    samples, epoch = measure(run_epoch)
    if samples != len(dataset):
        sys.exit(f"An epoch of {source} had {samples} samples, not {len(dataset)}.")
    return {"open": opening, "epoch": epoch}


def convert(source: str, destination: str) -> dict[str, Cost]:
    subprocess.run(["dl-convert", "-j", "2", "--overwrite", source, destination], check=True, stdout=subprocess.DEVNULL)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return {"convert": (usage.ru_utime + usage.ru_stime, 1024 * usage.ru_maxrss)}


if __name__ == "__main__":
    print(json.dumps(load(*sys.argv[2:]) if sys.argv[1] == "load" else convert(*sys.argv[2:])))
