"""The DataLoader: PyTorch's arguments and attributes, and the choice of who does the work."""

import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from types import TracebackType
from typing import Any, Generic, TypeVar

import torch
import torch.utils.data

from .. import _arguments
from .._dataset import Path
from ..errors import ArgumentError, _warn
from ._device import OnDevice, as_current
from ._native_engine import NativeEngine
from ._pytorch_loader import PyTorchLoader
from ._sources import NotNativeError
from ._steps import StepReport
from ._tensor_loader import TensorLoader

Sample = TypeVar("Sample", covariant=True)

_ATTRIBUTES = {
    *("dataset", "batch_size", "batch_sampler", "collate_fn", "drop_last", "generator", "in_order"),
    *("multiprocessing_context", "num_workers", "persistent_workers", "pin_memory", "pin_memory_device"),
    *("prefetch_factor", "timeout", "worker_init_fn"),
}


class _SamplerWithEpoch:
    """A sampler that has no `set_epoch`, with the loader's."""

    def __init__(self, sampler: Any, loader: "DataLoader[Any]") -> None:
        self._sampler = sampler
        self._loader = weakref.ref(loader)

    def set_epoch(self, epoch: int) -> None:
        if (loader := self._loader()) is not None:
            loader.set_epoch(epoch)

    def __iter__(self) -> Iterator[Any]:
        yield from self._sampler

    def __len__(self) -> int:
        return len(self._sampler)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_sampler"), name)


