"""Batch memory that is PyTorch's own."""

import sys
import weakref
from collections.abc import Sequence

import torch

from .. import _core

# Smaller pieces come from the heap with no page faults, so keeping them would gain nothing.
_SMALLEST_POOLED = 1 << 16


def _tensor_on(storage: torch.UntypedStorage, dtype: torch.dtype, *layout: int | Sequence[int]) -> torch.Tensor:
    return torch.empty(0, dtype=dtype, device="cpu").set_(storage, *layout)


class _PooledStorage:
    """A storage that is reused once nothing else refers to it."""

    def __init__(self, size: int) -> None:
        self.storage = torch.empty(size, dtype=torch.uint8, device="cpu").untyped_storage()
        self.size = size
        self._address = self.storage.data_ptr()
        self._users_when_idle = self._users()
        _core.advise_huge_pages(self._address, size)

    def _users(self) -> tuple[int, int]:
        """Tensors and views count in the first, and holders of the storage's Python object in the second."""
        return torch._C._storage_Use_Count(self.storage._cdata), sys.getrefcount(self.storage)

    def is_idle(self) -> bool:
        return self._users() == self._users_when_idle

    def has_moved(self) -> bool:
        """Whether `share_memory_` or `resize_` has given the storage other memory, which must not be reused."""
        return self.storage.data_ptr() != self._address or self.storage.nbytes() != self.size


class TensorAllocator:
    """Gives the loader a tensor to fill for each field of each batch. It serves the trainer's thread.

    PyTorch has a pool of its own for pinned memory, and only that knows when a queued copy has ended, so pinned tensors
    are always asked for anew. Ordinary memory would be mapped and faulted in anew each time, so it is kept here. A copy
    from it has read all of it before the call returns.
    """

    def __init__(self) -> None:
        self.pins = False
        self._pool: list[_PooledStorage] = []
        # Not a WeakValueDictionary: Python drops a Ctrl-C that comes during its callbacks.
        self._in_use: dict[int, weakref.ref[torch.Tensor]] = {}
        self.most_spare = 4

    def take(self, size: int) -> torch.Tensor:
        if self.pins or size < _SMALLEST_POOLED:
            tensor = torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=self.pins)
        else:
            tensor = _tensor_on(self._idle_storage(size), torch.uint8)
        self._in_use = {address: in_use for address, in_use in self._in_use.items() if in_use() is not None}
        self._in_use[tensor.data_ptr()] = weakref.ref(tensor)
        return tensor

    def view(self, address: int, dtype: str, shape: Sequence[int], strides: Sequence[int]) -> torch.Tensor:
        """A tensor on the memory at `address`, which came from `take` and which the loader still holds."""
        in_use = self._in_use[address]()
        assert in_use is not None
        return _tensor_on(in_use.untyped_storage(), getattr(torch, dtype), 0, shape, strides)

    def pooled_bytes(self) -> int:
        return sum(pooled.size for pooled in self._pool)

    def close(self) -> None:
        self._pool = []

    def _idle_storage(self, size: int) -> torch.UntypedStorage:
        pooled = [each for each in self._pool if not each.has_moved()]
        idle = [each for each in pooled if each.is_idle()]
        chosen = next((each for each in idle if size <= each.size <= 2 * size), None) or _PooledStorage(size)
        # The pool is ordered from the least recently used.
        too_many = [each for each in idle if each is not chosen][: -self.most_spare]
        self._pool = [*(each for each in pooled if each is not chosen and each not in too_many), chosen]
        return chosen.storage
