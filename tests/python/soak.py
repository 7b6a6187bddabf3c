"""Runs random jobs for a long time, with breaks, resumes, kept batches and faults, on files, on S3 and on the exact
path, and checks every batch. It fails at the first difference, and if threads, descriptors or memory grow. SIGTERM ends
it early, with its figures.

    LD_PRELOAD=build/python/tests/libfaults.so build/venv/bin/python tests/python/soak.py --seconds 3600
"""

import argparse
import collections
import contextlib
import ctypes
import errno
import gc
import json
import os
import random
import shutil
import signal
import statistics
import sys
import tempfile
import threading
import time
import warnings
from pathlib import Path

import numpy as np
import torch
from faults import Faults
from soak_exact import ExactJobs
from soak_jobs import Job
from soak_sources import SOURCES, write_sources
from soak_store import faulty_store
from soak_trainer import END, Trainer, digest

import dlfeed
from dlfeed.torch import DataLoader

FAULTS = [
    {},
    {},
    {"delay_microseconds": 300},
    {"delay_microseconds": 2000},
    {"bytes_a_second": 20_000_000},
    {"most_bytes": 1500},
    {"is_stale": 1},
    {"failures": 3, "code": errno.EIO},
    {"failures": 3, "code": errno.ETIMEDOUT, "delay_microseconds": 500},
    {"failures": 1, "code": errno.EACCES},
]
EXPECTED_WARNINGS = "Skipped|.* is compressed as a whole|.* Shuffled reading decompresses|This DataLoader will"
MOST_KEPT = 24
# One loader lives through the whole soak, since closing would free what a loader leaks.
LASTING = {"num_workers": 3, "io_depth": 4}
MOST_GROWTH_MB = {"heap_mb": 2, "resident_mb": 32, "exact_workers_mb": 32, "descriptors": 8}
# A longer gap between two batches means that the process was stopped, and does not count.
LONGEST_GAP_SECONDS = 5


class HeapFigures(ctypes.Structure):
    """glibc's `struct mallinfo2`."""

    _fields_ = [
        (name, ctypes.c_size_t)
        for name in "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost".split()  # noqa: SIM905
    ]


mallinfo2 = ctypes.CFUNCTYPE(HeapFigures)(("mallinfo2", ctypes.CDLL(None)))


def open_descriptors():
    """Without sockets, because the connections to S3 are kept for later."""
    targets = []
    for name in os.listdir("/proc/self/fd"):
        with contextlib.suppress(FileNotFoundError):
            targets.append(os.readlink(f"/proc/self/fd/{name}"))
    return sum(not target.startswith("socket:") for target in targets)


def census(most_threads):
    """Threads that were left behind in a read get some time to end."""
    gc.collect()
    for _ in range(3000):
        if (threads := len(os.listdir("/proc/self/task"))) <= most_threads:
            break
        time.sleep(0.01)
    assert threads <= most_threads, f"There are {threads} threads, where {most_threads} can be in use."
    heap = mallinfo2()
    return {
        "threads": threads,
        "descriptors": open_descriptors(),
        "heap_mb": round((heap.uordblks + heap.hblkhd) / 1e6, 2),
        "resident_mb": round(int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6, 1),
    }


