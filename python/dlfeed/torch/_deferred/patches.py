"""Puts hooks into other libraries while any thread is inside a scope, and takes them out again."""

import contextlib
import dataclasses
import functools
import importlib
import os
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

# For each library, the module of ours and its function that gives the patches. They apply once the user has imported
# it.
_LIBRARIES = {
    "PIL.Image": ("pillow_hooks", "pillow_patches"),
    "torchvision.transforms": ("tensor_hooks", "v1_patches"),
    "torchvision.transforms.v2": ("tensor_hooks", "v2_patches"),
    "torchvision.io": ("decoder_hooks", "torchvision_patches"),
    "cv2": ("decoder_hooks", "opencv_patches"),
}


@dataclasses.dataclass
class Patch:
    """Replaces an attribute of a class or a module, or an item of a dict, with `wrap(original)`. The hook must act as
    the original does for a thread that is not in a scope."""

    owner: Any
    name: Any
    wrap: Callable[[Any], Any]
    _original: Any = None
    _hook: Any = None

    def apply(self) -> None:
        current = self._get()
        if current is not self._original and current is not self._hook:
            self._original, self._hook = current, self.wrap(current)
        self._set(self._hook)

    def undo(self) -> None:
        # Someone else may have put a wrapper around the hook since.
        if self._get() is self._hook:
            self._set(self._original)

    def _get(self) -> Any:
        return self.owner[self.name] if isinstance(self.owner, dict) else getattr(self.owner, self.name)

    def _set(self, value: Any) -> None:
        if isinstance(self.owner, dict):
            self.owner[self.name] = value
        else:
            setattr(self.owner, self.name, value)


@functools.cache
def _patches_for(library: str) -> list[Patch]:
    importlib.import_module(library)  # This waits for another thread that is still importing it.
    module, function = _LIBRARIES[library]
    return list(getattr(importlib.import_module(f"{__package__}.{module}"), function)())


class _Applied:
    """The patches that are in place, and the scopes that need them."""

    def __init__(self) -> None:
        self.lock = threading.Lock()  # Guards the other two.
        self.patches: dict[str, list[Patch]] = {}  # By library.
        self.scopes = 0

    def renew_lock(self) -> None:
        self.lock = threading.Lock()


_applied = _Applied()
os.register_at_fork(after_in_child=_applied.renew_lock)


@contextlib.contextmanager
def hooks_in_place() -> Iterator[None]:
    """It nests, so a process that opens a scope for each sample can keep the hooks in between."""
    wanted = {library: _patches_for(library) for library in _LIBRARIES if library in sys.modules}
    try:
        with _applied.lock:
            _applied.scopes += 1
            for library in wanted.keys() - _applied.patches.keys():
                _applied.patches[library] = wanted[library]
                for patch in wanted[library]:
                    patch.apply()
        yield
    finally:
        with _applied.lock:
            _applied.scopes -= 1
            while _applied.scopes == 0 and _applied.patches:
                for patch in _applied.patches.popitem()[1]:
                    patch.undo()
