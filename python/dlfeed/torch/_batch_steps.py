"""A DataLoader's `batch_transforms`: ours where they can be, and otherwise called on the collated batch."""

import copy
import dataclasses
from collections.abc import Callable
from typing import Any

from .. import transforms as T
from ..errors import ArgumentError
from ..transforms._containers import Container, check_step, listed
from ._equivalents import equivalent
from ._steps import StepReport, call_on_all, name_of, why_unsupported
from ._torchvision import UnsupportedError, flatten, plain_name


def _ours(step: Any, num_classes: int) -> T.Transform:
    if isinstance(step, Container):
        ours = copy.copy(step)
        ours.transforms = [[_ours(leaf, num_classes) for leaf in flatten(each)] for each in listed(step.transforms)]
        return ours
    check_step(step)
    if isinstance(step, T.MixUp | T.CutMix) and step.num_classes is None and num_classes:
        return dataclasses.replace(step, num_classes=num_classes)
    return step if isinstance(step, T.Transform) else equivalent(step, None)


@dataclasses.dataclass
class _AfterCollate:
    collate: Callable[[list[Any]], Any]
    steps: list[Any]

    def __call__(self, samples: list[Any]) -> Any:
        batch = self.collate(samples)
        for step in self.steps:
            batch = call_on_all(step, list(batch)) if isinstance(batch, list | tuple) else step(batch)
        return batch


class BatchSteps:
    """`has_objects` says that samples become Python objects, which our steps cannot mix. `num_classes` is an
    ImageFolder's, or 0."""

    def __init__(self, given: Any, has_objects: bool, num_classes: int) -> None:
        self._given = list(flatten(given))
        self._reason = "the batch is collated in Python" if has_objects and self._given else None
        self.native: list[T.Transform] = []
        for step in [] if has_objects else self._given:
            try:
                self.native.append(_ours(step, num_classes))
            except UnsupportedError as error:
                self._reason = why_unsupported(error) if plain_name(step) else f"{name_of(step)} is Python code"
                self.native = []
                break
        if self._reason and (ours := [step for step in self._given if isinstance(step, T.Transform)]):
            raise ArgumentError(f"{name_of(ours[0])} cannot run here, because {self._reason}. Use torchvision's step.")

    def after(self, collate: Callable[[list[Any]], Any]) -> Callable[[list[Any]], Any]:
        return collate if self._reason is None else _AfterCollate(collate, self._given)

    def reports(self) -> list[StepReport]:
        return [StepReport(None, step, self._reason is None, self._reason) for step in self._given]
