"""Makes a batch of the user's dataset, in a worker or in the caller."""

import contextlib
import copy
import dataclasses
import functools
import itertools
import operator
import time
from collections.abc import Callable, Iterator, Sequence, Sized
from typing import Any, NamedTuple

import torch.utils.data

from ..._callables import call_with_draws
from ...errors import Skip
from .. import _generators
from .._deferred import Deferral, ImageCounts
from .._transport import Channel, Sender
from .._worker_process import HeapTrimmer, set_up_worker
from .stacking import Stacker
from .stand_ins import Row, may_replace, stand_in


@dataclasses.dataclass(frozen=True)
class ExactOptions:
    on_error: str = "raise"
    per_sample_seeds: bool = False
    seed: int | None = None


class Task(NamedTuple):
    """`indices` is one index for a loader with no batches. With `per_sample_seeds`, `key` and a sample's place give its
    seed, and `place` is that of the first. `pass_key` seeds the draws of stand-ins."""

    indices: Any
    number: int
    key: int | None
    place: int
    pass_key: int


class StreamState(NamedTuple):
    """Where one worker is in an iterable dataset. `state` is None for a dataset that has no `state_dict`."""

    state: Any
    has_ended: bool


@dataclasses.dataclass
class Fetched:
    """A batch, with what the trainer keeps count of. From a worker, `batch` is `Packed`."""

    batch: Any = None
    worker: int = 0
    number: int = 0
    samples: int = 0
    skipped: int = 0
    seconds: float = 0
    images: ImageCounts | None = None
    warnings: Sequence[str] = ()
    stream: StreamState | None = None


def has_state(dataset: Any) -> bool:
    return callable(getattr(dataset, "state_dict", None)) and callable(getattr(dataset, "load_state_dict", None))


class Fetcher:
    """What the two kinds of dataset have in common. `channels` has one for each worker."""

    def __init__(self, loader: torch.utils.data.DataLoader[Any], options: ExactOptions, deferral: Deferral) -> None:
        self.dataset: Any = loader.dataset
        self.channels: list[Channel] = []
        self._is_batched = loader.batch_sampler is not None
        self._collate_fn = loader.collate_fn
        self._worker_init_fn = loader.worker_init_fn
        self._options = options
        self._deferral = deferral
        self._worker = 0
        self._sender: Sender | None = None
        self._stacker: Stacker | None = None
        self._trimmer = HeapTrimmer()

    @staticmethod
    def start_worker(worker: int) -> None:
        """The `worker_init_fn`. From here on `get_worker_info` gives the user's dataset, and not this object."""
        info: Any = torch.utils.data.get_worker_info()
        self: Fetcher = info.dataset
        object.__setattr__(info, "dataset", self.dataset)
        set_up_worker()
        self._worker = worker
        self._sender = Sender(self.channels[worker])
        self._stacker = Stacker(self._sender)
        if self._worker_init_fn is not None:
            self._worker_init_fn(worker)

    def _fetch(self, batch_size: int, make_batch: Callable[[Fetched], Any]) -> Fetched:
        start, fetched = time.perf_counter(), Fetched(worker=self._worker)
        stacker, sender = self._stacker, self._sender
        if stacker is not None:
            stacker.begin(
                batch_size if self._is_batched and self._collate_fn is torch.utils.data.default_collate else 0
            )
        try:
            # The samples are gone when the scope ends, so images that the collate_fn drops are never decoded.
            with self._deferral.scope(None if stacker is None else stacker.allocate_row) as scope:
                fetched.batch = make_batch(fetched)
        finally:
            if stacker is not None:
                stacker.end()
        if sender is not None:
            fetched.batch = sender.pack(fetched.batch)
            fetched.batch = sender.seal(fetched.batch)
            self._trimmer.after_batch(start)
        fetched.warnings = [*fetched.warnings, *scope.warnings]
        fetched.images = scope.counts if scope.counts.seconds or scope.counts.not_deferred else None
        fetched.seconds = time.perf_counter() - start
        return fetched

    def _collate(self, samples: list[Any], fetched: Fetched) -> Any:
        fetched.samples = len(samples) if isinstance(samples, Sized) else 1
        if self._stacker is not None:
            self._stacker.may_adopt_rows = True
        return self._collate_fn(samples if self._is_batched else samples[0])


