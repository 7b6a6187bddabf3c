"""An ImageFolder's `transform` that has a step which we lack, as one step of the native loader."""

import dataclasses
import threading
from typing import Any

import numpy as np
import torch

from .. import transforms as T
from ..transforms._containers import all_within
from . import _torchvision
from ._folder_workers import BadFile, FolderWorkers
from ._image_type import ImageType, KeyField
from ._steps import Chain

_KEY = ("image",)
_PLACEHOLDER = np.zeros((1, 1, 1), np.float32)


@dataclasses.dataclass
class FolderStep:
    """A thread of the native loader calls this in place of decoding, and waits while a process runs the transform.

    `image_type` is that of the transform's result, which then goes on as an array. Where the result may be anything, it
    is None: the step gives a placeholder, and the same thread later gets the result from `take_result`.
    """

    workers: FolderWorkers
    # That of the transform, so that a change to it makes a new loader, with new processes.
    signature: list[Any]
    image_type: ImageType | None
    # Floats are CHW, as they are delivered, unless more steps follow.
    gives_hwc: bool = False
    _results: threading.local = dataclasses.field(default_factory=threading.local, compare=False)

    def __call__(self, index: int, seed: int) -> Any:
        result = self.workers.load(index, seed, as_array=self.image_type is not None)
        if isinstance(result, BadFile):
            return result.message
        if self.image_type is None:
            self._results.latest = result
            return _PLACEHOLDER
        is_chw = self.image_type.kind == "uint8" or (self.image_type.kind == "floats" and self.gives_hwc)
        return np.ascontiguousarray(result.transpose(1, 2, 0) if is_chw else result)

    def take_result(self) -> Any:
        return vars(self._results).pop("latest")


@dataclasses.dataclass
class _TakeResult:
    step: FolderStep

    def __call__(self, _placeholder: Any) -> Any:
        return self.step.take_result()


def runs_in_workers(chain: Chain) -> bool:
    return bool(chain.steps) and isinstance(chain.steps[0], FolderStep)


def chain_of_folder(
    fields: tuple[KeyField, ...], transform: Any, later: list[Any], workers: FolderWorkers | None
) -> Chain:
    """The chain for a folder's own `transform`, and the `later` steps that `transforms` adds."""
    whole = Chain(_KEY, fields, _torchvision.flatten([transform, later]))
    steps = list(_torchvision.flatten(transform))
    # dlfeed's own steps cannot be called, so a transform that holds one stays on the threads.
    if workers is None or any(isinstance(step, T.Transform) for step in all_within(steps)):
        return whole
    own = Chain(_KEY, fields, steps)
    if all(report.native for report in own.reports):
        return whole
    if own.rest:
        head, chain = (
            FolderStep(workers, own.signature(), None),
            Chain(_KEY, fields, [], ImageType("floats", torch.float32)),
        )
        chain.steps, chain.rest, chain.reports = [head], [_TakeResult(head), *later], whole.reports
        return chain
    # NumPy has no bfloat16 for the arrays between steps.
    if own.image_type.dtype == torch.bfloat16:
        return whole
    chain = Chain(_KEY, fields, later, own.image_type)
    goes_on = own.image_type.kind == "floats" and bool(chain.steps or chain.views)
    # On floats, ToTensor only tells the later steps where the channels are.
    chain.steps[:0] = [
        FolderStep(workers, own.signature(), own.image_type, goes_on),
        *([T.ToTensor(own.image_type.dtype)] if goes_on else []),
    ]
    chain.reports[:0] = own.reports
    return chain
