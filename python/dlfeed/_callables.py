"""Runs the user's steps and map on the workers, each with its sample's generator."""

import ctypes
import sys
import threading
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ._values import Plain, to_plain
from .errors import ArgumentError, Error


class _ThisThread(threading.local):
    # The seed until the generator is asked for: most callables never ask, and making one takes 10 µs or more.
    draws: int | np.random.Generator | None = None
    torch_is_held = False


_this_thread = _ThisThread()


def rng() -> np.random.Generator:
    """The current sample's generator, inside a step or a map. Callables that draw only from it give the same batches
    for any number of workers."""
    if _this_thread.draws is None:
        raise Error("dlfeed.rng() belongs to a sample, so it works only inside a loader's step or map.")
    if isinstance(_this_thread.draws, int):
        _this_thread.draws = np.random.Generator(np.random.PCG64(_this_thread.draws))
    return _this_thread.draws


def _hold_torch_to_one_thread() -> None:
    """`torch.set_num_threads` would also slow the trainer, so this sets the thread's own OpenMP and MKL counts."""
    torch = sys.modules.get("torch")
    if _this_thread.torch_is_held or torch is None or not hasattr(torch, "get_num_threads"):
        return
    _this_thread.torch_is_held = True
    torch.get_num_threads()  # PyTorch sets a thread's counts at its first use, which would undo ours.
    libraries = ctypes.CDLL(torch._C.__file__)
    for name in ("omp_set_num_threads", "MKL_Set_Num_Threads_Local"):
        if hasattr(libraries, name):
            getattr(libraries, name)(1)


def call_with_draws(seed: int, on_workers: bool, function: Callable[..., Any], *arguments: Any) -> Any:
    if on_workers:
        _hold_torch_to_one_thread()
    outer, _this_thread.draws = _this_thread.draws, seed
    try:
        return function(*arguments)
    finally:
        _this_thread.draws = outer


class _Adapter:
    def __init__(self, function: Callable[[Any], Any], on_workers: bool) -> None:
        self._function = function
        self._on_workers = on_workers
        self._name = getattr(function, "__qualname__", type(function).__name__)

    def _run(self, value: Any, seed: int) -> Any:
        return call_with_draws(seed, self._on_workers, self._function, value)


class StepAdapter(_Adapter):
    def __call__(self, value: Any, seed: int) -> Plain:
        return to_plain(f"The result of the step {self._name}", self._run(value, seed))


class MapAdapter(_Adapter):
    def __call__(self, sample: dict[str, Any], seed: int) -> dict[str, Plain]:
        result = self._run(sample, seed)
        if not isinstance(result, Mapping) or not all(isinstance(name, str) for name in result):
            raise ArgumentError(f"The map must return a dict from field names to values, not {type(result).__name__}.")
        return {name: to_plain(f"The map's {name!r}", value) for name, value in result.items()}
