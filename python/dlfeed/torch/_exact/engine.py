"""A DataLoader's work on the exact path."""

import dataclasses
import time
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

import torch
import torch.utils.data
from torch.utils.data._utils.pin_memory import pin_memory

from ..._sampler_chain import keeper_of_epoch, set_epoch_of
from ..._samplers import this_rank
from ...errors import Error, _warn
from .._deferred import Deferral
from .._generators import draw_seed
from .._transport import Receiver
from .draws import Draws
from .fetcher import ExactOptions, Fetched, has_state
from .position import Checkpoint, Position, from_state, to_state
from .stats import Totals
from .tasks import Tasks, epoch_of_sampler, own_generators, rank_sampler_of
from .workers import Workers

Loader = torch.utils.data.DataLoader[Any]


class ExactEngine:
    """Each method takes the loader, and reads its attributes anew. Epochs and passes count as on the native path."""

    def __init__(self, options: ExactOptions) -> None:
        self.totals = Totals()
        self._options = options
        self._next = Position()
        # The position of the latest iteration, until that has ended.
        self._unfinished: Position | None = None
        self._is_epoch_manual = False
        self._is_just_loaded = False
        self._reset()

    def _reset(self) -> None:
        self._deferral: Deferral | None = None
        # They are held between iterations, so that their memory is.
        self._receivers: list[Receiver] = []
        self._iterations: weakref.WeakSet[_Iteration] = weakref.WeakSet()
        self._latest: weakref.ref[_Iteration] | None = None
        self._is_pinned = False

    def iterate(self, loader: Loader, first_batch: int = 0) -> Iterator[Any]:
        iteration = _Iteration(self, loader, first_batch)
        self._iterations.add(iteration)
        self._latest = weakref.ref(iteration)
        # After a checkpoint it waits for the first `next`, because Lightning sets the epoch in between.
        if not self._is_just_loaded:
            iteration.begin()
        return iteration

    def length(self, loader: Loader) -> int:
        return torch.utils.data.DataLoader.__len__(loader)

    def epoch(self, loader: Loader) -> int:
        if self._unfinished is None:
            self._follow_sampler(loader)
        return (self._unfinished or self._next).epoch

    def set_epoch(self, loader: Loader, epoch: int) -> None:
        set_epoch_of(keeper_of_epoch(loader._index_sampler), epoch)
        self._is_epoch_manual = True
        # A training loop sets the epoch that it has just loaded, and must not lose its place by that.
        if self._is_just_loaded and epoch == self._next.epoch:
            return
        self._next = Position(epoch)
        # Lightning sets the epoch of an iteration that it has begun already.
        is_running = self._latest is not None and self._latest() is not None
        if self._unfinished is not None and not (is_running and self._unfinished.epoch == epoch):
            self._unfinished = None

    def state_dict(self, loader: Loader) -> dict[str, Any]:
        position = self._unfinished
        if position is None:
            self._follow_sampler(loader)
            position = self._next
            if not self._is_just_loaded:
                sampler = rank_sampler_of(loader)
                bookmark = None if sampler is None else sampler._native.bookmark()
                position = dataclasses.replace(
                    position, draws=Draws.starting_from(own_generators(loader)), bookmark=bookmark
                )
        return to_state(Checkpoint(position, self._is_epoch_manual, self._seed(loader)), loader)

    def load_state_dict(self, loader: Loader, state: Mapping[str, Any]) -> None:
        checkpoint = from_state(state, loader)
        position, sampler = checkpoint.position, rank_sampler_of(loader)
        if sampler is not None and position.bookmark is not None:
            sampler._native.restore(*position.bookmark)
        elif checkpoint.is_epoch_manual or epoch_of_sampler(loader._index_sampler) is not None:
            set_epoch_of(keeper_of_epoch(loader._index_sampler), position.epoch)
        if checkpoint.seed is not None:
            self._options = dataclasses.replace(self._options, seed=checkpoint.seed)
        self._next, self._unfinished, self._latest = position, None, None
        self._is_epoch_manual, self._is_just_loaded = checkpoint.is_epoch_manual, True

    def stats(self, loader: Loader) -> dict[str, Any]:
        prefetch = loader.num_workers * (loader.prefetch_factor or 0) or 1
        batch_bytes = sum(receiver.bytes_held() for receiver in self._receivers)
        stats = self.totals.as_stats(loader.num_workers, prefetch, self._is_pinned, batch_bytes)
        stats["images"]["remembered_bytes"] = 0 if self._deferral is None else self._deferral.remembered_bytes()
        return stats

    def close(self, loader: Loader) -> None:
        """Ends the workers. A later iteration starts new ones."""
        for iteration in list(self._iterations):
            iteration.close()
        loader._iterator = None
        self._receivers = []

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("_options", "_next", "_is_epoch_manual", "_is_just_loaded")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, totals=Totals(), _unfinished=None)
        self._reset()

    def _seed(self, loader: Loader) -> int | None:
        """That of `per_sample_seeds`, which is drawn when it is first needed."""
        if self._options.per_sample_seeds and self._options.seed is None:
            self._options = dataclasses.replace(self._options, seed=draw_seed(loader.generator))
        return self._options.seed if self._options.per_sample_seeds else None

    def _follow_sampler(self, loader: Loader) -> None:
        if (epoch := epoch_of_sampler(loader._index_sampler)) not in (None, self._next.epoch):
            self._next = Position(epoch or 0)

    def _take_position(self, loader: Loader) -> Position:
        self._follow_sampler(loader)
        position, self._is_just_loaded = self._next, False
        self._next, self._unfinished = Position(position.epoch, position.pass_number + 1), position
        return position

    def _workers_for(self, loader: Loader, position: Position) -> Workers:
        """Persistent workers are kept in the attribute where PyTorch keeps its own, because frameworks clear that."""
        self._deferral = self._deferral or Deferral()
        workers: object = loader._iterator
        if not isinstance(workers, Workers) or position.streams:
            loader._iterator = workers = None  # Their memory is free for the new ones only when they have ended.
            workers = Workers(loader, self._options, self._deferral)
            vars(loader)["_iterator"] = workers if loader.persistent_workers else None
        self._receivers = workers.receivers
        return workers

    def _is_latest(self, iteration: "_Iteration") -> bool:
        return self._latest is not None and self._latest() is iteration

    def _end(self, loader: Loader, position: Position) -> None:
        self._unfinished = None
        if not self._is_epoch_manual and epoch_of_sampler(loader._index_sampler) is None:
            self._next = Position(position.epoch + 1)


