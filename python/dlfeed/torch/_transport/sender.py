"""The worker's end of a channel."""

import math
import pickle
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from .._shared_file import Bytes
from . import pickling
from .channel import ALIGNMENT, EMPTY, FREE, SENT, STALE, TAKEN, Channel, Packed, lease_of

# Smaller buffers travel inside the pickle.
SMALLEST_SHARED = 1 << 15


def _capacity_for(size: int) -> int:
    """Up to an eighth more, so that batches of nearly the same size fit each other's slots."""
    step = max(1 << max(size.bit_length() - 4, 0), ALIGNMENT)
    return -(-size // step) * step


def tensor_on(memory: Bytes, shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    return torch.frombuffer(memory, dtype=dtype).resize_(*shape)


class Sender:
    def __init__(self, channel: Channel, stale_after: int = 32) -> None:
        """A slot that `stale_after` batches in a row have not needed gives its memory back."""
        self._channel = channel
        self._stale_after = stale_after
        self._mappings: dict[int, Bytes] = {}
        # The slots that are TAKEN, with their leases; and the same slots by their addresses.
        self._leases: dict[int, weakref.ref[Bytes]] = {}
        self._slot_at: dict[int, int] = {}
        # Whether the user's code has ever kept memory from `allocate` beyond its batch.
        self.was_memory_kept = False

    def allocate(self, size: int) -> Bytes | None:
        """Memory that is sent with no copy if a tensor or an array that starts there is in the batch. None if there is
        no slot for it."""
        slot = self._take_slot(size)
        if slot is None:
            return None
        if slot not in self._mappings:
            self._mappings[slot] = self._channel.map(slot)
        lease = lease_of(self._mappings[slot])
        self._leases[slot] = weakref.ref(lease)
        self._slot_at[lease.ctypes.data] = slot
        return lease[:size]

    def allocate_tensor(self, shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor | None:
        """None also for one that is small enough to travel inside the pickle."""
        size = math.prod(shape) * dtype.itemsize
        memory = self.allocate(size) if size >= SMALLEST_SHARED else None
        return None if memory is None else tensor_on(memory, shape, dtype)

    def pack(self, batch: Any) -> Packed:
        """Drop the batch next, and then call `seal`."""
        buffers: list[tuple[int, int]] = []

        def is_in_band(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes < SMALLEST_SHARED:
                return True
            data = np.frombuffer(buffer.raw(), np.uint8)
            slot = self._slot_at.get(data.ctypes.data)
            if slot is None and (slot := self._copy_to_slot(data)) is None:
                return True
            buffers.append((slot, len(data)))
            return False

        return Packed(pickling.dumps(batch, is_in_band), buffers, self._channel.batch_number)

    def seal(self, packed: Packed) -> Packed:
        """Hands the batch's slots to the trainer. One that this process still refers to, as a dataset with a cache
        would, stays here, and a copy goes in its place."""
        channel = self._channel
        for position, (slot, size) in enumerate(packed.buffers):
            if (kept := self._leases[slot]()) is not None:
                self.was_memory_kept = True
                if (copy := self._copy_to_slot(kept[:size])) is None:
                    raise MemoryError("A worker has no shared memory left for a batch.")
                packed.buffers[position] = (copy, size)
        sent = {slot for slot, _ in packed.buffers}
        for slot in [slot for slot, lease in self._leases.items() if lease() is None]:
            del self._leases[slot], self._slot_at[self._mappings[slot].ctypes.data]
            channel.batch_numbers[slot] = packed.number
            channel.states[slot] = SENT if slot in sent else FREE
        self.was_memory_kept |= bool(self._leases)
        channel.count_batch()
        if packed.number % self._stale_after == 0:
            self._mark_stale_slots()
        return packed

    def _copy_to_slot(self, data: Bytes) -> int | None:
        memory = self.allocate(len(data))
        if memory is None:
            return None
        memory[:] = data
        return self._slot_at[memory.ctypes.data]

    def _take_slot(self, size: int) -> int | None:
        """The slot that was used last among those that fit, so that any surplus goes stale."""
        channel, wanted = self._channel, _capacity_for(size)
        capacities, states = channel.capacities[: channel.slots], channel.states[: channel.slots]
        fitting = np.flatnonzero((states <= FREE) & (capacities >= size) & (capacities <= 2 * wanted))
        if len(fitting):
            slot: int | None = int(
                fitting[np.argmax(np.where(states[fitting] == EMPTY, -1, channel.batch_numbers[fitting]))]
            )
        else:
            slot = channel.add_slot(wanted)
        if slot is not None:
            # The trainer reads the number once it sees SENT. Set this early, it is right on any CPU's order of stores.
            channel.states[slot], channel.batch_numbers[slot] = TAKEN, channel.batch_number
        return slot

    def _mark_stale_slots(self) -> None:
        channel = self._channel
        for slot in channel.slots_in(FREE):
            if channel.batch_number - channel.batch_numbers[slot] > self._stale_after:
                self._mappings.pop(slot, None)
                channel.states[slot] = STALE
