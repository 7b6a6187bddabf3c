"""The hooks in OpenCV and in `torchvision.io`. Their callers get arrays, so we only decode the whole JPEG for them."""

import functools
import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray

from ... import _core
from ...errors import SampleError
from .patches import Patch
from .scope import Scope, count, this_thread

Function = Callable[..., Any]
Colors = Literal["stored", "grey", "RGB", "BGR"]

# For the values of `cv2.ImreadModes` that we do: the colours, and whether OpenCV turns the picture upright.
_OPENCV_FLAGS: dict[int, tuple[Colors, bool]] = {
    -1: ("stored", False),
    0: ("grey", True),
    1: ("BGR", True),
    128 | 1: ("BGR", False),
    256: ("RGB", True),
    128 | 256: ("RGB", False),
}
# For the values of torchvision's `ImageReadMode`.
_TORCHVISION_MODES: dict[int, Colors] = {0: "stored", 1: "grey", 3: "RGB"}
_JPEG_START = b"\xff\xd8"


def opencv_patches() -> Iterator[Patch]:
    cv2 = sys.modules["cv2"]
    yield Patch(cv2, "imread", functools.partial(_opencv, _file_bytes))
    yield Patch(cv2, "imdecode", functools.partial(_opencv, _array_bytes))


def torchvision_patches() -> Iterator[Patch]:
    """Scripts import `decode_image` by its name, so the hooks go on the operators that it calls."""
    for name in ("decode_image", "decode_jpeg"):
        if hasattr(torch.ops.image, name):
            yield Patch(torch.ops.image, name, _Operator)


def _file_bytes(path: Any) -> bytes:
    # A pipe could not be read a second time.
    if not isinstance(path, str | Path) or not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            return file.read() if file.peek(2).startswith(_JPEG_START) else b""
    except OSError:
        return b""


def _array_bytes(array: Any) -> bytes:
    is_flat = isinstance(array, np.ndarray) and array.dtype == np.uint8 and array.ndim == 1 and array.flags.c_contiguous
    return array.tobytes() if is_flat and array[:2].tobytes() == _JPEG_START else b""


def _decode(scope: Scope, data: bytes, colors: Colors, turns_upright: bool, is_bgr: bool) -> NDArray[np.uint8] | str:
    """The pixels as HWC, or the reason why we leave them to the library."""
    if scope.self_check.has_failed:
        return "the self-check found a difference"
    pixels = _core.DeferredImage.of_jpeg(data, scope.seek_table)
    if pixels is None:
        return "a JPEG that dlfeed's decoder declines" if data else "not a JPEG"
    if turns_upright and pixels.orientation != 1:
        return "an EXIF orientation to apply"
    if colors == "grey" and pixels.channels != 1:
        return "colour decoded as grey"
    pixels = pixels.as_rgb() if colors in ("RGB", "BGR") else pixels
    array = np.empty((*pixels.size[::-1], pixels.channels), np.uint8)
    try:
        pixels.write_levels(array.ctypes.data, planar=False, reverses_channels=is_bgr)
    except SampleError:
        return "a JPEG that dlfeed's decoder declines"
    scope.counts.deferred += 1
    scope.counts.remembered += pixels.was_remembered
    scope.counts.bytes_read += len(data)
    return array


def _checked(scope: Scope, library: str, kind: str, ours: Callable[[], Any], theirs: Callable[[], Any]) -> Any:
    """The result of `ours`, unless that is a reason or the self-check finds it wrong."""
    start = time.perf_counter()
    result = ours()
    scope.counts.seconds += time.perf_counter() - start
    if isinstance(result, str):
        count(scope.counts.not_deferred, result)
        return theirs()
    kinds = (f"{library}, {kind}",)
    if scope.self_check.is_due(kinds):
        result, unchecked = theirs(), result
        if not np.array_equal(np.asarray(result), np.asarray(unchecked)):
            scope.stop_deferring(library, "decoding a JPEG")
    scope.self_check.count(kinds)
    return result


def _opencv(bytes_of: Callable[[Any], bytes], function: Function) -> Function:
    @functools.wraps(function)
    def hook(*args: Any, **kwargs: Any) -> Any:
        scope = this_thread.scope
        # `imread` has a default for its flags, and `imdecode` has none.
        given = (*args[1:], *kwargs.values()) or ((1,) if bytes_of is _file_bytes else ())
        is_plain = args and len(given) == 1 and kwargs.keys() <= {"flags"} and type(given[0]) is int
        if scope is None or not is_plain or given[0] not in _OPENCV_FLAGS:
            return function(*args, **kwargs)
        colors, turns_upright = _OPENCV_FLAGS[given[0]]

        def ours() -> Any:
            array = _decode(scope, bytes_of(args[0]), colors, turns_upright, is_bgr=colors != "RGB")
            return array[:, :, 0] if not isinstance(array, str) and array.shape[2] == 1 else array

        return _checked(scope, "OpenCV", colors, ours, lambda: function(*args, **kwargs))

    return hook


class _Operator:
    """Stands for one of PyTorch's operators, which has attributes too."""

    def __init__(self, operator: Any) -> None:
        self._operator = operator

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        scope = this_thread.scope
        if scope is None or kwargs or len(args) != 3 or args[1] not in _TORCHVISION_MODES:
            return self._operator(*args, **kwargs)
        data, colors, turns_upright = args[0], _TORCHVISION_MODES[args[1]], bool(args[2])
        if type(data) is not torch.Tensor or data.dtype != torch.uint8 or data.device.type != "cpu":
            return self._operator(*args)

        def ours() -> Any:
            array = _decode(scope, _array_bytes(data.numpy()), colors, turns_upright, is_bgr=False)
            return array if isinstance(array, str) else torch.from_numpy(array).permute(2, 0, 1)

        return _checked(scope, "torchvision", colors, ours, lambda: self._operator(*args))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._operator, name)
