"""The steps that run in C++.

Those that torchvision has too take its arguments, and give its results on Pillow images. As there, resizing always
antialiases, whatever `antialias` says.
"""

import abc
import dataclasses
import enum
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _arguments, _core
from .errors import ArgumentError

__all__ = [
    "Cast",
    "CenterCrop",
    "Decode",
    "InterpolationMode",
    "Normalize",
    "PadTo",
    "RandomCrop",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomVerticalFlip",
    "Resize",
    "ToTensor",
    "Transform",
]

_LONGEST_SIDE = 2**28


class InterpolationMode(enum.Enum):
    """Steps also take these as strings, as torchvision's enum, and as Pillow's numbers."""

    NEAREST = "nearest"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"


def _interpolation(value: Any) -> _core.Interpolation:
    name = getattr(value, "value", value)
    # On Pillow images, torchvision's two kinds of nearest are the same.
    name = {0: "nearest", 2: "bilinear", 3: "bicubic", "nearest-exact": "nearest"}.get(name, name)
    return _core.Interpolation[_arguments.one_of("interpolation", name, _core.Interpolation.__members__)]


def _sides(name: str, value: Any, counts: tuple[int, ...], least: int = 1) -> list[int]:
    values = list(value) if np.ndim(value) == 1 else [value]
    if len(values) not in counts:
        raise ArgumentError(f"{name} takes {' or '.join(map(str, counts))} numbers, not {value!r}.")
    return [_arguments.whole(name, each, least, _LONGEST_SIDE) for each in values]


def _height_and_width(size: Any) -> list[int]:
    return (_sides("size", size, (1, 2)) * 2)[:2]


def _range(name: str, value: Any) -> list[float]:
    ends = _arguments.reals(name, value)
    if len(ends) != 2:
        raise ArgumentError(f"{name} must be two numbers, not {value!r}.")
    return ends


def _dtype_name(dtype: Any) -> str:
    """Of a name, or of a NumPy or PyTorch dtype."""
    name = str(dtype).removeprefix("torch.")
    try:
        return name if name == "bfloat16" else np.dtype(name if name != str(dtype) else dtype).name
    except TypeError:
        raise ArgumentError(f"There is no dtype {dtype!r}.") from None


class Transform(abc.ABC):
    """The base of the steps here. A step of your own is any callable."""

    def __post_init__(self) -> None:
        self._native()  # A bad argument is refused on the line that has it.

    @abc.abstractmethod
    def _native(self) -> _core.Step: ...

    def _dtype(self) -> str | None:
        dtype = getattr(self, "dtype", None)
        return None if dtype is None else _dtype_name(dtype)


@dataclasses.dataclass(eq=False)
class Decode(Transform):
    """The implied first step of an image. `mode` is "RGB", "L" or "unchanged"; `exif` turns the image upright."""

    mode: str = "RGB"
    exif: bool = False

    def _native(self) -> _core.Step:
        mode = _arguments.one_of("mode", self.mode, _core.DecodeMode.__members__)
        return _core.decode(_core.DecodeMode[mode], bool(self.exif))


@dataclasses.dataclass(eq=False)
class Resize(Transform):
    """To (height, width), or with one number, to that shorter side."""

    size: int | Sequence[int]
    interpolation: Any = InterpolationMode.BILINEAR
    max_size: int | None = None
    antialias: bool | None = True

    def _native(self) -> _core.Step:
        sides = _sides("size", self.size, (1, 2))
        max_size = None if self.max_size is None else _arguments.whole("max_size", self.max_size, 1, _LONGEST_SIDE)
        if len(sides) == 1:
            return _core.resize_shorter(sides[0], _interpolation(self.interpolation), max_size)
        return _core.resize(sides, _interpolation(self.interpolation), max_size)


@dataclasses.dataclass(eq=False)
class CenterCrop(Transform):
    """Pads with zeros where the image is smaller."""

    size: int | Sequence[int]

    def _native(self) -> _core.Step:
        return _core.center_crop(_height_and_width(self.size))


