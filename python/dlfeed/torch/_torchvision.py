"""What we know of torchvision's steps. It imports torchvision only where the user has."""

import numbers
import sys
from collections.abc import Iterator
from typing import Any

import torch

from .. import transforms as T

GEOMETRY = {"Resize", "CenterCrop", "RandomCrop", "RandomResizedCrop", "RandomHorizontalFlip", "RandomVerticalFlip"}

# These give the kind of image that they get, so our steps can go on after them.
_KEEP_THE_KIND = GEOMETRY | {
    *("AugMix", "AutoAugment", "RandAugment", "TrivialAugmentWide", "RandomErasing"),
    *("ColorJitter", "GaussianBlur", "Grayscale", "RandomAdjustSharpness", "RandomAutocontrast", "RandomEqualize"),
    *("RandomGrayscale", "RandomInvert", "RandomPosterize", "RandomSolarize"),
    *("ElasticTransform", "Pad", "RandomAffine", "RandomPerspective", "RandomResize", "RandomRotation"),
}
_CONTAINERS = {"RandomApply", "RandomChoice", "RandomOrder"}
_METHODS = {"forward", "transform", "_transform", "get_params", "make_params", "_get_params"}


class NotHonouredError(Exception):
    """Names an argument that our step does not have."""


def is_torchvisions(step: Any) -> bool:
    """Also a subclass of one of its steps."""
    return any(kind.__module__.startswith("torchvision.") for kind in type(step).__mro__)


def is_v2(step: Any) -> bool:
    return type(step).__module__.startswith("torchvision.transforms.v2")


def _is_altered(step: Any) -> bool:
    hooks = getattr(step, "_forward_hooks", None) or getattr(step, "_forward_pre_hooks", None)
    return bool(hooks or _METHODS & set(getattr(step, "__dict__", ())))


def plain_name(step: Any) -> str | None:
    """Of a step that is just as torchvision made it."""
    name = type(step).__name__
    module = sys.modules.get("torchvision.transforms.v2" if is_v2(step) else "torchvision.transforms")
    return name if type(step) is getattr(module, name, None) and not _is_altered(step) else None


def flatten(step: Any) -> Iterator[Any]:
    if plain_name(step) == "Compose":
        for each in step.transforms:
            yield from flatten(each)
    elif type(step) in (list, tuple) or (type(step) is torch.nn.Sequential and not _is_altered(step)):
        for each in step:
            yield from flatten(each)
    elif step is not None:
        yield step


def keeps_the_kind(step: Any) -> bool:
    if plain_name(step) in _CONTAINERS:
        return all(keeps_the_kind(each) for each in flatten(list(step.transforms)))
    return plain_name(step) in _KEEP_THE_KIND


def _interpolation(step: Any, on_tensor: bool, on_floats: bool) -> str:
    given = getattr(step.interpolation, "value", step.interpolation)
    name = {0: "nearest", 2: "bilinear", 3: "bicubic"}.get(given, given)
    # On tensors, plain nearest takes other pixels than Pillow's, and bicubic keeps what overshoots in floats.
    honoured = {"bilinear", *([] if on_floats or (on_tensor and not is_v2(step)) else ["bicubic"])}
    honoured |= set() if on_tensor else {"nearest", "nearest-exact"}
    if name not in honoured:
        raise NotHonouredError(f"interpolation={name!r}{' on a tensor' if on_tensor else ''}")
    if on_tensor and step.antialias is not True:
        raise NotHonouredError(f"antialias={step.antialias} on a tensor")
    return str(name)


def _random_crop(step: Any, on_floats: bool, is_normalized: bool) -> T.Transform:
    padding, fill = step.padding, 0 if step.fill is None else step.fill
    if is_v2(step) and padding is not None:
        left, right, top, bottom = padding
        padding = [left, top, right, bottom]
    fills = list(fill) if isinstance(fill, list | tuple) else [fill]
    if padding is None and not step.pad_if_needed:
        return T.RandomCrop(step.size)
    if step.padding_mode == "constant":
        is_level = all(
            isinstance(each, numbers.Real) and 0 <= float(each) <= 255 and each == int(float(each)) for each in fills
        )
        if not is_level or is_normalized or (on_floats and any(fills)):
            raise NotHonouredError(f"fill={step.fill!r}{' on floats' if on_floats else ''}")
    return T.RandomCrop(
        step.size, padding, step.pad_if_needed, fills if step.padding_mode == "constant" else 0, step.padding_mode
    )


def our_geometry(step: Any, on_tensor: bool, on_floats: bool, is_normalized: bool) -> T.Transform:
    """Our step always runs on the levels, before any scaling, so it must not matter which comes first."""
    match plain_name(step):
        case "Resize":
            if step.size is None:
                raise NotHonouredError("size=None")
            return T.Resize(step.size, _interpolation(step, on_tensor, on_floats), step.max_size)
        case "RandomResizedCrop":
            return T.RandomResizedCrop(step.size, step.scale, step.ratio, _interpolation(step, on_tensor, on_floats))
        case "CenterCrop":
            if is_normalized:
                raise NotHonouredError("padding with zeros after Normalize")
            return T.CenterCrop(step.size)
        case "RandomCrop":
            return _random_crop(step, on_floats, is_normalized)
        case "RandomHorizontalFlip":
            return T.RandomHorizontalFlip(step.p)
        case _:
            return T.RandomVerticalFlip(step.p)
