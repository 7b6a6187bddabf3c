"""Stores Pillow's images as files, with nothing lost. Pillow itself is optional."""

import io
import pathlib
import sys
from typing import Any

from .errors import ArgumentError

# Fast compression, because each level above the first costs far more time than it saves room.
_PNG: dict[str, Any] = {"format": "PNG", "compress_level": 1}
_TIFF: dict[str, Any] = {"format": "TIFF", "compression": "tiff_adobe_deflate"}
_LOSSLESS = dict.fromkeys(["1", "L", "LA", "P", "RGB", "RGBA", "I;16"], _PNG) | dict.fromkeys(["I", "F", "CMYK"], _TIFF)


def is_pillow_image(value: Any) -> bool:
    pillow = sys.modules.get("PIL.Image")
    return pillow is not None and isinstance(value, pillow.Image)


def encoded(what: str, image: Any) -> bytes:
    """The JPEG or WebP file that it was opened from, if that still has its pixels. `what` names it in errors."""
    if image.format in ("JPEG", "WEBP") and (original := _original_file(image)):
        return original
    if image.mode not in _LOSSLESS:
        raise ArgumentError(f"{what} is an image in the mode {image.mode}, which no file keeps. Convert it to RGB.")
    file = io.BytesIO()
    image.save(file, **_LOSSLESS[image.mode])
    return file.getvalue()


def _original_file(image: Any) -> bytes | None:
    try:
        data = image.fp.getvalue() if isinstance(image.fp, io.BytesIO) else pathlib.Path(image.filename).read_bytes()
        again = sys.modules["PIL.Image"].open(io.BytesIO(data))
        return data if (again.mode, again.size, again.tobytes()) == (image.mode, image.size, image.tobytes()) else None
    except (AttributeError, OSError, ValueError):
        return None
