"""Our step for each of torchvision's."""

import dataclasses
import numbers
from collections.abc import Mapping
from typing import Any

from .. import transforms as T
from ..transforms._parsing import interpolation_name
from ._image_type import ImageType, tv_tensors
from ._torchvision import UnsupportedError, flatten, is_v2, plain_name

# torchvision's steps keep their arguments as attributes of the same names.
_CROPS_AND_RESIZES = {
    "Resize",
    "RandomResize",
    "CenterCrop",
    "RandomResizedCrop",
    "RandomHorizontalFlip",
    "RandomVerticalFlip",
    "RandomIoUCrop",
    "ScaleJitter",
    "RandomShortestSize",
}
_PADDING = {"Pad", "RandomCrop", "RandomZoomOut"}
_NEED_UINT8 = {
    *("ColorJitter", "GaussianBlur", "Grayscale", "RandomAdjustSharpness", "RandomAutocontrast", "RandomEqualize"),
    *("RandomGrayscale", "RandomInvert", "RandomPhotometricDistort", "RandomPosterize", "RandomSolarize"),
    *("RandomAffine", "RandomRotation", "AutoAugment", "RandAugment", "TrivialAugmentWide"),
}
_OURS = _CROPS_AND_RESIZES | _PADDING | _NEED_UINT8 | {"RandomErasing", "ClampBoundingBoxes", "SanitizeBoundingBoxes"}
_CHOICES = {"RandomApply", "RandomChoice"}

# These give the kind of image that they get, so our steps can go on after them.
_KEEP_THE_KIND = _OURS | {"AugMix", "ElasticTransform", "RandomPerspective"}


def leaves(step: Any) -> list[Any]:
    """The steps inside a container such as RandomChoice, or else the step itself."""
    if plain_name(step) not in (*_CHOICES, "RandomOrder"):
        return [step]
    return [leaf for each in flatten(list(step.transforms)) for leaf in leaves(each)]


def keeps_the_kind(step: Any) -> bool:
    return all(plain_name(leaf) in _KEEP_THE_KIND for leaf in leaves(step))


def needs_boxes(step: Any) -> bool:
    return plain_name(step) in ("RandomIoUCrop", "ClampBoundingBoxes", "SanitizeBoundingBoxes")


def has_equivalent(step: Any) -> bool:
    return plain_name(step) in _OURS | _CHOICES


def equivalent(step: Any, image_type: ImageType | None) -> T.Transform:
    """`image_type` is what the step would get, or None for a whole batch. On floats ours runs before the scaling, so it
    must not matter which comes first. Raises UnsupportedError."""
    name = plain_name(step)
    if name in _CHOICES:
        inner = [T.Compose([equivalent(leaf, image_type) for leaf in flatten(each)]) for each in step.transforms]
        return T.RandomApply(inner, step.p) if name == "RandomApply" else T.RandomChoice(inner, step.p)
    if image_type is None and name in ("MixUp", "CutMix"):
        if step._labels_getter is not type(step)()._labels_getter:
            raise UnsupportedError("a labels_getter")
        return (T.MixUp if name == "MixUp" else T.CutMix)(step.alpha, num_classes=step.num_classes)
    if image_type is None or name not in _OURS:
        raise UnsupportedError(f"{type(step).__name__} among its steps")
    ours: type[Any] = getattr(T, name)
    arguments = {
        field.name: getattr(step, field.name) for field in dataclasses.fields(ours) if hasattr(step, field.name)
    }
    result: T.Transform = ours(**arguments | _adapted_arguments(name, step, image_type))
    return result


def _adapted_arguments(name: str, step: Any, image_type: ImageType) -> dict[str, Any]:
    if name == "RandomErasing":
        is_noise = step.value is None or isinstance(step.value, str)
        if (image_type.kind == "pillow" and not is_v2(step)) or (is_noise and image_type.kind != "floats"):
            raise UnsupportedError("this value on this kind of image")
        return {"value": "random" if is_noise else step.value}
    if name == "RandomIoUCrop":
        return {"sampler_options": step.options}
    if name == "ClampBoundingBoxes" and getattr(step, "clamping_mode", "auto") is None:
        raise UnsupportedError("clamping_mode=None")
    if name in _NEED_UINT8 and image_type.kind == "floats":
        raise UnsupportedError("floats. Put it before the step that makes them")
    if name == "Resize" and step.size is None:
        raise UnsupportedError("size=None")
    if name == "CenterCrop" and image_type.is_normalized:
        raise UnsupportedError("padding with zeros after Normalize")
    if name in _CROPS_AND_RESIZES and hasattr(step, "interpolation"):
        _check_resizing(step, image_type)
    if not hasattr(step, "fill"):
        return {}
    if name == "RandomCrop" and step.padding is None and not step.pad_if_needed:
        return {"fill": 0}
    adapted: dict[str, Any] = {
        "fill": _fill(step, image_type) if getattr(step, "padding_mode", "constant") == "constant" else 0
    }
    if name == "RandomCrop" and is_v2(step) and step.padding is not None:
        left, right, top, bottom = step.padding
        adapted["padding"] = [left, top, right, bottom]
    return adapted


def _check_resizing(step: Any, image_type: ImageType) -> None:
    name, on_tensor = interpolation_name(step.interpolation), image_type.kind != "pillow"
    # On tensors, plain nearest takes other pixels than Pillow's, and bicubic keeps what overshoots in floats.
    supported = {"bilinear", *([] if image_type.kind == "floats" or (on_tensor and not is_v2(step)) else ["bicubic"])}
    supported |= set() if on_tensor else {"nearest", "nearest-exact"}
    if name not in supported:
        raise UnsupportedError(f"interpolation={name!r}{' on a tensor' if on_tensor else ''}")
    if on_tensor and step.antialias is not True:
        raise UnsupportedError(f"antialias={step.antialias} on a tensor")


def _fill(step: Any, image_type: ImageType) -> Any:
    fill = of_image = step.fill
    if isinstance(fill, Mapping):
        mask = tv_tensors().Mask
        of_image = fill.get(image_type.type_of_image(), fill.get("others"))
        fill = {"others": of_image, mask: fill.get(mask, fill.get("others"))}
    values = list(of_image) if isinstance(of_image, list | tuple) else [of_image or 0]
    is_level = all(isinstance(each, numbers.Real) and float(each) in range(256) for each in values)
    if not is_level or image_type.is_normalized or (image_type.kind == "floats" and any(values)):
        raise UnsupportedError(f"fill={step.fill!r}{' on floats' if image_type.kind == 'floats' else ''}")
    return fill
