"""Turns the user's sampler into tasks for the workers."""

import contextlib
from collections.abc import Iterable, Iterator, Sized
from typing import Any

import torch
import torch.utils.data

from ..._sampler_chain import epoch_of, has_own_set_epoch, keeper_of_epoch, samplers_within
from ..._samplers import RankSampler
from ...errors import _warn
from .. import _generators
from .._generators import Generator, torch_generator
from .fetcher import Task, until_end
from .position import Position, checksum_of


def own_generators(loader: torch.utils.data.DataLoader[Any]) -> dict[str, Generator]:
    """Those that the user gave to the loader or to its samplers."""
    owners = [loader, *samplers_within(loader._index_sampler)]
    found = {f"own {number}": getattr(owner, "generator", None) for number, owner in enumerate(owners)}
    return {name: torch_generator(each) for name, each in found.items() if isinstance(each, torch.Generator)}


def rank_sampler_of(loader: torch.utils.data.DataLoader[Any]) -> RankSampler | None:
    return next((each for each in samplers_within(loader._index_sampler) if isinstance(each, RankSampler)), None)


def epoch_of_sampler(sampler: Any) -> int | None:
    """The epoch that the loader follows. An `epoch` with no `set_epoch` could not be restored, and so does not
    count."""
    keeper = keeper_of_epoch(sampler)
    return epoch_of(keeper) if has_own_set_epoch(keeper) else None


class Tasks:
    """The tasks of one iteration, from `position` on. It calls the sampler at the very moments at which PyTorch's
    loader would, because each call may draw from a global generator.

    With `per_sample_seeds`, `seed` is set, and the sampler sees global generators of its own, seeded for this pass.
    """

    def __init__(
        self, loader: torch.utils.data.DataLoader[Any], position: Position, seed: int | None, rank: int
    ) -> None:
        self._sampler: Iterable[Any] = loader._index_sampler
        self._rank_sampler = rank_sampler_of(loader)
        self._is_batched = loader.batch_sampler is not None
        self._own = own_generators(loader)
        self._position = position
        self._is_in_order = getattr(loader, "in_order", True)
        self._seed, self._rank = seed, rank
        self._private_states: tuple[Any, ...] | None = None
        # By their numbers, the indices of the batches that have been handed out and not yet delivered.
        self._pending: dict[int, Any] = {}

    def mark_delivered(self, number: int) -> None:
        """In order, a batch that is passed over has raised, and does not come again."""
        if number not in self._pending:  # Persistent workers have gone on to a newer iteration.
            return
        position, indices = self._position, self._pending.pop(number)
        if number in position.overtaken:
            position.overtaken.remove(number)
            return
        if not self._is_in_order:
            position.overtaken += range(position.batches, number)
        position.batches, position.latest_indices = number + 1, indices

    def __iter__(self) -> Iterator[Task]:
        self._private_states = None
        with self._private_globals(), self._position.draws.phase("iter", self._own):
            return self._tasks_of(iter(self._sampler))

    def _tasks_of(self, batches: Iterator[Any]) -> Iterator[Task]:
        self._follow_sampler()
        position = self._position
        pass_key = _generators.mixed(self._seed or 0, position.epoch, position.pass_number, self._rank)
        tasks = self._undelivered(batches, pass_key, position.batches, set(position.overtaken))
        with self._private_globals(), position.draws.phase("first batch", self._own):
            task = next(tasks, None)
        while task is not None:
            self._pending[task.number] = task.indices
            yield task
            with self._private_globals():
                task = next(tasks, None)

    def _undelivered(
        self, batches: Iterator[Any], pass_key: int, delivered: int, overtaken: set[int]
    ) -> Iterator[Task]:
        key = None if self._seed is None else pass_key
        place = 0
        for number, indices in enumerate(until_end(batches)):
            if number + 1 == delivered:
                self._check_replay(indices)
            if number >= delivered or number in overtaken:
                yield Task(indices, number, key, place, pass_key)
            place += len(indices) if self._is_batched and isinstance(indices, Sized) else 1

    def _follow_sampler(self) -> None:
        """Lightning sets the sampler's epoch only after it has asked for the iterator."""
        position = self._position
        if self._rank_sampler is not None:
            if position.bookmark is not None:
                self._rank_sampler._native.restore(*position.bookmark)
            position.bookmark = self._rank_sampler._native.bookmark()
        if (epoch := epoch_of_sampler(self._sampler)) is not None:
            position.epoch = epoch

    def _check_replay(self, indices: Any) -> None:
        if self._position.checksum not in (None, checksum_of(indices)):
            _warn(
                "The sampler gives other indices than it did before the checkpoint, so this epoch repeats some samples "
                "and leaves others out. Seed it by its epoch, as DistributedSampler does."
            )

    def _private_globals(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext() if self._seed is None else self._globals_of_pass(self._seed)

    @contextlib.contextmanager
    def _globals_of_pass(self, seed: int) -> Iterator[None]:
        with _generators.globals_kept():
            if self._private_states is None:
                _generators.seed_globals(_generators.mixed(seed, self._position.epoch, self._position.pass_number))
            else:
                _generators.set_globals(self._private_states)
            yield
            self._private_states = _generators.get_globals()
