"""Turns deferring on for the length of a fetch."""

import contextlib
import resource
from collections.abc import Iterator
from multiprocessing.context import get_spawning_popen
from typing import Any

from ... import _core
from .._shared_file import SharedFile
from .patches import hooks_in_place
from .scope import AllocateRow, Scope, this_thread
from .self_check import SelfCheck

_COUNTER_BYTES = 1 << 16
# As the default of `seek_memory`. ImageNet's row starts take about a third of it.
_SEEK_TABLE_BYTES = 1 << 30
# After this many fetches in a row with no image, only one in as many gets the hooks, which take some 30 µs to put in.
_IDLE_FETCHES = 16


def _new_file() -> tuple[SharedFile, int]:
    limit, _ = resource.getrlimit(resource.RLIMIT_FSIZE)
    size = _COUNTER_BYTES + _SEEK_TABLE_BYTES
    size = size if limit == resource.RLIM_INFINITY else max(min(size, limit), 2 * _COUNTER_BYTES)
    file = SharedFile()
    file.grow_to(size)
    return file, size


class Deferral:
    """What all workers of one dataset share: the row starts of its JPEGs, and the self-check. Make it before the
    workers. A copy that is pickled for any other purpose than to spawn one starts afresh."""

    def __init__(self, shared: tuple[SharedFile, int] | None = None) -> None:
        self._shared = file, size = shared or _new_file()
        memory = file.map(0, size)
        self._self_check = SelfCheck(memory[:_COUNTER_BYTES])
        self._seek_table = memory[_COUNTER_BYTES:]
        self._idle_fetches = 0

    def remembered_bytes(self) -> int:
        return _core.seek_table_bytes(self._seek_table)

    @contextlib.contextmanager
    def scope(self, allocate_row: AllocateRow | None = None) -> Iterator[Scope]:
        """Images that this thread opens inside are deferred. Those that are still alive at the end get their pixels.
        Inside another scope, that one stays in charge."""
        scope = Scope(self._self_check, self._seek_table, allocate_row)
        is_idle = self._idle_fetches > _IDLE_FETCHES and self._idle_fetches % _IDLE_FETCHES != 0
        self._idle_fetches += 1
        if is_idle or this_thread.scope is not None:
            yield scope
            return
        with hooks_in_place():
            this_thread.scope = scope
            try:
                yield scope
            finally:
                try:
                    _give_pixels_to_survivors(scope)
                finally:
                    this_thread.scope = None
        if scope.images or scope.counts.deferred or scope.counts.not_deferred or scope.counts.seconds:
            self._idle_fetches = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Deferral, (self._shared if get_spawning_popen() is not None else None,)


def _give_pixels_to_survivors(scope: Scope) -> None:
    for reference in scope.images:
        if (image := reference()) is not None and hasattr(type(image._im), "for_pillow"):
            image._im = image._im.for_pillow("an image that is kept")
