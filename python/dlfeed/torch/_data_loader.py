"""The DataLoader: a subclass of PyTorch's, and the choice of its path."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from types import TracebackType
from typing import Any

import torch
import torch.utils.data
from typing_extensions import TypeVar  # PyTorch brings it.

from .. import _arguments, _core
from .._dataset import Path
from ..errors import ArgumentError, _warn
from . import _frameworks
from ._device import OnDevice, as_current
from ._exact import ExactEngine, ExactOptions
from ._native_engine import NativeEngine
from ._set_epoch import with_set_epoch
from ._sources import NotNativeError
from ._steps import StepReport

Sample = TypeVar("Sample", covariant=True, default=Any)

# Our own arguments that only the native path has, with their defaults.
_NATIVE_ONLY = dict.fromkeys(
    (
        "transforms",
        "masks",
        "batch_transforms",
        "map",
        "fields",
        "prefetch",
        "io_depth",
        "last_batch",
        "trace",
        "channels_first",
        "pad_values",
        "ragged",
        "indexes",
        "boxes",
        "keypoints",
        "per_box",
    )
) | {"as_dict": False}


class DataLoader(torch.utils.data.DataLoader[Sample]):
    """PyTorch's DataLoader, with the options of `dlfeed.Loader`, checkpoints and stats. It has two paths.

    The native one is for a dlfeed dataset, an `ImageFolder`, a `CocoDetection` that is wrapped for v2, and any
    `Subset` or `ConcatDataset` of those. dlfeed's threads read them, and batches are lists of tensors, in field order.

    The exact one is for every other dataset. Its own code runs in worker processes, on deferred images, and the batches
    are PyTorch's, bit for bit.

    Args:
        num_workers: On the native path, threads, and by default this rank's share of the CPUs. On the exact path,
            processes, and by default none.
        seed: By default it is drawn at the first iteration, from `generator` or else from PyTorch's global one.
        transforms: As for a Loader, with torchvision's steps too; or just the steps of the image field.
        batch_transforms: As for a Loader, with torchvision's steps too.
        device: Where to deliver the tensors. For a GPU they are pinned, and copied on a side stream.
        as_dict: Gives dicts from field names, in place of lists.
        thread_safe: Says that the dataset's own code can run on many threads at once, and so takes the native path.
        native: False takes the exact path for any dataset, and True refuses one that would need it.
        per_sample_seeds: On the exact path, seeds Python, NumPy and PyTorch for each sample, so that batches are the
            same for any number of workers, and after a checkpoint.
        split_sampler: Whether Lightning, Fabric and Accelerate split this loader among the ranks. By default they split
            one that is plainly sequential or shuffled, and no other.
    """

    # It always has `set_epoch`.
    sampler: Any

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
        native: bool | None = None,
        per_sample_seeds: bool = False,
        split_sampler: bool | None = None,
        pad_values: Mapping[str, float] | None = None,
        ragged: Sequence[str] | Mapping[str, int | None] | None = None,
        indexes: Mapping[str, str] | None = None,
        boxes: Mapping[str, str] | None = None,
        keypoints: Sequence[str] | None = None,
        per_box: Sequence[str] | None = None,
    ) -> None:
        self.device = None if device is None else torch.device(device)
        is_cuda = self.device is not None and self.device.type == "cuda"
        # Counting asks NVML, and so leaves CUDA uninitialised wherever there is a GPU.
        if is_cuda and torch.cuda.device_count() == 0 and not torch.cuda.is_available():
            raise ArgumentError(f"device is {device!r}, but PyTorch finds no GPU.")
        ours: dict[str, Any] = {
            "seed": seed,
            "transforms": transforms,
            "map": map,
            "fields": fields,
            "prefetch": prefetch,
            "io_depth": io_depth,
            "last_batch": last_batch,
            "on_error": on_error,
            "trace": trace,
            "as_dict": as_dict,
            "masks": masks,
            "channels_first": channels_first,
            "pad_values": pad_values,
            "ragged": ragged,
            "indexes": indexes,
            "boxes": boxes,
            "keypoints": keypoints,
            "per_box": per_box,
            "batch_transforms": batch_transforms,
            "thread_safe": thread_safe,
            "per_sample_seeds": per_sample_seeds,
            "split_sampler": split_sampler,
        }
        # PyTorch's own class checks its arguments, so we refuse what it refuses.
        super().__init__(
            dataset,
            batch_size,
            shuffle,
            sampler,
            batch_sampler,
            _core.default_workers() if num_workers is None else num_workers,
            collate_fn,
            pin_memory or is_cuda,
            drop_last,
            timeout or 0,
            worker_init_fn,
            multiprocessing_context,
            generator,
            prefetch_factor=prefetch_factor,
            persistent_workers=persistent_workers,
            pin_memory_device=pin_memory_device,
            **({} if in_order else {"in_order": False}),  # PyTorch 2.6 added it.
        )
        if last_batch is not None and (batch_sampler is not None or (drop_last and last_batch != "drop")):
            raise ArgumentError("last_batch is mutually exclusive with batch_sampler and with drop_last.")
        self._ours = ours
        self._default_sampler = self.sampler if sampler is None and batch_sampler is None else None
        # Code that builds a loader anew from its attributes, as Lightning may, finds our arguments there too.
        for name, value in (ours | {"native": native}).items():
            if value is not None:
                vars(self).setdefault(name, value)
        self._start_afresh()
        self._engine = _native_engine(self, native) or _exact_engine(self)
        if self.native and worker_init_fn is not None:
            _warn("worker_init_fn is not called: dlfeed's workers are threads, so it would reseed the trainer too.")
        # Processes that nobody asked for could break a script, so by default there are none.
        if (
            not self.native
            and num_workers is None
            and not (prefetch_factor or persistent_workers or timeout or multiprocessing_context)
        ):
            self.num_workers, self.prefetch_factor = 0, None

    def _start_afresh(self) -> None:
        vars(self)["sampler"] = with_set_epoch(self.sampler, self)
        self._copy_stream: torch.cuda.Stream | None = None
        # The batches that `accelerate.skip_first_batches` leaves out.
        self._first_batch = 0
        # A state that has been loaded, until an iteration starts from it.
        self._loaded_state: Mapping[str, Any] | None = None
        # What a framework iterates in place of this loader. A script that kept this one asks that for states and stats.
        self._successor: Any = None
        _frameworks.install_hooks(DataLoader)

    @property
    def native(self) -> bool:
        """Whether it takes the native path, and not the exact one."""
        return isinstance(self._engine, NativeEngine)

    @property
    def steps(self) -> list[StepReport]:
        """Each step, whether it runs natively, and if not, why. The exact path has none."""
        return self._engine.steps(self) if isinstance(self._engine, NativeEngine) else []

    @property
    def epoch(self) -> int:
        """The epoch advances when an iteration ends. Once `set_epoch` has been called, only that moves it."""
        return int(self._engine.epoch(self) if self._successor is None else self._successor.epoch)

    def set_epoch(self, epoch: int) -> None:
        """Makes the next iteration the first pass of `epoch`, unless a state of that epoch has just been loaded. A
        sampler's own `set_epoch` is called too."""
        epoch = _arguments.whole("epoch", epoch)
        self._engine.set_epoch(self, epoch)
        if self._loaded_state is not None and self._loaded_state["epoch"] != epoch:
            self._loaded_state = None
        if self._successor is not None:
            self._successor.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """Taken inside a loop, or after a `break`, it resumes at the first batch that was not delivered; taken after
        the loop has ended, at the next iteration."""
        return self._engine.state_dict(self) if self._successor is None else dict(self._successor.state_dict())

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if self._successor is None:
            self._engine.load_state_dict(self, state)
            self._loaded_state = state
        else:
            self._successor.load_state_dict(state)

    def stats(self) -> dict[str, Any]:
        """Counts and rates of the batches delivered so far."""
        return self._engine.stats(self) if self._successor is None else dict(self._successor.stats())

    def close(self) -> None:
        """Stops the workers, and frees the memory that no batch holds."""
        self._engine.close(self)
        if self._successor is not None:
            self._successor.close()

    def check_worker_number_rationality(self) -> None:
        """Threads need no such warning, and the exact path gives it when it starts its processes."""

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        self._successor = self._loaded_state = None
        if self.device is None:
            return self._engine.iterate(self, self._first_batch)
        device = torch.device(self.device)
        with as_current(device):
            if device.type == "cuda" and self._copy_stream is None:
                self._copy_stream = torch.cuda.Stream(device)
            return OnDevice(self._engine.iterate(self, self._first_batch), device, self._copy_stream)

    def _get_iterator(self) -> Any:
        """Subclasses call this to start again, and PyTorch's own would lose our options."""
        return DataLoader.__iter__(self)

    def __len__(self) -> int:
        return max(self._engine.length(self) - self._first_batch, 0)

    def __enter__(self) -> "DataLoader[Sample]":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def __setattr__(self, name: str, value: Any) -> None:
        try:
            super().__setattr__(name, value)
        except ValueError as error:
            raise ArgumentError(str(error)) from None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_copy_stream": None, "_iterator": None, "_successor": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        with_set_epoch(self.sampler, self)
        _frameworks.install_hooks(DataLoader)

    def _replacing(self, seed: int | None = None, **attributes: Any) -> "DataLoader[Sample]":
        """For a framework: a loader like this one, but with other attributes of PyTorch's, which is never split again.
        It does not call `__init__`, whose arguments in a subclass we cannot know."""
        other = object.__new__(type(self))
        vars(other).update(self.__getstate__(), **attributes)
        other._ours = self._ours | {"split_sampler": False} | ({} if seed is None else {"seed": seed})
        other._start_afresh()
        other._engine = NativeEngine(other, other._ours) if self.native else _exact_engine(other)
        if self._loaded_state is not None:
            other.load_state_dict(self._loaded_state)
        elif self.epoch != 0:
            other.set_epoch(self.epoch)
        return other

    def _skipping(self, batches: int) -> "DataLoader[Sample]":
        """A view that leaves out the first batches of each iteration. It shares this loader's position and stats."""
        view = object.__new__(type(self))
        vars(view).update(vars(self), _first_batch=self._first_batch + batches, _successor=None)
        return view


