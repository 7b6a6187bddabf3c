"""Memory that the trainer shares with its worker processes."""

import os
import weakref
from multiprocessing import reduction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core

Bytes = NDArray[np.uint8]


class SharedFile:
    """A file in memory with no name. It takes no room in `/dev/shm`, and ends with the last process that has it,
    however that ends. Only pages that are written take memory. A worker inherits it, or gets it pickled while it is
    spawned."""

    def __init__(self, descriptor: int | None = None) -> None:
        self._descriptor = _core.create_shared_file() if descriptor is None else descriptor
        weakref.finalize(self, os.close, self._descriptor).atexit = False

    def grow_to(self, size: int) -> None:
        os.ftruncate(self._descriptor, size)

    def map(self, offset: int, size: int) -> Bytes:
        """`offset` is a multiple of the page size. The mapping lasts as long as the array."""
        return _core.map_shared(self._descriptor, offset, size)

    def __reduce__(self) -> tuple[Any, ...]:
        return _inherited, (reduction.DupFd(self._descriptor),)


def _inherited(duplicate: Any) -> SharedFile:
    return SharedFile(duplicate.detach())