class DataLoader(Generic[Sample]):
    """Takes the arguments of PyTorch's DataLoader, and the options of `dlfeed.Loader`.

    A dlfeed dataset, an `ImageFolder`, and any `Subset` or `ConcatDataset` of those are read by dlfeed's threads. Any
    other dataset goes to PyTorch's loader, with a warning. Batches are lists of tensors, in field order.

    Args:
        num_workers: Threads; by default this rank's share of the CPUs.
        seed: By default it is drawn at the first iteration, from `generator` or else from PyTorch's global one.
        transforms: As for a Loader, with torchvision's steps too; or just the steps of the image field.
        batch_transforms: As for a Loader, with torchvision's steps too.
        device: Where to deliver the tensors. For a GPU they are pinned, and copied one batch ahead on a side stream.
        as_dict: Gives dicts from field names, in place of lists.
        thread_safe: Says that a map-style dataset of any other class can be read from many threads at once.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Any] | None = None,
        num_workers: int | None = None,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float | None = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: torch.Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
        seed: int | None = None,
        transforms: Any = None,
        masks: Sequence[str] | None = None,
        batch_transforms: Any = None,
        map: Callable[[dict[str, Any]], Mapping[str, Any]] | None = None,
        fields: Sequence[str] | None = None,
        prefetch: int | None = None,
        io_depth: int | None = None,
        last_batch: str | None = None,
        on_error: str = "raise",
        trace: Path | None = None,
        device: torch.device | str | int | None = None,
        as_dict: bool = False,
        thread_safe: bool = False,
        channels_first: Sequence[str] | None = None,
    ) -> None:
        self.device = None if device is None else torch.device(device)
        is_cuda = self.device is not None and self.device.type == "cuda"
        # Counting asks NVML, and so leaves CUDA uninitialised wherever there is a GPU.
        if is_cuda and torch.cuda.device_count() == 0 and not torch.cuda.is_available():
            raise ArgumentError(f"device is {device!r}, but PyTorch finds no GPU.")
        theirs: dict[str, Any] = {
            "batch_size": batch_size,
            "shuffle": shuffle,
            "sampler": sampler,
            "batch_sampler": batch_sampler,
            "num_workers": num_workers,
            "collate_fn": collate_fn,
            "pin_memory": pin_memory or is_cuda,
            "drop_last": drop_last,
            "timeout": timeout or 0,
            "worker_init_fn": worker_init_fn,
            "multiprocessing_context": multiprocessing_context,
            "generator": generator,
            "prefetch_factor": prefetch_factor,
            "persistent_workers": persistent_workers,
            "pin_memory_device": pin_memory_device,
            "in_order": in_order,
        }
        ours = {"seed": seed, "transforms": transforms, "map": map, "fields": fields, "prefetch": prefetch}
        ours |= {"io_depth": io_depth, "last_batch": last_batch, "on_error": on_error, "trace": trace}
        ours |= {"masks": masks, "channels_first": channels_first, "batch_transforms": batch_transforms}
        # PyTorch's own class checks its arguments, so we refuse what it refuses.
        self._pytorch = PyTorchLoader(dataset, theirs, uses_threads=True)
        self._engine = _native_engine(self._pytorch, theirs, ours | {"as_dict": as_dict}, thread_safe)
        if self._engine is None:
            self._pytorch = PyTorchLoader(dataset, theirs, uses_threads=False)
        self._copy_stream: torch.cuda.Stream | None = None

    @property
    def sampler(self) -> Any:
        """It always has `set_epoch`."""
        sampler = self._pytorch.sampler
        return sampler if hasattr(sampler, "set_epoch") else _SamplerWithEpoch(sampler, self)

    @property
    def native(self) -> bool:
        """False where PyTorch's loader does the work."""
        return self._engine is not None

    @property
    def steps(self) -> list[StepReport]:
        """Each step, whether it runs natively, and if not, why."""
        return [] if self._engine is None else self._engine.loader.plan.reports()

    @property
    def epoch(self) -> int:
        return self._loader.epoch

    def set_epoch(self, epoch: int) -> None:
        self._loader.set_epoch(_arguments.whole("epoch", epoch))

    def close(self) -> None:
        (self._engine or self._pytorch).close()

    def __iter__(self) -> Iterator[Any]:
        if self.device is None:
            return iter(self._engine or self._pytorch)
        with as_current(self.device):
            if self.device.type == "cuda" and self._copy_stream is None:
                self._copy_stream = torch.cuda.Stream(self.device)
            return OnDevice(iter(self._engine or self._pytorch), self.device, self._copy_stream)

    def __len__(self) -> int:
        return len(self._loader)

    def __enter__(self) -> "DataLoader[Sample]":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def __getattr__(self, name: str) -> Any:
        """`stats`, `state_dict` and `load_state_dict` are as a Loader's. Where PyTorch does the work they do not exist,
        because frameworks look for them to tell whether a loader can resume."""
        if name in _ATTRIBUTES:
            return getattr(self._pytorch, name)
        if name in ("state_dict", "load_state_dict") and self.native:
            return getattr(self._engine, name)
        if name == "stats" and (engine := self._engine) is not None:
            return lambda: engine.loader.stats()
        raise AttributeError(f"This DataLoader has no attribute {name!r}.")

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _ATTRIBUTES or name == "sampler":
            raise ArgumentError(f"{name} attribute should not be set after DataLoader is initialized")
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_copy_stream": None}

    @property
    def _loader(self) -> TensorLoader | PyTorchLoader:
        return self._pytorch if self._engine is None else self._engine.loader


def _native_engine(
    pytorch: PyTorchLoader, theirs: dict[str, Any], ours: dict[str, Any], thread_safe: bool
) -> NativeEngine | None:
    """None where PyTorch's loader has to do the work."""
    dataset = pytorch.dataset
    try:
        if isinstance(dataset, torch.utils.data.IterableDataset):
            raise NotNativeError("it is an iterable dataset")
        # A Loader refuses an empty dataset, and PyTorch's gives no batches.
        if not isinstance(dataset, Sized) or len(dataset) > 0:
            return NativeEngine(pytorch, theirs, ours, thread_safe)
    except NotNativeError as reason:
        defaults = {"on_error": "raise", "as_dict": False}
        if given := [name for name, value in ours.items() if value != defaults.get(name)]:
            raise ArgumentError(f"{given[0]} needs a dataset that runs on dlfeed's workers, but {reason}.") from None
        is_map_style = isinstance(dataset, Sized) and not isinstance(dataset, torch.utils.data.IterableDataset)
        advice = " If it can be read from many threads at once, pass thread_safe=True." if is_map_style else ""
        _warn(f"This dataset goes to PyTorch's own loader, at its speed: {reason}.{advice}")
    return None
