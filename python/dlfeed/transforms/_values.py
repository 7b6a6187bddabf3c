"""The steps that decode a value, and that give it its final type and shape."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from .. import _arguments, _core
from ._base import Transform


@dataclasses.dataclass(eq=False)
class Decode(Transform):
    """The implied first step of an image. `mode` is "RGB", "L" or "unchanged"; `exif` turns the image upright."""

    mode: str = "RGB"
    exif: bool = False

    def _make(self) -> _core.Step:
        mode = _arguments.one_of("mode", self.mode, _core.DecodeMode.__members__)
        return _core.decode(_core.DecodeMode[mode], bool(self.exif))


@dataclasses.dataclass(eq=False)
class ToTensor(Transform):
    """HW or HWC to CHW floats: uint8 is divided by 255, and uint16 by 65535. `channels_last` keeps the shape, and lays
    the memory out as HWC. With `dtype="uint8"` the levels stay as they are."""

    dtype: Any = "float32"
    channels_last: bool = False

    def _make(self) -> _core.Step:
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

    def _make(self) -> _core.Step:
        mean, std = _arguments.reals("mean", self.mean), _arguments.reals("std", self.std)
        return _core.normalize(
            mean, std, self._dtype(), None if self.channels_last is None else bool(self.channels_last)
        )


@dataclasses.dataclass(eq=False)
class Cast(Transform):
    """Changes the dtype and scales nothing. Floats become integers by truncation, held to the type's range."""

    dtype: Any

    def _make(self) -> _core.Step:
        return _core.cast(self._dtype() or "None")


@dataclasses.dataclass(eq=False)
class PadTo(Transform):
    """Lengthens an axis at its end, to `length` or to a `multiple`, and never cuts. For axis 0 the batch gets
    `<name>_length`, with the lengths before padding."""

    length: int | None = None
    multiple: int | None = None
    axis: int = 0
    value: float = 0

    def _make(self) -> _core.Step:
        length = None if self.length is None else _arguments.whole("length", self.length, 1)
        multiple = None if self.multiple is None else _arguments.whole("multiple", self.multiple, 1)
        return _core.pad_to(length, multiple, _arguments.axis(self.axis), _arguments.real("value", self.value))
