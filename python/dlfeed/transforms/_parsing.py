"""Turns the many shapes of torchvision's arguments into the one that C++ takes."""

import enum
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import _arguments, _core
from ..errors import ArgumentError

LONGEST_SIDE = 2**28
MOST_INT = 2**31 - 1

Fill = float | Sequence[float] | Mapping[Any, float | Sequence[float] | None] | None


class InterpolationMode(enum.Enum):
    """Steps also take these as strings, as torchvision's enum, and as Pillow's numbers."""

    NEAREST = "nearest"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"


def interpolation_name(value: Any) -> Any:
    name = getattr(value, "value", value)
    return {0: "nearest", 2: "bilinear", 3: "bicubic"}.get(name, name) if isinstance(name, int) else name


def interpolation(value: Any) -> _core.Interpolation:
    # On Pillow images, torchvision's two kinds of nearest are the same.
    name = "nearest" if interpolation_name(value) == "nearest-exact" else interpolation_name(value)
    return _core.Interpolation[_arguments.one_of("interpolation", name, _core.Interpolation.__members__)]


def sides(name: str, value: Any, counts: tuple[int, ...], least: int = 1) -> list[int]:
    values = list(value) if np.ndim(value) == 1 else [value]
    if len(values) not in counts:
        raise ArgumentError(f"{name} takes {' or '.join(map(str, counts))} numbers, not {value!r}.")
    return [_arguments.whole(name, each, least, LONGEST_SIDE) for each in values]


def size(value: Any) -> _core.Size:
    return _core.Size(*(sides("size", value, (1, 2)) * 2)[:2])


def padding(value: Any, least: int) -> _core.Padding:
    return _core.Padding(*(sides("padding", value, (1, 2, 4), least) * 4)[:4])


def padding_mode(value: Any) -> _core.PaddingMode:
    return _core.PaddingMode[_arguments.one_of("padding_mode", value, _core.PaddingMode.__members__)]


def pair(name: str, value: Any) -> list[float]:
    ends = _arguments.reals(name, value)
    if len(ends) != 2:
        raise ArgumentError(f"{name} must be two numbers, not {value!r}.")
    return ends


def index_pairs(value: Any) -> list[list[int]]:
    if not isinstance(value, Sequence | np.ndarray) or not all(np.ndim(each) == 1 for each in value):
        raise ArgumentError(f"keypoint_pairs must be pairs of numbers, such as [(1, 2), (3, 4)], not {value!r}.")
    return [sides("A pair of keypoint_pairs", each, (2,), 0) for each in value]


def spread(name: str, value: Any, middle: float = 0) -> list[float]:
    """A range, or one number for that far on both sides."""
    if np.ndim(value) > 0:
        return pair(name, value)
    reach = 0.0 if value is None else _arguments.real(name, value)
    if reach < 0:
        raise ArgumentError(f"{name} as one number cannot be negative, but is {value!r}.")
    return [max(middle - reach, 0) if middle > 0 else -reach, middle + reach]


def fill(value: Fill) -> _core.Fill:
    """A dict may also have torchvision's keys: the class of its masks, and one for images."""
    rest, of_images, of_masks, by_field = [0.0], None, None, {}
    for key, each in (value if isinstance(value, Mapping) else {"others": value}).items():
        values = _arguments.reals("fill", 0 if each is None else each)
        if key == "others":
            rest = values
        elif isinstance(key, str):
            by_field[key] = values
        elif getattr(key, "__name__", None) in ("Image", "Tensor"):
            of_images = values
        elif getattr(key, "__name__", None) == "Mask" and len(values) == 1:
            of_masks = values[0]
        else:
            raise ArgumentError(f"fill cannot have {each!r} for {key!r}. Its keys are the names of fields.")
    if of_images is not None and of_masks is None and len(rest) == 1:
        of_masks = rest[0]
    return _core.Fill(rest if of_images is None else of_images, of_masks, by_field)


def dtype_name(dtype: Any) -> str:
    """Of a name, or of a NumPy or PyTorch dtype."""
    name = str(dtype).removeprefix("torch.")
    try:
        return name if name == "bfloat16" else np.dtype(name if name != str(dtype) else dtype).name
    except TypeError:
        raise ArgumentError(f"There is no dtype {dtype!r}.") from None