class MapFetcher(Fetcher, torch.utils.data.Dataset[Fetched]):
    def __getitem__(self, task: Task) -> Fetched:
        indices = task.indices if self._is_batched else [task.indices]
        # In the caller, the seeds of the samples must not reach the trainer.
        keeps_globals = task.key is not None and self._sender is None
        with _generators.globals_kept() if keeps_globals else contextlib.nullcontext():
            batch_size = len(indices) if isinstance(indices, Sized) else 0
            return self._fetch(batch_size, lambda fetched: self._make_batch(task, indices, fetched))

    def _make_batch(self, task: Task, indices: Any, fetched: Fetched) -> Any:
        fetched.number = task.number
        if task.key is None:
            samples = self._read_all(task, indices, fetched)
        else:
            seeds = (_generators.mixed(task.key, place) for place in itertools.count(task.place))
            samples = self._read_each(task, indices, seeds, fetched)
            _generators.seed_globals(_generators.mixed(task.key, task.place, "collate_fn"))
        batch = self._collate(samples, fetched)
        if self._is_batched and isinstance(indices, Sized):
            fetched.samples = len(indices)  # `__getitems__` may give anything.
        return batch

    def _read_all(self, task: Task, indices: Any, fetched: Fetched) -> Any:
        if self._reads_many():
            try:
                return self.dataset.__getitems__(indices)
            except Exception as error:
                if self._options.on_error == "raise" and not isinstance(error, Skip):
                    raise
        return self._read_each(task, indices, itertools.repeat(None), fetched)

    def _read_each(self, task: Task, indices: Any, seeds: Iterator[int | None], fetched: Fetched) -> list[Any]:
        samples: list[Any] = []
        read = self._read_one if self._reads_many() else functools.partial(operator.getitem, self.dataset)
        for index, seed in zip(indices, seeds, strict=False):
            try:
                samples.append(read(index) if seed is None else self._read_seeded(index, seed))
            except Exception as error:
                if not may_replace(error, index, self._options.on_error):
                    raise
                row = Row(int(index), seed, _generators.mixed(task.pass_key, task.number, len(samples)), indices)
                sample, warning = stand_in(error, row, self._read_seeded, len(self.dataset), self._options.on_error)
                samples.append(sample)
                fetched.skipped += 1
                fetched.warnings = [*fetched.warnings, *([warning] if warning else [])]
        return samples

    def _reads_many(self) -> bool:
        return self._is_batched and bool(getattr(self.dataset, "__getitems__", None))

    def _read_one(self, index: Any) -> Any:
        return self.dataset.__getitems__([index])[0] if self._reads_many() else self.dataset[index]

    def _read_seeded(self, index: Any, seed: int | None) -> Any:
        if seed is None:
            return self._read_one(index)
        _generators.seed_globals(seed)
        return call_with_draws(seed, False, self._read_one, index)


class StreamFetcher(Fetcher, torch.utils.data.IterableDataset[Fetched | None]):
    """For an iterable dataset. The next iteration goes on from `resumes_at`, which has an entry for each worker.

    PyTorch asks its workers in turn, from the first. So those before `first_worker` begin with a None, and pass that
    turn.
    """

    def __init__(self, loader: torch.utils.data.DataLoader[Any], options: ExactOptions, deferral: Deferral) -> None:
        super().__init__(loader, options, deferral)
        self.resumes_at: list[StreamState | None] = []
        self.first_worker = 0
        self._batch_size = loader.batch_size or 1
        self._drops_last = loader.drop_last
        self._samples: Iterator[Any] = iter(())
        self._has_ended = False
        self._passes_turn = False

    def __iter__(self) -> Iterator[Fetched | None]:
        start = self.resumes_at[self._worker] if self.resumes_at else None
        self._has_ended, self._passes_turn = start is not None and start.has_ended, self._worker < self.first_worker
        self.resumes_at, self.first_worker = [], 0
        if not self._has_ended:
            if start is not None:
                self.dataset.load_state_dict(start.state)
            self._samples = iter(self.dataset)
        return self

    def __next__(self) -> Fetched | None:
        if self._passes_turn:
            self._passes_turn = False
            return None
        fetched = self._fetch(self._batch_size, self._make_batch)
        if fetched.samples == 0:
            raise StopIteration
        # The copy is taken now, because the queue pickles it later, on a thread of its own.
        state = copy.deepcopy(self.dataset.state_dict()) if has_state(self.dataset) else None
        fetched.stream = StreamState(state, self._has_ended)
        return fetched

    def _make_batch(self, fetched: Fetched) -> Any:
        samples = [] if self._has_ended else list(itertools.islice(until_end(self._samples), self._batch_size))
        self._has_ended = len(samples) < self._batch_size
        return self._collate(samples, fetched) if samples and not (self._has_ended and self._drops_last) else None


def until_end(iterator: Iterator[Any]) -> Iterator[Any]:
    """Only ever calls `next`. A dataset or a sampler that is its own iterator would start again at another `iter`."""
    while True:
        try:
            item = next(iterator)
        except StopIteration:
            return
        yield item
