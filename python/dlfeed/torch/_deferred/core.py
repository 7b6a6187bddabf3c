"""The stand-in for the C object that holds the pixels of a Pillow image, which Pillow calls its core."""

import operator
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from PIL import Image
from PIL import __version__ as pillow_version

from ... import _core
from ...errors import SampleError
from .scope import Scope, count

Result = TypeVar("Result")
Pixels = _core.DeferredImage

PILLOW_MAJOR = int(pillow_version.partition(".")[0])
CHANNELS = {"L": 1, "RGB": 3}
# By Pillow's numbers.
FILTERS = dict(
    enumerate(_core.Filter[name] for name in ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming"))
)
# For each `Image.Transpose`: whether it swaps the axes, and whether it then flips left to right, and top to bottom.
_TURNS = {
    0: (False, True, False),
    1: (False, False, True),
    2: (True, False, True),
    3: (False, True, True),
    4: (True, True, False),
    5: (True, False, False),
    6: (True, True, True),
}
# Larger results are left to Pillow, and so are its errors about them.
MOST_PIXELS = 1 << 27
# An image that is used more often than this, as for many patches, is rendered once for all later uses.
_MOST_USES_APART = 5


def image_of(core: Any) -> Image.Image:
    """A plain image around one of Pillow's own cores."""
    return Image.Image()._new(core)


class DeferredCore:
    """Pillow's methods check their arguments, and then call a method of the core. This class has those of them that
    dlfeed can do exactly, under the same names, and passes any other call to a real core with the same pixels.

    Its value never changes, and it belongs to one image. `replay` makes the same pixels by Pillow alone. `unchecked`
    has the kinds of work that went into it and that the self-check has not yet seen.
    """

    readonly = 0

    def __init__(self, scope: Scope, pixels: Pixels, replay: Callable[[], Any], unchecked: tuple[str, ...]) -> None:
        self.scope = scope
        self.size = pixels.size
        self.bands = pixels.channels
        self.mode = "L" if self.bands == 1 else "RGB"
        self.replay = replay
        self._pixels = pixels
        self._unchecked = unchecked
        self._uses = 0
        self._real: Any = None

    @classmethod
    def copy_of(cls, scope: Scope, image: Image.Image) -> "DeferredCore":
        """For an L or RGB image that has its pixels."""
        mode, size, data = image.mode, image.size, image.tobytes()
        return cls(
            scope, Pixels.of_pixels(data, size, CHANNELS[mode]), lambda: Image.frombytes(mode, size, data).im, ()
        )

    def use(self, work: Callable[[Pixels], Result]) -> Result:
        """Every use of the pixels goes through here, so that they are checked."""
        self._check()
        self._count_use()
        start = time.perf_counter()
        try:
            return work(self._pixels)
        except SampleError:  # Our decoder has declined the file after all.
            self._adopt(image_of(self.replay()).tobytes())
            return work(self._pixels)
        finally:
            self.scope.counts.seconds += time.perf_counter() - start

    def rendered(self) -> Pixels:
        """Does the noted work once, for this core and for all that is made of it from now on."""
        self._uses = 0
        self._pixels = self.use(lambda pixels: pixels if pixels.is_rendered else pixels.rendered())
        return self._pixels

    def for_pillow(self, call: str) -> Any:
        """A real core with these pixels. `call` names what needs it."""
        if self._real is None:
            count(self.scope.counts.left_to_pillow, call)
            self._real = Image.frombytes(self.mode, self.size, self.use(Pixels.to_bytes)).im
        return self._real

    def changed(self, kind: str, work: Callable[[Pixels], Pixels], by_pillow: Callable[[Any], Any]) -> "DeferredCore":
        """The result of work that needs the pixels at once. `by_pillow` does the same to a real core."""
        self.rendered()
        return self.child(kind, self.use(work), by_pillow)

    def copy(self) -> "DeferredCore":
        self._count_use()
        return DeferredCore(self.scope, self._pixels, self.replay, self._unchecked)

    def crop(self, box: tuple[int, int, int, int]) -> Any:
        left, top, right, bottom = box
        if not (0 <= left < right <= self.size[0] and 0 <= top < bottom <= self.size[1]):
            return self.for_pillow("crop beyond the edges").crop(box)
        self._count_use()
        return self.child("crop", self._pixels.cropped(*box), lambda real: real.crop(box))

    def transpose(self, method: Any) -> Any:
        if not isinstance(method, int) or method not in _TURNS:
            return self.for_pillow("transpose").transpose(method)
        self._count_use()
        return self.child("transpose", self._pixels.turned(*_TURNS[method]), lambda real: real.transpose(method))

    def resize(self, size: Any, resample: Any, box: Any) -> Any:
        try:
            width, height = map(operator.index, size)
            kind = FILTERS[operator.index(resample)]
            columns, rows = (None, None) if box == (0, 0, *self.size) else _parts_of(box, self.size)
        except (TypeError, ValueError, KeyError):
            return self.for_pillow("resize").resize(size, resample, box)
        has_box = columns is not None or rows is not None
        if min(width, height) < 1 or width * height > MOST_PIXELS or (has_box and kind == _core.Filter.nearest):
            return self.for_pillow("resize").resize(size, resample, box)
        if has_box and (whole_pixels := _crop_of(columns, rows, self.size, (width, height))):
            return self.crop(whole_pixels)

        self._count_use()
        # Two resizes are not one: the first rounds to whole levels.
        pixels = self.rendered() if self._pixels.is_resized else self._pixels
        # The order of the two passes shows in the rounding, and Pillow 13 chooses it by the sizes.
        height_first = PILLOW_MAJOR >= 13 and self.size[1] - height > max(2 * (self.size[0] - width), 0)
        name = f"a {kind.name} resize{' of a box' * has_box}{', height first' * height_first}"
        box = tuple(box)
        resized = pixels.resized((width, height), kind, columns, rows, height_first)
        return self.child(name, resized, lambda real: real.resize((width, height), resample, box))

    def convert(self, mode: Any, *dither: Any) -> Any:
        if (self.mode, mode) == ("RGB", "L"):
            return self.changed("conversion to grey", Pixels.as_grey, lambda real: real.convert("L"))
        if (self.mode, mode) == ("L", "RGB"):
            return self.child("conversion to RGB", self._pixels.as_rgb(), lambda real: real.convert("RGB"))
        return self.for_pillow(f"convert to {mode}").convert(mode, *dither)

    def point(self, table: Sequence[Any], mode: Any) -> Any:
        try:
            levels = bytes(table)
        except (TypeError, ValueError):
            levels = b""
        if mode not in (None, self.mode) or len(levels) != 256 * self.bands:
            return self.for_pillow("point").point(table, mode)
        return self.changed(
            "point", lambda pixels: pixels.looked_up(levels), lambda real: real.point(list(levels), None)
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(self.for_pillow(name), name)

    def child(self, kind: str, pixels: Pixels, by_pillow: Callable[[Any], Any]) -> "DeferredCore":
        replay = self.replay
        return DeferredCore(self.scope, pixels, lambda: by_pillow(replay()), (*self._unchecked, kind))

    def _count_use(self) -> None:
        self._uses += 1
        if self._uses > _MOST_USES_APART and not self._pixels.is_rendered:
            self.rendered()

    def _check(self) -> None:
        kinds, self._unchecked = self._unchecked, ()
        self_check = self.scope.self_check
        if kinds and (self_check.has_failed or self_check.is_due(kinds)):
            expected = image_of(self.replay()).tobytes()
            if self.use(Pixels.to_bytes) != expected:
                self.scope.stop_deferring("Pillow", ", then ".join(kinds))
            self._adopt(expected)
        self_check.count(kinds)

    def _adopt(self, data: bytes) -> None:
        self._pixels = Pixels.of_pixels(data, self.size, self.bands)


Part = tuple[float, float] | None


def _parts_of(box: Any, size: tuple[int, int]) -> tuple[Part, Part]:
    """The columns and the rows of a resize's box, in Pillow's single precision. None stands for all of them. Raises
    ValueError for a box that is empty, or reaches outside."""
    if not all(isinstance(edge, int | float | np.number) for edge in box):
        raise TypeError
    left, top, right, bottom = np.array(box, np.float32).tolist()
    if not (0 <= left < right <= size[0] and 0 <= top < bottom <= size[1]):
        raise ValueError
    return None if (left, right) == (0, size[0]) else (left, right), None if (top, bottom) == (0, size[1]) else (
        top,
        bottom,
    )


def _crop_of(
    columns: Part, rows: Part, source: tuple[int, int], result: tuple[int, int]
) -> tuple[int, int, int, int] | None:
    """The crop that Pillow makes in place of a resize, if the box has the result's size and starts on a whole pixel."""
    (left, right), (top, bottom) = columns or (0, source[0]), rows or (0, source[1])
    if left % 1 or top % 1 or np.array([right - left, bottom - top], np.float32).tolist() != list(result):
        return None
    return int(left), int(top), int(right), int(bottom)
