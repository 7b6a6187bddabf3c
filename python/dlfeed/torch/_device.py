"""Copies batches to a device."""

import contextlib
from collections.abc import Iterator
from typing import Any, Protocol, runtime_checkable

import torch

from ._batch_structure import map_movable


@runtime_checkable
class Peekable(Protocol):
    def peek(self) -> tuple[Any] | None:
        """The next batch, if it is ready."""

    def skip(self) -> None:
        """Delivers the batch that `peek` gave, without making it again."""


def as_current(device: torch.device) -> contextlib.AbstractContextManager[Any]:
    """Pinning memory, and leaving a stream, make a context on the current GPU, which is the first until one is set."""
    return torch.cuda.device(device) if device.type == "cuda" else contextlib.nullcontext()


class _Copy:
    """The copy of one batch to a device. For a GPU it runs on `copy_stream`, beside the trainer's kernels."""

    def __init__(self, batch: Any, device: torch.device, copy_stream: torch.cuda.Stream | None) -> None:
        self._device = device
        self._is_async = copy_stream is not None
        with contextlib.nullcontext() if copy_stream is None else torch.cuda.stream(copy_stream):
            self._batch = map_movable(self._start, batch)
        self._done = None if copy_stream is None else copy_stream.record_event()

    def _start(self, leaf: Any) -> Any:
        # PyTorch holds pinned memory until the copy from it has ended. Another device's copy is not known to be safe.
        return leaf.to(self._device, non_blocking=self._is_async) if isinstance(leaf, torch.Tensor) else leaf

    def wait(self) -> Any:
        if self._done is not None:
            torch.cuda.current_stream(self._device).wait_event(self._done)
        return map_movable(self._deliver, self._batch)

    def _deliver(self, leaf: Any) -> Any:
        if not isinstance(leaf, torch.Tensor):
            # We cannot see the tensors in a class of the user's, so it moves itself, on the trainer's stream.
            return leaf.to(self._device)
        if self._done is not None:
            # Otherwise its memory could go to the next copy while the trainer's kernels still read it.
            leaf.record_stream(torch.cuda.current_stream(self._device))
        return leaf


class OnDevice:
    """The batches of `source`, on `device`. If a batch is ready early, its copy starts one step ahead."""

    def __init__(self, source: Iterator[Any], device: torch.device, copy_stream: torch.cuda.Stream | None) -> None:
        self._source = source
        self._device = device
        self._copy_stream = copy_stream
        self._ahead: _Copy | None = None

    def __iter__(self) -> "OnDevice":
        return self

    def __len__(self) -> int:
        return len(self._source)  # type: ignore[arg-type]

    def __next__(self) -> Any:
        with as_current(self._device):
            return self._next()

    def _next(self) -> Any:
        source, copy, self._ahead = self._source, self._ahead, None
        if copy is not None and isinstance(source, Peekable):
            source.skip()
        else:
            copy = _Copy(next(source), self._device, self._copy_stream)
        if isinstance(source, Peekable) and (following := source.peek()) is not None:
            self._ahead = _Copy(following[0], self._device, self._copy_stream)
        return copy.wait()