def _can_pin() -> bool:
    accelerator = getattr(torch, "accelerator", torch.cuda)  # PyTorch 2.6 added the first.
    return bool(torch.cuda.is_available() or accelerator.is_available())


class _Iteration:
    """As with PyTorch's loader, several may run at once, and `next` can go on after an exception. Only the latest moves
    the loader's position."""

    def __init__(self, engine: ExactEngine, loader: Loader, first_batch: int) -> None:
        self._engine, self._loader, self._first_batch = engine, loader, first_batch
        self._position: Position | None = None
        self._fetches: Iterator[Fetched | None] = iter(())
        self._tasks: Tasks | None = None
        self._receivers: list[Receiver] = []
        self._is_new_stream = self._pins = self._is_closed = False
        self._latest_time: float | None = None

    def begin(self) -> Position:
        engine, loader = self._engine, self._loader
        seed = engine._seed(loader)
        position = self._position = engine._take_position(loader)
        position.batches = position.batches or self._first_batch
        self._pins = engine._is_pinned = loader.pin_memory and _can_pin()
        is_stream = isinstance(loader.dataset, torch.utils.data.IterableDataset)
        with position.draws.phase("start", own_generators(loader)):
            if isinstance(loader.dataset, torch.utils.data.IterDataPipe | torch.utils.data.MapDataPipe):
                # PyTorch's loader shards and seeds these itself, if it sees them.
                self._fetches, is_stream = map(Fetched, torch.utils.data.DataLoader._get_iterator(loader)), True
            else:
                self._tasks = (
                    None if is_stream else Tasks(loader, position, seed, 0 if seed is None else this_rank()[0])
                )
                workers = engine._workers_for(loader, position)
                self._receivers, self._fetches = workers.receivers, workers.start(self._tasks, position)
        self._is_new_stream = is_stream
        return position

    def close(self) -> None:
        self._fetches, self._is_closed = iter(()), True

    def __iter__(self) -> "_Iteration":
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __getattr__(self, name: str) -> Any:
        """Some scripts reach into PyTorch's iterator, as for its `_workers`."""
        return getattr(vars(self).get("_fetches"), name)

    def __next__(self) -> Any:
        if self._is_closed:
            raise Error("The loader has been closed, so this iteration cannot go on.")
        start, totals = time.perf_counter(), self._engine.totals
        position = self._position or self.begin()
        try:
            fetched = self._first_of_stream(position) if self._is_new_stream else self._fetch(position)
            batch = (
                self._receivers[fetched.worker].unpack(fetched.batch, self._pins) if self._receivers else fetched.batch
            )
            totals.add(fetched)
            if self._engine._is_latest(self):
                self._engine._unfinished = position
            for message in fetched.warnings:
                _warn(message)
            # What lies in pinned shared memory is left as it is.
            return pin_memory(batch) if self._pins else batch
        finally:
            now = time.perf_counter()
            totals.waiting += now - start
            totals.iterating += now - (self._latest_time or start)
            self._latest_time = now

    def _first_of_stream(self, position: Position) -> Fetched:
        """A stream that has no state of its own to go on from is replayed up to the position."""
        self._is_new_stream, replayed = False, 0
        if not position.streams:
            replayed, position.batches = position.batches, 0
            position.streams = [None] * max(len(self._receivers), 1) if has_state(self._loader.dataset) else []
        with position.draws.phase("first batch", {}):
            for _ in range(replayed):
                fetched = self._fetch(position)
                if self._receivers:
                    self._receivers[fetched.worker].pass_over(fetched.batch)
            return self._fetch(position)

    def _fetch(self, position: Position) -> Fetched:
        for receiver in self._receivers:
            receiver.free_unused()
        try:
            while (fetched := next(self._fetches)) is None:
                pass
        except StopIteration:
            self._fetches = iter(())
            if self._engine._is_latest(self) and self._engine._unfinished is position:
                self._engine._end(self._loader, position)
            raise
        self._advance(position, fetched)
        return fetched

    def _advance(self, position: Position, fetched: Fetched) -> None:
        if self._tasks is not None:
            self._tasks.mark_delivered(fetched.number)
            return
        position.batches += 1
        if position.streams:
            position.streams[fetched.worker] = fetched.stream
            position.next_worker = (fetched.worker + 1) % len(position.streams)
