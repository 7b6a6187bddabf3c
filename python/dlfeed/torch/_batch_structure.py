"""Finds the tensors in a batch of any structure."""

import copy
import dataclasses
from collections.abc import Callable, Mapping, MutableMapping, MutableSequence, Sequence
from typing import Any

from torch.utils import _pytree


def moves_itself(value: Any) -> bool:
    """A tensor has `to`, and so have a PackedSequence, which keeps a part on the CPU, and many users' classes."""
    return callable(getattr(value, "to", None)) and not isinstance(value, type)


def map_movable(function: Callable[[Any], Any], value: Any) -> Any:
    """The value with `function` applied to all in it that `moves_itself`. It looks wherever PyTorch's `pin_memory`
    does, and in dataclasses. What holds nothing of the kind is returned as it is, and nothing is changed in place."""
    if moves_itself(value):
        return function(value)
    if isinstance(value, str | bytes | int | float | range):
        return value
    old, rebuild = _parts_of(value)
    new = [map_movable(function, part) for part in old]
    return value if all(a is b for a, b in zip(old, new, strict=True)) else rebuild(new)


def _parts_of(value: Any) -> tuple[list[Any], Callable[[list[Any]], Any]]:
    """The items of a container, and a function that builds a container like it from new items."""
    if isinstance(value, Mapping):
        return list(value.values()), lambda parts: _mapping_like(value, dict(zip(value, parts, strict=True)))
    if isinstance(value, Sequence):
        return list(value), lambda parts: _sequence_like(value, parts)
    if not isinstance(value, type) and (dataclasses.is_dataclass(value) or hasattr(value, "pin_memory")):
        slots = [name for kind in type(value).__mro__ for name in vars(kind).get("__slots__", ())]
        names = [
            name for name in (*getattr(value, "__dict__", ()), *slots) if hasattr(value, name) and name[:2] != "__"
        ]
        return [getattr(value, name) for name in names], lambda parts: _object_like(value, names, parts)
    leaves, structure = _pytree.tree_flatten(value)
    is_leaf = len(leaves) == 1 and leaves[0] is value
    return [] if is_leaf else leaves, lambda parts: _pytree.tree_unflatten(parts, structure)


def _mapping_like(original: Mapping[Any, Any], items: dict[Any, Any]) -> Any:
    try:
        if not isinstance(original, MutableMapping):
            return type(original)(items)  # type: ignore[call-arg]
        clone = copy.copy(original)
        for key, item in items.items():
            clone[key] = item
        return clone
    except TypeError:  # It cannot be copied, or made of a dict.
        return items


def _sequence_like(original: Sequence[Any], items: list[Any]) -> Any:
    try:
        if not isinstance(original, MutableSequence):
            kind: Any = type(original)
            return kind(*items) if hasattr(original, "_fields") else kind(items)
        clone = copy.copy(original)
        for index, item in enumerate(items):
            clone[index] = item
        return clone
    except TypeError:  # It cannot be copied, or made of a list.
        return items


def _object_like(original: Any, names: list[str], parts: list[Any]) -> Any:
    clone = copy.copy(original)
    for name, part in zip(names, parts, strict=True):
        object.__setattr__(clone, name, part)  # The `__setattr__` of a frozen dataclass raises.
    return clone
