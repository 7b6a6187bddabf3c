"""Gives every sampler of a DataLoader a `set_epoch`, which is how scripts and frameworks tell a loader its epoch."""

from collections.abc import Iterator
from typing import Any

import torch.utils.data

from .._sampler_chain import EpochSetter


class _SamplerWithEpoch:
    """For a sampler that cannot take an attribute, such as a list."""

    def __init__(self, sampler: Any) -> None:
        self._sampler = sampler
        self.set_epoch = EpochSetter()

    def __iter__(self) -> Iterator[Any]:
        indices: Iterator[Any] = iter(self._sampler)
        return indices

    def __len__(self) -> int:
        return len(self._sampler)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_sampler"), name)


def with_set_epoch(sampler: Any, loader: Any) -> Any:
    """One of PyTorch's samplers stays the same object, because frameworks go by its class."""
    if not hasattr(sampler, "set_epoch"):
        if isinstance(sampler, torch.utils.data.Sampler):
            vars(sampler)["set_epoch"] = EpochSetter()
        else:
            sampler = _SamplerWithEpoch(sampler)
    if isinstance(sampler.set_epoch, EpochSetter):
        sampler.set_epoch.loaders.add(loader)
    return sampler


def as_given(sampler: Any) -> Any:
    return sampler._sampler if isinstance(sampler, _SamplerWithEpoch) else sampler
