"""Ends a loader in mid-epoch many times, each time in a forked interpreter: endings.py FOLDER COUNT WAY...

It prints how often each outcome came. PyTorch is imported only once, which is why these are forks.
"""

import collections
import gc
import os
import random
import signal
import sys
import threading
import time
import warnings

# PyTorch would import this, which complains at exit of objects that `gc.freeze` has kept.
sys.modules["triton"] = None

import torch  # noqa: E402
from torchvision import transforms as tv  # noqa: E402
from torchvision.datasets import ImageFolder  # noqa: E402

from dlfeed.torch import DataLoader  # noqa: E402

PATIENCE_SECONDS = 30


def busy(value):
    for _ in range(3):
        time.sleep(0.0005)
        sum(range(5000))
        torch.ones(99, 99).sum()
    return value


def make_loader(folder, turn):
    """By turns, no Python runs on the workers, or a step does, or a collate_fn does."""
    steps = tv.Compose([tv.Resize((90, 90)), tv.ToTensor(), *[busy] * (turn % 3 == 1)])
    collate_fn = busy if turn % 3 == 2 else None
    return DataLoader(ImageFolder(folder, steps), 4, sampler=iter(int, 1), num_workers=3, collate_fn=collate_fn)


def run_for(loader, seconds):
    batches, end = iter(loader), time.monotonic() + seconds
    batch = next(batches)
    while time.monotonic() < end:
        batch = next(batches)
    return batches, batch


def by_exit(loader, seconds):
    sys.kept = run_for(loader, seconds)
    sys.exit(0)


def by_exception(loader, seconds):
    batches = run_for(loader, seconds)
    sys.excepthook = lambda *_: None
    raise ValueError(batches)


def by_ctrl_c(loader, seconds):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.excepthook = lambda *_: None
    batches, _ = run_for(loader, 0)
    threading.Timer(seconds, os.kill, [os.getpid(), signal.SIGINT]).start()
    for _ in batches:
        pass


def by_collection(loader, seconds):
    cycle = [loader, run_for(loader, seconds)]
    cycle.append(cycle)
    del loader, cycle
    gc.collect()
    deadline = time.monotonic() + 10
    while "dlfeed-worker\n" in map(name_of_thread, os.listdir("/proc/self/task")):
        assert time.monotonic() < deadline
        time.sleep(0.005)


def name_of_thread(number):
    try:
        with open(f"/proc/self/task/{number}/comm") as file:
            return file.read()
    except OSError:
        return ""


def by_fork(loader, seconds):
    batches, _ = run_for(loader, seconds)
    if (child := os.fork()) == 0:
        signal.alarm(PATIENCE_SECONDS // 2)
        try:
            next(batches)
        except RuntimeError as error:
            sys.exit("fork" not in str(error))
        sys.exit(1)
    assert os.waitpid(child, 0)[1] == 0
    next(batches)


def by_daemon_thread(loader, seconds):
    threading.excepthook = lambda _: None
    batches, _ = run_for(loader, 0)
    threading.Thread(target=lambda: all(batches), daemon=True).start()
    time.sleep(seconds)


def main(folder, count, ways):
    warnings.simplefilter("ignore")
    gc.freeze()  # Otherwise each ending would spend most of its time in collecting PyTorch.
    for way in ways:
        outcomes = collections.Counter()
        for turn in range(count):
            if (child := os.fork()) == 0:
                signal.alarm(PATIENCE_SECONDS)
                globals()[f"by_{way}"](make_loader(folder, turn), random.Random(turn).uniform(0, 0.03))
                return
            outcomes[os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])] += 1
        print(way, dict(outcomes), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3:])
