"""The set-up of a process that does nothing but load data."""

import gc
import time

from .. import _core

# Quick batches are small, and not worth a system call each.
_SHORTEST_IDLE_SECONDS = 0.02


def set_up_worker() -> None:
    _core.keep_freed_memory()
    # The collector would go through all of PyTorch's objects again and again, and so also copy their pages after a
    # fork.
    gc.freeze()


class HeapTrimmer:
    """A worker keeps freed memory only while it is what the trainer waits for. One that has time to spare gives it back
    after each batch, as PyTorch's workers do."""

    def __init__(self) -> None:
        self._latest_end = time.perf_counter()

    def after_batch(self, start: float) -> None:
        busy, idle = time.perf_counter() - start, start - self._latest_end
        if idle > max(busy / 2, _SHORTEST_IDLE_SECONDS):
            _core.release_freed_memory()
        self._latest_end = time.perf_counter()
