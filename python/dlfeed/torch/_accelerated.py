"""A dataset with deferred images, for loaders that are not ours."""

from collections.abc import Iterator
from typing import Any

import torch.utils.data

from ..errors import ArgumentError, _warn
from ._deferred import Deferral
from ._exact.fetcher import until_end
from ._worker_process import set_up_worker

_END = object()


class _Accelerated:
    """Every other attribute is that of the dataset, for reading and for setting."""

    _dataset: Any
    _deferral: Deferral

    def __init__(self, dataset: Any) -> None:
        vars(self).update(_dataset=dataset, _deferral=Deferral(), _is_worker_set_up=False)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "_dataset" not in vars(self):
            raise AttributeError(name)
        return getattr(self._dataset, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._dataset, name, value)

    def __len__(self) -> int:
        return len(self._dataset)

    def __repr__(self) -> str:
        return f"accelerate({self._dataset!r})"

    def _deferring(self, function: Any, *arguments: Any) -> Any:
        if not self._is_worker_set_up and torch.utils.data.get_worker_info() is not None:
            set_up_worker()
            vars(self)["_is_worker_set_up"] = True
        with self._deferral.scope() as scope:
            result = function(*arguments)
        for message in scope.warnings:
            _warn(message)
        return result


class _AcceleratedMap(_Accelerated, torch.utils.data.Dataset[Any]):
    def __getitem__(self, index: Any) -> Any:
        return self._deferring(self._dataset.__getitem__, index)

    def __getitems__(self, indices: list[Any]) -> Any:
        return self._deferring(getattr(self._dataset, "__getitems__", None) or self._each_of, indices)

    def _each_of(self, indices: list[Any]) -> list[Any]:
        return [self._dataset[index] for index in indices]


class _AcceleratedStream(_Accelerated, torch.utils.data.IterableDataset[Any]):
    def __iter__(self) -> Iterator[Any]:
        return self._samples_of(until_end(iter(self._dataset)))

    def _samples_of(self, samples: Iterator[Any]) -> Iterator[Any]:
        while (sample := self._deferring(next, samples, _END)) is not _END:
            yield sample


def accelerate(dataset: Any) -> Any:
    """The same samples, made on deferred images: for a loader that a framework builds itself, such as the Hugging Face
    `Trainer`'s. `dlfeed.torch.DataLoader` does this anyway, and more."""
    if isinstance(dataset, _Accelerated):
        return dataset
    if isinstance(dataset, torch.utils.data.IterableDataset):
        return _AcceleratedStream(dataset)
    if not hasattr(dataset, "__getitem__"):
        raise ArgumentError(f"accelerate needs a map-style or an iterable dataset, not {type(dataset).__name__}.")
    return _AcceleratedMap(dataset)
