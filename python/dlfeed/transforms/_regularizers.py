"""The steps that hide a part of an image, or mix it with another."""

import dataclasses
from collections.abc import Sequence

from .. import _arguments, _core
from ..errors import ArgumentError
from . import _parsing
from ._base import Transform


@dataclasses.dataclass(eq=False)
class RandomErasing(Transform):
    """Its usual place is after Normalize. `value` is a number, one for each channel, or "random" for normal noise.
    `inplace` has no effect."""

    p: float = 0.5
    scale: Sequence[float] = (0.02, 0.33)
    ratio: Sequence[float] = (0.3, 3.3)
    value: float | Sequence[float] | str = 0
    inplace: bool = False

    def _make(self) -> _core.Step:
        is_noise = isinstance(self.value, str) and _arguments.one_of("value", self.value, ["random"])
        values = [] if is_noise else _arguments.reals("value", self.value)
        if not is_noise and (not values or self.value is None):
            raise ArgumentError(f'value must be a number, one for each channel, or "random", not {self.value!r}.')
        scale, ratio = _parsing.pair("scale", self.scale), _parsing.pair("ratio", self.ratio)
        return _core.random_erasing(_arguments.real("p", self.p), scale, ratio, values)


@dataclasses.dataclass(eq=False, kw_only=True)
class _Mix(Transform):
    alpha: float = dataclasses.field(default=1.0, kw_only=False)
    num_classes: int | None = None
    labels_getter: str = "default"
    image: str | None = None
    label: str = "label"
    label_smoothing: float = 0.0

    def _options(self) -> tuple[float, int | None, str, str, float]:
        if self.labels_getter != "default":
            raise ArgumentError("labels_getter cannot be followed. Give the field's name as `label`.")
        classes = None if self.num_classes is None else _arguments.whole("num_classes", self.num_classes, 1)
        image = "" if self.image is None else _arguments.names("image", [self.image])[0]
        label = _arguments.names("label", [self.label])[0]
        smoothing = _arguments.real("label_smoothing", self.label_smoothing)
        return _arguments.real("alpha", self.alpha), classes, image, label, smoothing


class MixUp(_Mix):
    """For `batch_transforms`: blends each row with the one before it, by a share from Beta(alpha, alpha).

    The loader then delivers its labels as float32, with a share for each class, also in a batch that is not mixed.
    `num_classes` is by default the dataset's. `image` is by default "image", or else the only field beside the label.
    `label_smoothing` is the share of each label that is spread evenly over all classes.
    """

    def _make(self) -> _core.Step:
        return _core.mix_up(*self._options())


class CutMix(_Mix):
    """For `batch_transforms`: gives each row a rectangle of the one before it. The rest is as for MixUp."""

    def _make(self) -> _core.Step:
        return _core.cut_mix(*self._options())