class Soak:
    def __init__(self, root, store, seed, cores):
        self.rng = random.Random(seed)
        self.counts = collections.Counter()
        self.seconds = 0
        self._root, self._cores = root, cores
        write_sources(root / "clean")
        shutil.copytree(root / "clean", root / "faulty")
        self._clean = {source: source.open(root / "clean", seek_memory=0) for source in SOURCES}
        self._faulty = {source: source.open(root / "faulty") for source in SOURCES}
        self._store = store
        self._faults = Faults.of_process().start(root / "faulty")
        self._errors_due = 0
        self._kept = []
        self._last_time, self._first_cpu_time = time.monotonic(), time.process_time()

    @property
    def cpu_seconds(self):
        return time.process_time() - self._first_cpu_time

    def clean_dataset(self, source):
        return self._clean[source]

    def dataset(self, source):
        """One that has been open all along, or a new one, perhaps in S3, or with a cache that fills up or does not."""
        if self.rng.random() < 0.5:
            return self._faulty[source]
        self.counts["opens"] += 1
        size = self.rng.choice([None, None, "200kB", "50MB"])
        cache = {"cache_dir": self._root / f"cache-{size}", "cache_size": size} if size else {}
        if self.rng.random() < 0.4:
            self.counts["opens in S3"] += 1
            return source.open("s3://clean", storage_options=self._store, **cache)
        return source.open(self._root / "faulty", **cache)

    def change_faults(self):
        fault = self.rng.choice(FAULTS)
        self.counts["faults"] += bool(fault)
        self._errors_due += fault.get("code") == errno.EACCES
        self._faults.start(self._root / "faulty", **fault)

    def end_refusals(self):
        """For the trainer's own reads, as in opening, which a refusal would rightly fail."""
        if self._faults.code == errno.EACCES:
            self._faults.failures = 0

    def accept(self, error, in_place_of):
        """Only a refusal may reach the trainer. Every other fault passes."""
        assert in_place_of != END, error
        assert os.strerror(errno.EACCES) in str(error), error
        self.counts["I/O errors"] += 1
        assert self.counts["I/O errors"] <= self._errors_due, error

    @contextlib.contextmanager
    def hung(self):
        self._faults.is_hung = 1
        try:
            yield
        finally:
            self._faults.is_hung = 0

    def keep(self, value):
        self.counts["kept batches"] += 1
        self._kept.append((value, digest(value)))
        self.check_kept(MOST_KEPT)

    def check_kept(self, most):
        while len(self._kept) > most:
            value, then = self._kept.pop(self.rng.randrange(len(self._kept)))
            assert digest(value) == then, "A batch has changed while the trainer kept it."

    def pace(self):
        """Keeps the time, and the use of the CPUs to what was asked."""
        now = time.monotonic()
        self.seconds += now - self._last_time if now - self._last_time < LONGEST_GAP_SECONDS else 0
        self._last_time = now
        if self._cores and (ahead := self.cpu_seconds / self._cores - self.seconds) > 0.05:
            time.sleep(min(ahead, 0.5))

    def close(self):
        self.check_kept(0)
        self._faults.stop()
        self._clean = self._faulty = None

    def run_jobs(self, lasting):
        """One on each source."""
        for source in self.rng.sample(SOURCES, len(SOURCES)):
            trainer = Trainer(self, Job.draw(self.rng, source))
            trainer.train(self.rng.choice([3, 20, 60]))
            trainer.finish()
            lasting.train(6)
        self.check_kept(0)
        for cache in self._root.glob("cache-*"):
            shutil.rmtree(cache, ignore_errors=True)


def spread(censuses):
    return {name: [f(each[name] for each in censuses) for f in (min, statistics.median, max)] for name in censuses[0]}


def run(root, store, seconds, seed, cores):
    """Returns the figures. Those of resources are the least, the median and the most."""
    # These start the threads and open the descriptors that stay for the whole process.
    (root / "first").mkdir()
    np.save(root / "first/numbers.npy", np.arange(4))
    list(DataLoader(dlfeed.open("s3://first/numbers.npy", storage_options=store), native=False, num_workers=1))
    before = census(sys.maxsize)
    soak, censuses = Soak(root, store, seed, cores), []
    exact = ExactJobs(soak, root / "clean")
    most_threads = census(sys.maxsize)["threads"] + sum(LASTING.values())
    lasting = Trainer(soak, Job.lasting(), **LASTING)
    stopped = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopped.set())
    while not censuses or (soak.seconds < seconds and not stopped.is_set()):
        exact.run_round()
        soak.run_jobs(lasting)
        censuses.append(census(most_threads) | {"exact_workers_mb": exact.workers_mb()})
        print(f"{soak.seconds:.0f} s, {soak.counts['batches']} batches: {censuses[-1]}", file=sys.stderr)
    lasting.finish()
    del lasting
    exact.close()
    soak.close()
    after = census(before["threads"])

    # The first tenth fills the caches.
    tenth = max(len(censuses) // 10, 1)
    early, late = spread(censuses[tenth : 2 * tenth] or censuses), spread(censuses[-tenth:])
    figures = {
        "seconds": round(soak.seconds),
        "cpu_seconds": round(soak.cpu_seconds),
        **dict(sorted(soak.counts.items())),
    }
    figures |= {"before": before, "second tenth": early, "last tenth": late, "after": after}
    assert after["descriptors"] == before["descriptors"], figures
    assert all(late[name][1] - early[name][1] <= most for name, most in MOST_GROWTH_MB.items()), figures
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=3600)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cores", type=float, help="sleep so as to use no more CPU time than that, such as 0.5")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", EXPECTED_WARNINGS)
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder, faulty_store(folder) as store:
        figures = run(Path(folder), store, arguments.seconds, arguments.seed, arguments.cores)
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
