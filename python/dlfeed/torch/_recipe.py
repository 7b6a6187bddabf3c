"""What is to be done to each field of each sample."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from .. import transforms as T
from .._dataset import Dataset
from .._loader import Step
from ..errors import ArgumentError
from . import _torchvision
from ._sources import Unwrapped
from ._steps import Chain, StepReport, name_of


def _image_field(dataset: Dataset) -> str:
    images = [name for name, field in dataset.fields.items() if field.kind == "image"]
    if "image" not in dataset.fields and len(images) != 1:
        raise ArgumentError(
            f"There is no telling which of the fields {', '.join(dataset.fields)} is the image. Give `transforms` as a "
            "dict from a field's name to its steps."
        )
    return "image" if "image" in dataset.fields else images[0]


class Recipe:
    """Steps that involve torchvision, and all of an ImageFolder's, are `chains`: for each field, one for each leaf.
    Any others are `plain`, and mean what they do in a Loader."""

    def __init__(self, unwrapped: Unwrapped, dataset: Dataset, transforms: Any) -> None:
        self.unwrapped = unwrapped
        self.chains: dict[str, list[Chain]] = {}
        self.plain: dict[str, list[Step]] = {}
        if not isinstance(transforms, Mapping):
            transforms = {} if transforms is None else {_image_field(dataset): transforms}
        has_folder = any(leaf.is_image_folder for leaf in unwrapped.leaves)
        for field, given in ({"image": None, **transforms} if has_folder else transforms).items():
            steps = list(_torchvision.flatten(given))
            if field == "image" and has_folder:
                self.chains[field] = [
                    Chain(field, _torchvision.flatten([leaf.transform, steps])) for leaf in unwrapped.leaves
                ]
            elif any(_torchvision.is_torchvisions(step) for step in [given, *steps]):
                self.chains[field] = [Chain(field, steps)] * len(unwrapped.leaves)
            else:
                self.plain[field] = steps

    def signature(self) -> list[Any]:
        """Equal for recipes that do the same."""
        chains = {field: [chain.signature() for chain in chains] for field, chains in self.chains.items()}
        leaf_of = self.unwrapped.leaf_of
        targets = [leaf.target_transform for leaf in self.unwrapped.leaves]
        return [chains, targets, None if leaf_of is None else leaf_of.tobytes()]

    def reports(self) -> list[StepReport]:
        chains = {id(chain): chain for chains in self.chains.values() for chain in chains}
        reports = [report for chain in chains.values() for report in chain.reports]
        for field, steps in self.plain.items():
            natives = [isinstance(step, T.Transform) for step in steps]
            reports += [
                StepReport(field, step, native, None if native else "it is Python code")
                for step, native in zip(steps, natives, strict=True)
            ]
        return reports

    def warning(self) -> str | None:
        """Only of chains: whoever gives a Loader a callable knows that it is one."""
        slow = [report for report in self.reports() if not report.native and report.field in self.chains]
        if not slow:
            return None
        lines = dict.fromkeys(f"  {name_of(report.step)}: {report.reason}" for report in slow)
        return (
            "These steps run in Python, as torchvision runs them:\n" + "\n".join(lines) + "\nThey hold the GIL, for "
            "which all workers queue, so they can cost most of the speed. If they draw random numbers, batches are not "
            "the same from run to run. `loader.steps` lists all steps."
        )

    def needs_objects(self) -> bool:
        """Whether some sample ends as something that is no array."""
        return any(
            chain.rest
            or (leaf.is_image_folder and field == "image" and chain.form.kind == "pillow" and not _has_ours(chain))
            for field, chains in self.chains.items()
            for chain, leaf in zip(chains, self.unwrapped.leaves, strict=True)
        )

    def has_target_transform(self) -> bool:
        return any(leaf.target_transform is not None for leaf in self.unwrapped.leaves)

    def pads(self, field: str) -> bool:
        steps = [*self.plain.get(field, []), *(step for chain in self.chains.get(field, []) for step in chain.steps)]
        return any(isinstance(step, T.PadTo) for step in steps)

    def target(self, label: Any, index: int) -> Any:
        transform = self.unwrapped.leaves[self.unwrapped.leaf_number(index)].target_transform
        return label if transform is None else transform(label)

    def to_python(self, field: str, value: Any, index: int) -> Any:
        """A field's value, after its native steps, as PyTorch's dataset would give it."""
        leaf = self.unwrapped.leaf_number(index)
        is_folder = self.unwrapped.leaves[leaf].is_image_folder
        if is_folder and field == "label" and isinstance(value, np.generic):
            return self.target(value.item(), index)
        if field in self.chains and isinstance(value, torch.Tensor):
            chain = self.chains[field][leaf]
            if chain.rest or chain.form.kind != "pillow" or (is_folder and not _has_ours(chain)):
                return chain.finish(value)
        return value


def _has_ours(chain: Chain) -> bool:
    """Whoever uses one of our own steps expects arrays, and not Pillow's images."""
    return any(isinstance(report.step, T.Transform) for report in chain.reports)
