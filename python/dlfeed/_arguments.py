"""Checks of arguments, which name the argument and what it takes."""

import numbers
import operator
import os
import pathlib
import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from .errors import ArgumentError, IndexError

MOST_ROWS = 2**31


def whole(name: str, value: Any, least: int = 0, most: int = 2**63 - 1) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise ArgumentError(f"{name} must be a whole number, not {value!r}.") from None
    if number < least:
        raise ArgumentError(f"{name} must be at least {least}, not {number}.")
    if number > most:
        raise ArgumentError(f"{name} must be at most {most}, not {number}.")
    return number


def real(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real):
        raise ArgumentError(f"{name} must be a number, not {value!r}.")
    return float(value)


def reals(name: str, values: Any) -> list[float]:
    """One number or several, in any container that NumPy knows."""
    try:
        return [float(value) for value in np.asarray(values, dtype=np.float64).ravel()]
    except (TypeError, ValueError):
        raise ArgumentError(f"{name} must be a number or a list of numbers, not {values!r}.") from None


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ArgumentError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def seed_bits(value: Any) -> int:
    return whole("seed", value, -(2**63), 2**64 - 1) % 2**64


def limit_changes(limits: Mapping[str, int] | None) -> dict[str, int]:
    if not isinstance(limits, Mapping | None):
        raise ArgumentError(f'limits must be a dict such as {{"pixels": 2**30}}, not {limits!r}.')
    return {str(name): whole(f"The limit {name}", value) for name, value in (limits or {}).items()}


def names(name: str, values: Any) -> list[str]:
    """A list of field names. A lone name stands for itself, not for its letters."""
    listed = list(values) if isinstance(values, Collection) and not isinstance(values, str) else [values]
    if not listed or not all(isinstance(value, str) for value in listed):
        raise ArgumentError(f"{name} must be one or more field names, not {values!r}.")
    return listed


def by_field(name: str, value: Any, example: str) -> dict[str, Any]:
    """A dict from the names of fields, or None for an empty one."""
    if not isinstance(value, Mapping | None) or not all(isinstance(key, str) for key in value or ()):
        raise ArgumentError(f"{name} must be a dict such as {example}, not {value!r}.")
    return dict(value or {})


def axis(value: Any) -> int:
    return whole("axis", value, -16, 15)


def index_array(name: str, values: Any, size: int) -> NDArray[np.uint64]:
    """Indices into `size` samples. Negative ones count from the end."""
    array = np.asarray(values if hasattr(values, "__array__") else list(values))
    if array.ndim != 1 or (array.size > 0 and array.dtype.kind not in "iu"):
        raise ArgumentError(f"{name} must be a flat list of whole numbers, not {array.dtype} of shape {array.shape}.")
    for index in (int(array.min()), int(array.max())) if array.size > 0 else ():
        if not -size <= index < size:
            raise IndexError(f"There is no sample {index}: the dataset has {size}.")
    return (array.astype(np.int64) % max(size, 1)).astype(np.uint64)


def is_url(value: Any) -> bool:
    return isinstance(value, str | bytes) and bool(_core.scheme_of(os.fsdecode(value)))


def path(name: str, value: Any) -> pathlib.Path:
    if is_url(value):
        raise ArgumentError(f"{name} must be a local path, and not a URL.")
    try:
        return pathlib.Path(os.fsdecode(value)).expanduser()
    except TypeError:
        raise ArgumentError(f"{name} must be a path, not {value!r}.") from None


def byte_count(name: str, value: Any) -> int:
    """A number, or text with a unit."""
    if not isinstance(value, str):
        return whole(name, int(value) if isinstance(value, float) and value.is_integer() else value)
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?\s*", value.lower())
    if not match:
        raise ArgumentError(f'{name} must be a number of bytes, or text such as "200GB", not {value!r}.')
    return whole(name, int(float(match[1]) * (1024 if match[3] else 1000) ** " kmgt".index(match[2] or " ")))
