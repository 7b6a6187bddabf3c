"""The shared memory of one worker, and the table of its slots."""

from typing import Any, NamedTuple

import numpy as np

from .._shared_file import Bytes, SharedFile

# The states of a slot. Only the side that is named may change each, so there is no lock.
EMPTY = 0  # The worker's. It has no pages.
FREE = 1  # The worker's.
TAKEN = 2  # The worker's, and in use there.
SENT = 3  # The trainer's.
STALE = 4  # The trainer's, to be emptied. It has not been needed for long.

_MOST_SLOTS = 1 << 15
_COLUMNS = 4
# A multiple of every page size.
ALIGNMENT = 1 << 16
_TABLE_BYTES = ALIGNMENT + _MOST_SLOTS * _COLUMNS * 8


class Packed(NamedTuple):
    """A batch on its way. `buffers` has the slot and the size of each buffer that the pickle leaves out."""

    pickled: bytes
    buffers: list[tuple[int, int]]
    number: int


class Channel:
    """A slot keeps its offset and its capacity for good, so the trainer maps and pins it once. The table outlives the
    worker, and the one that follows it in the next epoch goes on with it."""

    def __init__(self, file: SharedFile | None = None) -> None:
        self._file = file or SharedFile()
        if file is None:
            self._file.grow_to(_TABLE_BYTES)
        words = self._file.map(0, _TABLE_BYTES).view(np.int64)
        # The number of slots, and that of the batches packed so far.
        self._counts = words[:2]
        columns = words[ALIGNMENT // 8 :].reshape(_COLUMNS, _MOST_SLOTS)
        self.offsets, self.capacities, self.states, self.batch_numbers = columns

    @property
    def slots(self) -> int:
        return int(self._counts[0])

    @property
    def batch_number(self) -> int:
        return int(self._counts[1])

    def count_batch(self) -> None:
        self._counts[1] += 1

    def slots_in(self, state: int) -> list[int]:
        slots: list[int] = np.flatnonzero(self.states[: self.slots] == state).tolist()
        return slots

    def add_slot(self, capacity: int) -> int | None:
        """None where the table is full, or the process may not have a larger file."""
        slot = self.slots
        if slot == _MOST_SLOTS:
            return None
        offset = int(self.offsets[slot - 1] + self.capacities[slot - 1]) if slot else _TABLE_BYTES
        try:
            self._file.grow_to(offset + capacity)
        except OSError:
            return None
        self.offsets[slot], self.capacities[slot] = offset, capacity
        self._counts[0] += 1
        return slot

    def map(self, slot: int) -> Bytes:
        return self._file.map(int(self.offsets[slot]), int(self.capacities[slot]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Channel, (self._file,)


def lease_of(mapping: Bytes) -> Bytes:
    """An array on the same memory that every view of it keeps alive. So a weak reference to it tells whether the memory
    is in use. A plain slice would not do: NumPy lets its views refer to `mapping` itself."""
    return np.frombuffer(mapping.data, np.uint8)
