"""Writing datasets from code."""

import os
import threading
from collections.abc import Mapping, Sequence
from types import TracebackType
from typing import Any

from . import _arguments, _core
from ._dataset import Path
from ._open import open
from ._roles import checked_roles, native_roles
from ._samples import named_fields, plain_fields
from .errors import ArgumentError, Error, _warn


class Writer:
    """Writes a dataset to a path that ends in .lmdb or .h5. It appears whole at `close`, or not at all. As a context
    manager it closes, or discards everything if the block raises.

    A sample is a dict or a tuple, and nested dicts give fields such as `a/b`. The first sample fixes the fields.
    Numbers, arrays and tensors keep their dtype, and may differ in the lengths of their axes. A Pillow image is stored
    as a file with the same pixels, and bytes that start like an image file make an image field.

    Args:
        append: Start with the samples of the dataset that is there. They are copied, which takes time and room.
        fields: The names of a tuple's values. By default they are `image` or `value`, then `label`, `field2` and so on.
        kinds: "bytes" or "image" for a field of bytes, or "array" to store a Pillow image's pixels.
        seek_index: Whether each JPEG gets one, for the fastest decoding.
        boxes, keypoints, per_box, masks: Roles, as for a `Loader`, which the dataset remembers.
    """

    _native: _core.Writer | None = None

    def __init__(
        self,
        path: Path,
        *,
        overwrite: bool = False,
        compress: str | None = None,
        classes: Sequence[str] = (),
        kinds: Mapping[str, str] | None = None,
        limits: Mapping[str, int] | None = None,
        seek_index: bool = True,
        append: bool = False,
        fields: Sequence[str] | None = None,
        boxes: Mapping[str, str] | None = None,
        keypoints: Sequence[str] | None = None,
        per_box: Sequence[str] | None = None,
        masks: Sequence[str] | None = None,
    ) -> None:
        self._path = os.fspath(_arguments.path("path", path))
        if isinstance(classes, str | bytes):
            raise ArgumentError(f"classes must be a list of names, not {classes!r}.")
        self._kinds = {
            name: _arguments.one_of(f"The kind of {name!r}", kind, ("image", "bytes", "array"))
            for name, kind in (kinds or {}).items()
        }
        self._tuple_names = None if fields is None else _arguments.names("fields", fields)
        self._lock = threading.Lock()  # Guards the native writer, which works without the GIL.
        self._process = os.getpid()
        method = _arguments.one_of("compress", compress or "none", ("none", "zstd", "gzip"))
        names = [os.fsencode(str(name)) for name in classes]
        changes = _arguments.limit_changes(limits)
        roles = native_roles(checked_roles(boxes, keypoints, per_box, masks))
        self._native = _core.Writer(
            self._path, bool(overwrite), method, names, changes, bool(seek_index), bool(append), roles
        )
        if append and os.path.exists(self._path):
            self._kinds |= {name: field.kind for name, field in open(self._path, limits=limits).fields.items()}

    def write(self, sample: Mapping[str, Any] | Sequence[Any], key: str | None = None) -> None:
        """Adds a sample. One that is refused leaves the writer as it was. The key is by default the index."""
        plain = plain_fields(named_fields(sample, self._tuple_names), self._kinds)
        with self._lock:
            if self._native is None:
                raise Error(f"The writer of {self._path} is closed.")
            kinds = {
                name: self._kind_of_bytes(name, value) for name, value in plain.items() if isinstance(value, bytes)
            }
            entries = [(name, value, kinds.get(name) == "image") for name, value in plain.items()]
            self._native.write(entries, None if key is None else os.fsencode(str(key)))
            self._kinds |= kinds

    def close(self) -> None:
        """Finishes the dataset, and moves it into place."""
        with self._lock:
            native, self._native = self._native, None
            if native is not None:
                native.commit()

    def discard(self) -> None:
        """Gives up, and leaves the path as it was."""
        with self._lock:
            self._native = None

    def __enter__(self) -> "Writer":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if kind is None:
            self.close()
        else:
            self.discard()

    def __del__(self) -> None:
        if self._native is not None and self._process == os.getpid():
            _warn(f"The writer of {self._path} was never closed, so nothing was written. Use `with`, or call close().")

    def _kind_of_bytes(self, name: str, value: bytes) -> str:
        return self._kinds.get(name) or ("image" if _core.is_image(value) else "bytes")
