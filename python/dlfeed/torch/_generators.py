"""The global generators of Python, NumPy and PyTorch, which a user's code draws from."""

import base64
import contextlib
import hashlib
import random
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch


class Generator(NamedTuple):
    """Reads and sets a generator's state, as plain JSON."""

    get: Callable[[], Any]
    set: Callable[[Any], None]


def torch_generator(generator: torch.Generator) -> Generator:
    def set_state(text: str) -> None:
        generator.set_state(torch.frombuffer(bytearray(base64.b64decode(text)), dtype=torch.uint8))

    return Generator(lambda: base64.b64encode(generator.get_state().numpy().data).decode(), set_state)


def _numpy_state() -> dict[str, Any]:
    state: Any = np.random.get_state(legacy=False)
    return {**state, "state": {name: np.asarray(value).tolist() for name, value in state["state"].items()}}


GLOBALS = {
    "python": Generator(random.getstate, lambda state: random.setstate((state[0], tuple(state[1]), state[2]))),
    "numpy": Generator(_numpy_state, np.random.set_state),
    "torch": torch_generator(torch.default_generator),
}


def draw_seed(generator: torch.Generator | None) -> int:
    """As PyTorch's loader draws the seed of its workers."""
    return int(torch.empty((), dtype=torch.int64, device="cpu").random_(generator=generator))


def mixed(*parts: int | str) -> int:
    """A seed of 64 bits that depends on all its parts."""
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=8).digest(), "little")


def seed_globals(seed: int) -> None:
    """All three are Mersenne Twisters, so each gets other bits."""
    random.seed(seed)
    np.random.seed(seed >> 32)
    # `torch.manual_seed` would seed every GPU too, and takes a hundred times as long.
    torch.default_generator.manual_seed(seed & 0xFFFFFFFF)


def get_globals() -> tuple[Any, ...]:
    return random.getstate(), np.random.get_state(legacy=False), torch.default_generator.get_state()


def set_globals(states: tuple[Any, ...]) -> None:
    random.setstate(states[0])
    np.random.set_state(states[1])
    torch.default_generator.set_state(states[2])


@contextlib.contextmanager
def globals_kept() -> Iterator[None]:
    """What is seeded or drawn inside does not show outside."""
    states = get_globals()
    try:
        yield
    finally:
        set_globals(states)
