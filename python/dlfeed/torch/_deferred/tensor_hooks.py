"""The hooks in torchvision's transforms: conversion to a tensor and normalising, in the pass that makes the pixels."""

import dataclasses
import functools
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image

from .. import _torchvision
from .core import CHANNELS, DeferredCore, Pixels, image_of
from .crop_shortcut import crop_and_flip
from .patches import Patch
from .pillow_hooks import core_to_work_on, deferred_core
from .scope import this_thread

_CONVERSIONS = {"ToTensor", "PILToTensor", "ToImage", "MaybeToTensor", "MaybePILToTensor"}
# Steps whose result for each element depends only on its level and its channel, with the attributes that decide how.
_ELEMENTWISE = dict.fromkeys(_CONVERSIONS, ()) | {
    "Normalize": ("mean", "std"),
    "ToDtype": ("dtype", "scale"),
    "ConvertImageDtype": ("dtype",),
    "ToPureTensor": (),
}
_HOMES_OF_STEPS = ("torchvision.transforms.", "timm.data.transforms")
_NUMBERS = {int, float, np.float32, np.float64}
_MOST_TABLES = 64


def v1_patches() -> Iterator[Patch]:
    transforms = sys.modules["torchvision.transforms"]
    yield Patch(transforms.Compose, "__call__", _fusing)
    yield Patch(transforms._functional_pil, "adjust_hue", _adjust_hue)


def v2_patches() -> Iterator[Patch]:
    v2 = sys.modules["torchvision.transforms.v2"]
    yield Patch(v2.Compose, "forward", _fusing)
    kernels = getattr(v2.functional._utils, "_KERNEL_REGISTRY", {}).get(v2.functional.adjust_hue, {})
    if Image.Image in kernels:
        yield Patch(kernels, Image.Image, _adjust_hue)


@dataclasses.dataclass(frozen=True)
class _Table:
    """What a run of elementwise steps makes of each level. The steps themselves have computed it, so these are their
    very values, and the tensor has the class and the strides that theirs would."""

    values: torch.Tensor  # 256 for each channel.
    tensor_class: type[torch.Tensor]
    is_planar: bool

    def tensor_of(self, core: DeferredCore, is_last_step: bool) -> torch.Tensor:
        (width, height), dtype, allocate_row = core.size, self.values.dtype, core.scope.allocate_row
        shape = (core.bands, height, width)
        row = allocate_row(shape, dtype) if allocate_row and self.is_planar else None
        strides = (height * width, width, 1) if self.is_planar else (1, width * core.bands, core.bands)
        tensor = torch.empty_strided(shape, strides, dtype=dtype, device="cpu") if row is None else row
        core.use(functools.partial(self._write, tensor.data_ptr(), is_last_step))
        return tensor if self.tensor_class is torch.Tensor else tensor.as_subclass(self.tensor_class)

    def _write(self, address: int, streams: bool, pixels: Pixels) -> None:
        if self.values.dtype == torch.uint8:
            pixels.write_levels(address, self.is_planar, reverses_channels=False)
        else:
            pixels.write_values(address, self.is_planar, self.values.data_ptr(), self.values.element_size(), streams)


_tables: dict[Hashable, _Table | None] = {}


def _table_of(steps: Sequence[Any], mode: str) -> _Table | None:
    levels = np.arange(256, dtype=np.uint8).repeat(CHANNELS[mode])
    result: Any = Image.frombytes(mode, (16, 16), levels.tobytes())
    try:
        for step in steps:
            result = step(result)
    except Exception:  # The steps raise it again, for the real image.
        return None
    if result.shape != (CHANNELS[mode], 16, 16) or result.device.type != "cpu" or result.requires_grad:
        return None
    values = result.as_subclass(torch.Tensor).contiguous()
    keeps_levels = values.dtype == torch.uint8 and bool((values.flatten(1) == torch.arange(256, device="cpu")).all())
    if not keeps_levels and values.element_size() not in (2, 4):
        return None
    return _Table(values, type(result), is_planar=result.stride(0) != 1)


def _name_of(step: Any) -> str:
    """Empty unless its class is one of the elementwise steps."""
    step_class = type(step)
    name: str = step_class.__name__
    return name if name in _ELEMENTWISE and step_class.__module__.startswith(_HOMES_OF_STEPS) else ""


def _frozen(value: Any) -> Hashable:
    """Raises TypeError for a value that may differ within a channel, or that we do not know."""
    if type(value) in (list, tuple) and _NUMBERS.issuperset(map(type, value)):
        return tuple(value)
    if isinstance(value, torch.Tensor | np.ndarray) and value.ndim <= 1:
        return value.dtype, _frozen(value.tolist())
    if isinstance(value, dict):
        return tuple(value.items())
    if isinstance(value, int | float | torch.dtype):
        return value
    raise TypeError


def _elementwise_run(steps: Sequence[Any]) -> list[Hashable]:
    """For each of the first steps that are elementwise, all that decides its result. It is read for each sample,
    because a dataset may change its steps, or make new ones."""
    keys: list[Hashable] = []
    for step in steps:
        name = _name_of(step)
        if not name or _torchvision.is_altered(step):
            break
        try:
            keys.append((type(step), *[_frozen(getattr(step, attribute)) for attribute in _ELEMENTWISE[name]]))
        except TypeError:
            break
    return keys


def _fuse(steps: Sequence[Any], image: Image.Image) -> tuple[torch.Tensor, int] | None:
    """The result of as many of `steps` as can be fused, and their number."""
    run = _elementwise_run(steps)
    # With a side of 1, `contiguous` leaves other strides than it does for the table's image.
    if not run or image.mode not in CHANNELS or min(image.size) < 2:
        return None
    key = (image.mode, torch.get_default_dtype(), *run)
    table = _tables.get(key, False)
    if table is False:
        if len(_tables) >= _MOST_TABLES:
            _tables.clear()
        table = _tables[key] = _table_of(steps[: len(run)], image.mode)
    if not isinstance(table, _Table) or (core := core_to_work_on(image, fewest_pixels=1)) is None:
        return None
    return table.tensor_of(core, len(run) == len(steps)), len(run)


def _fusing(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def hook(self: Any, *inputs: Any, **named: Any) -> Any:
        if this_thread.scope is None or named or len(inputs) != 1 or not isinstance(self.transforms, list | tuple):
            return method(self, *inputs, **named)
        steps, value, done = self.transforms, inputs[0], 0
        while done < len(steps):
            shortcut = None
            if isinstance(value, Image.Image):
                is_conversion = _name_of(steps[done]) in _CONVERSIONS
                shortcut = _fuse(steps[done:], value) if is_conversion else crop_and_flip(steps[done:], value)
            value, taken = shortcut or (steps[done](value), 1)
            done += taken
        return value

    return hook


def _adjust_hue(function: Callable[..., Any]) -> Callable[..., Any]:
    """torchvision goes through Pillow's HSV, which takes longer than all the rest of a recipe."""

    @functools.wraps(function)
    def hook(img: Any, hue_factor: Any) -> Any:
        core = deferred_core(img)
        if core is None or core.mode != "RGB" or type(hue_factor) is not float or not -0.5 <= hue_factor <= 0.5:
            return function(img, hue_factor)
        turned = core.changed(
            "turning the hue",
            lambda pixels: pixels.with_hue_turned(int(hue_factor * 255)),
            lambda real: function(image_of(real), hue_factor).im,
        )
        # torchvision's result is merged from the bands, and so has no `info`.
        return image_of(turned)

    return hook
