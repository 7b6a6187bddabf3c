"""Forked processes that run an ImageFolder's `transform` for the threads of the native loader.

Steps that were written for PyTorch's workers keep state on themselves, seed the global generators and read EXIF. So
they get a process and Pillow's own image, while the order, the batches and the state stay the native loader's.
"""

import bisect
import contextlib
import dataclasses
import itertools
import multiprocessing
import queue
import signal
import threading
import time
import weakref
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import torch
from torch.utils.data import ConcatDataset, Subset

from .._callables import call_with_draws
from ..errors import Error, _warn
from . import _generators
from ._deferred import Deferral, ImageCounts, hooks_in_place
from ._remote_error import RemoteError
from ._transport import Channel, Receiver, Sender, take_receivers
from ._worker_process import set_up_worker

# As long as a Loader waits for its threads.
_PATIENCE_SECONDS = 0.5
# Each sample is a batch to the channel, and may hold its slot until a whole batch is collated. So slots go stale late,
# and are looked through only now and then.
_STALE_AFTER = 4096
_SAMPLES_BETWEEN_FREES = 8


@dataclasses.dataclass
class BadFile:
    """Pillow cannot decode the file. That is a fault of the sample, which `on_error="skip"` passes over."""

    message: str


@dataclasses.dataclass
class _Reply:
    result: Any
    images: ImageCounts
    warnings: list[str]


def _folder_and_path(dataset: Any, index: int) -> tuple[Any, Any]:
    if type(dataset) is Subset:
        return _folder_and_path(dataset.dataset, int(dataset.indices[index]) % len(dataset.dataset))  # type: ignore[arg-type]
    if type(dataset) is ConcatDataset:
        part = bisect.bisect_right(dataset.cumulative_sizes, index)
        return _folder_and_path(dataset.datasets[part], index - (dataset.cumulative_sizes[part - 1] if part else 0))
    return dataset, dataset.samples[index][0]


def _transformed(dataset: Any, index: int, as_array: bool) -> Any:
    folder, path = _folder_and_path(dataset, index)
    try:
        image = folder.loader(path)
    except Exception as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None) is not None:
            raise
        return BadFile(f"Pillow cannot decode it: {error}.")
    result = folder.transform(image)
    return np.asarray(result) if as_array else result


def _reply_to(dataset: Any, deferral: Deferral, sender: Sender | None, index: int, seed: int, as_array: bool) -> _Reply:
    _generators.seed_globals(seed)
    with deferral.scope(None if sender is None or sender.was_memory_kept else sender.allocate_tensor) as scope:
        result = call_with_draws(seed, False, _transformed, dataset, index, as_array)
    return _Reply(result, scope.counts, scope.warnings)


def _serve(
    connection: Connection, trainers_end: Connection, dataset: Any, deferral: Deferral, channel: Channel
) -> None:
    trainers_end.close()  # So that the trainer's death ends the loop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    torch.set_num_threads(1)
    set_up_worker()
    sender = Sender(channel, _STALE_AFTER)
    with contextlib.suppress(EOFError, ConnectionError), hooks_in_place():
        while (request := connection.recv()) is not None:
            try:
                packed = sender.pack(_reply_to(dataset, deferral, sender, *request))
            except Exception as error:
                packed = sender.pack(RemoteError(error))
            connection.send(sender.seal(packed))


class _Worker:
    """One process. One thread at a time may ask it."""

    def __init__(self, dataset: Any, deferral: Deferral) -> None:
        [self.receiver] = take_receivers(1, self)
        self._requests = itertools.count()
        context = multiprocessing.get_context("fork")
        self._connection, its_end = context.Pipe()
        arguments = (its_end, self._connection, dataset, deferral, self.receiver.channel)
        self._process = context.Process(target=_serve, args=arguments, daemon=True)
        self._process.start()
        its_end.close()
        # At its exit, any forked child of the trainer would end all the processes that `multiprocessing` lists.
        multiprocessing.process._children.discard(self._process)  # type: ignore[attr-defined]

    def ask(self, *request: Any) -> _Reply:
        if next(self._requests) % _SAMPLES_BETWEEN_FREES == 0:
            self.receiver.free_unused()
        try:
            self._connection.send(request)
            reply = self.receiver.unpack(self._connection.recv())
        except (EOFError, ConnectionError):
            self._process.join(_PATIENCE_SECONDS)
            code = self._process.exitcode or 0
            how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
            raise Error(f"The process that runs the ImageFolder's transform (pid {self._process.pid}) {how}.") from None
        if isinstance(reply, RemoteError):
            raise reply.rebuilt()
        assert isinstance(reply, _Reply)
        return reply

    def ask_to_end(self) -> None:
        with contextlib.suppress(OSError):
            self._connection.send(None)

    def end_by(self, deadline: float) -> None:
        self._process.join(max(deadline - time.monotonic(), 0))
        self._process.kill()
        self._process.join()


def _stop_all(workers: list[_Worker], trainer: Any) -> None:
    if multiprocessing.current_process().pid == trainer:
        for worker in workers:
            worker.ask_to_end()
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for worker in workers:
            worker.end_by(deadline)


class FolderWorkers:
    """`load` is for the loader's threads, and the other methods are for the trainer's."""

    def __init__(self) -> None:
        self.epochs_begun = 0
        self._dataset: Any = None
        self._deferral: Deferral | None = None
        self._idle: queue.SimpleQueue[_Worker] | None = None
        self._stop: weakref.finalize[..., FolderWorkers] | None = None
        self._keeps_running = False
        # They are held between epochs, so that their memory is.
        self._receivers: list[Receiver] = []
        self._lock = threading.Lock()  # Guards the two below.
        self._images = ImageCounts()
        self._warnings: list[str] = []

    def start(self, dataset: Any, count: int, keeps_running: bool) -> None:
        """New processes see the dataset as it is now. With a `count` of 0 the transform runs in the caller. Those that
        `keeps_running` has kept stay as they are, until `stop`."""
        self.epochs_begun += 1
        if self._keeps_running and self._stop is not None:
            return
        self.stop()
        self._dataset, self._keeps_running, self._idle = dataset, keeps_running, None
        self._deferral = self._deferral or Deferral()
        workers: list[_Worker] = []
        self._stop = weakref.finalize(self, _stop_all, workers, multiprocessing.current_process().pid)
        idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
        for _ in range(count):
            workers.append(_Worker(dataset, self._deferral))
            idle.put(workers[-1])
        self._idle, self._receivers = idle if count else None, [worker.receiver for worker in workers]

    def end_epoch(self, number: int) -> None:
        """`number` is `epochs_begun` as it was for that epoch, which a newer one may have followed."""
        if not self._keeps_running and number == self.epochs_begun:
            self.stop()
        with self._lock:
            warnings, self._warnings = self._warnings, []
        for message in warnings:
            _warn(message)

    def stop(self) -> None:
        stop, self._stop = self._stop, None
        if stop is not None:
            stop()

    def load(self, index: int, seed: int, as_array: bool) -> Any:
        """The transform's result for the sample, or a BadFile."""
        assert self._deferral is not None
        if (idle := self._idle) is None:
            with _generators.globals_kept():
                reply = _reply_to(self._dataset, self._deferral, None, index, seed, as_array)
        else:
            worker = idle.get()
            try:
                reply = worker.ask(index, seed, as_array)
            finally:
                idle.put(worker)
        with self._lock:
            self._images.add(reply.images)
            self._warnings += reply.warnings
        return reply.result

    def stats(self) -> dict[str, Any]:
        with self._lock:
            return self._images.as_stats()
