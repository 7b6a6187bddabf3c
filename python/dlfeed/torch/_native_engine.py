"""A DataLoader's work on our threads."""

import dataclasses
import functools
import multiprocessing
import sys
from collections.abc import Iterator, Mapping, Sized
from typing import Any

import torch
import torch.utils.data

from .._dataset import Dataset
from .._samplers import DistributedSampler, RankSampler, this_rank
from ..errors import ArgumentError, _warn
from ._folder_workers import FolderWorkers
from ._generators import draw_seed
from ._native_options import native_options, signature_of
from ._sources import NotNativeError, Source, Unwrapped, check_options, empty_samples, unwrap
from ._steps import StepReport
from ._tensor_loader import TensorLoader, TorchOptions
from ._transform_plan import TransformPlan

Loader = torch.utils.data.DataLoader[Any]


def _read_in_python(dataset: Any, _fields: Any, index: int, _is_valid: bool) -> Any:
    return dataset[index]


class NativeEngine:
    """Keeps a TensorLoader up to date. PyTorch's loader sees changes to its dataset and its samplers in each new epoch,
    such as a larger crop, and draws its seed only then. So each method takes the DataLoader, and each iteration checks
    the TensorLoader against it, and builds it again if needed."""

    _has_begun: bool  # An iteration has been asked for.

    def __init__(self, loader: Loader, ours: Mapping[str, Any]) -> None:
        """`ours` has the DataLoader's arguments that are not PyTorch's."""
        self._ours = ours
        self._seed: int | None = ours["seed"]
        self._warned: set[str] = set()
        self._reset()
        self._update(loader)

    def iterate(self, loader: Loader, first_batch: int = 0) -> Iterator[Any]:
        if not (loader.persistent_workers and self._has_begun):
            # Also where it is not needed, so that the generator goes on as under PyTorch's loader.
            drawn = draw_seed(loader.generator)
            self._seed = drawn if self._seed is None else self._seed
        tensors = self._update(loader)
        self._check_is_alone(native_options(loader, self._ours).options)
        self._has_begun, self._is_just_loaded = True, False
        if not tensors.plan.has_folder_steps or self._is_closed:
            return tensors.iterate(first_batch)
        workers = self._folder_workers
        workers.start(loader.dataset, loader.num_workers, keeps_running=loader.persistent_workers)
        return tensors.iterate(first_batch, at_end=functools.partial(workers.end_epoch, workers.epochs_begun))

    def length(self, loader: Loader) -> int:
        """PyTorch's count follows any change at once, but knows nothing of `last_batch` and of our samplers'
        batches."""
        now = native_options(loader, self._ours)
        needs_ours = self._ours["last_batch"] is not None or isinstance(now.options.get("sampler"), RankSampler)
        tensors = self._current(loader)
        if needs_ours and signature_of(now) == self._signature[0]:
            return len(tensors)
        return torch.utils.data.DataLoader.__len__(loader)

    def steps(self, loader: Loader) -> list[StepReport]:
        return self._current(loader).plan.reports()

    def epoch(self, loader: Loader) -> int:
        return self._current(loader).epoch

    def set_epoch(self, loader: Loader, epoch: int) -> None:
        self._current(loader).set_epoch(epoch)

    def state_dict(self, loader: Loader) -> dict[str, Any]:
        if self._seed is None:
            self._seed = draw_seed(loader.generator)
            self._update(loader)
        return self._current(loader).state_dict()

    def load_state_dict(self, loader: Loader, state: Mapping[str, Any]) -> None:
        if isinstance(state, Mapping) and state.get("path") == "exact":
            raise ArgumentError(
                "The state is from the exact path, and this loader takes the native one. Pass native=False."
            )
        self._update(loader).load_state_dict(state)
        self._seed = self._seed_of_loader
        self._is_just_loaded = True

    def stats(self, loader: Loader) -> dict[str, Any]:
        tensors = self._current(loader)
        return tensors.stats() | ({"images": self._folder_workers.stats()} if tensors.plan.has_folder_steps else {})

    def close(self, loader: Loader) -> None:
        self._current(loader).close()
        self._folder_workers.stop()
        self._is_closed = True

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("_ours", "_seed", "_warned")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._reset()

    def _reset(self) -> None:
        self._tensors: TensorLoader | None = None
        self._folder_workers = FolderWorkers()
        self._opened: tuple[Source, Dataset] | None = None
        self._signature: list[Any] = []
        self._seed_of_loader = 0
        self._has_begun = False
        self._is_just_loaded = False
        self._is_closed = False

    def _current(self, loader: Loader) -> TensorLoader:
        return self._update(loader) if self._tensors is None else self._tensors

    def _warn_once(self, message: str | None) -> None:
        if message is not None and message not in self._warned:
            self._warned.add(message)
            _warn(message)

    def _check_is_alone(self, options: Mapping[str, Any]) -> None:
        """Not when the loader is built: a framework splits it after that."""
        if "shuffle" not in options or self._ours["split_sampler"] is False or (ranks := this_rank()[1]) == 1:
            return
        order = "" if options["shuffle"] else ", shuffle=False"
        message = (
            f"There are {ranks} ranks and no sampler, so each would see all the data. Pass "
            f"sampler=DistributedSampler(dataset{order}) to share it out, or split_sampler=False if each should."
        )
        if options["shuffle"]:
            raise ArgumentError(message)
        self._warn_once(message)

    def _open(self, theirs: Any, torch_options: TorchOptions) -> tuple[Unwrapped, Dataset, bool]:
        """The unwrapped dataset, our dataset for it, and whether that reads the samples itself, and not Python."""
        is_thread_safe = self._ours["thread_safe"]
        try:
            unwrapped = unwrap(theirs)
            check_options(unwrapped, torch_options.options)
            if self._opened is None or self._opened[0] != unwrapped.source:
                self._opened = (unwrapped.source, unwrapped.source.open())
            return unwrapped, self._opened[1], True
        except NotNativeError as reason:
            if self._tensors is not None and not is_thread_safe:
                raise ArgumentError(f"The dataset has been changed, and now {reason}. Make a new DataLoader.") from None
            if not (is_thread_safe and isinstance(theirs, Sized)):
                raise
        needs_fields = ("transforms", "masks", "boxes", "keypoints", "per_box", "channels_first", "map", "fields")
        if any(torch_options.options.get(name) is not None for name in needs_fields) or torch_options.as_dict:
            raise ArgumentError(f"{', '.join(needs_fields)} and as_dict need a dataset that dlfeed reads itself.")
        return unwrap(placeholder := empty_samples(len(theirs))), placeholder, False

    def _update(self, loader: Loader) -> TensorLoader:
        torch_options = native_options(loader, self._ours)
        unwrapped, dataset, is_native = self._open(loader.dataset, torch_options)
        collates = (
            not is_native
            or unwrapped.target_keys is not None
            or torch_options.collate is not torch.utils.data.default_collate
        )
        # A daemon, such as a worker of a `multiprocessing.Pool`, may have no children.
        may_fork = not self._ours["thread_safe"] and not multiprocessing.current_process().daemon
        plan = TransformPlan(
            unwrapped, dataset, torch_options.options, collates, self._folder_workers if may_fork else None
        )
        seed = self._seed or 0
        signature = [signature_of(torch_options), dataset if is_native else len(dataset), plan.signature(), seed]
        old = self._tensors
        if old is not None and (signature == self._signature or self._is_closed):
            return old
        if not (dataset._has_order or torch_options.as_dict or torch_options.options["fields"]):
            raise ArgumentError(
                f"The file does not say in which order its fields belong: {', '.join(dataset.fields)}. Give that as "
                "`fields`, or pass as_dict=True."
            )
        read = None if is_native else functools.partial(_read_in_python, loader.dataset)
        tensors = TensorLoader(dataset, plan, _with_sampler(torch_options, dataset, seed), seed, read)
        self._warn_once(plan.warning())
        self._warn_once(_warning_of_truncated_files(plan))
        if old is not None:
            self._carry_position_over(old, tensors, keeps_seeds=seed == self._seed_of_loader)
            self._folder_workers.stop()  # Their copy of the dataset would have other samples at the same indices.
        self._tensors, self._signature, self._seed_of_loader = tensors, signature, seed
        return tensors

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


def _with_sampler(torch_options: TorchOptions, dataset: Dataset, seed: int) -> TorchOptions:
    """Gives `shuffle` as the sampler that a Loader would make of it, so that the Loader does not check the ranks."""
    options = dict(torch_options.options)
    if "shuffle" in options:
        options["sampler"] = DistributedSampler(
            len(dataset), shuffle=options.pop("shuffle"), seed=seed, rank=0, world_size=1
        )
    return dataclasses.replace(torch_options, options=options)


def _warning_of_truncated_files(plan: TransformPlan) -> str | None:
    is_lenient = getattr(sys.modules.get("PIL.ImageFile"), "LOAD_TRUNCATED_IMAGES", False)
    if (
        not is_lenient
        or plan.has_folder_steps
        or not any(leaf.is_image_folder or leaf.target_keys for leaf in plan.unwrapped.leaves)
    ):
        return None
    return (
        'dlfeed does not follow Pillow\'s LOAD_TRUNCATED_IMAGES: a truncated file is an error, unless on_error="skip".'
    )
