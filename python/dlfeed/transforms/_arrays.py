"""The steps for arrays of any rank and dtype. Negative axes count from the last."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _arguments, _core
from ._base import Transform


def _patch(size: Any, axes: Any) -> tuple[list[int], list[int]]:
    """One number stands for all of `axes`."""
    positions = [] if axes is None else [_arguments.axis(axis) for axis in np.atleast_1d(axes).tolist()]
    lengths = list(size) if np.ndim(size) == 1 else [size] * max(len(positions), 1)
    return [_arguments.whole("size", length, 1) for length in lengths], positions


@dataclasses.dataclass(eq=False)
class RandomPatch(Transform):
    """A box of `size` at any place, on the last `len(size)` axes or on `axes`. As a field's first step, it reads only
    its own rows or chunks of HDF5, Zarr and `.npy` files."""

    size: int | Sequence[int]
    axes: int | Sequence[int] | None = None

    def _make(self) -> _core.Step:
        return _core.random_patch(*_patch(self.size, self.axes))


@dataclasses.dataclass(eq=False)
class CenterPatch(Transform):
    """As `RandomPatch`, but the box starts at half of what is left over, rounded down."""

    size: int | Sequence[int]
    axes: int | Sequence[int] | None = None

    def _make(self) -> _core.Step:
        return _core.center_patch(*_patch(self.size, self.axes))


@dataclasses.dataclass(eq=False)
class RandomFlip(Transform):
    """Reverses one axis, with the chance `p`."""

    axis: int
    p: float = 0.5

    def _make(self) -> _core.Step:
        return _core.random_flip(_arguments.axis(self.axis), _arguments.real("p", self.p))


@dataclasses.dataclass(eq=False)
class Standardize(Transform):
    """(x - mean) / std, with one value for all elements or one for each index on `axis`. It scales nothing else, and
    skips masks. Floats keep their dtype, and integers become float32."""

    mean: float | Sequence[float]
    std: float | Sequence[float]
    axis: int = -1

    def _make(self) -> _core.Step:
        mean, std = _arguments.reals("mean", self.mean), _arguments.reals("std", self.std)
        return _core.standardize(mean, std, _arguments.axis(self.axis))


@dataclasses.dataclass(eq=False)
class Truncate(Transform):
    """Keeps at most the first `length` entries of an axis."""

    length: int
    axis: int = 0

    def _make(self) -> _core.Step:
        return _core.truncate(_arguments.whole("length", self.length, 1), _arguments.axis(self.axis))
