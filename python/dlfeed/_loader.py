"""The loader."""

import atexit
import json
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import TracebackType
from typing import Any

from . import _arguments, _core, _torchvision_steps
from ._callables import MapAdapter, StepAdapter
from ._dataset import Dataset, Path
from ._foreign_sampler import SamplerAdapter
from ._roles import checked_roles, field_names, native_roles
from ._samplers import RankSampler
from .errors import ArgumentError
from .transforms import Transform
from .transforms._containers import Container, Step, check_step, listed

Batch = dict[str, Any]
Key = tuple[str, ...]

MOST_WORKERS = 4096


def by_key(transforms: Any) -> dict[Key, Any]:
    if not isinstance(transforms, Mapping) or not all(isinstance(key, str | tuple) for key in transforms):
        raise ArgumentError('transforms must be a dict from field names to steps, as in {"image": [T.Resize(256)]}.')
    keyed = {tuple(_arguments.names("A key of transforms", key)): steps for key, steps in transforms.items()}
    if len(keyed) < len(transforms):
        raise ArgumentError("transforms has a field both by its name and as a tuple of just that name.")
    return keyed


def _set_joining(options: _core.LoaderOptions, pad_values: Any, ragged: Any, indexes: Any) -> None:
    """The options that say how rows of different lengths make a batch."""
    values = _arguments.by_field("pad_values", pad_values, '{"labels": -100}')
    options.pad_values = {name: _arguments.real("A value of pad_values", value) for name, value in values.items()}
    for name in field_names("ragged", ragged or None):
        axis = ragged[name] if isinstance(ragged, Mapping) else None
        options.add_ragged(name, None if axis is None else _arguments.axis(axis))
    targets = _arguments.by_field("indexes", indexes, '{"edges": "x"}')
    if not all(isinstance(target, str) for target in targets.values()):
        raise ArgumentError(f"indexes must name one field for each, not {indexes!r}.")
    options.indexes = targets


