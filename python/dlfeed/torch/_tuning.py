"""Trials of a DataLoader, for `dlfeed.tune`."""

import dataclasses
import time
import warnings
from collections.abc import Iterator
from typing import Any

import torch.utils.data

from ..errors import ArgumentError
from ._data_loader import DataLoader
from ._generators import globals_kept

_TRIALS_IN_TIME = 25
# Without workers, these would be refused.
_NEED_WORKERS = ("prefetch_factor", "persistent_workers", "timeout", "multiprocessing_context")


@dataclasses.dataclass
class Trial:
    """`length` and each batch's wait are in seconds. `seconds` is the workers' time by stage."""

    samples: int
    length: float
    waits: list[float]
    seconds: dict[str, float]
    bytes_read: int
    memory_bytes: int


def _endless(loader: DataLoader[Any]) -> Iterator[Any]:
    while True:
        is_empty = True
        for batch in loader:
            is_empty = False
            yield batch
        if is_empty:
            raise ArgumentError("The loader gives no batch, so there is nothing to tune.")


class Trials:
    """Each trial has a loader of its own. `images` says what became of the images in the latest."""

    def __init__(self, dataset: Any, options: dict[str, Any], step: float, seconds: float) -> None:
        self._dataset, self._options = dataset, options
        self._step, self._least = step, seconds / _TRIALS_IN_TIME
        self.images: dict[str, Any] | None = None
        self.interruptions: list[BaseException] = []
        # The loader before holds the shared memory, so that the next one finds it ready.
        self._previous: DataLoader[Any] | None = None

    def __call__(self, batch_size: int, num_workers: int) -> Trial | None:
        """None after Ctrl-C."""
        try:
            with globals_kept(), warnings.catch_warnings():
                warnings.filterwarnings(
                    "ignore", "This DataLoader will create"
                )  # More than the CPUs are tried on purpose.
                return self._run(self._loader_for(batch_size, num_workers))
        except KeyboardInterrupt as interruption:
            self.interruptions.append(interruption)
            return None

    def _loader_for(self, batch_size: int, num_workers: int) -> DataLoader[Any]:
        options = {name: value for name, value in self._options.items() if num_workers or name not in _NEED_WORKERS}
        if "batch_sampler" not in options:
            options["batch_size"] = batch_size
        if not isinstance(self._dataset, torch.utils.data.IterableDataset) and not options.keys() & {
            "sampler",
            "batch_sampler",
        }:
            options.setdefault("shuffle", True)
        # A small dataset ends within a trial, and starting processes is not what is measured.
        options |= {"num_workers": num_workers, "persistent_workers": num_workers > 0, "split_sampler": False}
        return DataLoader(self._dataset, **options)

    def _run(self, loader: DataLoader[Any]) -> Trial:
        batches, workers = _endless(loader), max(loader.num_workers, 1)
        try:
            # The warm-up takes what the workers make while they start. They deliver in turn, so only whole rounds
            # count.
            for _ in range(2 * workers):
                next(batches)
            before, waits, start = loader.stats(), list[float](), time.perf_counter()
            while len(waits) % workers != 0 or len(waits) < 2 or time.perf_counter() - start < self._least:
                time.sleep(self._step)
                asked = time.perf_counter()
                next(batches)
                waits.append(time.perf_counter() - asked)
            length, after = time.perf_counter() - start, loader.stats()
            self.images = after.get("images")
            seconds = {stage: max(total - before["seconds"][stage], 0) for stage, total in after["seconds"].items()}
            counts = {name: after[name] - before[name] for name in ("samples", "bytes_read")}
            return Trial(counts["samples"], length, waits, seconds, counts["bytes_read"], after["memory_bytes"])
        finally:
            batches.close()  # type: ignore[attr-defined]
            loader._iterator = None
            self._previous = None if loader.native else loader
            if loader.native:
                loader.close()
