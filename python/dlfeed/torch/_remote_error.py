"""Brings an exception from another process, with its traceback."""

import pickle
import sys
import traceback
import types

from ..errors import Error


def _own_frame() -> types.FrameType:
    return sys._getframe()


class RemoteError:
    """Pickling drops an exception's traceback, and fails for many classes."""

    def __init__(self, error: Exception) -> None:
        self._frames = [
            (each.filename, each.name, each.lineno or 1) for each in traceback.extract_tb(error.__traceback__)
        ]
        try:
            self._error: Exception = pickle.loads(pickle.dumps(error))
        except Exception:
            self._error = Error(f"{type(error).__name__}: {error}")

    def rebuilt(self) -> Exception:
        """A traceback needs real frames, so each comes from running a stub that has the name and the file of the
        original."""
        inner = None
        for file, function, line in reversed(self._frames):
            code = _own_frame.__code__.replace(co_filename=file, co_name=function, co_firstlineno=line)
            inner = types.TracebackType(inner, types.FunctionType(code, {"sys": sys})(), -1, line)
        return self._error.with_traceback(inner)
