"""Trains torchvision's models on a GPU, in bfloat16 and channels-last, with each loader in turn.

It runs in the environment of scripts/test.sh: build/venv/bin/python -m bench.training FOLDER
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torchvision

from bench.loaders.__main__ import cpu_model, prepare_data
from bench.training.feeds import BATCH_SIZE, FEEDS, Feed

Step = Callable[[torch.Tensor, torch.Tensor], None]


def training_step(model_name: str) -> Step:
    model = torchvision.models.get_model(model_name).to("cuda", memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9, fused=True)

    def step(images: torch.Tensor, labels: torch.Tensor) -> None:
        with torch.autocast("cuda", torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(images.to(memory_format=torch.channels_last)), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return step


def images_per_second(feed: Feed, step: Step, workers: int, steps: int) -> float:
    # What a loader has prefetched while the others ran must not count.
    for _ in range(3 * workers):
        next(feed)
    step(*next(feed))
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(steps):
        step(*next(feed))
    torch.cuda.synchronize()
    return steps * BATCH_SIZE / (time.perf_counter() - start)


def wait_until_idle() -> None:
    """Until the loader that ran last has filled its queue, and takes no more CPU time from the next."""

    def busy_ticks() -> int:
        user, _, system = Path("/proc/stat").read_text().split()[1:4]
        return int(user) + int(system)

    for _ in range(50):
        before = busy_ticks()
        time.sleep(0.1)
        if busy_ticks() - before < 5:
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="class folders of JPEGs")
    parser.add_argument("--models", nargs="+", default=["resnet18", "resnet50"])
    parser.add_argument("--workers", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=32, help="in a round; best a multiple of the workers")
    parser.add_argument("--only", nargs="+", choices=FEEDS, default=list(FEEDS))
    options = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("There is no GPU, so there is nothing to measure.")
    prepare_data(options.folder.resolve(), 4000, need_lmdb=True)
    torch.backends.cudnn.benchmark = True

    steps = {model: training_step(model) for model in options.models}
    feeds = {name: FEEDS[name](options.workers) for name in options.only}
    rates: dict[tuple[str, str], list[float]] = {(name, model): [] for name in feeds for model in steps}
    for _ in range(options.rounds):
        for name, feed in feeds.items():
            for model, step in steps.items():
                rates[name, model].append(images_per_second(feed, step, options.workers, options.steps))
            wait_until_idle()

    print(f"{torch.cuda.get_device_name()}, {options.workers} workers on {cpu_model()}, PyTorch {torch.__version__}")
    print(f"| Images/s | {' | '.join(steps)} |\n|---|{'--:|' * len(steps)}")
    for name in feeds:
        print(f"| {name} | {' | '.join(f'{statistics.median(rates[name, model]):,.0f}' for model in steps)} |")


if __name__ == "__main__":
    main()
