"""What all steps have."""

import abc

from .. import _core
from ..errors import ArgumentError
from ._parsing import dtype_name


class Transform(abc.ABC):
    """The base of the steps here. A step of your own is any callable."""

    def __post_init__(self) -> None:
        self._native()  # A bad argument is refused on the line that has it.

    @abc.abstractmethod
    def _make(self) -> _core.Step: ...

    def _native(self) -> _core.Step:
        try:
            return self._make()
        except ArgumentError as error:
            name = type(self).__name__
            raise error if name in str(error) else ArgumentError(f"{name}: {error}") from None

    def _dtype(self) -> str | None:
        dtype = getattr(self, "dtype", None)
        return None if dtype is None else dtype_name(dtype)
