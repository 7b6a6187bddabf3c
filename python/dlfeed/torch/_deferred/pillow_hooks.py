"""The hooks in Pillow. Images keep their own classes, because code such as torchvision's looks things up by those."""

import functools
import io
import math
import sys
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from PIL import Image, ImageFile, ImageFilter, JpegImagePlugin

from .core import CHANNELS, FILTERS, MOST_PIXELS, PILLOW_MAJOR, DeferredCore, Pixels, image_of
from .patches import Patch
from .scope import Scope, count, this_thread

Method = Callable[..., Any]

# Since then `Image.im` is a property.
_OLDEST_PILLOW = 11
# For a smaller image that has its pixels, copying them out of Pillow costs more than it saves.
_FEWEST_PIXELS_TO_COPY = 100 * 100


def pillow_patches() -> Iterator[Patch]:
    yield Patch(ImageFile.ImageFile, "load", _deferring_file_load)
    if PILLOW_MAJOR < _OLDEST_PILLOW:
        return
    yield Patch(Image.Image, "im", _giving_pixels)
    yield Patch(Image.Image, "convert", _convert)
    for name in ("copy", "crop", "point", "transpose"):
        yield Patch(Image.Image, name, _recording)
    yield Patch(Image.Image, "resize", _resize)
    yield Patch(Image.Image, "load", _load)
    yield Patch(Image.Image, "tobytes", _tobytes)
    yield Patch(Image.Image, "histogram", _histogram)
    yield Patch(Image.Image, "filter", _filter)
    yield Patch(Image.Image, "transform", _transform)
    yield Patch(Image, "blend", _blend)


def deferred_core(image: Any) -> DeferredCore | None:
    """The image's core, if it is deferred in this thread's scope."""
    core = getattr(image, "_im", None)
    return core if type(core) is DeferredCore and core.scope is this_thread.scope else None


def core_to_work_on(image: Any, fewest_pixels: int = _FEWEST_PIXELS_TO_COPY) -> DeferredCore | None:
    """The image's deferred core; or else a copy of its pixels, where our kernels can take them and that pays."""
    scope = this_thread.scope
    if scope is None or PILLOW_MAJOR < _OLDEST_PILLOW or not type(image).__module__.startswith("PIL."):
        return None
    if core := deferred_core(image):
        return core
    if scope.self_check.has_failed or image.mode not in CHANNELS or math.prod(image.size) < fewest_pixels:
        return None
    image.load()
    return deferred_core(image) or (DeferredCore.copy_of(scope, image) if image.mode in CHANNELS else None)


def _giving_pixels(original: Any) -> property:
    """Whoever asks for `im` may pass it to C code, and so gets a real core."""

    def get(image: Any) -> Any:
        core = original.fget(image)
        if type(core) is DeferredCore and (core.scope.recording is not image or core.scope is not this_thread.scope):
            core = image._im = core.for_pillow(sys._getframe(1).f_code.co_name)
        return core

    def set_core(image: Any, core: Any) -> None:
        if type(core) is DeferredCore:
            core.scope.images.append(weakref.ref(image))
        original.fset(image, core)

    return property(get, set_core)


def _recording(method: Method) -> Method:
    """For a method that only calls methods of its own image's core, so that a DeferredCore will do."""

    @functools.wraps(method)
    def hook(self: Any, *args: Any, **kwargs: Any) -> Any:
        scope = this_thread.scope
        if scope is None:
            return method(self, *args, **kwargs)
        outer, scope.recording = scope.recording, self
        try:
            return method(self, *args, **kwargs)
        finally:
            scope.recording = outer

    return hook


def _convert(method: Method) -> Method:
    recording = _recording(method)

    @functools.wraps(method)
    def hook(self: Any, mode: Any = None, *args: Any, **kwargs: Any) -> Any:
        # Nearly every dataset makes this call, which only copies.
        if mode == "RGB" and not args and not kwargs and this_thread.scope is not None:
            self.load()
            if (core := deferred_core(self)) and core.mode == mode:
                return self._new(core.copy())
        return recording(self, mode, *args, **kwargs)

    return hook


