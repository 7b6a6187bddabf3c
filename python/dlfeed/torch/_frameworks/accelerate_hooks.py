"""Accelerate's `prepare` and `skip_first_batches`, which the Hugging Face Trainer goes through too."""

import copy
import dataclasses
import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from typing import Any

import torch.utils.data

from ..._sampler_chain import EpochSetter
from .._generators import draw_seed
from . import splitting

_OF_PYTORCH = ("dataset", "sampler", "batch_sampler", "batch_size", "drop_last")


@dataclasses.dataclass
class _Progress:
    """A prepared loader shares this with its views that skip batches."""

    # The epoch of the running iteration, or else of the next.
    epoch: int
    # Accelerate takes each batch one step early. This is the state from before it did.
    state: dict[str, Any] | None = None


class _Prepared:
    """Mixed into Accelerate's wrapper, whose `base_dataloader` is then one of ours."""

    base_dataloader: Any
    end_of_dataloader: bool
    _progress: _Progress
    _total_batch_size: int | None

    @property
    def iteration(self) -> int:
        return self._progress.epoch

    @iteration.setter
    def iteration(self, epoch: int) -> None:
        self._progress.epoch = epoch

    epoch = iteration

    @property
    def total_batch_size(self) -> int | None:
        return self._total_batch_size

    def __iter__(self) -> Iterator[Any]:
        epoch = self.iteration
        yield from super().__iter__()  # type: ignore[misc]
        self._move_to(epoch + 1)

    def __enter__(self) -> "_Prepared":
        return self

    def __exit__(self, *exception: object) -> None:
        self.base_dataloader.close()

    def set_epoch(self, epoch: int) -> None:
        self._move_to(epoch)
        if hasattr(self.base_dataloader.dataset, "set_epoch"):
            self.base_dataloader.dataset.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        return self._progress.state or dict(self.base_dataloader.state_dict())

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.base_dataloader.load_state_dict(state)
        self._progress.epoch, self._progress.state = self.base_dataloader.epoch, None

    def _update_state_dict(self) -> None:
        if not self.end_of_dataloader:
            self._progress.state = self.base_dataloader.state_dict()

    def _move_to(self, epoch: int) -> None:
        """Accelerate sets the epoch before every iteration. If it is the same, that is a new pass, with a new order."""
        self._progress.epoch, self._progress.state = epoch, None
        if self.base_dataloader.epoch != epoch:
            self.base_dataloader.set_epoch(epoch)


@functools.cache
def _prepared_class(theirs: type) -> type:
    return type(theirs.__name__, (_Prepared, theirs), {})


def _with_base(wrapper: Any, wrapper_class: type, base: Any, **attributes: Any) -> Any:
    other: Any = object.__new__(wrapper_class)
    vars(other).update(vars(wrapper), base_dataloader=base, **attributes)
    return other


def _stand_in(loader: Any) -> torch.utils.data.DataLoader[Any]:
    """What Accelerate gets to take apart. It changes the samplers, and the script's loader must stay as it is."""
    stand_in: Any = object.__new__(torch.utils.data.DataLoader)
    vars(stand_in).update(vars(loader), batch_sampler=copy.copy(loader.batch_sampler))
    if loader.native:  # Threads are no cause for PyTorch's warning about too many processes.
        vars(stand_in).update(num_workers=min(loader.num_workers, 1))
    return stand_in  # type: ignore[no-any-return]


