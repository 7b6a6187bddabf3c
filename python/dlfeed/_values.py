"""Turns what users give us into the three types that the C++ side reads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import ArgumentError

Plain = str | bytes | NDArray[Any]

_WIDEST = {"b": 1, "i": 8, "u": 8, "f": 8, "c": 16}


def to_plain(what: str, value: Any) -> Plain:
    """Text, bytes, or an aligned row-major array in native byte order. `what` names the value in errors."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"{what} cannot be made an array: {error}") from None
    if array.dtype.itemsize > _WIDEST.get(array.dtype.kind, -1):
        found = f"an array of {array.dtype}" if isinstance(value, np.ndarray) else type(value).__name__
        raise ArgumentError(f"{what} must be numbers, text or bytes, not {found}.")
    return np.require(array, array.dtype.newbyteorder("="), ["C_CONTIGUOUS", "ALIGNED"])
