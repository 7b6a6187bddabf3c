"""Reads the samples of a Python dataset or iterable in parallel, and gives them in order, ready to be written."""

import collections
import itertools
import multiprocessing
import random
import signal
import sys
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from ._pillow import is_pillow_image
from ._samples import named_fields, plain_fields
from ._values import Plain

# A process is asked for samples of about this many bytes at a time, and for at most this many.
_CHUNK_BYTES = 2 << 20
_CHUNK_SAMPLES = 256


class Failure(NamedTuple):
    """What a dataset has raised for a sample, as text, because not every exception can be pickled."""

    message: str


Prepared = dict[str, Plain] | Failure


class Preparer(NamedTuple):
    names: Sequence[str] | None
    kinds: Mapping[str, str]
    skips_failures: bool

    def fields(self, sample: Any) -> dict[str, Any]:
        return named_fields(sample if isinstance(sample, Mapping | tuple | list) else (sample,), self.names)

    def attempt(self, index: int, get_fields: Callable[[], dict[str, Any]]) -> Prepared:
        """Arrays are copied, because a dataset may fill the same one again for its next sample."""
        try:
            plain = plain_fields(get_fields(), self.kinds)
            return {name: value.copy() if isinstance(value, np.ndarray) else value for name, value in plain.items()}
        except Exception as error:
            if self.skips_failures:
                return Failure(f"Sample {index}: {type(error).__name__}: {error}")
            error.__dict__.setdefault("__notes__", []).append(f'In sample {index}. on_error="skip" leaves it out.')
            raise


def is_map_style(dataset: Any) -> bool:
    """A list counts as an iterable, because its samples need no processes to make them."""
    is_torch_iterable = any(base.__name__ == "IterableDataset" for base in type(dataset).__mro__)
    return (
        hasattr(dataset, "__getitem__")
        and hasattr(dataset, "__len__")
        and not is_torch_iterable
        and not isinstance(dataset, list | tuple)
    )


def _in_order(executor: Executor, futures: Iterable[Future[Any]], window: int) -> Generator[Any, None, None]:
    """`futures` submits each as it is asked for, so at most `window` are under way."""
    waiting: collections.deque[Future[Any]] = collections.deque()
    try:
        for future in futures:
            waiting.append(future)
            if len(waiting) >= window:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        executor.shutdown(cancel_futures=True)


def read_iterable(samples: Iterable[Any], preparer: Preparer, jobs: int) -> Generator[Prepared, None, None]:
    """Only the encoding of images runs in parallel, on threads."""
    executor = ThreadPoolExecutor(jobs)

    def submit(index: int, sample: Any) -> Future[Prepared]:
        images: dict[str, Any] = {}

        def hold_back_images() -> dict[str, Any]:
            fields = preparer.fields(sample)
            images.update((name, value) for name, value in fields.items() if is_pillow_image(value))
            return fields | dict.fromkeys(images, b"")

        others = preparer.attempt(index, hold_back_images)
        if images and not isinstance(others, Failure):
            return executor.submit(preparer.attempt, index, lambda: others | images)
        done: Future[Prepared] = Future()
        done.set_result(others)
        return done

    return _in_order(executor, itertools.starmap(submit, enumerate(samples)), 2 * jobs)


_in_worker: tuple[Any, Preparer, int]


def _start_worker(dataset: Any, preparer: Preparer, seed: int) -> None:
    global _in_worker
    _in_worker = dataset, preparer, seed
    # Ctrl-C is for the parent, which then ends the workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def _read_chunk(indices: range) -> list[Prepared]:
    dataset, preparer, seed = _in_worker
    # Forked workers would all make the same draws.
    state = int(np.random.SeedSequence([seed, indices.start]).generate_state(1)[0])
    random.seed(state)
    np.random.seed(state)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(state)
    return [_read(dataset, preparer, index) for index in indices]


def _read(dataset: Any, preparer: Preparer, index: int) -> Prepared:
    return preparer.attempt(index, lambda: preparer.fields(dataset[index]))


def read_map_style(dataset: Any, preparer: Preparer, jobs: int, seed: int) -> Generator[Prepared, None, None]:
    """In forked processes, as PyTorch's loader would. Only they read, so the dataset may open its files at first
    use."""
    size = len(dataset)
    if jobs == 1 or size == 0:
        yield from (_read(dataset, preparer, index) for index in range(size))
        return
    with ProcessPoolExecutor(
        jobs, multiprocessing.get_context("fork"), _start_worker, (dataset, preparer, seed)
    ) as executor:
        [first] = executor.submit(_read_chunk, range(1)).result()
        yield first
        sample_bytes = (
            0
            if isinstance(first, Failure)
            else sum(getattr(value, "nbytes", None) or sys.getsizeof(value) for value in first.values())
        )
        step = max(min(_CHUNK_BYTES // max(sample_bytes, 1), _CHUNK_SAMPLES, size // 64), 1)
        futures = (
            executor.submit(_read_chunk, range(start, min(start + step, size))) for start in range(1, size, step)
        )
        for chunk in _in_order(executor, futures, 3 * jobs):
            yield from chunk
