"""Samplers that share a dataset out among ranks."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arguments, _core
from ._dataset import Dataset
from .errors import ArgumentError

_PIECE = 256  # Indices that are fetched at a time.


def _size(n: Sized | int) -> int:
    return len(n) if isinstance(n, Sized) else _arguments.whole("n", n)


def _count(name: str, value: int | None, least: int = 1) -> int | None:
    return None if value is None else _arguments.whole(name, value, least)


def _flat(name: str, values: Any, kinds: str, what: str) -> NDArray[Any]:
    array = np.asarray(values)
    if array.ndim != 1 or (array.size > 0 and array.dtype.kind not in kinds):
        raise ArgumentError(f"{name} must be a flat list of {what}, not {array.dtype} of shape {array.shape}.")
    return array


class RankSampler:
    """The base of dlfeed's samplers. Each makes one global order for an epoch, and rank r takes places r, r + W, …

    All take these keywords:
        seed: The same on all ranks.
        rank, world_size: By default from an initialised `torch.distributed`, torchrun, Open MPI or Slurm, at first use.
        tail: Where the ranks do not divide the order: "pad" adds fillers, "drop" cuts, and "exact" lets counts differ.

    Used without a dlfeed loader, a sampler gives this rank's indices. Each iteration is a new order, as in a loader.
    """

    def __init__(
        self, make: Callable[..., _core.Sampler], seed: int, rank: int | None, world_size: int | None, tail: str
    ) -> None:
        self._seed = _arguments.seed_bits(seed)
        self._tail = _arguments.one_of("tail", tail, _core.Tail.__members__)
        self._given = (_count("rank", rank, 0), _count("world_size", world_size))
        self._make = make
        self._native = self._make_native()

    @property
    def seed(self) -> int:
        return self._seed

    @property
    def tail(self) -> str:
        return self._tail

    @property
    def rank(self) -> int:
        return self._native.rank()

    @property
    def world_size(self) -> int:
        return self._native.world_size()

    @property
    def epoch(self) -> int:
        """Of the sampler's own iterations. A loader that has advanced by itself may be further."""
        return self._native.epoch()

    def set_epoch(self, epoch: int) -> None:
        """Makes the next iteration the first pass of `epoch`, also in each loader that has this sampler."""
        self._native.set_epoch(_arguments.whole("epoch", epoch))

    def batches(self, batch_size: int = 1, last_batch: str = "keep") -> "BatchSampler":
        """Lists of indices, for PyTorch's `batch_sampler`. With `max_tokens`, the sampler decides their sizes."""
        return BatchSampler(self, batch_size, last_batch)

    def __len__(self) -> int:
        return self._native.size()

    def __iter__(self) -> Iterator[int]:
        order, place = self._native.next_pass(), 0
        while indices := order.read(place, _PIECE):
            yield from indices
            place += len(indices)

    def __getstate__(self) -> dict[str, Any]:
        """The copy finds its rank anew, unless that was given."""
        return {**self.__dict__, "_native": self._native.bookmark()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._native = self._make_native()
        self._native.restore(*state["_native"])

    def _make_native(self) -> _core.Sampler:
        return self._make(_core.RankOptions(self._seed, *self._given, _core.Tail[self._tail]))


class BatchSampler:
    """What `RankSampler.batches` gives."""

    def __init__(self, sampler: RankSampler, batch_size: int, last_batch: str) -> None:
        self.sampler = sampler
        self._batch_size = _arguments.whole("batch_size", batch_size, 1, _arguments.MOST_ROWS)
        self._last_batch = _arguments.one_of("last_batch", last_batch, _core.LastBatch.__members__)

    def set_epoch(self, epoch: int) -> None:
        self.sampler.set_epoch(epoch)

    def __len__(self) -> int:
        return self.sampler._native.count_batches(self._batch_size, _core.LastBatch[self._last_batch])

    def __iter__(self) -> Iterator[list[int]]:
        batches = _core.BatchPass(self.sampler._native, self._batch_size, _core.LastBatch[self._last_batch])
        while indices := batches.next():
            yield indices


# These stand at the top level so that samplers pickle.


def _distributed(size: int, shuffle: bool, like_torch: bool, ranks: _core.RankOptions) -> _core.Sampler:
    return _core.distributed_sampler(size, ranks, shuffle, like_torch)


def _distributed_random(size: int, ranks: _core.RankOptions) -> _core.Sampler:
    return _core.distributed_random_sampler(size, ranks)


def _weighted(weights: NDArray[np.float64], draws: int | None, ranks: _core.RankOptions) -> _core.Sampler:
    return _core.weighted_sampler(weights, ranks, draws)


def _mixture(sizes: list[int], weights: list[float], draws: int | None, ranks: _core.RankOptions) -> _core.Sampler:
    return _core.mixture_sampler(sizes, weights, ranks, draws)


def _bucket(
    lengths: NDArray[np.uint64], max_tokens: int | None, multiple: int, ranks: _core.RankOptions
) -> _core.Sampler:
    return _core.bucket_sampler(lengths, ranks, max_tokens, multiple)


def _block(n: Dataset | int, block_size: int | None, window: int | None, ranks: _core.RankOptions) -> _core.Sampler:
    return _core.block_sampler(_size(n), n._native if isinstance(n, Dataset) else None, ranks, block_size, window)


class DistributedSampler(RankSampler):
    """A permutation that is computed place by place, in constant memory. `n` is a dataset or its length.

    `torch_compatible` gives the indices of PyTorch's sampler instead. Its `dataset`, `num_replicas` and `drop_last`
    work too.
    """

    def __init__(
        self,
        n: Sized | int | None = None,
        *,
        shuffle: bool = True,
        torch_compatible: bool = False,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        tail: str = "pad",
        num_replicas: int | None = None,
        drop_last: bool = False,
        dataset: Sized | None = None,
    ) -> None:
        n = dataset if n is None else n if dataset is None else None
        if n is None:
            raise ArgumentError("DistributedSampler needs one dataset, or its length.")
        if None not in (num_replicas, world_size) and num_replicas != world_size:
            raise ArgumentError(
                f"num_replicas is PyTorch's name for world_size, but they are {num_replicas} and {world_size}."
            )
        if drop_last and tail == "exact":
            raise ArgumentError('drop_last is PyTorch\'s name for tail="drop", so it cannot go with tail="exact".')
        make = functools.partial(_distributed, _size(n), bool(shuffle), bool(torch_compatible))
        super().__init__(
            make, seed, rank, num_replicas if world_size is None else world_size, "drop" if drop_last else tail
        )

    @property
    def num_replicas(self) -> int:
        return self.world_size


def this_rank() -> tuple[int, int]:
    """This process's rank and the number of ranks, as a sampler finds them."""
    sampler = DistributedSampler(1)
    return sampler.rank, sampler.world_size


class DistributedRandomSampler(RankSampler):
    """As `DistributedSampler`, but only `set_epoch` moves the epoch. Until then a rank keeps its subset, and each pass
    reshuffles it."""

    def __init__(
        self,
        n: Sized | int,
        *,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        tail: str = "pad",
    ) -> None:
        super().__init__(functools.partial(_distributed_random, _size(n)), seed, rank, world_size, tail)


class WeightedSampler(RankSampler):
    """Draws with replacement, in proportion to `weights`. `num_samples` is for all ranks together, and by default the
    number of weights."""

    def __init__(
        self,
        weights: Any,
        *,
        num_samples: int | None = None,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        tail: str = "pad",
    ) -> None:
        array = _flat("weights", weights, "biuf", "numbers").astype(np.float64)
        super().__init__(
            functools.partial(_weighted, array, _count("num_samples", num_samples)), seed, rank, world_size, tail
        )

    @classmethod
    def balanced(cls, labels: Any, **options: Any) -> "WeightedSampler":
        """Draws every label equally often."""
        _, classes, counts = np.unique(
            _flat("labels", labels, "biufUS", "labels"), return_inverse=True, return_counts=True
        )
        return cls(1 / counts[classes], **options)


class MixtureSampler(RankSampler):
    """Indices into `concat(datasets)`, in which the sources have the shares of `weights` in every stretch. Their
    lengths will do in their place. Each source goes through a whole permutation before it repeats, across epochs.
    `num_samples` is for all ranks together, and by default the sum of the lengths."""

    def __init__(
        self,
        datasets: Iterable[Sized | int],
        weights: Any,
        *,
        num_samples: int | None = None,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        tail: str = "pad",
    ) -> None:
        if isinstance(datasets, Dataset) or not isinstance(datasets, Iterable):
            raise ArgumentError("MixtureSampler takes a list of datasets, or of their lengths.")
        sizes = [_size(each) for each in datasets]
        shares = _flat("weights", weights, "biuf", "numbers").astype(np.float64).tolist()
        make = functools.partial(_mixture, sizes, shares, _count("num_samples", num_samples))
        super().__init__(make, seed, rank, world_size, tail)


class BucketSampler(RankSampler):
    """Batches of similar length, in random order. `max_tokens` bounds rows times longest, in place of the loader's
    `batch_size`. Rows are a multiple of `multiple`, except in one last batch, which `last_batch` deals with.
    `dataset.lengths(field)` gives the lengths."""

    def __init__(
        self,
        lengths: Any,
        *,
        max_tokens: int | None = None,
        multiple: int = 1,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        tail: str = "pad",
    ) -> None:
        array = _flat("lengths", lengths, "iu", "whole numbers")
        if np.any(array < 0):
            raise ArgumentError(f"Lengths cannot be negative, but length {np.argmin(array)} is {array.min()}.")
        cut = (_count("max_tokens", max_tokens), _arguments.whole("multiple", multiple, 1))
        super().__init__(functools.partial(_bucket, array.astype(np.uint64), *cut), seed, rank, world_size, tail)


class BlockSampler(RankSampler):
    """Shuffles blocks of neighbouring samples, assigns them to ranks, and shuffles within a `window` of blocks: for
    storage that is slow to seek. By default a block is what the dataset reads in one piece, and a window has 64,
    or as many as the chunk cache holds."""

    def __init__(
        self,
        n: Sized | int,
        *,
        block_size: int | None = None,
        window: int | None = None,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        tail: str = "pad",
    ) -> None:
        sizes = (_count("block_size", block_size), _count("window", window))
        super().__init__(
            functools.partial(_block, n if isinstance(n, Dataset) else _size(n), *sizes), seed, rank, world_size, tail
        )