@dataclasses.dataclass(eq=False)
class RandomCrop(Transform):
    """`padding` is one number, (sides, ends), or (left, top, right, bottom)."""

    size: int | Sequence[int]
    padding: int | Sequence[int] | None = None
    pad_if_needed: bool = False
    fill: float | Sequence[float] = 0
    padding_mode: str = "constant"

    def _native(self) -> _core.Step:
        padding = (_sides("padding", 0 if self.padding is None else self.padding, (1, 2, 4), 0) * 4)[:4]
        mode = _core.PaddingMode[_arguments.one_of("padding_mode", self.padding_mode, _core.PaddingMode.__members__)]
        fill = _arguments.reals("fill", self.fill)
        return _core.random_crop(_height_and_width(self.size), padding, bool(self.pad_if_needed), fill, mode)


@dataclasses.dataclass(eq=False)
class RandomResizedCrop(Transform):
    """A crop of random area and shape, resized to `size`."""

    size: int | Sequence[int]
    scale: Sequence[float] = (0.08, 1.0)
    ratio: Sequence[float] = (3 / 4, 4 / 3)
    interpolation: Any = InterpolationMode.BILINEAR
    antialias: bool | None = True

    def _native(self) -> _core.Step:
        scale, ratio = _range("scale", self.scale), _range("ratio", self.ratio)
        return _core.random_resized_crop(_height_and_width(self.size), scale, ratio, _interpolation(self.interpolation))


@dataclasses.dataclass(eq=False)
class RandomHorizontalFlip(Transform):
    p: float = 0.5

    def _native(self) -> _core.Step:
        return _core.random_horizontal_flip(_arguments.real("p", self.p))


@dataclasses.dataclass(eq=False)
class RandomVerticalFlip(Transform):
    p: float = 0.5

    def _native(self) -> _core.Step:
        return _core.random_vertical_flip(_arguments.real("p", self.p))


@dataclasses.dataclass(eq=False)
class ToTensor(Transform):
    """HW or HWC to CHW floats: uint8 is divided by 255, and uint16 by 65535. `channels_last` keeps the shape, and lays
    the memory out as HWC. With `dtype="uint8"` the levels stay as they are."""

    dtype: Any = "float32"
    channels_last: bool = False

    def _native(self) -> _core.Step:
        return _core.to_tensor(self._dtype(), bool(self.channels_last))


@dataclasses.dataclass(eq=False)
class Normalize(Transform):
    """(x - mean) / std. It implies `ToTensor` where none came before, and otherwise keeps that one's options unless
    they are given here. `inplace` has no effect."""

    mean: float | Sequence[float]
    std: float | Sequence[float]
    inplace: bool = False
    _: dataclasses.KW_ONLY
    dtype: Any = None
    channels_last: bool | None = None

    def _native(self) -> _core.Step:
        mean, std = _arguments.reals("mean", self.mean), _arguments.reals("std", self.std)
        return _core.normalize(
            mean, std, self._dtype(), None if self.channels_last is None else bool(self.channels_last)
        )


@dataclasses.dataclass(eq=False)
class Cast(Transform):
    """Changes the dtype and scales nothing. Floats become integers by truncation, held to the type's range."""

    dtype: Any

    def _native(self) -> _core.Step:
        return _core.cast(self._dtype() or "None")


@dataclasses.dataclass(eq=False)
class PadTo(Transform):
    """Lengthens an axis at its end, to `length` or to a `multiple`, and never cuts. For axis 0 the batch gets
    `<name>_length`, with the lengths before padding."""

    length: int | None = None
    multiple: int | None = None
    axis: int = 0
    value: float = 0

    def _native(self) -> _core.Step:
        length = None if self.length is None else _arguments.whole("length", self.length, 1)
        multiple = None if self.multiple is None else _arguments.whole("multiple", self.multiple, 1)
        axis = _arguments.whole("axis", self.axis, -16, 15)
        return _core.pad_to(length, multiple, axis, _arguments.real("value", self.value))
