"""Reads a DataLoader's attributes as the options of a Loader."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import torch.utils.data

from .. import _core
from .._samplers import BatchSampler
from ..errors import ArgumentError
from ._set_epoch import as_given
from ._tensor_loader import TorchOptions

_OF_LOADER = (
    *("map", "fields", "prefetch", "io_depth", "on_error", "trace"),
    *("transforms", "masks", "channels_first", "batch_transforms"),
    *("pad_values", "ragged", "indexes"),
    *("boxes", "keypoints", "per_box"),
)


def _collate_one(collate: Callable[[Any], Any], samples: list[Any]) -> Any:
    return collate(samples[0])


def _sampling(loader: Any, last_batch: str | None) -> tuple[dict[str, Any], Any]:
    """A Loader's options for the order, and a batch sampler that those cannot express. The sampler that PyTorch made
    for `shuffle` becomes that option again."""
    batches = loader.batch_sampler
    if type(batches) is BatchSampler:
        return {"sampler": batches.sampler, "batch_size": batches._batch_size, "last_batch": batches._last_batch}, None
    if batches is None:
        sampler, batch_size, drops_last = as_given(loader.sampler), 1, False
    elif type(batches) is torch.utils.data.BatchSampler:
        sampler, batch_size, drops_last = batches.sampler, batches.batch_size, batches.drop_last
    elif last_batch is None:
        return {}, batches
    else:
        raise ArgumentError("last_batch is mutually exclusive with batch_sampler and with drop_last.")
    options = {"batch_size": batch_size, "last_batch": last_batch or ("drop" if drops_last else "keep")}
    if sampler is loader._default_sampler:
        return options | {"shuffle": isinstance(sampler, torch.utils.data.RandomSampler)}, None
    return options | {"sampler": sampler}, None


def native_options(loader: Any, ours: Mapping[str, Any]) -> TorchOptions:
    """`ours` has the DataLoader's arguments that are not PyTorch's."""
    options, batch_sampler = _sampling(loader, ours["last_batch"])
    options |= {name: ours.get(name) for name in _OF_LOADER}
    options |= {"num_workers": loader.num_workers, "timeout": loader.timeout}
    # Where the default has more, it stays the default, which alone is bounded in bytes.
    default = _core.default_prefetch(loader.num_workers, options.get("batch_size", 1))
    if options["prefetch"] is None and (loader.prefetch_factor or 0) > max(default, 2):
        options["prefetch"] = loader.prefetch_factor
    is_batched = loader.batch_sampler is not None
    collate = loader.collate_fn if is_batched else functools.partial(_collate_one, loader.collate_fn)
    return TorchOptions(options, batch_sampler, collate, bool(ours["as_dict"]), loader.pin_memory)


def signature_of(torch_options: TorchOptions) -> list[Any]:
    """Equal for options that do the same, for as long as the objects in both are alive."""
    options, collate = torch_options.options, torch_options.collate
    is_ours = isinstance(collate, functools.partial) and collate.func is _collate_one
    objects = [options.get("sampler"), torch_options.batch_sampler, collate.args[0] if is_ours else collate]  # type: ignore[attr-defined]
    values = [
        options.get(name) for name in ("batch_size", "last_batch", "shuffle", "num_workers", "timeout", "prefetch")
    ]
    return [*map(id, objects), *values, torch_options.pins]
