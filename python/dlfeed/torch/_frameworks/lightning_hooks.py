"""Lightning's Trainer and Fabric. Each hook gets our DataLoader class, and the module that it goes into."""

import functools
import importlib
import os
from collections.abc import Iterator
from typing import Any

import torch.utils.data

from . import splitting


def _is_splittable(loader: Any, ranks: dict[str, Any]) -> bool:
    """Lightning never splits an iterable dataset."""
    is_stream = isinstance(loader.dataset, torch.utils.data.IterableDataset)
    return not is_stream and splitting.should_split(loader, ranks["num_replicas"])


def _split(loader: Any, ranks: dict[str, Any], shuffle: bool, wrapper_class: Any) -> Any:
    """On the exact path it has the sampler that Lightning gives to PyTorch's loader. The seed is rank 0's, because
    scripts often seed each rank differently, and the shares would then overlap."""
    seed = splitting.from_all_ranks(int(os.getenv("PL_GLOBAL_SEED", "0")))[0]
    options = {"num_replicas": ranks["num_replicas"], "rank": ranks["rank"], "shuffle": shuffle, "seed": seed}
    sampler = splitting.sampler_of(loader)
    if sampler is None:
        return loader._replacing(batch_sampler=wrapper_class(loader.batch_sampler, **options))
    if not splitting.has_plain_order(loader):
        return splitting.with_sampler(loader, wrapper_class(sampler, **options))
    if loader.native:
        return splitting.with_sampler(
            loader, splitting.native_share(loader, ranks["rank"], ranks["num_replicas"], seed)
        )
    return splitting.with_sampler(loader, torch.utils.data.DistributedSampler(loader.dataset, **options))


def _for_prediction(loader: Any, ranks: dict[str, Any] | None, package: str) -> Any:
    """As Lightning has it: no sample is repeated or dropped, and the batch sampler tells a writer each batch's
    indices."""
    overrides = importlib.import_module(f"{package}.overrides.distributed")
    sampler, batches = splitting.sampler_of(loader), loader.batch_sampler
    if ranks is not None:
        whole = batches if sampler is None else sampler
        share = overrides.UnrepeatedDistributedSamplerWrapper(whole, **ranks | {"shuffle": False})
        sampler, batches = (None, share) if sampler is None else (share, batches)
    if batches is None:
        return splitting.with_sampler(loader, sampler)
    if sampler is not None:
        batches = torch.utils.data.BatchSampler(sampler, batches.batch_size, drop_last=False)
    return loader._replacing(batch_sampler=overrides._IndexBatchSamplerWrapper(batches))


def hook_trainer(loader_class: type, module: Any) -> None:
    original = module._DataConnector._prepare_dataloader

    @functools.wraps(original)
    def prepare(self: Any, dataloader: Any, shuffle: bool, mode: Any) -> Any:
        if not isinstance(dataloader, loader_class):
            return original(self, dataloader, shuffle, mode)
        loader: Any = dataloader
        ranks = self.trainer.distributed_sampler_kwargs if self._requires_distributed_sampler(loader) else None
        ranks = ranks if ranks is not None and _is_splittable(loader, ranks) else None
        predicts = mode == module.RunningStage.PREDICTING and loader._ours["last_batch"] is None
        if predicts and (ranks is not None or splitting.has_plain_order(loader)):
            successor = _for_prediction(loader, ranks, module.__name__.partition(".trainer.")[0])
        elif ranks is not None:
            successor = _split(
                loader, ranks, shuffle and not self.trainer.overfit_batches, module.DistributedSamplerWrapper
            )
        else:
            return loader
        loader._successor = successor
        return successor

    module._DataConnector._prepare_dataloader = prepare


class _FabricMethods:
    """Gives Fabric's wrapper the loader's own methods. Fabric counts the epochs itself, from 0, so a checkpoint has to
    move its count too."""

    _dataloader: Any
    _num_iter_calls: int

    def __iter__(self) -> Iterator[Any]:
        if self._dataloader._loaded_state is not None:
            self._num_iter_calls = self._dataloader.epoch
        self._dataloader.set_epoch(self._num_iter_calls)
        yield from super().__iter__()  # type: ignore[misc]
        self._dataloader.set_epoch(self._num_iter_calls)

    def set_epoch(self, epoch: int) -> None:
        self._dataloader.set_epoch(epoch)
        self._num_iter_calls = epoch

    def state_dict(self) -> Any:
        return self._dataloader.state_dict()

    def load_state_dict(self, state: Any) -> None:
        self._dataloader.load_state_dict(state)

    def __getattr__(self, name: str) -> Any:
        if name not in ("epoch", "stats", "steps", "close"):
            raise AttributeError(name)
        return getattr(self._dataloader, name)


def hook_fabric(loader_class: type, module: Any) -> None:
    original = module.Fabric._setup_dataloader
    wrapper_class = type("_FabricDataLoader", (_FabricMethods, module._FabricDataLoader), {})

    @functools.wraps(original)
    def set_up(self: Any, dataloader: Any, use_distributed_sampler: bool = True, move_to_device: bool = True) -> Any:
        if not isinstance(dataloader, loader_class):
            return original(self, dataloader, use_distributed_sampler, move_to_device)
        loader: Any = dataloader
        if use_distributed_sampler and self._requires_distributed_sampler(loader):
            ranks = self._strategy.distributed_sampler_kwargs
            if _is_splittable(loader, ranks):
                loader._successor = _split(loader, ranks, splitting.shuffles(loader), module.DistributedSamplerWrapper)
                loader = loader._successor
        wrapper = original(self, loader, False, move_to_device)
        if type(wrapper) is module._FabricDataLoader and wrapper._dataloader is loader:
            wrapper.__class__, wrapper.native = wrapper_class, loader.native
        return wrapper

    module.Fabric._setup_dataloader = set_up
