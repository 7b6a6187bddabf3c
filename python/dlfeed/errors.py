"""What dlfeed raises. Where Python has an exception for the same purpose, ours is one of those too."""

import builtins
import errno
import inspect
import warnings
from typing import Any

from . import _core


def _printable(message: str) -> str:
    """With control codes, and the bytes of names that are not UTF-8, written out: they can steer a terminal."""
    try:
        return _core.printable(message.encode("utf-8", "surrogateescape"))
    except UnicodeEncodeError:  # A lone surrogate that stands for no byte.
        return _core.printable(message.encode("utf-8", "backslashreplace"))


class Error(RuntimeError):
    """The base of all of dlfeed's exceptions."""

    def __str__(self) -> str:
        return _printable(super().__str__())


class ArgumentError(Error, ValueError):
    """An option or argument that cannot work."""


class IndexError(Error, builtins.IndexError):
    """An index outside a dataset."""


class SampleError(Error):
    """A fault in one sample's bytes: the only kind that `on_error` passes over."""


class Skip(Error):
    """Raise it from a map, a step or a dataset's `__getitem__` to reject the sample. Whatever `on_error` says, the
    loader draws another in its place, and counts the row in `stats()["skipped"]` with no warning."""


class IoError(Error, OSError):
    """The operating system could not read or write. `errno` says why."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args, vars(self) | {"errno": self.errno}


class FileNotFoundError(IoError, builtins.FileNotFoundError):
    """An IoError for a file or a folder that is missing."""


class PermissionError(IoError, builtins.PermissionError):
    """An IoError for a file or a folder that this user may not read or write."""


class TimeoutError(Error, builtins.TimeoutError):
    """A batch took longer than `timeout`. The iteration can go on."""


class Warning(UserWarning):
    """The category of all of dlfeed's warnings."""


def _io_error(message: str, code: int) -> IoError:
    kinds = {errno.ENOENT: FileNotFoundError, errno.EACCES: PermissionError, errno.EPERM: PermissionError}
    error: IoError = kinds.get(code, IoError)(message)
    error.errno = code
    return error


def _from_callable(cause: BaseException, note: str) -> BaseException:
    """What the trainer gets for an exception in a step or a map: the same exception, with a note of the sample."""
    if isinstance(cause, StopIteration):  # It would end the trainer's loop in silence.
        error = Error(f"StopIteration in a step, a map or a collate_fn. {note}")
        error.__cause__ = cause
        return error
    cause.__notes__ = [*getattr(cause, "__notes__", []), _printable(note)]
    return cause


def _warn(message: str) -> None:
    """Warns at the first line outside this package."""
    level = 1
    frame = inspect.currentframe()
    while frame is not None and str(frame.f_globals.get("__package__")).partition(".")[0] == __package__:
        frame = frame.f_back
        level += 1
    warnings.warn(_printable(message), Warning, stacklevel=level)
