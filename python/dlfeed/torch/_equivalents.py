"""Our step for each of torchvision's."""

import dataclasses
import numbers
from collections.abc import Mapping
from typing import Any

from .. import transforms as T
from ..transforms._parsing import interpolation_name
from ._form import Form, tv_tensors
from ._torchvision import NotHonouredError, flatten, is_v2, plain_name

# torchvision's steps keep their arguments as attributes of the same names.
_FRAMING = {"Resize", "RandomResize", "CenterCrop", "RandomResizedCrop", "RandomHorizontalFlip", "RandomVerticalFlip"}
_PADDING = {"Pad", "RandomCrop"}
_ON_LEVELS = {
    *("ColorJitter", "GaussianBlur", "Grayscale", "RandomAdjustSharpness", "RandomAutocontrast", "RandomEqualize"),
    *("RandomGrayscale", "RandomInvert", "RandomPosterize", "RandomSolarize"),
    *("RandomAffine", "RandomRotation", "AutoAugment", "RandAugment", "TrivialAugmentWide"),
}
_OURS = _FRAMING | _PADDING | _ON_LEVELS | {"RandomErasing"}
_CHOICES = {"RandomApply", "RandomChoice"}

# These give the kind of image that they get, so our steps can go on after them.
_KEEP_THE_KIND = _OURS | {"AugMix", "ElasticTransform", "RandomPerspective"}


def leaves(step: Any) -> list[Any]:
    """The steps that it runs, or chooses among."""
    if plain_name(step) not in (*_CHOICES, "RandomOrder"):
        return [step]
    return [leaf for each in flatten(list(step.transforms)) for leaf in leaves(each)]


def keeps_the_kind(step: Any) -> bool:
    return all(plain_name(leaf) in _KEEP_THE_KIND for leaf in leaves(step))


def has_equivalent(step: Any) -> bool:
    return plain_name(step) in _OURS | _CHOICES


def equivalent(step: Any, form: Form | None) -> T.Transform:
    """`form` is what the step would get, or None for a whole batch. On floats ours runs before the scaling, so it must
    not matter which comes first. Raises NotHonouredError."""
    name = plain_name(step)
    if name in _CHOICES:
        inner = [T.Compose([equivalent(leaf, form) for leaf in flatten(each)]) for each in step.transforms]
        return T.RandomApply(inner, step.p) if name == "RandomApply" else T.RandomChoice(inner, step.p)
    if form is None and name in ("MixUp", "CutMix"):
        if step._labels_getter is not type(step)()._labels_getter:
            raise NotHonouredError("a labels_getter")
        return (T.MixUp if name == "MixUp" else T.CutMix)(step.alpha, num_classes=step.num_classes)
    if form is None or name not in _OURS:
        raise NotHonouredError(f"{type(step).__name__} among its steps")
    ours: type[Any] = getattr(T, name)
    arguments = {field.name: getattr(step, field.name) for field in dataclasses.fields(ours)}
    result: T.Transform = ours(**arguments | _amendments(name, step, form))
    return result


def _amendments(name: str, step: Any, form: Form) -> dict[str, Any]:
    if name == "RandomErasing":
        is_noise = step.value is None or isinstance(step.value, str)
        if (form.kind == "pillow" and not is_v2(step)) or (is_noise and form.kind != "floats"):
            raise NotHonouredError("this value on this kind of image")
        return {"value": "random" if is_noise else step.value}
    if name in _ON_LEVELS and form.kind == "floats":
        raise NotHonouredError("floats. Put it before the step that makes them")
    if name == "Resize" and step.size is None:
        raise NotHonouredError("size=None")
    if name == "CenterCrop" and form.is_normalized:
        raise NotHonouredError("padding with zeros after Normalize")
    if name in _FRAMING and hasattr(step, "interpolation"):
        _check_resizing(step, form)
    if not hasattr(step, "fill"):
        return {}
    if name == "RandomCrop" and step.padding is None and not step.pad_if_needed:
        return {"fill": 0}
    amendments: dict[str, Any] = {
        "fill": _fill(step, form) if getattr(step, "padding_mode", "constant") == "constant" else 0
    }
    if name == "RandomCrop" and is_v2(step) and step.padding is not None:
        left, right, top, bottom = step.padding
        amendments["padding"] = [left, top, right, bottom]
    return amendments


def _check_resizing(step: Any, form: Form) -> None:
    name, on_tensor = interpolation_name(step.interpolation), form.kind != "pillow"
    # On tensors, plain nearest takes other pixels than Pillow's, and bicubic keeps what overshoots in floats.
    honoured = {"bilinear", *([] if form.kind == "floats" or (on_tensor and not is_v2(step)) else ["bicubic"])}
    honoured |= set() if on_tensor else {"nearest", "nearest-exact"}
    if name not in honoured:
        raise NotHonouredError(f"interpolation={name!r}{' on a tensor' if on_tensor else ''}")
    if on_tensor and step.antialias is not True:
        raise NotHonouredError(f"antialias={step.antialias} on a tensor")


def _fill(step: Any, form: Form) -> Any:
    fill = of_image = step.fill
    if isinstance(fill, Mapping):
        mask = tv_tensors().Mask
        of_image = fill.get(form.type_of_image(), fill.get("others"))
        fill = {"others": of_image, mask: fill.get(mask, fill.get("others"))}
    values = list(of_image) if isinstance(of_image, list | tuple) else [of_image or 0]
    is_level = all(isinstance(each, numbers.Real) and float(each) in range(256) for each in values)
    if not is_level or form.is_normalized or (form.kind == "floats" and any(values)):
        raise NotHonouredError(f"fill={step.fill!r}{' on floats' if form.kind == 'floats' else ''}")
    return fill
