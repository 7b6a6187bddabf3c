"""Turns a chain of torchvision's steps into ours, as far as that gives the same images."""

import dataclasses
import sys
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

import numpy as np
import torch

from .. import transforms as T
from .._loader import Step
from ..errors import ArgumentError
from . import _torchvision
from ._torchvision import NotHonouredError

_FLOATS = (torch.float32, torch.float16, torch.bfloat16)


class StepReport(NamedTuple):
    """`reason` says why a step does not run natively, and is None for one that does."""

    field: str
    step: Any
    native: bool
    reason: str | None = None


@dataclasses.dataclass(frozen=True)
class Form:
    """What torchvision would have at some point of a chain. We have the first two kinds as HWC levels."""

    kind: Literal["pillow", "levels", "floats"] = "pillow"
    dtype: torch.dtype = torch.uint8
    is_tv_image: bool = False

    def to_torchvision(self, ours: torch.Tensor) -> Any:
        if self.kind == "pillow":
            from PIL import Image

            return Image.fromarray(ours.squeeze(2).numpy() if ours.ndim == 3 else ours.numpy())
        tensor = ours if self.kind == "floats" else torch.atleast_3d(ours).permute(2, 0, 1).contiguous()
        return sys.modules["torchvision.tv_tensors"].Image(tensor) if self.is_tv_image else tensor

    def to_ours(self, theirs: Any) -> Any:
        return theirs.permute(1, 2, 0) if self.kind == "levels" else theirs


@dataclasses.dataclass
class _InPython:
    """One of torchvision's steps, between two of ours."""

    step: Any
    form: Form

    def __call__(self, array: Any) -> Any:
        return np.asarray(self.form.to_ours(self.step(self.form.to_torchvision(torch.from_numpy(array)))))


class Chain:
    """`steps` are for our loader, and give `form`. The `rest` then run on Python objects.

    Scaling waits in `_pending` while geometry goes ahead of it, so that both are done in one pass.
    """

    def __init__(self, field: str, given: Iterable[Any]) -> None:
        self.field = field
        self.steps: list[Step] = []
        self.rest: list[Callable[[Any], Any]] = []
        self.form = Form()
        self.reports: list[StepReport] = []
        self._pending: list[T.Transform] = []
        self._is_normalized = False
        for step in given:
            reason = self._add(step)
            self.reports.append(StepReport(field, step, reason is None, reason))
        self._flush()

    def signature(self) -> list[Any]:
        """Equal for chains that do the same."""
        return [[repr(step) if isinstance(step, T.Transform) else step for step in self.steps], self.rest, self.form]

    def finish(self, ours: torch.Tensor) -> Any:
        value = self.form.to_torchvision(ours)
        for step in self.rest:
            value = step(value)
        return value

    def _flush(self) -> None:
        self.steps += self._pending
        self._pending = []

    def _add(self, step: Any) -> str | None:
        """Returns why the step does not run natively."""
        if not callable(step) and not isinstance(step, T.Transform):
            raise ArgumentError(f"A step must be callable, not {step!r}.")
        if self.rest and isinstance(step, T.Transform):
            raise ArgumentError(
                f"{step!r} cannot follow {name_of(self.rest[0])}, whose result may be anything. "
                "Use torchvision's step there."
            )
        if self.rest:
            self.rest.append(step)
            return f"it follows {name_of(self.rest[0])}, whose result may be anything"
        if isinstance(step, T.Transform):
            self._add_ours(step)
            return None
        try:
            if self._translate(step):
                return None
            reason = _why_unknown(step)
        except (NotHonouredError, ArgumentError) as error:
            reason = (
                f"dlfeed's does not take {error}" if isinstance(error, NotHonouredError) else str(error).rstrip(".")
            )
        self._flush()
        # Steps between ours get NumPy arrays, which cannot be bfloat16.
        if _torchvision.keeps_the_kind(step) and self.form.dtype != torch.bfloat16:
            self.steps.append(_InPython(step, self.form))
        else:
            self.rest.append(step)
        return reason

    def _add_ours(self, step: T.Transform) -> None:
        self._flush()
        if isinstance(step, T.ToTensor) and step._dtype() == "uint8" and self.form.kind != "floats":
            self.form = Form("levels")
            return
        self.steps.append(step)
        if isinstance(step, T.ToTensor | T.Normalize) or (isinstance(step, T.Cast) and self.form.kind == "floats"):
            before = self.form.dtype if self.form.kind == "floats" else torch.float32
            self.form = dataclasses.replace(self.form, kind="floats", dtype=getattr(torch, step._dtype() or "", before))

    def _translate(self, step: Any) -> bool:
        name, kind = _torchvision.plain_name(step), self.form.kind
        if name in _torchvision.GEOMETRY:
            if kind == "floats" and not self._pending:
                raise NotHonouredError("floats that have been made already")
            self.steps.append(_torchvision.our_geometry(step, kind != "pillow", kind == "floats", self._is_normalized))
        elif name == "ToTensor" and kind == "pillow":
            self._to_floats(torch.get_default_dtype(), scales=True)
        elif name == "PILToTensor" and kind == "pillow":
            self.form = Form("levels")
        elif name == "ToImage":
            self.form = dataclasses.replace(self.form, kind="levels" if kind == "pillow" else kind, is_tv_image=True)
        elif name == "ToPureTensor":
            self.form = dataclasses.replace(self.form, is_tv_image=False)
        elif name in ("ToDtype", "ConvertImageDtype") and kind != "pillow":
            if step.dtype != self.form.dtype:
                self._to_floats(step.dtype, scales=name == "ConvertImageDtype" or step.scale)
        elif name == "Normalize" and kind == "floats":
            (self._pending or self.steps).append(T.Normalize(step.mean, step.std))
            self._is_normalized = True
        else:
            return name == "Identity"
        return True

    def _to_floats(self, dtype: Any, scales: bool) -> None:
        if dtype not in _FLOATS:
            raise NotHonouredError(f"dtype={dtype}")
        if self.form.kind == "floats":
            (self._pending or self.steps).append(T.Cast(dtype))
        else:
            self._pending += [T.ToTensor(dtype), *([] if scales else [T.Normalize(0, 1 / 255)])]
        self.form = dataclasses.replace(self.form, kind="floats", dtype=dtype)


def name_of(step: Any) -> str:
    return str(getattr(step, "__name__", type(step).__name__))


def _why_unknown(step: Any) -> str:
    if _torchvision.plain_name(step) is not None:
        return "dlfeed has no such step, for this kind of image"
    if _torchvision.is_torchvisions(step):
        return "it is a subclass of torchvision's step, or has been altered, so it may do anything"
    return "it is Python code"