def _resize(method: Method) -> Method:
    recording = _recording(method)

    @functools.wraps(method)
    def hook(self: Any, size: Any, resample: Any = None, *args: Any, **kwargs: Any) -> Any:
        # A picture that Pillow has decoded, such as a PNG, still gains from our resampler.
        blends_all = resample != Image.Resampling.NEAREST and not args and not kwargs
        # A file whose loading failed has a core too. Pillow checks the arguments before it tries that file again.
        has_pixels = type(getattr(self, "_im", None)).__name__ == "ImagingCore" and not getattr(self, "tile", None)
        if blends_all and has_pixels and (core := core_to_work_on(self)):
            self = self._new(core)
        return recording(self, size, resample, *args, **kwargs)

    return hook


class _PixelAccess:
    """What `load` returns for a deferred image. Most callers drop it."""

    def __init__(self, image: Any) -> None:
        self._image = image

    @functools.cached_property
    def _access(self) -> Any:
        return self._image.im.pixel_access(self._image.readonly)

    def __getitem__(self, position: Any) -> Any:
        return self._access[position]

    def __setitem__(self, position: Any, color: Any) -> None:
        self._access[position] = color


def _load(method: Method) -> Method:
    @functools.wraps(method)
    def hook(self: Any) -> Any:
        return _PixelAccess(self) if type(self._im) is DeferredCore and not self.palette else method(self)

    return hook


def _deferring_file_load(method: Method) -> Method:
    @functools.wraps(method)
    def hook(self: Any) -> Any:
        scope = this_thread.scope
        if scope is not None and self.tile and (reason := _defer(scope, self, method)):
            count(scope.counts.not_deferred, reason)
        return (
            _PixelAccess(self) if type(getattr(self, "_im", None)) is DeferredCore and not self.tile else method(self)
        )

    return hook


def _defer(scope: Scope, image: Any, pillows_load: Method) -> str | None:
    """Leaves the image as Pillow's `load` would, but with a DeferredCore. Otherwise returns why not. A file that is
    truncated or corrupt is declined here, so Pillow raises for it at the very line where it would."""
    if reason := _why_not_deferrable(scope, image):
        return reason
    try:
        image.fp.seek(0)
        data = bytes(image.fp.read())
    except Exception:  # Pillow reads it next, and raises what it would have.
        return "unreadable"
    start = time.perf_counter()
    pixels = Pixels.of_jpeg(data, scope.seek_table)
    scope.counts.seconds += time.perf_counter() - start
    if pixels is None or (pixels.size, pixels.channels) != (image.size, CHANNELS[image.mode]):
        return "a JPEG that dlfeed's decoder declines"

    def replay() -> Any:
        theirs = JpegImagePlugin.JpegImageFile(io.BytesIO(data))
        pillows_load(theirs)
        return theirs.im

    _, across, down, _ = image.layer[0]
    image.im = DeferredCore(scope, pixels, replay, (f"decoding a JPEG ({image.mode}, {across}x{down})",))
    image.tile, image.readonly, image.map = [], 0, None
    if image._exclusive_fp and image._close_exclusive_fp_after_loading:
        image.fp.close()
    image.fp = None
    scope.counts.deferred += 1
    scope.counts.remembered += pixels.was_remembered
    scope.counts.bytes_read += len(data)
    return None


def _why_not_deferrable(scope: Scope, image: Any) -> str | None:
    if PILLOW_MAJOR < _OLDEST_PILLOW:
        return f"Pillow is older than {_OLDEST_PILLOW}"
    if scope.self_check.has_failed:
        return "the self-check found a difference"
    if type(image) is not JpegImagePlugin.JpegImageFile:
        return str(image.format)
    if image.mode not in CHANNELS:
        return f"{image.mode} JPEG"
    is_as_opened = image._im is None and image.tile == [("jpeg", (0, 0, *image.size), 0, (image.mode, ""))]
    return None if is_as_opened and image.decoderconfig in ((), (1, 0)) else "reduced by draft"


