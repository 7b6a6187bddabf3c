"""A DataLoader's work on our workers."""

import functools
import sys
from collections.abc import Callable, Iterator, Mapping, Sized
from typing import Any

import torch
import torch.utils.data

from .. import _core
from .._dataset import Dataset
from .._samplers import BatchSampler
from ..errors import ArgumentError, _warn
from ._pytorch_loader import PyTorchLoader
from ._sources import Leaf, NotNativeError, Source, Unwrapped, empty_samples, unwrap
from ._tensor_loader import TensorLoader, TorchOptions
from ._transform_plan import TransformPlan


def _collate_one(collate: Callable[[Any], Any], samples: list[Any]) -> Any:
    return collate(samples[0])


def _read_in_python(dataset: Any, _fields: Any, index: int, _is_valid: bool) -> Any:
    return dataset[index]


def _sampling(pytorch: PyTorchLoader, theirs: dict[str, Any], last_batch: str | None) -> tuple[dict[str, Any], Any]:
    """A Loader's options for the order, and a batch sampler that those cannot express."""
    batches = theirs["batch_sampler"]
    if last_batch is not None and (batches is not None or (pytorch.drop_last and last_batch != "drop")):
        raise ArgumentError("last_batch is mutually exclusive with batch_sampler and with drop_last.")
    if type(batches) is BatchSampler:
        return {"sampler": batches.sampler, "batch_size": batches._batch_size, "last_batch": batches._last_batch}, None
    if type(batches) is torch.utils.data.BatchSampler:
        last_batch = "drop" if batches.drop_last else "keep"
        return {"sampler": batches.sampler, "batch_size": batches.batch_size, "last_batch": last_batch}, None
    if batches is not None:
        return {}, batches
    order = {"sampler": theirs["sampler"], "shuffle": bool(theirs["shuffle"]), "batch_size": pytorch.batch_size or 1}
    return order | {"last_batch": last_batch or ("drop" if pytorch.drop_last else "keep")}, None


def _torch_options(pytorch: PyTorchLoader, theirs: dict[str, Any], ours: dict[str, Any]) -> TorchOptions:
    options, batch_sampler = _sampling(pytorch, theirs, ours["last_batch"])
    options |= {name: ours[name] for name in ("map", "fields", "prefetch", "io_depth", "on_error", "trace")}
    options |= {name: ours[name] for name in ("transforms", "masks", "channels_first", "batch_transforms")}
    options |= {"num_workers": pytorch.num_workers, "timeout": pytorch.timeout}
    factor = theirs["prefetch_factor"]
    # Where the default has more, it stays the default, which alone is bounded in bytes.
    default = _core.default_prefetch(pytorch.num_workers, options.get("batch_size", 1))
    if options["prefetch"] is None and factor is not None and factor > default:
        options["prefetch"] = factor
    collate = (
        pytorch.collate_fn if pytorch.batch_sampler is not None else functools.partial(_collate_one, pytorch.collate_fn)
    )
    return TorchOptions(options, batch_sampler, collate, bool(ours["as_dict"]), pytorch.pin_memory)


