"""torchvision's CocoDetection, wrapped for v2, as a dataset of ours."""

import dataclasses
import json
import os
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import _core
from .._dataset import Dataset
from . import _torchvision
from ._image_type import KeyField, tv_tensors
from ._steps import Chain, name_of

# In the order that the wrapper gives them.
_TARGET_KEYS = ("image_id", "boxes", "masks", "labels")
_KEY_FIELDS = {"image": KeyField("image"), "boxes": KeyField("boxes"), "masks": KeyField("box masks")}


def is_wrapped_coco(dataset: Any) -> bool:
    wrappers = sys.modules.get("torchvision.tv_tensors._dataset_wrapper")
    coco = sys.modules.get("torchvision.datasets.coco")
    if wrappers is None or coco is None:
        return False
    return type(dataset).__bases__ == (wrappers.VisionDatasetTVTensorWrapper, coco.CocoDetection)


def _asked_keys(wrapper: Any) -> set[str]:
    return {"image_id", "boxes", "labels"} if wrapper._target_keys is None else set(wrapper._target_keys)


def target_keys_of(wrapper: Any) -> tuple[str, ...]:
    return tuple(key for key in _TARGET_KEYS if key in _asked_keys(wrapper))


def chain_of_coco(transforms: Any, target_keys: tuple[str, ...]) -> Chain:
    key = ("image", *(name for name in target_keys if name in _KEY_FIELDS))
    return Chain(key, tuple(_KEY_FIELDS[name] for name in key), _torchvision.flatten(transforms))


def why_not_native(wrapper: Any) -> str | None:
    """A step in Python would need the whole target, so all must be native."""
    if not {"boxes"} <= _asked_keys(wrapper) <= set(_TARGET_KEYS):
        return f"its target_keys are not 'boxes' and any of {', '.join(_TARGET_KEYS)}"
    steps = list(_torchvision.flatten(wrapper.transforms))
    if other := [step for step in steps if not (_torchvision.is_v2(step) and _torchvision.plain_name(step))]:
        return f"its step {name_of(other[0])} is not one of v2's own"
    for step in steps:
        if getattr(step, "labels_getter", "default") != "default" or (
            isinstance(dtypes := getattr(step, "dtype", None), Mapping)
            and (dtypes.get("others") or dtypes.get(tv_tensors().BoundingBoxes))
        ):
            return f"its step {name_of(step)} has arguments of its own for the target"
    slow = [
        report for report in chain_of_coco(wrapper.transforms, target_keys_of(wrapper)).reports if not report.native
    ]
    return f"its step {name_of(slow[0].step)} would run in Python: {slow[0].reason}" if slow else None


@dataclasses.dataclass
class CocoSource:
    """`coco` is pycocotools' index. It counts as unchanged for as long as it is the same object."""

    coco: Any
    root: str
    ids: list[int]
    target_keys: tuple[str, ...]

    @classmethod
    def of(cls, wrapper: Any) -> "CocoSource":
        inner = wrapper._dataset
        return cls(inner.coco, os.fsdecode(inner.root), list(inner.ids), target_keys_of(wrapper))

    def open(self) -> Dataset:
        ids, order = np.unique(self.ids, return_inverse=True)
        members = ["image_id", "category_id", "bbox", *(["segmentation"] if "masks" in self.target_keys else [])]
        # With no sizes, each image's own counts, as it does for torchvision.
        contents = {
            "images": [{"id": each, "file_name": self.coco.imgs[each]["file_name"]} for each in ids.tolist()],
            "annotations": [
                {name: annotation.get(name) for name in members}
                for each in ids.tolist()
                for annotation in self.coco.imgToAnns.get(each, ())
            ],
        }
        options = _core.OpenOptions()
        options.root = os.path.abspath(self.root)
        for name in ("image", *self.target_keys):
            options.add_field(name, name)
        native = _core.open_coco_text(json.dumps(contents), options).subset(order.astype(np.uint64))
        return Dataset(native, (CocoSource.open, (self,)))


def as_image_and_target(sample: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    target = {name: int(value) if name == "image_id" else value for name, value in sample.items() if name != "image"}
    return sample["image"], target
