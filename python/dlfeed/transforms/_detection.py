"""The steps of recipes for detection. Those that need boxes stand under a key such as ("image", "boxes")."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _arguments, _core
from . import _parsing
from ._base import Transform
from ._parsing import LONGEST_SIDE, MOST_INT, Fill, InterpolationMode


@dataclasses.dataclass(eq=False)
class RandomIoUCrop(Transform):
    """SSD's crop: one that some box overlaps by an IoU drawn from `sampler_options`, or with 1 or more, none. Boxes
    whose centre it leaves out become empty, for SanitizeBoundingBoxes to remove."""

    min_scale: float = 0.3
    max_scale: float = 1.0
    min_aspect_ratio: float = 0.5
    max_aspect_ratio: float = 2.0
    sampler_options: Sequence[float] | None = None
    trials: int = 40

    def _make(self) -> _core.Step:
        ious = [0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0] if self.sampler_options is None else self.sampler_options
        return _core.random_iou_crop(
            _parsing.pair("min_scale and max_scale", (self.min_scale, self.max_scale)),
            _parsing.pair("The aspect ratios", (self.min_aspect_ratio, self.max_aspect_ratio)),
            _arguments.reals("sampler_options", ious),
            _arguments.whole("trials", self.trials, 1, MOST_INT),
        )


@dataclasses.dataclass(eq=False)
class RandomZoomOut(Transform):
    """Puts the image anywhere on a canvas whose sides are larger by a factor from `side_range`."""

    fill: Fill = 0
    side_range: Sequence[float] = (1.0, 4.0)
    p: float = 0.5

    def _make(self) -> _core.Step:
        sides = _parsing.pair("side_range", self.side_range)
        return _core.random_zoom_out(_parsing.fill(self.fill), sides, _arguments.real("p", self.p))


@dataclasses.dataclass(eq=False)
class ScaleJitter(Transform):
    """Resizes to a random multiple of the size that just fits into `target_size`. As in torchvision, and unlike other
    sizes, that is (width, height)."""

    target_size: int | Sequence[int]
    scale_range: Sequence[float] = (0.1, 2.0)
    interpolation: Any = InterpolationMode.BILINEAR
    antialias: bool | None = True

    def _make(self) -> _core.Step:
        target = _parsing.size(_parsing.sides("target_size", self.target_size, (1, 2))[::-1])
        scales = _parsing.pair("scale_range", self.scale_range)
        return _core.scale_jitter(target, scales, _parsing.interpolation(self.interpolation))


@dataclasses.dataclass(eq=False)
class RandomShortestSize(Transform):
    """Resizes the shorter side to one of `min_size`, or to less where the longer would exceed `max_size`."""

    min_size: int | Sequence[int]
    max_size: int | None = None
    interpolation: Any = InterpolationMode.BILINEAR
    antialias: bool | None = True

    def _make(self) -> _core.Step:
        sides = [_arguments.whole("min_size", each, 1, LONGEST_SIDE) for each in np.ravel(self.min_size)]
        most = None if self.max_size is None else _arguments.whole("max_size", self.max_size, 1, LONGEST_SIDE)
        return _core.random_shortest_size(sides, most, _parsing.interpolation(self.interpolation))


@dataclasses.dataclass(eq=False)
class Letterbox(Transform):
    """Resizes the image to fit into `size`, with its aspect ratio, and pads it to that size. Without `center` it lies
    at the top left, and without `scale_up` it only shrinks."""

    size: int | Sequence[int]
    fill: Fill = 0
    interpolation: Any = InterpolationMode.BILINEAR
    center: bool = True
    scale_up: bool = True

    def _make(self) -> _core.Step:
        how = _parsing.interpolation(self.interpolation)
        return _core.letterbox(
            _parsing.size(self.size), _parsing.fill(self.fill), how, bool(self.center), bool(self.scale_up)
        )


@dataclasses.dataclass(eq=False)
class SanitizeBoundingBoxes(Transform):
    """Removes the boxes that are too small or reach outside the image, with their rows of the fields in `per_box`."""

    min_size: float = 1.0
    min_area: float = 1.0

    def _make(self) -> _core.Step:
        return _core.sanitize_bounding_boxes(
            _arguments.real("min_size", self.min_size), _arguments.real("min_area", self.min_area)
        )


@dataclasses.dataclass(eq=False)
class ClampBoundingBoxes(Transform):
    """Cuts boxes back to their image. Crops and warps do that themselves."""

    def _make(self) -> _core.Step:
        return _core.clamp_bounding_boxes()


@dataclasses.dataclass(eq=False)
class PadToLargest(Transform):
    """Has the batch pad the key's images and masks, below and on the right, to its largest height and width, rounded up
    to a multiple. They are padded with their `pad_values`, and `<name>_size` has each row's own height and width."""

    multiple: int = 1

    def _make(self) -> _core.Step:
        return _core.pad_to_largest(_arguments.whole("multiple", self.multiple, 1, MOST_INT))
