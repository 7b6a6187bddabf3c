"""Pickles a batch as PyTorch's queues would, but with the bytes of tensors and arrays as buffers of protocol 5."""

import ctypes
import io
import pickle
from collections.abc import Callable
from multiprocessing.reduction import ForkingPickler
from typing import Any

import numpy as np
import torch
from torch.multiprocessing.reductions import reduce_storage, reduce_tensor

# A tensor that shows less than one part in this many of its storage, such as a window of tokens, is sent without the
# rest.
_MOST_STORAGE_SHARES = 4


def dumps(batch: Any, is_in_band: Callable[[pickle.PickleBuffer], bool]) -> bytes:
    """`is_in_band` gets each buffer, which is valid only during that call."""
    file = io.BytesIO()
    pickler = ForkingPickler(file, 5, True, is_in_band)
    pickler.dispatch_table.update(_REDUCERS)
    pickler.dump(batch)
    return file.getvalue()


def _reduce_tensor(tensor: torch.Tensor) -> Any:
    is_plain = tensor.layout == torch.strided and tensor.device.type == "cpu"
    if not is_plain or tensor.requires_grad or tensor.is_quantized or tensor.is_nested:
        return reduce_tensor(tensor)
    tensor = tensor.resolve_conj().resolve_neg()
    if tensor.untyped_storage().nbytes() > _MOST_STORAGE_SHARES * tensor.nbytes:
        tensor = tensor.clone()
    return _tensor_on, (
        tensor.untyped_storage(),
        tensor.dtype,
        tensor.storage_offset(),
        tuple(tensor.shape),
        tensor.stride(),
    )


def _tensor_on(storage: torch.UntypedStorage, dtype: torch.dtype, *layout: Any) -> torch.Tensor:
    return torch.empty(0, dtype=dtype, device="cpu").set_(storage, *layout)


def _reduce_storage(storage: torch.UntypedStorage) -> Any:
    if storage.device.type != "cpu" or storage.nbytes() == 0:
        return reduce_storage(storage)
    # ctypes makes a class for each length, and so gets just one.
    memory = memoryview(_AllMemory.from_address(storage.data_ptr()))[: storage.nbytes()]
    return _storage_on, (pickle.PickleBuffer(memory),)


_AllMemory = ctypes.c_uint8 * (1 << 46)


def _storage_on(buffer: Any) -> torch.UntypedStorage:
    return torch.frombuffer(buffer, dtype=torch.uint8).untyped_storage()


def _reduce_array(array: np.ndarray[Any, Any]) -> Any:
    # Under the protocol that PyTorch uses, an array always arrives writable.
    return (array if array.flags.writeable else array.copy("K")).__reduce_ex__(5)


_REDUCERS: dict[type, Callable[[Any], Any]] = {
    torch.Tensor: _reduce_tensor,
    torch.UntypedStorage: _reduce_storage,
    np.ndarray: _reduce_array,
}
