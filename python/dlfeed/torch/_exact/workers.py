"""PyTorch's own loader, run on a fetcher."""

from collections.abc import Iterator
from typing import Any

import torch
import torch.utils.data

from .._deferred import Deferral
from .._transport import Receiver, take_receivers
from .fetcher import ExactOptions, Fetched, Fetcher, MapFetcher, StreamFetcher, Task
from .position import Position
from .tasks import Tasks


class _PyTorchLoader(torch.utils.data.DataLoader[Any]):
    # `python -m dlfeed.torch` replaces the method of the base class.
    __iter__ = torch.utils.data.DataLoader.__iter__


class _LatestTasks:
    """The sampler of a loader whose workers outlast an iteration."""

    tasks: Tasks

    def __iter__(self) -> Iterator[Task]:
        return iter(self.tasks)


def _unchanged(fetched: Any) -> Any:
    return fetched


class Workers:
    """The workers for `loader`, which are none for `num_workers=0`. They end when this object and its iterators are
    freed."""

    def __init__(self, loader: torch.utils.data.DataLoader[Any], options: ExactOptions, deferral: Deferral) -> None:
        is_stream = isinstance(loader.dataset, torch.utils.data.IterableDataset)
        self._fetcher = StreamFetcher(loader, options, deferral) if is_stream else MapFetcher(loader, options, deferral)
        self.receivers: list[Receiver] = take_receivers(loader.num_workers, self._fetcher)
        self._fetcher.channels = [receiver.channel for receiver in self.receivers]
        self._sampler = _LatestTasks()
        in_order: dict[str, Any] = {"in_order": loader.in_order} if hasattr(loader, "in_order") else {}  # Since 2.6.
        self._loader = _PyTorchLoader(
            self._fetcher,
            batch_size=None,
            sampler=None if is_stream else self._sampler,
            num_workers=loader.num_workers,
            collate_fn=_unchanged,
            timeout=loader.timeout,
            worker_init_fn=Fetcher.start_worker,
            multiprocessing_context=loader.multiprocessing_context if loader.num_workers else None,
            # Whether PyTorch draws its workers' seed depends on their number, and with `per_sample_seeds` nothing may.
            generator=torch.Generator().manual_seed(options.seed or 0)
            if options.per_sample_seeds
            else loader.generator,
            prefetch_factor=loader.prefetch_factor if loader.num_workers else None,
            persistent_workers=loader.persistent_workers and loader.num_workers > 0,
            **in_order,
        )

    def start(self, tasks: Tasks | None, position: Position) -> Iterator[Fetched | None]:
        """`tasks` is for a map-style dataset. An iterable one goes on from `position`, which only new workers can."""
        if isinstance(self._fetcher, StreamFetcher):
            self._fetcher.resumes_at = list(position.streams)
            self._fetcher.first_worker = position.next_worker if position.streams else 0
        elif tasks is not None:
            self._sampler.tasks = tasks
        return iter(self._loader)
