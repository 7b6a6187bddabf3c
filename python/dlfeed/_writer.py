"""Writing datasets from code."""

import os
import threading
from collections.abc import Mapping, Sequence
from types import TracebackType
from typing import Any

from . import _arguments, _core
from ._dataset import Path
from ._values import Plain, to_plain
from .errors import ArgumentError, Error, _warn


class Writer:
    """Writes a dataset to a path that ends in .lmdb or .h5. It appears whole at `close`, or not at all. As a context
    manager it closes, or discards everything if the block raises.

    The first sample fixes the fields. Numbers and arrays keep their dtype, and may differ in the lengths of their axes.
    Bytes that start like an image file make an image field; `kinds={"name": "bytes"}` or `"image"` decides instead.
    Each JPEG gets a seek index, for the fastest decoding, unless `seek_index` is false.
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
    ) -> None:
        self._path = os.fspath(_arguments.path("path", path))
        if isinstance(classes, str | bytes):
            raise ArgumentError(f"classes must be a list of names, not {classes!r}.")
        self._is_image = {
            name: _arguments.one_of(f"The kind of {name!r}", kind, ("image", "bytes")) == "image"
            for name, kind in (kinds or {}).items()
        }
        self._lock = threading.Lock()  # Guards the native writer, which works without the GIL.
        self._process = os.getpid()
        method = _arguments.one_of("compress", compress or "none", ("none", "zstd", "gzip"))
        names = [os.fsencode(str(name)) for name in classes]
        changes = _arguments.limit_changes(limits)
        self._native = _core.Writer(self._path, bool(overwrite), method, names, changes, bool(seek_index))

    def write(self, sample: Mapping[str, Any], key: str | None = None) -> None:
        """Adds a sample. One that is refused leaves the writer as it was. The key is by default the index."""
        if not isinstance(sample, Mapping) or not all(isinstance(name, str) for name in sample):
            raise ArgumentError("A sample must be a dict from field names to values.")
        plain = {name: to_plain(f"The field {name!r}", value) for name, value in sample.items()}
        with self._lock:
            if self._native is None:
                raise Error(f"The writer of {self._path} is closed.")
            entries = [(name, value, self._holds_image(name, value)) for name, value in plain.items()]
            self._native.write(entries, None if key is None else os.fsencode(str(key)))
            self._is_image.update((name, is_image) for name, _, is_image in entries)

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

    def _holds_image(self, name: str, value: Plain) -> bool:
        if not isinstance(value, bytes):
            return False
        return self._is_image[name] if name in self._is_image else _core.is_image(value)
