"""A Loader that fills tensors, and gives its batches the structure that PyTorch would."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils.data import default_collate
from torch.utils.data._utils.pin_memory import pin_memory

from .. import _arguments, _core
from .. import transforms as T
from .._dataset import Dataset
from .._foreign_sampler import BatchSamplerAdapter
from .._loader import Key, Loader
from ..errors import ArgumentError, Error, _from_callable
from ._collator import Collator, MakeSample, samples_of_ours
from ._folder_step import FolderStep
from ._tensor_allocator import TensorAllocator
from ._transform_plan import TransformPlan


@dataclasses.dataclass
class TorchOptions:
    """What a DataLoader asks for, beyond the `options` of a Loader."""

    options: dict[str, Any]
    batch_sampler: Any
    collate: Callable[[list[Any]], Any]
    as_dict: bool
    pins: bool


class TensorLoader(Loader):
    """Where all fields are arrays or strings, workers write them into the batch. Otherwise each sample becomes a Python
    object, and a worker collates those. `read` makes them for a dataset that is not ours."""

    _has_bfloat16 = True

    def __init__(
        self, dataset: Dataset, plan: TransformPlan, torch_options: TorchOptions, seed: int, read: MakeSample | None
    ) -> None:
        self.plan = plan
        self._torch_options = torch_options
        self._allocator = TensorAllocator()
        self._collator: Collator | None = None
        self._collate = plan.batch_steps.after(torch_options.collate)
        options: dict[str, Any] = torch_options.options | {"seed": seed, "batch_transforms": plan.batch_steps.native}
        options["channels_first"] = plan.channels_first
        self._requested = None if options["fields"] is None else _arguments.names("fields", options["fields"])
        self._stored_names = set(dataset.fields)
        self._make_sample = read
        relabels = plan.has_target_transform()
        if plan.has_objects or self._collate is not default_collate:
            self._make_sample = read or samples_of_ours(plan, self._requested, torch_options.as_dict)
        self._padded = set(_arguments.by_field("pad_values", options.get("pad_values"), '{"labels": -100}'))
        if self._make_sample is not None:
            if any(options.get(name) for name in ("pad_values", "ragged", "indexes")) or plan.pads_to_largest():
                raise ArgumentError(
                    "PadToLargest, pad_values, ragged and indexes are for batches that dlfeed makes. These are "
                    "collated in Python, because of a collate_fn, or a dataset or a step that gives other objects "
                    "than arrays."
                )
            # The samples have their fields already. Asking for `_valid` still says that fillers are dealt with.
            options["fields"] = ["_valid"] if "_valid" in (self._requested or ()) else None
            options["map"] = None if plan.late_map is not None else options["map"]
        elif relabels:
            options["fields"] = list(dict.fromkeys([*(self._requested or dataset.fields), "_index"]))
        super().__init__(dataset, **options)
        workers = _core.default_workers() if self._options.num_workers is None else self._options.num_workers
        prefetch = self._options.prefetch or _core.default_prefetch(workers, self.batch_size)
        self._allocator.most_spare = prefetch * max(sum(map(plan.outputs_of, dataset.fields)), 1) + 1

    def __iter__(self) -> Iterator[Any]:
        return self.iterate()

    def iterate(self, first_batch: int = 0, at_end: Callable[[], None] | None = None) -> Iterator[Any]:
        # Not earlier: asking initialises CUDA, which a child that is forked later then cannot use.
        self._allocator.pins = self._torch_options.pins and torch.cuda.is_available()
        if self._collator is not None and self._allocator.pins:
            self._collator.pin_on(torch.cuda.current_device())
        return _Iteration(self, first_batch, at_end)

    def stats(self) -> dict[str, Any]:
        stats = super().stats()
        spare = max(self._allocator.pooled_bytes() - stats["memory"]["batch_bytes"], 0)
        stats["memory"]["batch_bytes"] += spare
        return stats | {"memory_bytes": stats["memory_bytes"] + spare, "pinned": self._allocator.pins}

    def close(self) -> None:
        super().close()
        self._allocator.close()

    def _native_transforms(self, transforms: Any) -> Iterator[tuple[Key, list[_core.Step]]]:
        plan = self.plan
        for key in plan.keys:
            steps = self._native_chains(key) if key in plan.chains else self._native_steps(plan.plain[key])
            yield key, [*steps, _core.random_motion_mark()] if plan.moves_in_python(key) else steps
            dtype = plan.mask_dtype(key)
            yield from (((name,), [T.Cast(dtype)._native()]) for name in key if dtype and name in plan.masks)

    def _native_step(self, step: Any) -> _core.Step:
        return _core.replacing_step(self._keep(step)) if isinstance(step, FolderStep) else super()._native_step(step)

    def _complete(self, options: _core.LoaderOptions) -> None:
        _core.fill_tensors(options, self._allocator)
        if self._torch_options.batch_sampler is not None:
            options.set_sampler(self._keep(BatchSamplerAdapter(self._torch_options.batch_sampler, len(self.dataset))))
        if self._make_sample is not None:
            self._collator = Collator(self._make_sample, self._collate, self._on_workers)
            _core.collate_in_python(options, self._collator)

    def _native_chains(self, key: Key) -> list[_core.Step]:
        chains, leaf_of = self.plan.chains[key], self.plan.unwrapped.leaf_of
        natives = [self._native_steps(chain.for_loader(as_chw=self._make_sample is None)) for chain in chains]
        if leaf_of is None or all(chain.signature() == chains[0].signature() for chain in chains):
            return natives[0]
        if any(chain.views for chain in chains):
            raise ArgumentError("Views needs the same steps for all parts of a ConcatDataset.")
        return [_core.steps_by_part(leaf_of, natives)]

    def _structure(self, batch: Any) -> Any:
        if self._make_sample is not None:
            return batch
        if self.plan.has_target_transform():
            indices = batch["_index"] if "_index" in (self._requested or ()) else batch.pop("_index")
            if "label" in batch:
                batch["label"] = self._targets(batch["label"].tolist(), indices.tolist())
        for name in [name for name in batch if self._is_added_length(name, batch)]:
            self._check_padding(name, batch)
        if self._torch_options.as_dict:
            return batch
        return [
            tuple(value) if isinstance(value, list) and isinstance(value[0], str | bytes) else value
            for value in batch.values()
        ]

    def _targets(self, labels: list[int], indices: list[int]) -> Any:
        """On the trainer's thread, so that the workers stay out of Python."""
        targets = []
        for label, index in zip(labels, indices, strict=True):
            try:
                targets.append(self.plan.target(label, index))
            except Exception as error:
                note = f"The target_transform raised it, for sample {index} ({self.dataset.key(index)})."
                raise _from_callable(error, note)  # noqa: B904  # It is that error, or has it as its cause.
        collated = default_collate(targets)
        return pin_memory(collated) if self._allocator.pins else collated

    def _is_added_length(self, name: str, batch: dict[str, Any]) -> bool:
        is_length = name.endswith("_length") and name.removesuffix("_length") in batch
        return is_length and name not in (self._requested or ()) and name not in self._stored_names

    def _check_padding(self, name: str, batch: dict[str, Any]) -> None:
        field = name.removesuffix("_length")
        is_padded = self.plan.pads(field) or field in self._padded
        if is_padded and self._torch_options.as_dict:
            return
        lengths = batch.pop(name)
        lengths = torch.cat(lengths) if isinstance(lengths, list) else lengths  # Those of views.
        if not is_padded and (shortest := int(lengths.min())) != (longest := int(lengths.max())):
            raise Error(
                f"stack expects each tensor to be equal size, but {field!r} has {shortest} rows in one sample and "
                f"{longest} in another. To pad them, put {name!r} in `fields`, or PadTo in its steps, or name it in "
                "`pad_values`."
            )


class _Iteration:
    def __init__(self, loader: TensorLoader, first_batch: int, at_end: Callable[[], None] | None) -> None:
        self._loader = loader
        self._native = loader._native.iterate(first_batch)
        self._at_end = at_end

    def __iter__(self) -> "_Iteration":
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> Any:
        return self._loader._structure(self._take())

    def peek(self) -> tuple[Any] | None:
        ready = self._native.next_for_torch(self._loader._allocator, True)
        try:
            return None if ready is None else (self._loader._structure(ready[0]),)
        except Exception:
            return None  # It comes again in its turn.

    def skip(self) -> None:
        self._take()

    def _take(self) -> Any:
        ready = self._native.next_for_torch(self._loader._allocator, False)
        if ready is None:
            at_end, self._at_end = self._at_end, None
            if at_end is not None:
                at_end()
            raise StopIteration
        return ready[0]
