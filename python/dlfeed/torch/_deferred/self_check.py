"""Decides which results are also made the slow way, and compared."""

import functools
import zlib
from collections.abc import Iterable

from .._shared_file import Bytes

_FIRST_CHECKS = 4
_LONGEST_GAP = 4096


@functools.cache
def _hash_of(kind: str) -> int:
    return zlib.crc32(kind.encode())


class SelfCheck:
    """Counts the results of each kind of work, such as a bicubic resize, in memory that all workers share. The first
    few are due for a check, and then ever fewer. Workers may lose each other's counts, which only moves a check."""

    def __init__(self, memory: Bytes) -> None:
        words = memory.data.cast("I")
        self._failed, self._counts = words[:1], words[1:]

    @property
    def has_failed(self) -> bool:
        return bool(self._failed[0])

    def fail(self) -> bool:
        """Returns whether it is the first failure."""
        is_first = not self.has_failed
        self._failed[0] = 1
        return is_first

    def is_due(self, kinds: Iterable[str]) -> bool:
        for kind in kinds:
            count = self._counts[_hash_of(kind) % len(self._counts)]
            if count < _FIRST_CHECKS or count in (16, 128, 1024) or count % _LONGEST_GAP == 0:
                return True
        return False

    def count(self, kinds: Iterable[str]) -> None:
        """Call it after the check, so that no worker relies on one that is still running."""
        for kind in kinds:
            position = _hash_of(kind) % len(self._counts)
            self._counts[position] = (self._counts[position] + 1) % 2**32
