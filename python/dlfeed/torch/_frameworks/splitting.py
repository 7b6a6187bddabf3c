"""Whether a framework is to split a loader among the ranks, and the split loader."""

import zlib
from typing import Any

import numpy as np
import torch
import torch.distributed
import torch.utils.data
from torch.utils.data import BatchSampler, RandomSampler, SequentialSampler

from ..._sampler_chain import samplers_within
from ..._samplers import DistributedSampler, RankSampler
from ...errors import _warn
from .._set_epoch import as_given


def sampler_of(loader: Any) -> Any:
    """The sampler of single indices, or None where a batch sampler of the user's hides it."""
    batches = loader.batch_sampler
    if batches is None:
        return as_given(loader.sampler)
    return batches.sampler if type(batches) is BatchSampler else None


def has_plain_order(loader: Any) -> bool:
    """Whether it gives each sample of the dataset once, in order or shuffled."""
    sampler = sampler_of(loader)
    is_plain = type(sampler) in (SequentialSampler, RandomSampler) and not getattr(sampler, "replacement", False)
    return is_plain and len(sampler) == len(loader.dataset)


def shuffles(loader: Any) -> bool:
    return isinstance(sampler_of(loader), RandomSampler)


def from_all_ranks(value: Any) -> list[Any]:
    if not (torch.distributed.is_available() and torch.distributed.is_initialized()):
        return [value]
    values: list[Any] = [None] * torch.distributed.get_world_size()
    torch.distributed.all_gather_object(values, value)
    return values


def _samples_of(dataset: Any) -> tuple[int, int | None]:
    """What certainly tells two datasets apart: their lengths, and the indices of a Subset."""
    is_subset = isinstance(dataset, torch.utils.data.Subset)
    return len(dataset), zlib.crc32(np.asarray(dataset.indices, np.int64).tobytes()) if is_subset else None


def should_split(loader: Any, world_size: int) -> bool:
    """Where the loader may be one rank's share already, it stays as it is. All ranks must call this."""
    if (asked := loader._ours["split_sampler"]) is not None:
        return bool(asked)
    chain = samplers_within(loader._index_sampler)
    if any(isinstance(each, RankSampler | torch.utils.data.DistributedSampler) for each in chain):
        return False
    is_stream = isinstance(loader.dataset, torch.utils.data.IterableDataset)
    if type(sampler_of(loader)) in (SequentialSampler, RandomSampler):
        if world_size == 1 or len(set(from_all_ranks(_samples_of(loader.dataset)))) == 1:
            return True
        reason = "its dataset differs among the ranks"
    elif is_stream:
        reason = "an iterable dataset may split itself"
    else:
        sampler = sampler_of(loader)
        reason = f"its {type(loader.batch_sampler if sampler is None else sampler).__name__} may split the data itself"
    if world_size > 1:
        _warn(
            f"This loader is not split among the {world_size} ranks, because {reason}. If each rank would see the same "
            "samples, pass split_sampler=True. If each has its own, pass split_sampler=False."
        )
    return False


def with_sampler(loader: Any, sampler: Any, seed: int | None = None, batch_size: int | None = None) -> Any:
    """A loader like this one, whose batches are of `sampler`'s indices."""
    old = loader.batch_sampler
    batches = None if old is None else BatchSampler(sampler, batch_size or old.batch_size, old.drop_last)
    return loader._replacing(seed, sampler=sampler, batch_sampler=batches)


def native_share(loader: Any, rank: int, world_size: int, seed: int, tail: str = "pad") -> DistributedSampler:
    """For a plain order on the native path. Its checkpoints resume on any number of ranks."""
    return DistributedSampler(
        len(loader.dataset), shuffle=shuffles(loader), seed=seed, rank=rank, world_size=world_size, tail=tail
    )
