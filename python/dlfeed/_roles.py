"""The roles of fields: boxes, keypoints, masks, and what has a row for each box."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from . import _arguments, _core
from .errors import ArgumentError


class Roles(TypedDict):
    """Its keys are the arguments of `open`, `Writer` and `Loader` that give roles."""

    boxes: dict[str, str]
    keypoints: list[str]
    per_box: list[str]
    masks: list[str]


def field_names(option: str, names: Any) -> list[str]:
    """The names that an option holds, which may be none."""
    return [] if names is None or (isinstance(names, Sequence) and not names) else _arguments.names(option, names)


def checked_roles(boxes: Any = None, keypoints: Any = None, per_box: Any = None, masks: Any = None) -> Roles:
    formats = _arguments.by_field("boxes", boxes, '{"boxes": "xyxy"}')
    return {
        "boxes": {name: _box_format(each) for name, each in formats.items()},
        "keypoints": field_names("keypoints", keypoints),
        "per_box": field_names("per_box", per_box),
        "masks": field_names("masks", masks),
    }


def _box_format(given: Any) -> str:
    """It may also be one of torchvision's."""
    name = getattr(given, "value", given)
    if not isinstance(name, str):
        raise ArgumentError(f"A format of boxes is a name such as 'xyxy', not {given!r}.")
    return _arguments.one_of("A format of boxes", name.lower(), _core.BoxFormat.__members__)


def native_roles(roles: Mapping[str, Any]) -> _core.Roles:
    boxes = {name: _core.BoxFormat[each] for name, each in roles["boxes"].items()}
    return _core.Roles(boxes, roles["keypoints"], roles["per_box"], roles["masks"])


def roles_of(dataset: _core.Dataset, more: Roles) -> Roles:
    """Those that the dataset has, and `more`."""
    found = dataset.roles(native_roles(more))
    boxes = {name: each.name for name, each in found.boxes.items()}
    return {"boxes": boxes, "keypoints": found.keypoints, "per_box": found.per_box, "masks": found.masks}
