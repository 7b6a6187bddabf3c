"""Lays out lists and NumPy arrays as Arrow would, for tables that do not have Arrow's C interface."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._pillow import encoded, is_pillow_image
from ._values import as_numpy
from .errors import ArgumentError

# Arrow's letter for each of NumPy's types, by its kind and size.
_FORMATS = {"u1": "C", "u2": "S", "u4": "I", "u8": "L", "i1": "c", "i2": "s", "i4": "i", "i8": "l"} | {
    "f2": "e",
    "f4": "f",
    "f8": "g",
}


class Array(NamedTuple):
    """An array of Arrow's C data interface. Its first buffer is the bitmap of its entries that are not null, or
    None."""

    name: str
    format: str
    length: int
    buffers: list[NDArray[Any] | None]
    children: Sequence["Array"] = ()


def table_of(columns: Mapping[Any, Any]) -> Array:
    arrays = [_column(str(name), values) for name, values in columns.items()]
    if len({array.length for array in arrays}) > 1:
        lengths = ", ".join(f"{array.name!r} has {array.length}" for array in arrays)
        raise ArgumentError(f"The columns must have the same number of rows, but {lengths}.")
    return Array("", "+s", arrays[0].length if arrays else 0, [None], arrays)


def _column(name: str, values: Any) -> Array:
    if hasattr(values, "isna") and not (isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf"):
        # A column of pandas, which has several ways to write a null.
        if values.dtype.kind in "mM":
            return _numbers(name, values.array.asi8, ~values.isna().to_numpy())
        values = [None if is_null else value for value, is_null in zip(values.array, values.isna(), strict=True)]
    elif hasattr(values, "__array__"):
        values = as_numpy(f"The column {name!r}", values)
    if (
        not isinstance(values, np.ndarray | Sequence)
        or isinstance(values, str | bytes)
        or getattr(values, "ndim", 1) == 0
    ):
        raise ArgumentError(f"The column {name!r} must be a list or an array, not {type(values).__name__}.")
    return _array(name, values)


def _bitmap(is_valid: NDArray[np.bool_] | None) -> NDArray[np.uint8] | None:
    return None if is_valid is None or is_valid.all() else np.packbits(is_valid, bitorder="little")


def _offsets(lengths: Sequence[int]) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def _numbers(name: str, values: NDArray[Any], is_valid: NDArray[np.bool_] | None = None) -> Array:
    if values.ndim > 1:
        child = _numbers(name, values.reshape(math.prod(values.shape[:2]), *values.shape[2:]))
        return Array(name, f"+w:{values.shape[1]}", len(values), [None], [child])
    if values.dtype.kind == "b":
        return Array(name, "b", len(values), [_bitmap(is_valid), np.packbits(values, bitorder="little")])
    if values.dtype.kind in "mM":
        is_valid, values = ~np.isnat(values), values.astype(np.int64)
    arrow_format = _FORMATS.get(f"{values.dtype.kind}{values.dtype.itemsize}")
    if arrow_format is None:
        raise ArgumentError(f"The column {name!r} holds {values.dtype}, which a table cannot.")
    native = np.require(values, values.dtype.newbyteorder("="), ["C_CONTIGUOUS", "ALIGNED"])
    return Array(name, arrow_format, len(values), [_bitmap(is_valid), native])


def _strings(name: str, arrow_format: str, strings: list[bytes], is_valid: NDArray[np.bool_]) -> Array:
    content = np.frombuffer(b"".join(strings), np.uint8)
    return Array(name, arrow_format, len(strings), [_bitmap(is_valid), _offsets(list(map(len, strings))), content])


def _lists(name: str, lists: list[Any], is_valid: NDArray[np.bool_]) -> Array:
    """Lists that all have one length get a fixed one."""
    lengths = list(map(len, lists))
    filled = [each for each in lists if len(each)]
    are_arrays = all(isinstance(each, np.ndarray) for each in filled) and len({each.shape[1:] for each in filled}) == 1
    child = _array(name, np.concatenate(filled) if are_arrays else [item for each in filled for item in each])
    if len(set(lengths)) == 1:
        return Array(name, f"+w:{lengths[0]}", len(lists), [None], [child])
    return Array(name, "+L", len(lists), [_bitmap(is_valid), _offsets(lengths)], [child])


def _kind_of(value: Any) -> str:
    if isinstance(value, str | os.PathLike):
        return "text"
    if isinstance(value, bytes | bytearray) or is_pillow_image(value):
        return "bytes"
    if isinstance(value, Mapping):
        return "dicts"
    return "lists" if isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0 else "numbers"


def _array(name: str, values: Any) -> Array:
    if isinstance(values, np.ndarray) and values.dtype.kind not in "OUST":
        return _numbers(name, values)
    is_valid = np.array([value is not None for value in values], bool)
    present = [value for value in values if value is not None]
    kinds = sorted({_kind_of(value) for value in present})
    if len(kinds) > 1:
        raise ArgumentError(f"The column {name!r} holds both {kinds[0]} and {kinds[1]}. Use None for what is missing.")

    def filled(empty: Any) -> list[Any]:
        return [empty if value is None else value for value in values]

    match kinds:
        case []:
            return Array(name, "n", len(values), [None])
        case ["text"]:
            return _strings(name, "U", [os.fsencode(text) for text in filled("")], is_valid)
        case ["bytes"]:
            files = [encoded(f"The column {name!r}", each) if is_pillow_image(each) else each for each in filled(b"")]
            return _strings(name, "Z", files, is_valid)
        case ["dicts"]:
            keys = dict.fromkeys(key for each in present for key in each)
            members = [_array(str(key), [each.get(key) for each in filled({})]) for key in keys]
            return Array(name, "+s", len(values), [_bitmap(is_valid)], members)
        case ["lists"]:
            lists = [as_numpy(f"The column {name!r}", each) if hasattr(each, "ndim") else each for each in filled([])]
            return _lists(name, lists, is_valid)
    numbers = as_numpy(f"The column {name!r}", present)
    if numbers.dtype.kind == "O":
        raise ArgumentError(
            f"The column {name!r} holds {type(present[0]).__name__}, which is no number, text or bytes."
        )
    all_numbers = np.zeros(len(values), numbers.dtype)
    all_numbers[is_valid] = numbers
    return _numbers(name, all_numbers, is_valid)