def _tobytes(method: Method) -> Method:
    """NumPy gets its pixels through this too."""

    @functools.wraps(method)
    def hook(self: Any, *args: Any, **kwargs: Any) -> Any:
        if not args and not kwargs and this_thread.scope is not None and self.width and self.height:
            self.load()
            if core := deferred_core(self):
                return core.use(Pixels.to_bytes)
        return method(self, *args, **kwargs)

    return hook


def _histogram(method: Method) -> Method:
    @functools.wraps(method)
    def hook(self: Any, mask: Any = None, extrema: Any = None) -> Any:
        if mask is None and (core := deferred_core(self)):
            return core.rendered().histogram()
        return method(self, mask, extrema)

    return hook


def _filter(method: Method) -> Method:
    """`ImageEnhance.Sharpness` uses the one filter that we have."""

    @functools.wraps(method)
    def hook(self: Any, filter: Any) -> Any:
        if filter is ImageFilter.SMOOTH and (core := deferred_core(self)):
            return self._new(core.changed("smoothing", Pixels.smoothed, filter().filter))
        return method(self, filter)

    return hook


def _blend(function: Method) -> Method:
    """All of `ImageEnhance` ends in this."""

    @functools.wraps(function)
    def hook(im1: Any, im2: Any, alpha: Any) -> Any:
        is_plain = isinstance(alpha, int | float) and abs(alpha) < 1e6
        if not (is_plain and deferred_core(im2) and (im1.mode, im1.size) == (im2.mode, im2.size)):
            return function(im1, im2, alpha)
        start, end = core_to_work_on(im1, fewest_pixels=1), im2._im
        if start is None:
            return function(im1, im2, alpha)
        first, replay = start.rendered(), start.replay
        blended = end.changed(
            "blending",
            lambda last: first.blended(last, alpha),
            lambda real: function(image_of(replay()), image_of(real), alpha).im,
        )
        return im1._new(blended)

    return hook


def _transform(original: Method) -> Method:
    """Affine maps, which `rotate` and most of RandAugment's geometry come to."""

    @functools.wraps(original)
    def hook(
        self: Any, size: Any, method: Any, data: Any = None, resample: Any = 0, fill: Any = 1, fillcolor: Any = None
    ) -> Any:
        if this_thread.scope is not None and self.mode in CHANNELS and _is_plain_affine(size, method, data, resample):
            # As in Pillow, a bad colour raises before the file is read.
            color = Image.new(self.mode, (1, 1), 0 if fillcolor is None else fillcolor)
            # Pillow also copies `info` first, so the result lacks what reading a WebP or a PNG adds to it.
            info = self.info.copy()
            core = core_to_work_on(self)
            warped = core and _warped(core, original, (size[0], size[1]), list(map(float, data)), resample, color)
            result = self._new(warped) if warped else original(self, size, method, data, resample, fill, fillcolor)
            result.info = info
            return result
        return original(self, size, method, data, resample, fill, fillcolor)

    return hook


def _warped(
    core: DeferredCore, transform: Method, size: tuple[int, int], matrix: list[float], resample: int, color: Image.Image
) -> DeferredCore | None:
    """`color` is one pixel, for what lies outside. None for a map that reaches too far for our kernels."""

    def by_pillow(real: Any) -> Any:
        return transform(image_of(real), size, Image.Transform.AFFINE, matrix, resample, 1, color.getpixel((0, 0))).im

    warped = core.use(lambda pixels: pixels.warped(size, matrix, FILTERS[resample], color.tobytes()))
    return None if warped is None else core.child(f"a {FILTERS[resample].name} warp", warped, by_pillow)


def _is_plain_affine(size: Any, method: Any, data: Any, resample: Any) -> bool:
    if method is not Image.Transform.AFFINE and not (type(method) is int and method == Image.Transform.AFFINE):
        return False
    if not (isinstance(size, tuple | list) and len(size) == 2 and isinstance(data, tuple | list) and len(data) == 6):
        return False
    return (
        isinstance(resample, int)
        and resample in (Image.Resampling.NEAREST, Image.Resampling.BILINEAR, Image.Resampling.BICUBIC)
        and all(type(side) is int and side > 0 for side in size)
        and math.prod(size) <= MOST_PIXELS
        and all(isinstance(number, int | float) and abs(number) < 1e6 for number in data)
    )