class Loader:
    """Turns a dataset into batches: dicts of NumPy arrays, with lists for views, text and bytes.

    Batches depend on the dataset, the options, the seed and the position, and never on the number of workers. An
    array's memory is reused only when nothing refers to it any more, so batches may be kept.

    Args:
        shuffle: A new order for each epoch and pass.
        sampler: One of dlfeed's, or any sequence or iterable of indices, in place of `shuffle`.
        seed: For the steps' draws, and for `shuffle`.
        transforms: For each field's name, a list of steps. A tuple of names gives those fields the same draws.
        masks: The fields whose values are classes. They decode unchanged, take the nearest pixel, and skip colour
            steps and scaling. Random geometry that would move an image without its mask is refused.
        boxes: For each field of boxes in pixels, its format: "xyxy", "xywh" or "cxcywh". Under a tuple key with their
            image they follow each geometric step, as float32. These roles add to those that the dataset has.
        keypoints: The fields of points in pixels, which follow likewise: x, y, and perhaps the visibility.
        per_box: The fields with a row for each box, which goes when the box does.
        channels_first: The fields whose arrays are CHW, before and after their steps. Steps take others for HWC.
        pad_values: What a field is padded with, in place of 0. It may be one that the map adds.
        ragged: The fields that are joined along their varying axis, and not padded. Each comes with `<name>_offsets`.
            A dict also names each one's axis.
        indexes: For a field of integers, the ragged field that they index, as edges do nodes. Each sample's are
            shifted by its start in that.
        batch_transforms: MixUp, CutMix, and choices among them. They run last.
        map: A function from one sample's dict, after the steps, to another.
        fields: What to deliver. `_index` and `_valid` can be asked for too.
        num_workers: Threads; by default this rank's share of the CPUs. 0 works in the calling thread.
        prefetch: Batches being filled or ready; by default 3, or enough for two samples a worker, and
            more from 24 workers on; but beyond 3, no more than fit in a 32nd of this rank's memory.
        io_depth: Reads in flight where the storage is slow; by default found from its latency.
        last_batch: "keep", "drop", or "pad" with fillers.
        on_error: "raise"; "skip" to put the next good sample in a bad one's row; or "resample" to put a random one.
        pin_memory: Page-locked batches, where there is a GPU.
        timeout: Seconds to wait for a batch.
        trace: Where to write a Chrome trace of the first 50 batches.
    """

    _has_bfloat16 = False

    def __init__(
        self,
        dataset: Dataset,
        batch_size: int = 1,
        *,
        shuffle: bool = False,
        sampler: Iterable[int] | None = None,
        seed: int = 0,
        transforms: Mapping[Any, Sequence[Step] | Step] | None = None,
        masks: Sequence[str] | None = None,
        batch_transforms: Sequence[Transform] | Transform | None = None,
        map: Callable[[dict[str, Any]], Mapping[str, Any]] | None = None,
        fields: Sequence[str] | None = None,
        num_workers: int | None = None,
        prefetch: int | None = None,
        io_depth: int | None = None,
        last_batch: str = "keep",
        on_error: str = "raise",
        pin_memory: bool = False,
        timeout: float | None = None,
        trace: Path | None = None,
        channels_first: Sequence[str] | None = None,
        pad_values: Mapping[str, float] | None = None,
        ragged: Sequence[str] | Mapping[str, int | None] | None = None,
        indexes: Mapping[str, str] | None = None,
        boxes: Mapping[str, str] | None = None,
        keypoints: Sequence[str] | None = None,
        per_box: Sequence[str] | None = None,
    ) -> None:
        if not isinstance(dataset, Dataset):
            raise ArgumentError(f"A Loader needs a dataset from dlfeed.open, not {type(dataset).__name__}.")
        self._dataset = dataset
        self._sampler = sampler
        self._adapters: list[object] = []  # The C++ side refers to these only weakly.
        self._on_workers = num_workers != 0

        options = self._options = _core.LoaderOptions()
        options.batch_size = self._batch_size = _arguments.whole("batch_size", batch_size, 1, _arguments.MOST_ROWS)
        options.shuffle = bool(shuffle)
        options.seed = _arguments.seed_bits(seed)
        options.set_roles(native_roles(checked_roles(boxes, keypoints, per_box, masks)))
        options.channels_first = field_names("channels_first", channels_first)
        _set_joining(options, pad_values, ragged, indexes)
        for key, steps in self._native_transforms({} if transforms is None else transforms):
            options.add_steps(key, steps)
        options.batch_transforms = self._native_steps([] if batch_transforms is None else batch_transforms)
        options.fields = [] if fields is None else _arguments.names("fields", fields)
        if num_workers is not None:
            options.num_workers = _arguments.whole("num_workers", num_workers, 0, MOST_WORKERS)
        if prefetch is not None:
            options.prefetch = _arguments.whole("prefetch", prefetch, 1)
        if io_depth is not None:
            options.io_depth = _arguments.whole("io_depth", io_depth, 0, MOST_WORKERS)
        if trace is not None:
            options.trace = _arguments.path("trace", trace)
        options.last_batch = _core.LastBatch[_arguments.one_of("last_batch", last_batch, _core.LastBatch.__members__)]
        options.pin_memory = bool(pin_memory)
        if _arguments.one_of("on_error", on_error, ("raise", "skip", "resample")) != "raise":
            options.on_error = _core.OnError[on_error]
        if timeout is not None and timeout != 0:  # 0 is PyTorch's word for none.
            options.set_timeout(_arguments.real("timeout", timeout))
        if map is not None:
            if not callable(map):
                raise ArgumentError(f"map must be callable, not {map!r}.")
            _torchvision_steps.check_takes_arrays(map)
            options.set_map(self._keep(MapAdapter(map, self._on_workers)))
        # A subclass that changes the indices must be read like any other iterable.
        if isinstance(sampler, RankSampler) and type(sampler).__iter__ is RankSampler.__iter__:
            options.set_own_sampler(sampler._native)
        elif sampler is not None:
            options.set_sampler(self._keep(SamplerAdapter(sampler, len(dataset))))

        self._complete(options)
        self._native = _core.Loader(dataset._native, options)
        _open_loaders.add(self)

    @property
    def dataset(self) -> Dataset:
        return self._dataset

    @property
    def sampler(self) -> Iterable[int] | None:
        return self._sampler

    @property
    def batch_size(self) -> int:
        return self._batch_size

    @property
    def epoch(self) -> int:
        """The epoch advances when an iteration ends. Once `set_epoch` has been called, only that moves it."""
        return self._native.epoch()

    def set_epoch(self, epoch: int) -> None:
        """Makes the next iteration the first pass of `epoch`, unless a state of that epoch has just been loaded. A
        sampler's own `set_epoch` is called too."""
        self._native.set_epoch(_arguments.whole("epoch", epoch))

    def state_dict(self) -> dict[str, Any]:
        """Small plain JSON. Taken inside a loop, or after a `break`, it resumes at the first batch that was not
        delivered; taken after the loop has ended, at the next iteration."""
        state: dict[str, Any] = json.loads(self._native.state_dict())
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Adopts the state's position and seeds. With one of dlfeed's samplers, any rank's state loads on every
        rank, also with other numbers of ranks, workers or rows. A state for another sampler or dataset is refused."""
        try:
            text = json.dumps(dict(state))
        except (TypeError, ValueError):
            raise ArgumentError("This is not the state of a dlfeed loader: it is not a dict of plain JSON.") from None
        self._native.load_state_dict(text)

    def stats(self) -> dict[str, Any]:
        """Counts and rates of the batches delivered so far."""
        return self._native.stats()

    def close(self) -> None:
        """Stops the workers, and frees the memory that no batch holds. It waits half a second at most."""
        self._native.close()

    def __len__(self) -> int:
        return self._native.size()

    def __iter__(self) -> Iterator[Batch]:
        return _Iteration(self)

    def __enter__(self) -> "Loader":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _complete(self, options: _core.LoaderOptions) -> None:
        """For a subclass to add to the options."""

    def _keep(self, adapter: object) -> object:
        self._adapters.append(adapter)
        return adapter

    def _native_transforms(self, transforms: Any) -> Iterator[tuple[Key, list[_core.Step]]]:
        return ((key, self._native_steps(steps)) for key, steps in by_key(transforms).items())

    def _native_steps(self, steps: Any) -> list[_core.Step]:
        return [self._native_step(step) for step in listed(steps)]

    def _native_step(self, step: Any) -> _core.Step:
        if isinstance(step, list | tuple):
            return _core.compose(self._native_steps(step))
        check_step(step)
        if isinstance(step, Container):
            return step._around(self._native_step)
        if not isinstance(step, Transform):
            _torchvision_steps.check_takes_arrays(step)
            native = _core.python_step(self._keep(StepAdapter(step, self._on_workers)))
            moves = _torchvision_steps.moves_at_random(step)
            return _core.compose([native, _core.random_motion_mark()]) if moves else native
        if step._dtype() == "bfloat16" and not self._has_bfloat16:
            raise ArgumentError(f"{step!r} cannot be delivered: NumPy has no bfloat16. Use float16 or float32.")
        return step._native()


class _Iteration:
    """Not a generator: after a bad batch or a timeout, `next` must be able to go on."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._native = loader._native.iterate()

    def __iter__(self) -> "_Iteration":
        return self

    def __next__(self) -> Batch:
        batch = self._native.next()
        if batch is None:
            raise StopIteration
        return batch


_open_loaders: "weakref.WeakSet[Loader]" = weakref.WeakSet()


@atexit.register
def _stop_before_the_interpreter() -> None:
    for loader in list(_open_loaders):
        loader.close()
    _core.stop_calling_python()
