"""`RandomResizedCrop` and a flip after it, without torchvision's Python.

That takes a quarter of the time of the usual recipe, mostly to make the tensors that it draws into. This makes the same
draws from PyTorch's generator, into tensors that it keeps. The self-check compares the result, and the generator's
state after it, with those of the steps themselves.
"""

import functools
import math
import threading
from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image

from .. import _torchvision
from .core import DeferredCore
from .pillow_hooks import deferred_core
from .scope import Scope

_RESAMPLING = {"bilinear": Image.Resampling.BILINEAR, "bicubic": Image.Resampling.BICUBIC}
_METHODS = ("forward", "get_params", "make_params", "transform")
_ATTEMPTS = 10


class _Draws(threading.local):
    """One draw at a time. Reading it through a memoryview is quicker than `item`."""

    def __init__(self) -> None:
        # A tensor that is made in inference mode could not be changed outside it.
        with torch.inference_mode(False):
            self._real = torch.empty(1, dtype=torch.float32, device="cpu")
            self._whole = torch.empty(1, dtype=torch.int64, device="cpu")
        self._reals, self._wholes = self._real.numpy().data.cast("B").cast("f"), self._whole.numpy().data

    def uniform(self, low: float, high: float) -> float:
        self._real.uniform_(low, high)
        return self._reals[0]

    def exp_of_uniform(self, low: float, high: float) -> float:
        self._real.uniform_(low, high).exp_()
        return self._reals[0]

    def below(self, end: int) -> int:
        self._whole.random_(0, end)
        return self._wholes[0]


_draws = _Draws()


@functools.lru_cache(maxsize=64)
def _in_single_precision(ratio: tuple[float, float], chance: float) -> tuple[float, float, float]:
    """The logarithms of the ratios and the chance of a flip, rounded as torchvision's tensors round them."""
    low, high = torch.tensor(ratio, device="cpu").log().tolist()
    return low, high, torch.tensor(chance, dtype=torch.float32, device="cpu").item()


def _has_torchvisions_methods(step_class: type) -> bool:
    """Scripts sometimes replace a method of the class."""
    methods = [getattr(step_class, name) for name in _METHODS if hasattr(step_class, name)]
    modules = [step_class.__module__, *(getattr(each, "__globals__", {}).get("__name__", "") for each in methods)]
    return all(module.startswith("torchvision.") for module in modules)


def _is_plain(step: Any, name: str, scope: Scope) -> bool:
    step_class = type(step)
    if step_class.__name__ != name or _torchvision.is_altered(step):
        return False
    if step_class not in scope.plain_classes and _has_torchvisions_methods(step_class):
        scope.plain_classes.add(step_class)
    return step_class in scope.plain_classes


def crop_and_flip(steps: Sequence[Any], image: Image.Image) -> tuple[Image.Image, int] | None:
    """The result of the first one or two of `steps`, and their number. None if they are other steps."""
    crop = steps[0]
    if (core := deferred_core(image)) is None or not _is_plain(crop, "RandomResizedCrop", core.scope):
        return None
    resample = _RESAMPLING.get(getattr(crop.interpolation, "value", crop.interpolation))
    is_usual = crop.antialias is True and len(crop.size) == 2 and torch.get_default_dtype() == torch.float32
    self_check = core.scope.self_check
    if resample is None or not is_usual or self_check.has_failed:
        return None
    taken = steps[: 2 if len(steps) > 1 and _is_plain(steps[1], "RandomHorizontalFlip", core.scope) else 1]
    kinds = (f"{type(crop).__module__}, {len(taken)} steps",)
    result = (_checked if self_check.is_due(kinds) else _direct)(taken, image, core, resample)
    self_check.count(kinds)
    return result, len(taken)


def _direct(steps: Sequence[Any], image: Image.Image, core: DeferredCore, resample: int) -> Image.Image:
    crop = steps[0]
    low, high, chance = _in_single_precision(tuple(crop.ratio), steps[1].p if len(steps) == 2 else 0)
    # v2 takes the logarithms once, and so does not see a later change of `ratio`.
    log_ratios = crop._log_ratio.tolist() if "_log_ratio" in vars(crop) else (low, high)
    top, left, height, width = _draw_box(crop, log_ratios, core.size) or _fallback_box(crop, image)
    result = core.crop((left, top, left + width, top + height))
    if (height, width) != tuple(crop.size):
        result = result.resize((crop.size[1], crop.size[0]), resample, (0, 0, width, height))
    if len(steps) == 2 and _draws.uniform(0, 1) < chance:
        result = result.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    return image._new(result)


def _draw_box(crop: Any, log_ratios: Sequence[float], size: tuple[int, int]) -> tuple[int, int, int, int] | None:
    """Top, left, height and width. None if no attempt fits the image."""
    for _ in range(_ATTEMPTS):
        area = size[0] * size[1] * _draws.uniform(crop.scale[0], crop.scale[1])
        ratio = _draws.exp_of_uniform(*log_ratios)
        width, height = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
        if 0 < width <= size[0] and 0 < height <= size[1]:
            return _draws.below(size[1] - height + 1), _draws.below(size[0] - width + 1), height, width
    return None


def _fallback_box(crop: Any, image: Image.Image) -> tuple[int, int, int, int]:
    """The step's own, which it gives for a scale that cannot fit. Its attempts have been drawn already."""
    state = torch.default_generator.get_state()
    top, left, height, width = crop.get_params(image, (1e6, 1e6), crop.ratio)
    torch.default_generator.set_state(state)
    return top, left, height, width


def _checked(steps: Sequence[Any], image: Image.Image, core: DeferredCore, resample: int) -> Image.Image:
    generator = torch.default_generator
    before = generator.get_state()
    ours, after = _direct(steps, image, core, resample), generator.get_state()
    generator.set_state(before)
    for step in steps:
        image = step(image)
    has_same_pixels = (ours.size, ours.tobytes()) == (image.size, image.tobytes())
    if not (has_same_pixels and torch.equal(generator.get_state(), after)):
        core.scope.stop_deferring("torchvision", "RandomResizedCrop")
    return image
