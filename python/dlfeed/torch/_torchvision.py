"""What we know of torchvision's steps. It imports torchvision only where the user has."""

import sys
from collections.abc import Iterator
from typing import Any

import torch

from .. import transforms as T
from ..transforms._containers import all_within

_METHODS = {"forward", "transform", "_transform", "get_params", "make_params", "_get_params"}


class UnsupportedError(Exception):
    """Its message names an argument of a torchvision step that our equivalent does not support."""


def is_torchvisions(step: Any) -> bool:
    """Whether the step is one of torchvision's, or of a subclass of one."""
    return any(kind.__module__.startswith("torchvision.") for kind in type(step).__mro__)


def is_v2(step: Any) -> bool:
    return type(step).__module__.startswith("torchvision.transforms.v2")


def is_altered(step: Any) -> bool:
    """Whether it has hooks, or methods that were set on the instance."""
    hooks = getattr(step, "_forward_hooks", None) or getattr(step, "_forward_pre_hooks", None)
    return bool(hooks) or not _METHODS.isdisjoint(getattr(step, "__dict__", ()))


def plain_name(step: Any) -> str | None:
    """The class name of an unaltered torchvision step, and None for any other step."""
    name = type(step).__name__
    module = sys.modules.get("torchvision.transforms.v2" if is_v2(step) else "torchvision.transforms")
    return name if type(step) is getattr(module, name, None) and not is_altered(step) else None


def flatten(step: Any) -> Iterator[Any]:
    if plain_name(step) == "Compose" or isinstance(step, T.Compose):
        for each in step.transforms:
            yield from flatten(each)
    elif type(step) in (list, tuple) or (type(step) is torch.nn.Sequential and not is_altered(step)):
        for each in step:
            yield from flatten(each)
    elif step is not None:
        yield step


def involves_torchvision(steps: Any) -> bool:
    return any(map(is_torchvisions, all_within(steps)))
