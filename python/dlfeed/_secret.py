"""Values that must not be written into a pickle."""

import multiprocessing.context
import uuid
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

# What pickles have left out, by the token that they hold in its place.
_left_out: dict[str, Any] = {}


class Secret(Generic[Value]):
    """Its pickle holds only a token. So `value` comes back in the same process and in its forked children, and is None
    anywhere else. The one exception is the pipe to a child that `multiprocessing` is starting, which does get it."""

    def __init__(self, value: Value | None, token: str | None = None) -> None:
        self._token = token or uuid.uuid4().hex
        self.value: Value | None = _left_out.get(self._token) if value is None else value

    def __reduce__(self) -> tuple[Any, ...]:
        _left_out[self._token] = self.value
        is_for_child = multiprocessing.context.get_spawning_popen() is not None
        return Secret, (self.value if is_for_child else None, self._token)
