"""Runs the user's steps and map on the workers, each with its sample's generator."""

import ctypes
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ._values import Plain, text_list, to_plain
from .errors import ArgumentError, Error


class _ThisThread(threading.local):
    # The seed until the generator is asked for: most callables never ask, and making one takes 10 µs or more.
    draws: int | np.random.Generator | None = None
    is_torch_limited = False


_this_thread = _ThisThread()


def rng() -> np.random.Generator:
    """The current sample's generator, inside a step or a map. Callables that draw only from it give the same batches
    for any number of workers."""
    if _this_thread.draws is None:
        raise Error("dlfeed.rng() belongs to a sample, so it works only inside a loader's step or map.")
    if isinstance(_this_thread.draws, int):
        _this_thread.draws = np.random.Generator(np.random.PCG64(_this_thread.draws))
    return _this_thread.draws


def _limit_torch_to_one_thread() -> None:
    """`torch.set_num_threads` would also slow the trainer, so this sets the thread's own OpenMP and MKL counts."""
    torch = sys.modules.get("torch")
    if _this_thread.is_torch_limited or torch is None or not hasattr(torch, "get_num_threads"):
        return
    _this_thread.is_torch_limited = True
    torch.get_num_threads()  # PyTorch sets a thread's counts at its first use, which would undo ours.
    libraries = ctypes.CDLL(torch._C.__file__)
    for name in ("omp_set_num_threads", "MKL_Set_Num_Threads_Local"):
        if hasattr(libraries, name):
            getattr(libraries, name)(1)


def call_with_draws(seed: int, on_workers: bool, function: Callable[..., Any], *arguments: Any) -> Any:
    if on_workers:
        _limit_torch_to_one_thread()
    outer, _this_thread.draws = _this_thread.draws, seed
    try:
        return function(*arguments)
    finally:
        _this_thread.draws = outer


def join_views(sample: dict[str, Any]) -> dict[str, Any]:
    """The C++ side has a field's views as `<name>@0`, `<name>@1` and so on. Users get them as a list."""
    joined: dict[str, Any] = {}
    for name, value in sample.items():
        field, mark, _ = name.partition("@")
        joined[field] = [*joined.get(field, ()), value] if mark else value
    return joined


def checked_sample(result: Any) -> Mapping[str, Any]:
    if not isinstance(result, Mapping) or not all(isinstance(name, str) for name in result):
        raise ArgumentError(f"The map must return a dict from field names to values, not {type(result).__name__}.")
    return result


def _split_views(result: Mapping[str, Any], given: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in result.items():
        if f"{name}@0" in given and isinstance(value, list | tuple):
            if f"{name}@{len(value)}" in given or f"{name}@{len(value) - 1}" not in given:
                raise ArgumentError(
                    f"The map must give as many views of {name!r} as it gets, or give them other names."
                )
            yield from ((f"{name}@{number}", view) for number, view in enumerate(value))
        elif isinstance(given.get(name), list) and isinstance(value, list) and not value:
            yield name, text_list(value)  # NumPy would make an array of it.
        else:
            yield name, value


class _Adapter:
    def __init__(self, function: Callable[..., Any], on_workers: bool) -> None:
        self._function = function
        self._on_workers = on_workers
        self._name = getattr(function, "__qualname__", type(function).__name__)

    def _run(self, seed: int, *values: Any) -> Any:
        return call_with_draws(seed, self._on_workers, self._function, *values)


class StepAdapter(_Adapter):
    def __call__(self, values: list[Any], seed: int) -> list[Plain]:
        results = self._run(seed, *values)
        if len(values) == 1:
            results = [results]
        elif not isinstance(results, list | tuple) or len(results) != len(values):
            raise ArgumentError(f"The step {self._name} gets {len(values)} fields, and must return a tuple of as many.")
        return [to_plain(f"The result of the step {self._name}", result) for result in results]


class MapAdapter(_Adapter):
    def __call__(self, sample: dict[str, Any], seed: int) -> dict[str, Plain]:
        result = checked_sample(self._run(seed, join_views(sample)))
        return {name: to_plain(f"The map's {name!r}", value) for name, value in _split_views(result, sample)}
