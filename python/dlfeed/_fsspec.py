"""An fsspec file system, in the few calls that the library makes of a store."""

import contextlib
import errno
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from .errors import ArgumentError

# Whether it is a folder, its size, and text that changes with its content.
Info = tuple[bool, int, str]

# The stores' names for a file's version, the most telling first.
_VERSION_KEYS = ("ETag", "etag", "generation", "blob_id", "mtime", "LastModified", "last_modified", "created")
_CODES = {
    FileNotFoundError: errno.ENOENT,
    PermissionError: errno.EACCES,
    IsADirectoryError: errno.EISDIR,
    NotADirectoryError: errno.ENOTDIR,
    NotImplementedError: errno.ENOTSUP,
    **dict.fromkeys([ValueError, TypeError, LookupError, AttributeError, ImportError], errno.EINVAL),
}


def file_system_of(url: str, options: Mapping[str, Any]) -> Any:
    scheme = url.partition("://")[0]
    try:
        import fsspec

        return fsspec.core.url_to_fs(url, **options)[0]
    except ImportError as error:
        raise ArgumentError(f"{scheme}:// needs fsspec, and its package for that store: {error}") from None
    except ValueError as error:
        raise ArgumentError(f"fsspec cannot open {scheme}://: {_without(_texts_in(options), str(error))}") from None


def _texts_in(value: Any) -> list[str]:
    if isinstance(value, Mapping | list | tuple):
        return [text for each in (value.values() if isinstance(value, Mapping) else value) for text in _texts_in(each)]
    return [value] if isinstance(value, str) else []


def _without(secrets: list[str], message: str) -> str:
    """Also without the queries of URLs. Shorter values than a key would be ordinary words."""
    for secret in sorted((each for each in secrets if len(each) >= 8), key=len, reverse=True):
        message = message.replace(secret, "...")
    return re.sub(r"\?\S+=\S+", "?...", message)


def _info_of(details: Mapping[str, Any]) -> Info:
    version = next((str(details[key]) for key in _VERSION_KEYS if details.get(key)), "")
    return details["type"] == "directory", details.get("size") or 0, version


class Adapter:
    """Any thread may call it. It raises only OSError, with EIO where trying again may help."""

    def __init__(self, file_system: Any) -> None:
        if not all(hasattr(file_system, name) for name in ("info", "ls", "cat_file")):
            raise ArgumentError(f"filesystem must be an fsspec file system, not a {type(file_system).__name__}.")
        self._file_system = file_system
        self._process = os.getpid()

    def info(self, path: str) -> Info | None:
        with self._store() as store, contextlib.suppress(FileNotFoundError, NotADirectoryError):
            # The hub allows few such calls, and there a revision pins the files.
            if "hf" not in _texts_in(store.protocol):
                store.invalidate_cache(path)
            return _info_of(store.info(path))
        return None

    def list(self, folder: str) -> list[tuple[bytes, Info]]:
        with self._store() as store:
            own_name = store._strip_protocol(folder).strip("/")
            entries = [(each["name"].strip("/"), each) for each in store.ls(folder, detail=True)]
            # A link is followed. A bucket lists the object that marks a folder among the folder's own entries.
            return [
                (
                    os.fsencode(name.rpartition("/")[2]),
                    _info_of(store.info(each["name"]) if each.get("islink") else each),
                )
                for name, each in entries
                if name != own_name
            ]

    def read(self, path: str, start: int | None, end: int | None) -> bytes:
        with self._store() as store:
            return bytes(store.cat_file(path, start=start, end=end))

    @contextlib.contextmanager
    def _store(self) -> Iterator[Any]:
        store = self._file_system
        try:
            # The thread that runs an asynchronous one does not come along into a forked child.
            if self._process != os.getpid() and store.async_impl:
                store = self._file_system = type(store)(*store.storage_args, **store.storage_options)
                self._process = os.getpid()
            yield store
        except Exception as error:
            is_refusal = (getattr(error, "status", None) or getattr(error, "code", None)) in (401, 403)
            codes = (code for kind, code in _CODES.items() if isinstance(error, kind))
            message = _without(
                _texts_in([store.storage_args, store.storage_options]), f"{type(error).__name__}: {error}"
            )
            message = message.rstrip(".").encode(errors="backslashreplace").decode()
            raise OSError(errno.EACCES if is_refusal else next(codes, errno.EIO), message) from None
