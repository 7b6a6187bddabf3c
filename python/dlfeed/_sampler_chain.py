"""Samplers that wrap other samplers, and which of them keeps the epoch."""

import contextvars
import numbers
import weakref
from typing import Any

# Longer chains are cycles.
_MOST_WRAPPERS = 8
# Set while a loader tells its sampler the epoch. A wrapper may pass that on to an EpochSetter, which must not call
# back.
_is_from_loader = contextvars.ContextVar("is_from_loader", default=False)


class EpochSetter:
    """The `set_epoch` that a DataLoader gives to a sampler that has none. It sets the epoch of the sampler's
    loaders."""

    def __init__(self) -> None:
        self.loaders: weakref.WeakSet[Any] = weakref.WeakSet()

    def __call__(self, epoch: int) -> None:
        for loader in [] if _is_from_loader.get() else list(self.loaders):
            loader.set_epoch(epoch)

    def __reduce__(self) -> tuple[Any, ...]:
        return EpochSetter, ()


def samplers_within(sampler: Any) -> list[Any]:
    """The sampler, the one that it wraps as `batch_sampler` or as `sampler`, and so on inward."""
    chain: list[Any] = []
    while sampler is not None and len(chain) < _MOST_WRAPPERS:
        chain.append(sampler)
        inner = getattr(sampler, "batch_sampler", None)
        sampler = getattr(sampler, "sampler", None) if inner is None else inner
    return chain


def has_own_set_epoch(sampler: Any) -> bool:
    return hasattr(sampler, "set_epoch") and not isinstance(sampler.set_epoch, EpochSetter)


def keeper_of_epoch(sampler: Any) -> Any:
    """The outermost sampler within `sampler` that has a `set_epoch` of its own, or else the innermost."""
    chain = samplers_within(sampler)
    return next(filter(has_own_set_epoch, chain), chain[-1])


def epoch_of(sampler: Any) -> int | None:
    epoch = getattr(sampler, "epoch", None)
    return int(epoch) if isinstance(epoch, numbers.Integral) and int(epoch) >= 0 else None


def set_epoch_of(sampler: Any, epoch: int) -> None:
    if has_own_set_epoch(sampler):
        token = _is_from_loader.set(True)
        try:
            sampler.set_epoch(epoch)
        finally:
            _is_from_loader.reset(token)