def _native_engine(loader: DataLoader[Any], wanted: bool | None) -> NativeEngine | None:
    """None where the loader takes the exact path."""
    dataset, ours = loader.dataset, loader._ours
    try:
        if wanted is False:
            raise NotNativeError("native is False")
        if isinstance(dataset, torch.utils.data.IterableDataset):
            raise NotNativeError("it is an iterable dataset")
        # A Loader refuses an empty dataset, and PyTorch's gives no batches.
        return None if isinstance(dataset, Sized) and len(dataset) == 0 else NativeEngine(loader, ours)
    except NotNativeError as reason:
        given = (
            ["native=True"] if wanted else [name for name, default in _NATIVE_ONLY.items() if ours[name] is not default]
        )
        if given:
            raise ArgumentError(f"{given[0]} needs a dataset that runs on dlfeed's workers, but {reason}.") from None
        if ours["seed"] is not None and not ours["per_sample_seeds"]:
            raise ArgumentError(
                f"seed needs a dataset that runs on dlfeed's workers, but {reason}. Pass per_sample_seeds=True "
                "with it, or seed PyTorch as for its own loader."
            ) from None
        return None


def _exact_engine(loader: DataLoader[Any]) -> ExactEngine:
    ours = loader._ours
    on_error = _arguments.one_of("on_error", ours["on_error"], ("raise", "skip", "resample"))
    needs_indices = "on_error" if on_error != "raise" else "per_sample_seeds" if ours["per_sample_seeds"] else None
    if needs_indices and isinstance(loader.dataset, torch.utils.data.IterableDataset | torch.utils.data.MapDataPipe):
        raise ArgumentError(f"{needs_indices} needs a map-style dataset, whose samples have indices.")
    seed = None if ours["seed"] is None else _arguments.seed_bits(ours["seed"])
    return ExactEngine(ExactOptions(on_error, bool(ours["per_sample_seeds"]), seed))
