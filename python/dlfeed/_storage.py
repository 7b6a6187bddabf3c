"""The store of a dataset that is not on this machine."""

import functools
import importlib.util
import os
from collections.abc import Mapping, Sequence
from typing import Any

from . import _botocore, _core, _fsspec
from ._secret import Secret
from .errors import ArgumentError

_BUILT_IN = {"", "s3", "http", "https"}
_PUBLIC_OPTIONS = ("endpoint_url", "region", "profile", "anon")


class Storage:
    """How to reach some URLs. It pickles without what may be secret: the passwords and queries of the URLs, options
    other than the public four, and a file system that was made with any arguments."""

    def __init__(self, urls: Sequence[str], options: Mapping[str, Any] | None, file_system: Any) -> None:
        if not isinstance(options, Mapping | None):
            raise ArgumentError(f"storage_options must be a dict, not a {type(options).__name__}.")
        if options and file_system is not None:
            raise ArgumentError("Give `filesystem` or `storage_options`, not both: a file system has its own options.")
        options = dict(options or {})
        public = {name: options[name] for name in _PUBLIC_OPTIONS if isinstance(options.get(name), str | bool)}
        if "endpoint_url" in public:
            public["endpoint_url"] = _core.without_secrets(str(public["endpoint_url"]))
        is_plain = not (getattr(file_system, "storage_args", None) or getattr(file_system, "storage_options", None))
        self._public = [_core.without_secrets(url) for url in urls], public, file_system if is_plain else None
        self._needs_secret = not is_plain
        whole = list(urls), options, file_system
        self._whole = None if whole == self._public else Secret(whole)

    @property
    def lacks_secrets(self) -> bool:
        """Whether it comes from a pickle that has left some out."""
        return self._whole is not None and self._whole.value is None

    def connect(self) -> _core.FileSystem:
        if self.lacks_secrets and self._needs_secret:
            raise ArgumentError("There is no filesystem.")
        urls, options, file_system = (self._whole and self._whole.value) or self._public
        schemes = {_core.scheme_of(url) for url in urls}
        if file_system is None and schemes <= _BUILT_IN:
            return _core.remote_file_system(urls, _native_options(options))
        if file_system is None:
            if len(schemes) > 1:
                raise ArgumentError("fsspec's sources must all be in one store. Open each, and use concat.")
            file_system = _fsspec.file_system_of(urls[0], options)
        return _core.python_file_system(_fsspec.Adapter(file_system))


def _native_options(options: Mapping[str, Any]) -> _core.StorageOptions:
    """Its errors quote no value, which may be a secret."""
    native = _core.StorageOptions()
    for name, value in options.items():
        if name not in (*_PUBLIC_OPTIONS, "headers"):
            raise ArgumentError(
                f"storage_options takes {', '.join(_PUBLIC_OPTIONS)} and headers, but not {name!r}. "
                "Credentials for S3 come from AWS's variables and files."
            )
        try:
            if value is not None:
                setattr(native, name, value)
        except TypeError:
            kind = {"anon": "True or False", "headers": "a dict of strings"}.get(name, "a string")
            raise ArgumentError(f"{name} in storage_options must be {kind}.") from None
    # botocore takes a fifth of a second to start, and would only find the same variables.
    has_keys = os.environ.get("AWS_ACCESS_KEY_ID") and not native.profile
    if not has_keys and importlib.util.find_spec("botocore"):
        native.set_credentials(functools.partial(_botocore.credentials, native.profile or None))
    return native
