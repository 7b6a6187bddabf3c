"""Any sequence or iterable of indices, as the loader reads it."""

import itertools
from collections.abc import Iterable, Iterator, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arguments
from ._sampler_chain import epoch_of, keeper_of_epoch, set_epoch_of
from .errors import ArgumentError


class SamplerAdapter:
    def __init__(self, sampler: Any, dataset_size: int) -> None:
        if isinstance(sampler, str | bytes) or not (isinstance(sampler, Iterable) or hasattr(sampler, "__getitem__")):
            raise ArgumentError(f"sampler must be a sequence or an iterable of indices, not {sampler!r}.")
        self._sampler = sampler
        self._dataset_size = dataset_size
        self._indices: Iterator[int] = iter(())
        self._place = 0

    def size(self) -> int:
        if not isinstance(self._sampler, Sized):
            # `list(loader)` asks for the length too, and goes on after a TypeError.
            raise TypeError("The loader has no length, because its sampler has none.")
        return len(self._sampler)

    def name(self) -> str:
        return f"a {type(self._sampler).__name__} from {type(self._sampler).__module__.partition('.')[0]}"

    def epoch(self) -> int | None:
        return epoch_of(self._keeper_of_epoch())

    def set_epoch(self, epoch: int) -> None:
        set_epoch_of(self._keeper_of_epoch(), epoch)

    def rows_at(self, place: int) -> int | None:
        return None

    def batches(self) -> int | None:
        return None

    def read(self, place: int, count: int) -> NDArray[np.uint64]:
        """The indices from `place` on. An earlier place than the last starts the sampler again."""
        if place == 0 or place < self._place:
            self._indices, self._place = iter(self._sampler), 0
        taken = list(itertools.islice(self._indices, place - self._place, place - self._place + count))
        self._place = place + len(taken)
        return _arguments.index_array("The sampler's indices", taken, self._dataset_size)

    def _keeper_of_epoch(self) -> Any:
        return self._sampler


class BatchSamplerAdapter(SamplerAdapter):
    """For an iterable of lists of indices. Places count through all of them, end to end."""

    def __init__(self, batches: Any, dataset_size: int) -> None:
        super().__init__(batches, dataset_size)
        self._batches: Iterator[Any] = iter(())
        self._ahead: list[int] = []  # The indices from `_place` to the end of a batch.
        self._is_fresh = False  # It has started again, and no index has been read since.

    def batches(self) -> int:
        return self.size()

    def rows_at(self, place: int) -> int:
        self._go_to(place)
        self._is_fresh = place == 0 and bool(self._ahead)
        return len(self._ahead)

    def read(self, place: int, count: int) -> NDArray[np.uint64]:
        taken: list[int] = []
        while len(taken) < count and self._go_to(place + len(taken)):
            some = self._ahead[: count - len(taken)]
            taken += some
            self._ahead, self._place, self._is_fresh = self._ahead[len(some) :], self._place + len(some), False
        return _arguments.index_array("The batch sampler's indices", taken, self._dataset_size)

    def _keeper_of_epoch(self) -> Any:
        return keeper_of_epoch(self._sampler)

    def _go_to(self, place: int) -> bool:
        """The loader reads from front to back, so `place` is 0 or the one that it has reached. False at the end."""
        if place == 0 and not self._is_fresh:
            self._batches, self._ahead, self._place = iter(self._sampler), [], 0
        if not self._ahead and (batch := next(self._batches, None)) is not None:
            self._ahead = list(batch)
            if not self._ahead:
                raise ArgumentError("The batch sampler gave an empty batch.")
        return bool(self._ahead)
