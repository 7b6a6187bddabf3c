"""Turns what users give us into the four types that the C++ side reads."""

import json
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .errors import ArgumentError


class TextList(NamedTuple):
    json: str


Plain = str | bytes | NDArray[Any] | TextList

_WIDEST = {"b": 1, "i": 8, "u": 8, "f": 8, "c": 16}


def as_numpy(what: str, value: Any) -> NDArray[Any]:
    """PyTorch's tensors may be on any device, and bfloat16 becomes float32. `what` names the value in errors."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.float() if str(value.dtype) == "torch.bfloat16" else value
    try:
        return np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ArgumentError(f"{what} cannot be made an array: {error}") from None


def text_list(items: Any) -> TextList:
    return TextList(json.dumps(list(items), ensure_ascii=False, separators=(",", ":")))


def to_plain(what: str, value: Any) -> Plain:
    """Text, bytes, a list of text, or an aligned row-major array in native byte order."""
    if isinstance(value, TextList):
        return value
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    is_list = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)
    if is_list and len(value) > 0 and all(isinstance(item, str) for item in value):
        return text_list(value)
    array = as_numpy(what, value)
    if array.dtype.itemsize > _WIDEST.get(array.dtype.kind, -1):
        found = f"an array of {array.dtype}" if isinstance(value, np.ndarray) else type(value).__name__
        raise ArgumentError(f"{what} must be numbers, text or bytes, not {found}.")
    return np.require(array, array.dtype.newbyteorder("="), ["C_CONTIGUOUS", "ALIGNED"])