def _base_for(loader: Any, theirs: Any, data_seed: int | None) -> Any:
    """Our loader with the share of `theirs`, the plain loader that Accelerate has built for this rank."""
    ours, shard = loader._ours, theirs._index_sampler
    seed = None
    if loader.native or ours["per_sample_seeds"]:
        # It is fixed now, because a resumed Trainer has other random states when it starts to iterate.
        seed = next((each for each in (ours["seed"], data_seed) if each is not None), None)
        seed = draw_seed(loader.generator) if seed is None else seed
    world_size = getattr(shard, "num_processes", 1)
    if world_size == 1 and loader.native:
        return loader._replacing(seed)
    # Accelerate's own shares keep the order for `gather_for_metrics`. But only ours resume a shuffle, and mark fillers.
    needs_ours = splitting.shuffles(loader) or ours["last_batch"] is not None or "_valid" in (ours["fields"] or ())
    is_unbatched = loader.batch_sampler is None
    if world_size > 1 and splitting.has_plain_order(loader) and (is_unbatched or (loader.native and needs_ours)):
        shared_seed = splitting.from_all_ranks(draw_seed(loader.generator) if seed is None else seed)[0]
        sampler = splitting.native_share(
            loader, shard.process_index, world_size, shared_seed, "pad" if shard.even_batches else "exact"
        )
        return splitting.with_sampler(
            loader, sampler, seed, shard.batch_size // world_size if shard.split_batches else None
        )
    return loader._replacing(seed, **{name: getattr(theirs, name) for name in _OF_PYTORCH})


def _prepare(original: Callable[..., Any], module: Any, arguments: dict[str, Any]) -> Any:
    loader, device = arguments["dataloader"], arguments.get("device")
    if not splitting.should_split(loader, arguments.get("num_processes") or module.PartialState().num_processes):
        if arguments.get("put_on_device") and loader.device is None and device is not None and device.type != "cpu":
            loader.device = device
        return loader

    # With this option Accelerate saves the loader's state in its checkpoints, and would build torchdata's loader.
    is_stateful = arguments.pop("use_stateful_dataloader", False)
    if loader.native:
        arguments["use_seedable_sampler"] = False
    wrapper = original(**arguments | {"dataloader": _stand_in(loader)})
    # On a TPU there is one more wrapper around it.
    inner = wrapper if hasattr(wrapper, "base_dataloader") else wrapper.dataloader
    base = _base_for(loader, inner.base_dataloader, arguments.get("data_seed"))
    total = None if getattr(loader.batch_sampler, "batch_size", None) is None else inner.total_batch_size
    wrapper_class: type = type(inner)
    prepared = _with_base(
        inner,
        _prepared_class(wrapper_class),
        base,
        use_stateful_dataloader=is_stateful,
        _progress=_Progress(base.epoch),
        _total_batch_size=total,
    )
    if isinstance(base.sampler.set_epoch, EpochSetter):
        base.sampler.set_epoch.loaders.add(prepared)
    loader._successor = prepared
    return prepared if inner is wrapper else type(wrapper)(prepared, device)


def _rebind(original: Callable[..., Any], hook: Callable[..., Any]) -> None:
    """Accelerate, transformers and scripts import these functions by name, perhaps before we are imported."""
    for module in list(sys.modules.values()):
        # Not `getattr`: a lazy module would import things to answer.
        names = object.__getattribute__(module, "__dict__") if inspect.ismodule(module) else {}
        if names.get(original.__name__) is original:
            names[original.__name__] = hook


def hook_data_loader(loader_class: type, module: Any) -> None:
    prepare_theirs, skip_theirs = module.prepare_data_loader, module.skip_first_batches

    @functools.wraps(prepare_theirs)
    def prepare(dataloader: Any, *args: Any, **kwargs: Any) -> Any:
        if issubclass(type(dataloader), _Prepared):
            return dataloader
        if not isinstance(dataloader, loader_class):
            return prepare_theirs(dataloader, *args, **kwargs)
        arguments = inspect.signature(prepare_theirs).bind(dataloader, *args, **kwargs).arguments
        return _prepare(prepare_theirs, module, dict(arguments))

    @functools.wraps(skip_theirs)
    def skip(dataloader: Any, num_batches: int = 0) -> Any:
        if issubclass(type(dataloader), _Prepared):
            # A dispatcher reads one batch for each rank, unless it splits them.
            reads_for_all = isinstance(dataloader, module.DataLoaderDispatcher) and not dataloader.split_batches
            skipped = num_batches * (module.PartialState().num_processes if reads_for_all else 1)
            return _with_base(dataloader, type(dataloader), dataloader.base_dataloader._skipping(skipped))
        if isinstance(dataloader, loader_class):
            return dataloader._skipping(num_batches)  # type: ignore[attr-defined]
        return skip_theirs(dataloader, num_batches)

    _rebind(prepare_theirs, prepare)
    _rebind(skip_theirs, skip)
