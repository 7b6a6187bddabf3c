"""What is to be done to each field of each sample, and to each batch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from .. import _core, _torchvision_steps
from .. import transforms as T
from .._dataset import Dataset
from .._loader import Key, by_key
from .._roles import Roles, checked_roles, field_names, roles_of
from ..errors import ArgumentError
from ..transforms._containers import Step, all_within
from . import _equivalents, _torchvision
from ._batch_steps import BatchSteps
from ._coco import chain_of_coco
from ._folder_step import chain_of_folder, runs_in_workers
from ._folder_workers import FolderWorkers
from ._image_type import ImageType, KeyField
from ._sources import Unwrapped
from ._steps import Chain, StepReport, name_of


def _image_field(dataset: Dataset, masks: list[str]) -> str:
    images = [name for name, field in dataset.fields.items() if field.kind == "image" and name not in masks]
    if "image" not in dataset.fields and len(images) != 1:
        raise ArgumentError(
            f"There is no telling which of the fields {', '.join(dataset.fields)} is the image. Give `transforms` as a "
            "dict from a field's name to its steps."
        )
    return "image" if "image" in dataset.fields else images[0]


def _image_key(dataset: Dataset, roles: Roles) -> Key:
    """The image, with the annotations of objects that follow it."""
    instance_masks = [name for name in roles["masks"] if name in roles["per_box"]]
    return _image_field(dataset, roles["masks"]), *roles["boxes"], *roles["keypoints"], *instance_masks


def _chw_to_torchvision(dataset: Dataset, keyed: Mapping[Key, Any]) -> list[str]:
    """The arrays that look like CHW, and that torchvision's steps would take so: as tensors, and not through ToTensor
    or ToImage, which take an array for HWC."""
    names = []
    for name, field in dataset.fields.items():
        if field.kind != "array" or not _core.looks_channels_first([-1 if n is None else n for n in field.shape or ()]):
            continue
        given = [steps for key, steps in keyed.items() if name in key]
        steps = [
            leaf
            for step in all_within(given)
            for each in _torchvision.flatten(step)
            for leaf in _equivalents.leaves(each)
        ]
        converts = any(type(step).__name__ in ("ToTensor", "ToImage") for step in steps)
        if _torchvision.involves_torchvision(steps) and not converts:
            names.append(name)
    return names


def _stored_type(dataset: Dataset, key: Key, fields: tuple[KeyField, ...]) -> ImageType | None:
    """The type that a chain starts with if its images are CHW arrays, and otherwise None."""
    images = [(dataset.fields.get(name), each) for name, each in zip(key, fields, strict=True) if each.role == "image"]
    if not images or not all(each.is_chw and field is not None and field.kind == "array" for field, each in images):
        return None
    stored = getattr(images[0][0], "dtype", None)
    dtype = torch.bfloat16 if stored is None else getattr(torch, stored.name)
    # Of several plain tensors, v2's steps change only the first.
    return ImageType("uint8" if dtype == torch.uint8 else "floats", dtype, is_tv_image=len(key) > 1, is_stored=True)


class TransformPlan:
    """Steps that involve torchvision, and all of an ImageFolder's, are `chains`: for each key, one for each leaf. Any
    others are `plain`, and mean what they do in a Loader."""

    def __init__(
        self,
        unwrapped: Unwrapped,
        dataset: Dataset,
        options: Mapping[str, Any],
        collates: bool,
        folder_workers: FolderWorkers | None,
    ) -> None:
        """`options` are a Loader's. `collates` says that the user's own function makes the batches. `folder_workers`
        run an ImageFolder's `transform` if it has a step that we lack; without them it runs on the threads."""
        self.unwrapped = unwrapped
        self.chains: dict[Key, list[Chain]] = {}
        self.plain: dict[Key, list[Step]] = {}
        roles = roles_of(dataset._native, checked_roles(*map(options.get, ("boxes", "keypoints", "per_box", "masks"))))
        self.masks = roles["masks"]
        self._describe_objects = {*roles["boxes"], *roles["keypoints"], *roles["per_box"]}
        transforms = options["transforms"]
        if not isinstance(transforms, Mapping):
            transforms = {} if transforms is None else {_image_key(dataset, roles): transforms}
        has_folder = any(leaf.is_image_folder for leaf in unwrapped.leaves)
        keyed = ({("image",): None} if has_folder else {}) | by_key(transforms)
        self.keys = list(keyed)
        self.channels_first = field_names("channels_first", options.get("channels_first")) + [
            name for name in _chw_to_torchvision(dataset, keyed) if name not in self._describe_objects
        ]
        if unwrapped.target_keys is not None:
            chains = [chain_of_coco(leaf.transform, unwrapped.target_keys) for leaf in unwrapped.leaves]
            self.keys.append(chains[0].key)
            self.chains[chains[0].key] = chains
        for key, given in keyed.items():
            self._check_can_go_on(key)
            steps = list(_torchvision.flatten(given))
            fields = tuple(KeyField.named(name, roles, name in self.channels_first) for name in key)
            if key == ("image",) and has_folder:
                self.chains[key] = [
                    chain_of_folder(fields, leaf.transform, steps, folder_workers) for leaf in unwrapped.leaves
                ]
            elif _torchvision.involves_torchvision([given, *steps]):
                self.chains[key] = [Chain(key, fields, steps, _stored_type(dataset, key, fields))] * len(
                    unwrapped.leaves
                )
            else:
                self.plain[key] = steps
        self.has_folder_steps = any(map(runs_in_workers, self.chains.get(("image",), ())))
        # Labels that are changed on the trainer's thread would come after the map, and after any mixing.
        relabels_early = self.has_target_transform() and bool(options["map"] or options["batch_transforms"])
        self.has_objects = (
            collates
            or relabels_early
            or any(
                chain.rest or (keeps_pillow and chain.image_type.kind == "pillow")
                for chain, keeps_pillow in self._ends()
            )
        )
        # The map comes after all steps, also those that are finished in Python.
        self.late_map = options["map"] if self.has_objects and (self.chains or relabels_early) else None
        classes = max(leaf.num_classes for leaf in unwrapped.leaves)
        self.batch_steps = BatchSteps(options["batch_transforms"], self.has_objects, classes)

    def signature(self) -> list[Any]:
        """Equal for plans that do the same."""
        chains = {key: [chain.signature() for chain in chains] for key, chains in self.chains.items()}
        leaf_of = self.unwrapped.leaf_of
        targets = [leaf.target_transform for leaf in self.unwrapped.leaves]
        return [chains, targets, None if leaf_of is None else leaf_of.tobytes(), repr(self.batch_steps.native)]

    def reports(self) -> list[StepReport]:
        reports = self._reports_of_chains()
        for key, steps in self.plain.items():
            for step in steps:
                native = all(isinstance(each, T.Transform) for each in all_within(step))
                reports.append(
                    StepReport(key[0] if len(key) == 1 else key, step, native, None if native else "it is Python code")
                )
        return reports + self.batch_steps.reports()

    def warning(self) -> str | None:
        """Names the torchvision steps that run in Python. A plain callable is left out, since its user knows that."""
        slow = [report for report in self._reports_of_chains() + self.batch_steps.reports() if not report.native]
        if not slow:
            return None
        lines = dict.fromkeys(f"  {name_of(report.step)}: {report.reason}" for report in slow)
        cost = (
            "So the ImageFolder's whole transform runs in forked processes, on deferred images, which is slower than "
            "dlfeed's own steps. native=False is quicker for it, and gives PyTorch's order and draws."
            if self.has_folder_steps
            else "They hold the GIL, for which all workers queue, so they can cost most of the speed. If they draw "
            "random numbers, batches are not the same from run to run."
        )
        return "\n".join(
            ["These steps run in Python, as torchvision runs them:", *lines, f"{cost} `loader.steps` lists all steps."]
        )

    def moves_in_python(self, key: Key) -> bool:
        """Whether random geometry of torchvision's runs in Python under this key, where the loader cannot see it."""
        reports = (report for chain in self.chains.get(key, ()) for report in chain.reports)
        return any(not report.native and _torchvision_steps.moves_at_random(report.step) for report in reports)

    def has_target_transform(self) -> bool:
        return any(leaf.target_transform is not None for leaf in self.unwrapped.leaves)

    def pads(self, field: str) -> bool:
        """Whether a step pads the first axis."""
        return any(isinstance(step, T.PadTo) and step.axis == 0 for step in self._steps_of(field))

    def pads_to_largest(self) -> bool:
        return any(isinstance(step, T.PadToLargest) for key in self.keys for step in self._steps_of(key[0]))

    def mask_dtype(self, key: Key) -> Any:
        dtypes = {end.mask_dtype for chain in self.chains.get(key, ()) for end in chain.ends()}
        if len(dtypes) > 1 and set(key) & set(self.masks):
            raise ArgumentError(f"ToDtype must give all views of the masks in {key} one dtype. Put it after Views.")
        return next(iter(dtypes), None)

    def outputs_of(self, field: str) -> int:
        return max((len(step.transforms) for step in self._steps_of(field) if isinstance(step, T.Views)), default=1)

    def target(self, label: Any, index: int) -> Any:
        transform = self.unwrapped.leaves[self.unwrapped.leaf_number(index)].target_transform
        return label if transform is None else transform(label)

    def to_python(self, sample: dict[str, Any], index: int) -> dict[str, Any]:
        """A sample, after its native steps, as PyTorch's dataset would give it."""
        leaf = self.unwrapped.leaf_number(index)
        is_folder = self.unwrapped.leaves[leaf].is_image_folder
        is_torchvisions = is_folder or self.unwrapped.target_keys is not None
        if is_folder and isinstance(sample.get("label"), np.generic):
            sample["label"] = self.target(sample["label"].item(), index)
        for key, chains in self.chains.items():
            chain, values = chains[leaf], [sample[name] for name in key]
            if all(isinstance(value, list) for value in values):
                # The views may also be those of an earlier key.
                views = zip(chain.views or [chain] * len(values[0]), zip(*values, strict=True), strict=True)
                finished = [_finished(view, list(each), keeps_pillow=False) for view, each in views]
                sample.update(zip(key, map(list, zip(*finished, strict=True)), strict=True))
            else:
                sample.update(zip(key, _finished(chain, values, is_torchvisions and not _has_ours(chain)), strict=True))
        return sample

    def _ends(self) -> list[tuple[Chain, bool]]:
        """The last chain of each output, and whether Pillow's images are what the user expects of it."""
        return [
            (end, leaf.is_image_folder and key == ("image",) and not _has_ours(chain))
            for key, chains in self.chains.items()
            for chain, leaf in zip(chains, self.unwrapped.leaves, strict=True)
            for end in chain.ends()
        ]

    def _check_can_go_on(self, key: Key) -> None:
        for chain, _ in self._ends():
            for name in set(key) & set(chain.key):
                if chain.rest or (
                    chain.image_type.kind != "pillow"
                    and not chain.image_type.is_stored
                    and name not in {*self.masks, *self._describe_objects}
                ):
                    raise ArgumentError(
                        f"{name!r} has more steps after torchvision's have made it a tensor, or an object. Put the "
                        "step that does so under its last key."
                    )

    def _reports_of_chains(self) -> list[StepReport]:
        chains = {id(chain): chain for chains in self.chains.values() for chain in chains}
        return [report for chain in chains.values() for report in chain.reports]

    def _steps_of(self, field: str) -> list[Any]:
        lists = [steps for key, steps in self.plain.items() if field in key]
        lists += [chain.for_loader(False) for key, chains in self.chains.items() if field in key for chain in chains]
        return [step for steps in lists for step in all_within(steps)]


def _finished(chain: Chain, values: list[Any], keeps_pillow: bool) -> list[Any]:
    return chain.finish(values) if chain.rest or chain.image_type.kind != "pillow" or keeps_pillow else values


def _has_ours(chain: Chain) -> bool:
    """Whether the user gave one of dlfeed's own steps, and so expects arrays in place of Pillow's images."""
    return any(isinstance(report.step, T.Transform) for report in chain.reports)
