"""The trainer's end of a channel."""

import os
import pickle
import threading
import weakref
from typing import Any

from ... import _core
from .._shared_file import Bytes
from . import pinning
from .channel import EMPTY, FREE, SENT, STALE, Channel, Packed, lease_of

# Before a pinned slot is reused, all queued copies must have ended. That stalls the GPU, so it is done once for the
# slots of this many batches of a worker.
_BATCHES_FOR_EACH_WAIT = 2


class Receiver:
    """It serves one thread at a time."""

    def __init__(self) -> None:
        self.channel = Channel()
        self._process = os.getpid()
        self._user: weakref.ref[Any] | None = None
        self._mappings: dict[int, Bytes] = {}
        self._pinned: set[int] = set()
        # Not callbacks: Python drops a Ctrl-C that comes during one.
        self._leases: dict[int, weakref.ref[Bytes]] = {}
        self._latest_batch = -1

    def unpack(self, packed: Packed, pins: bool = False) -> Any:
        leases = {}
        for slot in dict(packed.buffers):
            mapping = self._mapping_of(slot)
            if pins and slot not in self._pinned and pinning.pin(mapping):
                self._pinned.add(slot)
            leases[slot] = lease_of(mapping)
            self._leases[slot] = weakref.ref(leases[slot])
        self.pass_over(packed)
        return pickle.loads(packed.pickled, buffers=[leases[slot][:size] for slot, size in packed.buffers])

    def pass_over(self, packed: Packed) -> None:
        """Notes that the batch has arrived, and so have all before it."""
        self._latest_batch = packed.number

    def free_unused(self) -> None:
        """Gives the worker the slots that nothing refers to any more, also those of batches that were passed over."""
        channel = self.channel
        if channel.slots == 0:
            return
        unused = [slot for slot in channel.slots_in(SENT) if self._has_arrived(slot) and not self._is_leased(slot)]
        pinned = [slot for slot in unused if slot in self._pinned]
        if len(set(channel.batch_numbers[pinned].tolist())) >= _BATCHES_FOR_EACH_WAIT:
            pinning.wait_for_copies()
        else:
            unused = [slot for slot in unused if slot not in self._pinned]
        channel.states[unused] = FREE
        for slot in channel.slots_in(STALE):
            self._empty(slot)

    def bytes_held(self) -> int:
        channel = self.channel
        return int(channel.capacities[: channel.slots][channel.states[: channel.slots] != EMPTY].sum())

    def is_idle(self) -> bool:
        return self._process == os.getpid() and (self._user is None or self._user() is None)

    def assign(self, user: object) -> None:
        """The worker before has ended, so all slots that the trainer does not hold are free."""
        self._user = weakref.ref(user)
        if self._pinned:
            pinning.wait_for_copies()
        self._latest_batch = self.channel.batch_number
        self.channel.count_batch()
        for slot in range(self.channel.slots):
            if self.channel.states[slot] != EMPTY and not self._is_leased(slot):
                self.channel.states[slot] = FREE

    def __del__(self) -> None:
        # A batch that is still held keeps the whole file alive.
        if self._process == os.getpid() and any(map(self._is_leased, self._leases)):
            for slot in range(self.channel.slots):
                if not self._is_leased(slot):
                    self._empty(slot)

    def _mapping_of(self, slot: int) -> Bytes:
        if slot not in self._mappings:
            self._mappings[slot] = self.channel.map(slot)
        return self._mappings[slot]

    def _has_arrived(self, slot: int) -> bool:
        return bool(self.channel.batch_numbers[slot] <= self._latest_batch)

    def _is_leased(self, slot: int) -> bool:
        return slot in self._leases and self._leases[slot]() is not None

    def _empty(self, slot: int) -> None:
        self._mappings.pop(slot, None)  # This unpins it.
        self._pinned.discard(slot)
        _core.discard_pages(self.channel.map(slot))
        self.channel.states[slot] = EMPTY


_all_receivers: weakref.WeakSet[Receiver] = weakref.WeakSet()
_assigning = threading.Lock()


def take_receivers(count: int, user: object) -> list[Receiver]:
    """Receivers for new workers, which must have ended before `user` is freed. Those that any loader still holds are
    used again, so that the next epoch, or validation, finds its memory ready."""
    with _assigning:
        idle = sorted((each for each in _all_receivers if each.is_idle()), key=Receiver.bytes_held, reverse=True)
        receivers = idle[:count] + [Receiver() for _ in range(count - len(idle))]
        for receiver in receivers:
            receiver.assign(user)
        _all_receivers.update(receivers)
    return receivers
