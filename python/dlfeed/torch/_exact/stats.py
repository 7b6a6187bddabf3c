"""The stats of the exact path, under the keys of the native one."""

import dataclasses
from typing import Any

from .._deferred import ImageCounts
from .fetcher import Fetched


@dataclasses.dataclass
class Totals:
    """Sums over all batches that have been delivered."""

    samples: int = 0
    batches: int = 0
    skipped: int = 0
    images: ImageCounts = dataclasses.field(default_factory=ImageCounts)
    # In seconds: the workers' time in fetches, the trainer's in iterations, and the part of that in which it waited.
    fetching: float = 0
    iterating: float = 0
    waiting: float = 0

    def add(self, fetched: Fetched) -> None:
        self.samples += fetched.samples
        self.batches += 1
        self.skipped += fetched.skipped
        self.fetching += fetched.seconds
        if fetched.images is not None:
            self.images.add(fetched.images)

    def as_stats(self, workers: int, prefetch: int, is_pinned: bool, batch_bytes: int) -> dict[str, Any]:
        images = self.images
        wait_fraction = min(self.waiting / self.iterating, 1.0) if self.iterating else 0.0
        seconds = {
            "storage": 0.0,
            "reading": 0.0,
            "steps": images.seconds,
            "callables": max(self.fetching - images.seconds, 0.0),
            "gil": 0.0,
            "idle": max(workers * self.iterating - self.fetching, 0.0),
        }
        return {
            "samples": self.samples,
            "batches": self.batches,
            "skipped": self.skipped,
            "bytes_read": images.bytes_read,
            "samples_per_second": self.samples / self.iterating if self.iterating else 0.0,
            "wait_fraction": wait_fraction,
            "seconds": seconds,
            "samples_made": self.samples,
            "samples_fetched": self.samples,
            "bottleneck": "trainer" if wait_fraction < 0.1 else "cpu",
            "num_workers": workers,
            "io_depth": 0,
            "pinned": is_pinned,
            "memory_bytes": batch_bytes,
            "memory": {"batch_bytes": batch_bytes, "scratch_bytes": 0, "read_ahead_bytes": 0, "chunk_cache_bytes": 0},
            "prefetch": prefetch,
            "active_workers": workers,
            "cache": None,
            "requests": None,
            "jpeg": {
                "indexed": 0,
                "remembered": images.remembered,
                "scanned": images.deferred - images.remembered,
                "libjpeg": 0,
            },
            "slow_images": None,
            "gpu": None,
            "images": images.as_stats(),
        }
