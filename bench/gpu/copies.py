"""How fast a batch reaches the GPU from each kind of memory, against what the link can carry."""

import statistics
import subprocess
import time

import torch

import dlfeed
from bench.gpu.feeds import native_steps
from bench.gpu.setup import Setup, table

COPIES = 21
# What one lane of PCI Express carries in one direction, by its generation.
GB_A_SECOND = {3: 0.985, 4: 1.969, 5: 3.938, 6: 7.563}


def link_speed(generation_and_width: str) -> float | None:
    """In GB/s, from what nvidia-smi prints, such as "4, 16". None if that names no link that is known here."""
    try:
        generation, width = map(int, generation_and_width.split(","))
        return GB_A_SECOND[generation] * width
    except (ValueError, KeyError):
        return None


def query_link() -> str:
    """An idle link drops to a lower generation, so this is asked just after the copies."""
    gpu = f"--id=GPU-{torch.cuda.get_device_properties(0).uuid}"
    command = ["nvidia-smi", gpu, "--query-gpu=pcie.link.gen.current,pcie.link.width.current", "--format=csv,noheader"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout
    except OSError:
        return ""


def first_batch(setup: Setup, pin_memory: bool) -> torch.Tensor:
    options = {"transforms": {"image": native_steps()}, "pin_memory": pin_memory}
    with dlfeed.Loader(dlfeed.open(setup.lmdb), setup.batch_size, **options) as loader:  # type: ignore[arg-type]
        return torch.from_numpy(next(iter(loader))["image"])


def time_copy(batch: torch.Tensor, to: torch.Tensor) -> tuple[float, float]:
    """The seconds for which the trainer is blocked, and those until the copy has ended."""
    start = time.perf_counter()
    to.copy_(batch, non_blocking=True)
    blocked = time.perf_counter() - start
    if to.is_cuda:
        torch.cuda.synchronize()
    return blocked, time.perf_counter() - start


def run(setup: Setup) -> bool:
    pageable = first_batch(setup, pin_memory=False)
    batches = {
        "Pageable": pageable,
        "Pinned by dlfeed": first_batch(setup, pin_memory=True),
        "Pinned by PyTorch": pageable.pin_memory() if setup.has_gpu else pageable.clone(),
    }
    to = torch.empty_like(pageable, device=setup.device)
    rounds = [[time_copy(batch, to) for batch in batches.values()] for _ in range(COPIES)]
    link = link_speed(query_link()) if setup.has_gpu else None

    rows = []
    for name, times in zip(batches, zip(*rounds, strict=True), strict=True):
        blocked, whole = map(statistics.median, zip(*times, strict=True))
        speed = pageable.nbytes / whole / 1e9
        rows.append([name, f"{speed:.1f}", f"{speed / link:.0%}" if link else "", f"{1000 * blocked:.2f}"])
    print(f"A batch of {pageable.nbytes / 1e6:.0f} MB; medians of {COPIES} alternating rounds.", end=" ")
    print(f"The link carries {link:.1f} GB/s." if link else "The link's speed is not known.", end="\n\n")
    print(table(["Memory", "GB/s", "Of the link", "Trainer blocked, ms"], rows))
    return True
