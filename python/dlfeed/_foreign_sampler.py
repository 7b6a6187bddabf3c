"""Any sequence or iterable of indices, as the loader reads it."""

import itertools
import numbers
from collections.abc import Iterable, Iterator, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arguments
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
        epoch = getattr(self._sampler, "epoch", None)
        return int(epoch) if isinstance(epoch, numbers.Integral) and int(epoch) >= 0 else None

    def set_epoch(self, epoch: int) -> None:
        if hasattr(self._sampler, "set_epoch"):
            self._sampler.set_epoch(epoch)

    def read(self, place: int, count: int) -> NDArray[np.uint64]:
        """Going back starts the sampler again."""
        if place == 0 or place < self._place:
            self._indices, self._place = iter(self._sampler), 0
        taken = list(itertools.islice(self._indices, place - self._place, place - self._place + count))
        self._place = place + len(taken)
        return _arguments.index_array("The sampler's indices", taken, self._dataset_size)
