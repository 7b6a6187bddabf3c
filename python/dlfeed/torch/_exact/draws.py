"""Makes a sampler's random order come again after a checkpoint, without changing it."""

import base64
import contextlib
import json
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

from .._generators import GLOBALS, Generator

# For each phase of an iteration's start, the generators that it drew from, with their states before that.
Phases = dict[str, dict[str, Any]]


class Draws:
    """PyTorch's samplers and its loader draw their seeds when an iteration starts, from the global generators or from
    one of the user's. This records those generators' states, and on resuming sets them for the same moments."""

    def __init__(self, replayed: Phases | None = None) -> None:
        self._replayed = replayed or {}
        self._recorded: Phases = dict(self._replayed)
        self._text: str | None = None

    @classmethod
    def of_text(cls, text: str) -> "Draws":
        return cls(json.loads(zlib.decompress(base64.b64decode(text))))

    @classmethod
    def starting_from(cls, own: Mapping[str, Generator]) -> "Draws":
        """For a checkpoint between iterations. The global generators are the trainer's to save."""
        return cls({"start": {name: generator.get() for name, generator in own.items()}})

    def as_text(self) -> str:
        if self._text is None:
            self._text = base64.b64encode(zlib.compress(json.dumps(self._recorded).encode())).decode()
        return self._text

    @contextlib.contextmanager
    def phase(self, name: str, own: Mapping[str, Generator]) -> Iterator[None]:
        """`own` has the generators of the loader and its samplers. A replay leaves those where the phase does, but puts
        the global ones back, as the trainer may have restored them to a later moment."""
        generators = {**GLOBALS, **own}
        replayed = {key: state for key, state in self._replayed.get(name, {}).items() if key in generators}
        outside = {key: GLOBALS[key].get() for key in replayed if key in GLOBALS}
        for key, state in replayed.items():
            generators[key].set(state)
        before = {key: generator.get() for key, generator in generators.items()}
        try:
            yield
        finally:
            self._recorded[name] = {key: state for key, state in before.items() if generators[key].get() != state}
            self._text = None
            for key, state in outside.items():
                GLOBALS[key].set(state)
