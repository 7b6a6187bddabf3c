"""`default_collate` in a worker: it stacks straight into the memory that goes to the trainer."""

import dataclasses
import math
import threading
import weakref
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils.data._utils import collate

from ... import _core
from .._shared_file import Bytes
from .._transport import Sender
from .._transport.sender import SMALLEST_SHARED, tensor_on

# After this many batches in a row whose rows did not end up as the batch, rows are no longer offered.
_MOST_MISSES = 2


@dataclasses.dataclass
class _Rows:
    """The memory of a batch whose rows are handed out one by one, before it is collated."""

    memory: Bytes
    shape: tuple[int, ...]
    dtype: torch.dtype
    row_bytes: int
    handed_out: list[weakref.ref[Bytes]] = dataclasses.field(default_factory=list)

    def as_batch(self, tensors: Sequence[torch.Tensor]) -> torch.Tensor | None:
        """None unless each tensor is its row, or its row is unused, so that it can be copied there."""
        if len(tensors) != len(self.handed_out) or any(
            (each.shape, each.dtype) != (self.shape, self.dtype) for each in tensors
        ):
            return None
        start = self.memory.ctypes.data
        elsewhere = [
            row
            for row, each in enumerate(tensors)
            if each.data_ptr() != start + row * self.row_bytes or not each.is_contiguous()
        ]
        if len(elsewhere) == len(tensors) or any(self.handed_out[row]() is not None for row in elsewhere):
            return None
        batch = tensor_on(self.memory[: len(tensors) * self.row_bytes], (len(tensors), *self.shape), self.dtype)
        for row in elsewhere:
            batch[row] = tensors[row]
        return batch


class Stacker:
    """Takes the place of PyTorch's way to stack tensors, which asks for new shared memory each time. Where the samples'
    tensors are dlfeed's to make, it offers the batch's rows for them, and has nothing left to copy."""

    def __init__(self, sender: Sender) -> None:
        self._sender = sender
        self._rows: _Rows | None = None
        self._batch_size = 0
        self._misses = 0
        self._thread = threading.get_ident()
        # Whether PyTorch's own collate_fn has the samples. Another could see that a sample and the batch share memory.
        self.may_adopt_rows = False
        if collate.default_collate_fn_map.get(torch.Tensor) is collate.collate_tensor_fn:
            collate.default_collate_fn_map[torch.Tensor] = self._stack

    def begin(self, batch_size: int) -> None:
        """A `batch_size` of 0 offers no rows."""
        self._batch_size = 0 if self._misses >= _MOST_MISSES or self._sender.was_memory_kept else batch_size

    def end(self) -> None:
        self._misses += self._rows is not None
        self._rows, self.may_adopt_rows = None, False

    def allocate_row(self, shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor | None:
        if self._rows is None:
            row_bytes = math.prod(shape) * dtype.itemsize
            if (
                self._batch_size * row_bytes < SMALLEST_SHARED
                or (memory := self._sender.allocate(self._batch_size * row_bytes)) is None
            ):
                return None
            self._rows = _Rows(memory, shape, dtype, row_bytes)
        rows = self._rows
        if (shape, dtype) != (rows.shape, rows.dtype) or len(rows.handed_out) == self._batch_size:
            return None
        row = rows.memory[len(rows.handed_out) * rows.row_bytes :][: rows.row_bytes]
        rows.handed_out.append(weakref.ref(row))
        return tensor_on(row, shape, dtype)

    def _adopt_rows(self, tensors: Sequence[torch.Tensor]) -> torch.Tensor | None:
        if self._rows is None or not self.may_adopt_rows or any(type(each) is not torch.Tensor for each in tensors):
            return None
        batch = self._rows.as_batch(tensors)
        if batch is not None:
            self._rows, self._misses = None, 0
        return batch

    def _stack(self, tensors: Sequence[torch.Tensor], *, collate_fn_map: Any = None) -> torch.Tensor:
        first = tensors[0]
        is_dense = (
            first.layout == torch.strided and first.device.type == "cpu" and not (first.is_nested or first.is_quantized)
        )
        if not is_dense or first.requires_grad:
            return collate.collate_tensor_fn(tensors, collate_fn_map=collate_fn_map)  # type: ignore[no-any-return]
        if threading.get_ident() != self._thread:  # One of the dataset's own, which the sender does not serve.
            return torch.stack(list(tensors))
        if (batch := self._adopt_rows(tensors)) is not None:
            return batch

        shape = (len(tensors), *first.shape)
        shared = self._sender.allocate_tensor(shape, first.dtype)
        # As in PyTorch, the first tensor decides the class and the dtype of the batch.
        if shared is None:
            return torch.stack(list(tensors), out=first.new_empty(shape))
        batch = first.new_empty(0).set_(shared.untyped_storage()).resize_(shape)
        return batch if _stack_as_planes(tensors, batch) else torch.stack(list(tensors), out=batch)


def _stack_as_planes(tensors: Sequence[torch.Tensor], batch: torch.Tensor) -> bool:
    """torchvision's v2 gives float images whose channels lie side by side, which PyTorch stacks at half the speed.
    Returns whether these were such."""
    if batch.ndim != 4 or batch.shape[1] != 3 or batch.dtype != torch.float32 or type(batch) is not torch.Tensor:
        return False
    _, _, height, width = batch.shape
    layout = (torch.float32, (3, height, width), (1, 3 * width, 3), True, False)
    with torch._C.DisableTorchFunctionSubclass():
        if any((each.dtype, each.shape, each.stride(), each.is_cpu, each.requires_grad) != layout for each in tensors):
            return False
        _core.stack_as_planes([each.data_ptr() for each in tensors], height * width, batch.data_ptr())
    return True
