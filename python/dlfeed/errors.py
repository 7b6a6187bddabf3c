"""What dlfeed raises. Where Python has an exception for the same purpose, ours is one of those too."""

import builtins
import inspect
import warnings


class Error(RuntimeError):
    """The base of all of dlfeed's exceptions."""


class ArgumentError(Error, ValueError):
    """An option or argument that cannot work."""


class IndexError(Error, builtins.IndexError):
    """An index outside a dataset."""


class SampleError(Error):
    """A fault in one sample's bytes: the only kind that `on_error="skip"` passes over."""


class IoError(Error, OSError):
    """The operating system could not read or write."""


class TimeoutError(Error, builtins.TimeoutError):
    """A batch took longer than `timeout`. The iteration can go on."""


def _from_callable(cause: BaseException, note: str) -> BaseException:
    """What the trainer gets for an exception in a step or a map: that one, with a note of the sample."""
    if isinstance(cause, StopIteration):  # It would end the trainer's loop in silence.
        error = Error(f"StopIteration in a step, a map or a collate_fn. {note}")
        error.__cause__ = cause
        return error
    cause.__notes__ = [*getattr(cause, "__notes__", []), note]
    return cause


def _warn(message: str) -> None:
    """Warns at the first line outside this package."""
    level = 1
    frame = inspect.currentframe()
    while frame is not None and str(frame.f_globals.get("__package__")).partition(".")[0] == __package__:
        frame = frame.f_back
        level += 1
    warnings.warn(message, stacklevel=level)
