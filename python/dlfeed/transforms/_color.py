"""The steps that change colours. They take grey or RGB images of uint8, and leave masks alone."""

import dataclasses
from collections.abc import Sequence

from .. import _arguments, _core
from . import _parsing
from ._base import Transform


@dataclasses.dataclass(eq=False)
class ColorJitter(Transform):
    """Makes four changes in a random order. Each is a range, or how far to go on both sides of no change."""

    brightness: float | Sequence[float] | None = 0
    contrast: float | Sequence[float] | None = 0
    saturation: float | Sequence[float] | None = 0
    hue: float | Sequence[float] | None = 0

    def _make(self) -> _core.Step:
        return _core.color_jitter(
            _parsing.spread("brightness", self.brightness, 1),
            _parsing.spread("contrast", self.contrast, 1),
            _parsing.spread("saturation", self.saturation, 1),
            _parsing.spread("hue", self.hue),
        )


@dataclasses.dataclass(eq=False)
class RandomPhotometricDistort(Transform):
    """SSD's colours: ColorJitter's four changes and another order of the channels, each with the chance `p`."""

    brightness: Sequence[float] = (0.875, 1.125)
    contrast: Sequence[float] = (0.5, 1.5)
    saturation: Sequence[float] = (0.5, 1.5)
    hue: Sequence[float] = (-0.05, 0.05)
    p: float = 0.5

    def _make(self) -> _core.Step:
        return _core.random_photometric_distort(
            _parsing.pair("brightness", self.brightness),
            _parsing.pair("contrast", self.contrast),
            _parsing.pair("saturation", self.saturation),
            _parsing.pair("hue", self.hue),
            _arguments.real("p", self.p),
        )


@dataclasses.dataclass(eq=False)
class Grayscale(Transform):
    num_output_channels: int = 1

    def _make(self) -> _core.Step:
        return _core.grayscale(_arguments.whole("num_output_channels", self.num_output_channels, 1, 3))


@dataclasses.dataclass(eq=False)
class RandomGrayscale(Transform):
    """Keeps the number of channels."""

    p: float = 0.1

    def _make(self) -> _core.Step:
        return _core.random_grayscale(_arguments.real("p", self.p))


@dataclasses.dataclass(eq=False)
class GaussianBlur(Transform):
    """`kernel_size` is one odd number, or (width, height)."""

    kernel_size: int | Sequence[int]
    sigma: float | Sequence[float] = (0.1, 2.0)

    def _make(self) -> _core.Step:
        sides, sigmas = _parsing.sides("kernel_size", self.kernel_size, (1, 2)), _arguments.reals("sigma", self.sigma)
        sigma = sigmas * 2 if len(sigmas) == 1 else _parsing.pair("sigma", self.sigma)
        return _core.gaussian_blur(_core.Size(sides[-1], sides[0]), sigma)


@dataclasses.dataclass(eq=False)
class RandomSolarize(Transform):
    """Inverts the levels from `threshold` up."""

    threshold: float
    p: float = 0.5

    def _make(self) -> _core.Step:
        return _core.random_solarize(_arguments.real("threshold", self.threshold), _arguments.real("p", self.p))


@dataclasses.dataclass(eq=False)
class RandomPosterize(Transform):
    """Keeps the highest `bits` of each level."""

    bits: int
    p: float = 0.5

    def _make(self) -> _core.Step:
        return _core.random_posterize(_arguments.whole("bits", self.bits, 0, 8), _arguments.real("p", self.p))


@dataclasses.dataclass(eq=False)
class RandomAutocontrast(Transform):
    p: float = 0.5

    def _make(self) -> _core.Step:
        return _core.random_autocontrast(_arguments.real("p", self.p))


@dataclasses.dataclass(eq=False)
class RandomEqualize(Transform):
    p: float = 0.5

    def _make(self) -> _core.Step:
        return _core.random_equalize(_arguments.real("p", self.p))


@dataclasses.dataclass(eq=False)
class RandomInvert(Transform):
    p: float = 0.5

    def _make(self) -> _core.Step:
        return _core.random_invert(_arguments.real("p", self.p))


@dataclasses.dataclass(eq=False)
class RandomAdjustSharpness(Transform):
    """A factor of 0 smooths, 1 changes nothing, and more sharpens."""

    sharpness_factor: float
    p: float = 0.5

    def _make(self) -> _core.Step:
        factor = _arguments.real("sharpness_factor", self.sharpness_factor)
        return _core.random_adjust_sharpness(factor, _arguments.real("p", self.p))