class NativeEngine:
    """Keeps a TensorLoader up to date. PyTorch's loader sees changes to its dataset in each new epoch, such as a larger
    crop, and draws its seed only then. So each iteration checks the TensorLoader, and builds it again if needed."""

    _has_begun: bool  # An iteration has been asked for.

    def __init__(self, pytorch: PyTorchLoader, theirs: dict[str, Any], ours: dict[str, Any], thread_safe: bool) -> None:
        self._pytorch = pytorch
        self._torch_options = _torch_options(pytorch, theirs, ours)
        self._seed: int | None = ours["seed"]
        self._thread_safe = thread_safe
        self._warned: set[str] = set()
        self._reset()
        self._update()
        if theirs["worker_init_fn"] is not None:
            self._warn_once(
                "worker_init_fn is not called: dlfeed's workers are threads, so it would reseed the trainer too."
            )

    def __iter__(self) -> Iterator[Any]:
        if not (self._pytorch.persistent_workers and self._has_begun):
            # Also where it is not needed, so that the generator goes on as under PyTorch's loader.
            drawn = self._draw_seed()
            self._seed = drawn if self._seed is None else self._seed
        loader = self._update()
        self._has_begun, self._is_just_loaded = True, False
        return iter(loader)

    @property
    def loader(self) -> TensorLoader:
        return self._update() if self._loader is None else self._loader

    def state_dict(self) -> dict[str, Any]:
        if self._seed is None:
            self._seed = self._draw_seed()
            self._update()
        return self.loader.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._update().load_state_dict(state)
        self._seed = self._seed_of_loader
        self._is_just_loaded = True

    def close(self) -> None:
        self.loader.close()
        self._is_closed = True

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("_pytorch", "_torch_options", "_seed", "_thread_safe", "_warned")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._reset()

    def _reset(self) -> None:
        self._loader: TensorLoader | None = None
        self._opened: tuple[Source, Dataset] | None = None
        self._signature: list[Any] = []
        self._seed_of_loader = 0
        self._has_begun = False
        self._is_just_loaded = False
        self._is_closed = False

    def _draw_seed(self) -> int:
        return int(torch.empty((), dtype=torch.int64, device="cpu").random_(generator=self._pytorch.generator))

    def _warn_once(self, message: str | None) -> None:
        if message is not None and message not in self._warned:
            self._warned.add(message)
            _warn(message)

    def _open(self) -> tuple[Unwrapped, Dataset, bool]:
        """The unwrapped dataset, our dataset for it, and whether that reads the samples itself, and not Python."""
        theirs = self._pytorch.dataset
        try:
            unwrapped = unwrap(theirs)
            if self._opened is None or self._opened[0] != unwrapped.source:
                self._opened = (unwrapped.source, unwrapped.source.open())
            return unwrapped, self._opened[1], True
        except NotNativeError as reason:
            if self._loader is not None and not self._thread_safe:
                raise ArgumentError(f"The dataset has been changed, and now {reason}. Make a new DataLoader.") from None
            if not (self._thread_safe and isinstance(theirs, Sized)):
                raise
        options = self._torch_options.options
        needs_fields = ("transforms", "masks", "channels_first", "map", "fields")
        if any(options.get(name) is not None for name in needs_fields) or self._torch_options.as_dict:
            raise ArgumentError(f"{', '.join(needs_fields)} and as_dict need a dataset that dlfeed reads itself.")
        return unwrap(placeholder := empty_samples(len(theirs))), placeholder, False

    def _update(self) -> TensorLoader:
        unwrapped, dataset, is_native = self._open()
        collates = not is_native or self._torch_options.collate is not torch.utils.data.default_collate
        plan = TransformPlan(unwrapped, dataset, self._torch_options.options, collates)
        seed = self._seed or 0
        signature = [dataset if is_native else len(dataset), plan.signature(), seed]
        old = self._loader
        if old is not None and (signature == self._signature or self._is_closed):
            return old
        if not (dataset._has_order or self._torch_options.as_dict or self._torch_options.options["fields"]):
            raise ArgumentError(
                f"The file does not say in which order its fields belong: {', '.join(dataset.fields)}. Give that as "
                "`fields`, or pass as_dict=True."
            )
        read = None if is_native else functools.partial(_read_in_python, self._pytorch.dataset)
        loader = TensorLoader(dataset, plan, self._torch_options, seed, read)
        self._warn_once(plan.warning())
        self._warn_once(_warning_of_truncated_files(unwrapped.leaves))
        if old is not None:
            self._carry_position_over(old, loader, keeps_seeds=seed == self._seed_of_loader)
        self._loader, self._signature, self._seed_of_loader = loader, signature, seed
        return loader

    def _carry_position_over(self, old: TensorLoader, new: TensorLoader, keeps_seeds: bool) -> None:
        """Makes `new` go on where `old` would have, and closes `old`."""
        state = old.state_dict()
        # A place that has just been loaded goes over whole, and is refused if the samples have changed.
        if not (self._is_just_loaded and state["place"] > 0):
            carried = ["epoch", "epoch_was_set", *(["seed", "sampler_seed"] if keeps_seeds else [])]
            next_pass = state["pass"] + (state["place"] > 0)
            state = new.state_dict() | {name: state[name] for name in carried} | {"pass": next_pass}
        new.load_state_dict(state)
        old.close()


def _warning_of_truncated_files(leaves: list[Leaf]) -> str | None:
    is_lenient = getattr(sys.modules.get("PIL.ImageFile"), "LOAD_TRUNCATED_IMAGES", False)
    if not is_lenient or not any(leaf.is_image_folder for leaf in leaves):
        return None
    return (
        'dlfeed does not follow Pillow\'s LOAD_TRUNCATED_IMAGES: a truncated file is an error, unless on_error="skip".'
    )
