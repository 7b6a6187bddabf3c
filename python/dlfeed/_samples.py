"""Turns a sample of any shape into named fields, for writing."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from . import _core
from ._pillow import encoded, is_pillow_image
from ._values import Plain, to_plain
from .errors import ArgumentError


def named_fields(sample: Any, names: Sequence[str] | None) -> dict[str, Any]:
    """A dict's or a named tuple's members by their names, and a plain tuple's by `names`. Nested ones are `a/b`."""
    if isinstance(sample, tuple | list) and sample:
        names = names or getattr(sample, "_fields", None) or _default_names(sample)
        if len(names) != len(sample):
            raise ArgumentError(f"A sample has {len(sample)} values, and `fields` names {len(names)}.")
        sample = dict(zip(names, sample, strict=True))
    if not isinstance(sample, Mapping):
        raise ArgumentError(
            f"A sample must be a dict from field names to values, or a tuple, not {type(sample).__name__}."
        )
    fields: dict[str, Any] = {}
    for name, value in _flattened(sample, ""):
        if name in fields:
            raise ArgumentError(f"A sample has the field {name!r} twice.")
        fields[name] = value
    return fields


def plain_fields(fields: Mapping[str, Any], kinds: Mapping[str, str]) -> dict[str, Plain]:
    plain = {}
    for name, value in fields.items():
        what = f"The field {name!r}"
        is_encoded = is_pillow_image(value) and kinds.get(name) != "array"
        plain[name] = encoded(what, value) if is_encoded else to_plain(what, value)
    return plain


def _default_names(sample: Sequence[Any]) -> list[str]:
    first = sample[0] if sample else None
    is_image = is_pillow_image(first) or (isinstance(first, bytes) and _core.is_image(first))
    later = (f"field{number}" for number in range(2, len(sample)))
    return ["image" if is_image else "value", "label", *later][: len(sample)]


def _flattened(members: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in members.items():
        if not isinstance(name, str):
            raise ArgumentError(f"A sample must be a dict from field names to values, and {name!r} is no name.")
        if isinstance(value, Mapping) and value:
            yield from _flattened(value, f"{prefix}{name}/")
        else:
            yield prefix + name, value
