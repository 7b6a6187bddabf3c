"""What the hooks know of the fetch that is running on this thread."""

import dataclasses
import threading
import weakref
from collections.abc import Callable
from typing import Any

import torch

from .._shared_file import Bytes
from .self_check import SelfCheck

# Gives the memory for a sample's tensor, or None to leave that to PyTorch.
AllocateRow = Callable[[tuple[int, ...], torch.dtype], torch.Tensor | None]


@dataclasses.dataclass
class ImageCounts:
    """What became of the images in some fetches."""

    deferred: int = 0
    # Of the deferred ones, those whose row starts were known, and all their bytes.
    remembered: int = 0
    bytes_read: int = 0
    # Files that another decoder got, by the reason.
    not_deferred: dict[str, int] = dataclasses.field(default_factory=dict)
    # Deferred images whose pixels Pillow needed, by the call that asked for them.
    left_to_pillow: dict[str, int] = dataclasses.field(default_factory=dict)
    # The time in dlfeed's decoder and kernels.
    seconds: float = 0

    def add(self, other: "ImageCounts") -> None:
        self.deferred += other.deferred
        self.remembered += other.remembered
        self.bytes_read += other.bytes_read
        self.seconds += other.seconds
        for reason, images in other.not_deferred.items():
            count(self.not_deferred, reason, images)
        for call, images in other.left_to_pillow.items():
            count(self.left_to_pillow, call, images)

    def as_stats(self) -> dict[str, Any]:
        reasons = {"not_deferred": dict(self.not_deferred), "left_to_pillow": dict(self.left_to_pillow)}
        return {"deferred": self.deferred} | reasons


def count(counts: dict[str, int], name: str, more: int = 1) -> None:
    counts[name] = counts.get(name, 0) + more


class Scope:
    """One fetch. `counts` and `warnings` are its results."""

    def __init__(self, self_check: SelfCheck, seek_table: Bytes, allocate_row: AllocateRow | None) -> None:
        self.self_check = self_check
        self.seek_table = seek_table
        self.allocate_row = allocate_row
        self.counts = ImageCounts()
        self.warnings: list[str] = []
        # Pillow's images that have been given a DeferredCore.
        self.images: list[weakref.ref[Any]] = []
        # The image whose `im` gives its DeferredCore at the moment, and not its pixels.
        self.recording: Any = None
        # Classes of steps that have been found to be torchvision's, unchanged.
        self.plain_classes: set[type] = set()

    def stop_deferring(self, library: str, work: str) -> None:
        """For a difference that the self-check has found."""
        if self.self_check.fail():
            self.warnings.append(
                f"dlfeed's pixels differ from those of this build of {library}, for {work}. The image has {library}'s, "
                "and no more images are deferred, so loading is slower from here on."
            )


class _ThisThread(threading.local):
    scope: Scope | None = None


this_thread = _ThisThread()
