"""Samples as Python objects, for a `collate_fn` and for all that is no array."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils.data._utils.pin_memory import pin_memory

from .._callables import call_with_draws, checked_sample, join_views
from ..errors import ArgumentError, _from_callable
from ._coco import as_image_and_target
from ._transform_plan import TransformPlan

# Each value, and whether it holds the bits of bfloat16.
Fields = dict[str, tuple[Any, bool]]
MakeSample = Callable[[Fields, int, bool], Any]


def samples_of_ours(plan: TransformPlan, fields: Sequence[str] | None, as_dict: bool) -> MakeSample:
    for name in fields or ():
        if name.endswith("_length") and plan.pads(name.removesuffix("_length")):
            raise ArgumentError(f"{name!r} is lost where PadTo pads samples that are collated in Python. Pad there.")

    def make(given: Fields, index: int, is_valid: bool) -> Any:
        sample = {}
        for name, (value, is_bfloat16) in given.items():
            if isinstance(value, np.ndarray) or is_bfloat16:
                value = torch.as_tensor(value).view(torch.bfloat16) if is_bfloat16 else torch.from_numpy(value)
            sample[name] = value
        sample = plan.to_python(join_views(sample), index)
        if plan.unwrapped.target_keys is not None and not as_dict:
            return as_image_and_target(sample)
        if plan.late_map is not None:
            sample = _mapped(plan.late_map, sample)
        if fields is not None:
            sample = {name: _field(sample | {"_index": index, "_valid": is_valid}, name) for name in fields}
        return sample if as_dict else tuple(sample.values())

    return make


def _mapped(function: Callable[[dict[str, Any]], Any], sample: dict[str, Any]) -> dict[str, Any]:
    """Calls a `map` with NumPy arrays in place of tensors, as a Loader would."""

    def convert(value: Any, to_numpy: bool) -> Any:
        if type(value) is list:
            return [convert(each, to_numpy) for each in value]
        if to_numpy:
            return value.numpy() if isinstance(value, torch.Tensor) and value.dtype != torch.bfloat16 else value
        return torch.from_numpy(np.require(value, requirements=("C", "W"))) if isinstance(value, np.ndarray) else value

    result = checked_sample(function({name: convert(value, to_numpy=True) for name, value in sample.items()}))
    return {name: convert(value, to_numpy=False) for name, value in result.items()}


def _field(sample: dict[str, Any], name: str) -> Any:
    if name in sample:
        return sample[name]
    if name.endswith("_length") and name.removesuffix("_length") in sample:
        return len(sample[name.removesuffix("_length")])
    raise ArgumentError(f"`fields` asks for {name!r}, but the samples have {', '.join(sample)}.")


class Collator:
    """Workers call `make_sample` and `make_batch`."""

    def __init__(self, make: MakeSample, collate: Callable[[list[Any]], Any], on_workers: bool) -> None:
        self._make = make
        self._collate = collate
        self._on_workers = on_workers
        self._device: int | None = None

    def pin_on(self, device: int) -> None:
        """Batches are pinned from now on. A new thread would use device 0, and give every rank a context there."""
        self._device = device

    def make_sample(self, fields: Fields, index: int, is_valid: bool, seed: int) -> Any:
        return call_with_draws(seed, self._on_workers, self._make, fields, index, is_valid)

    def make_batch(self, samples: list[Any], seed: int) -> Any:
        try:
            batch = call_with_draws(seed, self._on_workers, self._collate, samples)
        except StopIteration as error:
            raise _from_callable(error, "It was raised for a whole batch.") from error
        if self._device is None:
            return batch
        with torch.cuda.device(self._device):
            return pin_memory(batch)
