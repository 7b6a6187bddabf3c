"""The steps that move pixels."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _arguments, _core
from . import _parsing
from ._base import Transform
from ._parsing import LONGEST_SIDE, Fill, InterpolationMode


@dataclasses.dataclass(eq=False)
class Resize(Transform):
    """To (height, width), or with one number, to that shorter side."""

    size: int | Sequence[int]
    interpolation: Any = InterpolationMode.BILINEAR
    max_size: int | None = None
    antialias: bool | None = True

    def _make(self) -> _core.Step:
        sides = _parsing.sides("size", self.size, (1, 2))
        max_size = None if self.max_size is None else _arguments.whole("max_size", self.max_size, 1, LONGEST_SIDE)
        if len(sides) == 1:
            return _core.resize(sides[0], _parsing.interpolation(self.interpolation), max_size)
        return _core.resize(_core.Size(*sides), _parsing.interpolation(self.interpolation), max_size)


@dataclasses.dataclass(eq=False)
class RandomResize(Transform):
    """Draws the shorter side, from `min_size` up to but not including `max_size`."""

    min_size: int
    max_size: int
    interpolation: Any = InterpolationMode.BILINEAR
    antialias: bool | None = True

    def _make(self) -> _core.Step:
        least = _arguments.whole("min_size", self.min_size, 1, LONGEST_SIDE)
        most = _arguments.whole("max_size", self.max_size, 1, LONGEST_SIDE)
        return _core.random_resize(least, most, _parsing.interpolation(self.interpolation))


@dataclasses.dataclass(eq=False)
class CenterCrop(Transform):
    """Pads with zeros where the image is smaller."""

    size: int | Sequence[int]

    def _make(self) -> _core.Step:
        return _core.center_crop(_parsing.size(self.size))


@dataclasses.dataclass(eq=False)
class Pad(Transform):
    """`padding` is one number, (sides, ends), or (left, top, right, bottom). A negative one cuts off."""

    padding: int | Sequence[int]
    fill: Fill = 0
    padding_mode: str = "constant"

    def _make(self) -> _core.Step:
        padding = _parsing.padding(self.padding, -LONGEST_SIDE)
        return _core.pad(padding, _parsing.fill(self.fill), _parsing.padding_mode(self.padding_mode))


@dataclasses.dataclass(eq=False)
class RandomCrop(Transform):
    """`padding` is one number, (sides, ends), or (left, top, right, bottom)."""

    size: int | Sequence[int]
    padding: int | Sequence[int] | None = None
    pad_if_needed: bool = False
    fill: Fill = 0
    padding_mode: str = "constant"

    def _make(self) -> _core.Step:
        padding = _parsing.padding(0 if self.padding is None else self.padding, 0)
        fill, mode = _parsing.fill(self.fill), _parsing.padding_mode(self.padding_mode)
        return _core.random_crop(_parsing.size(self.size), padding, bool(self.pad_if_needed), fill, mode)


@dataclasses.dataclass(eq=False)
class RandomResizedCrop(Transform):
    """A crop of random area and shape, resized to `size`."""

    size: int | Sequence[int]
    scale: Sequence[float] = (0.08, 1.0)
    ratio: Sequence[float] = (3 / 4, 4 / 3)
    interpolation: Any = InterpolationMode.BILINEAR
    antialias: bool | None = True

    def _make(self) -> _core.Step:
        scale, ratio = _parsing.pair("scale", self.scale), _parsing.pair("ratio", self.ratio)
        interpolation = _parsing.interpolation(self.interpolation)
        return _core.random_resized_crop(_parsing.size(self.size), scale, ratio, interpolation)


@dataclasses.dataclass(eq=False)
class RandomHorizontalFlip(Transform):
    """`keypoint_pairs` are the points that change places in a mirror, such as the left eye and the right."""

    p: float = 0.5
    keypoint_pairs: Sequence[Sequence[int]] = dataclasses.field(default=(), kw_only=True)

    def _make(self) -> _core.Step:
        return _core.random_horizontal_flip(_arguments.real("p", self.p), _parsing.index_pairs(self.keypoint_pairs))


@dataclasses.dataclass(eq=False)
class RandomVerticalFlip(Transform):
    """`keypoint_pairs` are the points that change places in a mirror, such as the left eye and the right."""

    p: float = 0.5
    keypoint_pairs: Sequence[Sequence[int]] = dataclasses.field(default=(), kw_only=True)

    def _make(self) -> _core.Step:
        return _core.random_vertical_flip(_arguments.real("p", self.p), _parsing.index_pairs(self.keypoint_pairs))


@dataclasses.dataclass(eq=False)
class RandomRotation(Transform):
    """Turns counter-clockwise, about `center` (x, y). `expand` makes the result large enough for all of the image."""

    degrees: float | Sequence[float]
    interpolation: Any = InterpolationMode.NEAREST
    expand: bool = False
    center: Sequence[float] | None = None
    fill: Fill = 0

    def _make(self) -> _core.Step:
        return _core.random_rotation(
            _parsing.spread("degrees", self.degrees),
            _parsing.interpolation(self.interpolation),
            bool(self.expand),
            None if self.center is None else _parsing.pair("center", self.center),
            _parsing.fill(self.fill),
        )


@dataclasses.dataclass(eq=False)
class RandomAffine(Transform):
    """`translate` has the largest shifts, as shares of the width and the height. `shear` is in degrees: a range along
    x, and perhaps one along y."""

    degrees: float | Sequence[float]
    translate: Sequence[float] | None = None
    scale: Sequence[float] | None = None
    shear: Any = None
    interpolation: Any = InterpolationMode.NEAREST
    fill: Fill = 0
    center: Sequence[float] | None = None

    def _make(self) -> _core.Step:
        shears = (self.shear[:2], self.shear[2:]) if np.shape(self.shear) == (4,) else (self.shear, 0)
        return _core.random_affine(
            _parsing.spread("degrees", self.degrees),
            _parsing.pair("translate", (0, 0) if self.translate is None else self.translate),
            _parsing.pair("scale", (1, 1) if self.scale is None else self.scale),
            _parsing.spread("shear", shears[0]),
            _parsing.spread("shear", shears[1]),
            _parsing.interpolation(self.interpolation),
            _parsing.fill(self.fill),
            None if self.center is None else _parsing.pair("center", self.center),
        )
