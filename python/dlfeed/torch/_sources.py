"""Unwraps PyTorch's datasets into ours.

A source is a plain description. Two are equal if they give the same samples, so a loader can see between epochs that
its dataset has been changed.
"""

import dataclasses
import numbers
import os
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import ConcatDataset, Subset

from .. import _arguments, _core
from .._dataset import Dataset, concat
from ..errors import Error
from . import _coco


class NotNativeError(Exception):
    """Says why a dataset cannot be unwrapped."""


@dataclasses.dataclass(eq=False)
class Leaf:
    """What an innermost dataset does to its samples."""

    is_image_folder: bool = False
    transform: Any = None
    target_transform: Any = None
    num_classes: int = 0
    # Set for a CocoDetection, whose `transform` is for the image and the target together.
    target_keys: tuple[str, ...] | None = None


@dataclasses.dataclass
class _Native:
    dataset: Dataset

    def open(self) -> Dataset:
        return self.dataset


@dataclasses.dataclass
class _Files:
    root: str
    samples: list[Any]

    def open(self) -> Dataset:
        if not all(len(sample) == 2 and isinstance(sample[1], numbers.Integral) for sample in self.samples):
            raise NotNativeError("the samples of its ImageFolder are not all a path and a whole number")
        inside = os.path.join(os.fsencode(self.root), b"")
        paths = (os.fsencode(path) for path, _ in self.samples)
        # A name is relative where it can be, so that a state still loads when the folder has moved.
        names = [
            path[len(inside) :].lstrip(b"/") if path.startswith(inside) else os.path.abspath(path) for path in paths
        ]
        native = _core.open_files(self.root or ".", names, [int(label) for _, label in self.samples])
        return Dataset(native, (_Files.open, (self,)))


@dataclasses.dataclass
class _Subset:
    whole: "Source"
    indices: bytes

    def open(self) -> Dataset:
        return self.whole.open().subset(np.frombuffer(self.indices, np.uint64))


@dataclasses.dataclass
class _Concat:
    parts: list["Source"]

    def open(self) -> Dataset:
        return concat(part.open() for part in self.parts)


@dataclasses.dataclass
class _Coco:
    source: _coco.CocoSource

    def open(self) -> Dataset:
        try:
            return self.source.open()
        except (Error, KeyError, TypeError) as error:
            raise NotNativeError(f"dlfeed cannot read its annotations: {error}") from None


Source = _Native | _Files | _Subset | _Concat | _Coco


@dataclasses.dataclass(eq=False)
class Unwrapped:
    source: Source
    leaves: list[Leaf]
    # For each sample, the number of its leaf. None where there is one.
    leaf_of: NDArray[np.uint32] | None = None

    @property
    def target_keys(self) -> tuple[str, ...] | None:
        return self.leaves[0].target_keys

    def leaf_number(self, index: int) -> int:
        return 0 if self.leaf_of is None else int(self.leaf_of[index])


def unwrap(dataset: Any) -> Unwrapped:
    """Raises NotNativeError for any other class than those that it knows, also for a subclass of one."""
    if isinstance(dataset, Dataset):
        return Unwrapped(_Native(dataset), [Leaf()])
    if type(dataset) is Subset:
        whole = unwrap(dataset.dataset)
        indices = _arguments.index_array("The indices of a Subset", dataset.indices, len(dataset.dataset))  # type: ignore[arg-type]
        leaf_of = None if whole.leaf_of is None else whole.leaf_of[indices]
        return Unwrapped(_Subset(whole.source, indices.tobytes()), whole.leaves, leaf_of)
    if type(dataset) is ConcatDataset:
        return _join([(unwrap(part), len(part)) for part in dataset.datasets])  # type: ignore[arg-type]
    if _coco.is_wrapped_coco(dataset):
        if (reason := _coco.why_not_native(dataset)) is not None:
            raise NotNativeError(reason)
        source = _coco.CocoSource.of(dataset)
        return Unwrapped(_Coco(source), [Leaf(transform=dataset.transforms, target_keys=source.target_keys)])
    # Whoever has an ImageFolder has imported torchvision.
    folders = sys.modules.get("torchvision.datasets.folder")
    if folders is None or type(dataset) is not folders.ImageFolder:
        name = type(dataset).__name__
        is_subclass = isinstance(dataset, (Subset, ConcatDataset, getattr(folders, "ImageFolder", Subset)))
        raise NotNativeError(
            f"{name} is a subclass, which may give other samples"
            if is_subclass
            else f"dlfeed cannot read {name} itself"
        )
    uses_pillow = dataset.loader is folders.default_loader and sys.modules["torchvision"].get_image_backend() == "PIL"
    if not uses_pillow and dataset.loader is not folders.pil_loader:
        raise NotNativeError("its ImageFolder has a loader of its own")
    leaf = Leaf(True, dataset.transform, dataset.target_transform, len(dataset.classes))
    return Unwrapped(_Files(os.fsdecode(dataset.root), list(dataset.samples)), [leaf])


def _join(parts: list[tuple[Unwrapped, int]]) -> Unwrapped:
    leaves: list[Leaf] = []
    leaf_of = []
    for part, size in parts:
        leaf_of.append(len(leaves) + (np.zeros(size, np.uint32) if part.leaf_of is None else part.leaf_of))
        leaves += part.leaves
    if len({leaf.target_keys for leaf in leaves}) > 1:
        raise NotNativeError("its parts have different kinds of targets")
    source = _Concat([part.source for part, _ in parts])
    if len({(leaf.is_image_folder, id(leaf.transform), id(leaf.target_transform)) for leaf in leaves}) == 1:
        return Unwrapped(source, [max(leaves, key=lambda leaf: leaf.num_classes)])
    return Unwrapped(source, leaves, np.concatenate(leaf_of).astype(np.uint32))


def check_options(unwrapped: Unwrapped, options: Mapping[str, Any]) -> None:
    """Raises NotNativeError for an option on fields, where the samples are an image and a target."""
    on_fields = ("transforms", "masks", "boxes", "keypoints", "per_box", "channels_first", "map", "fields")
    if unwrapped.target_keys is not None and any(options.get(name) is not None for name in on_fields):
        raise NotNativeError("a CocoDetection has no fields. Open its annotations with dlfeed.open")


def empty_samples(size: int) -> Dataset:
    """Samples with no fields, for a dataset that is read in Python."""
    return Dataset(_core.empty_samples(size), (empty_samples, (size,)))
