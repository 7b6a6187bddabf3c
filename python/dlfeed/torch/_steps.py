"""Turns a chain of torchvision's steps into ours, as far as that gives the same images."""

import copy
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from .. import _torchvision_steps
from .. import transforms as T
from .._loader import Key
from ..errors import ArgumentError
from ..transforms._containers import Container, Step, check_step, listed
from . import _equivalents, _torchvision
from ._image_type import ImageType, KeyField, check_can_follow, tv_tensors
from ._torchvision import UnsupportedError

_FLOATS = (torch.float32, torch.float16, torch.bfloat16)
# The pending step for arrays that are stored as floats. It changes no value, but lets geometry run natively.
_AS_TENSOR = T.ToTensor()


class StepReport(NamedTuple):
    """`field` is as in `transforms`, or None for a batch step. `reason` says why a step does not run natively."""

    field: str | Key | None
    step: Any
    native: bool
    reason: str | None = None


def call_on_all(step: Callable[..., Any], values: list[Any]) -> list[Any]:
    result = step(*values)
    return [result] if len(values) == 1 else list(result)


@dataclasses.dataclass(repr=False)
class _InPython:
    """One of torchvision's steps, between two of ours."""

    step: Any
    image_type: ImageType
    fields: tuple[KeyField, ...]

    def __call__(self, *arrays: Any) -> Any:
        given = self.image_type.all_to_torchvision([*map(torch.from_numpy, arrays)], self.fields)
        check_can_follow(self.step, given, self.fields)
        results = [*map(np.asarray, map(self.image_type.to_ours, call_on_all(self.step, given), self.fields))]
        return results[0] if len(arrays) == 1 else results

    def __repr__(self) -> str:
        return f"{id(self.step)} on {self.image_type}"


class Chain:
    """The steps of one key of `transforms`, divided between our loader and Python.

    The loader runs `steps`, which give images of `image_type`. Then either the `rest` run on Python objects, or each of
    `views` goes on from there. Conversion to floats waits in `_pending` while geometry goes ahead of it, so that both
    are done in one pass.
    """

    def __init__(
        self, key: Key, fields: tuple[KeyField, ...], given: Iterable[Any], image_type: ImageType | None = None
    ) -> None:
        self.key = key
        self.fields = fields
        self._has_masks = any(field.role in ("mask", "box masks") for field in fields)
        self.steps: list[Step] = []
        self.rest: list[Callable[..., Any]] = []
        self.views: list[Chain] = []
        self.image_type = image_type or ImageType()
        self.mask_dtype: torch.dtype | None = None
        self.reports: list[StepReport] = []
        self._pending: list[T.Transform] = (
            [_AS_TENSOR] if self.image_type.is_stored and self.image_type.kind == "floats" else []
        )
        for step in (remaining := iter(given)):
            self._report(step, self._add(step, remaining))
        self._flush()
        for view in self.views:
            self.reports += view.reports
            view.mask_dtype = view.mask_dtype or self.mask_dtype

    def signature(self) -> list[Any]:
        """Equal for chains that do the same."""
        steps = [repr(step) if isinstance(step, T.Transform) else step for step in self.steps]
        return [steps, self.rest, self.image_type, self.mask_dtype, [view.signature() for view in self.views]]

    def ends(self) -> "list[Chain]":
        return self.views or [self]

    def for_loader(self, as_chw: bool) -> list[Step]:
        """The steps for a Loader. With `as_chw`, a uint8 tensor ends as CHW, as torchvision's would."""
        if self.views:
            return [*self.steps, T.Views(*(view.for_loader(as_chw) for view in self.views))]
        return [*self.steps, *([T.ToTensor("uint8")] if as_chw and self.image_type.kind == "uint8" else [])]

    def finish(self, ours: list[torch.Tensor]) -> list[Any]:
        values = self.image_type.all_to_torchvision(ours, self.fields)
        for step in self.rest:
            if _torchvision_steps.moves_at_random(step):
                check_can_follow(step, values, self.fields)
            values = call_on_all(step, values)
        return values

    def _report(self, step: Any, reason: str | None) -> None:
        self.reports.append(StepReport(self.key[0] if len(self.key) == 1 else self.key, step, reason is None, reason))

    def _flush(self) -> None:
        if not self.image_type.is_stored:
            self.steps += self._pending
            self._pending = []

    def _add(self, step: Any, remaining: Iterator[Any]) -> str | None:
        """Returns why the step does not run natively."""
        check_step(step)
        if self.rest and isinstance(step, T.Transform):
            raise ArgumentError(
                f"{step!r} cannot follow {name_of(self.rest[0])}, whose result may be anything. "
                "Use torchvision's step there."
            )
        if self.rest:
            self.rest.append(self._fit_for_python(step))
            return f"it follows {name_of(self.rest[0])}, whose result may be anything"
        if isinstance(step, T.Transform):
            self._add_ours(step, remaining)
            return None
        try:
            if self._translate(step):
                return None
            reason = _why_unknown(step)
        except (UnsupportedError, ArgumentError) as error:
            reason = why_unsupported(error)
        self._flush()
        # Steps between ours get NumPy arrays, which cannot be bfloat16.
        if _equivalents.keeps_the_kind(step) and self.image_type.dtype != torch.bfloat16:
            self.steps.append(_InPython(self._fit_for_python(step), self.image_type, self.fields))
        else:
            self.rest.append(self._fit_for_python(step))
        return reason

    def _fit_for_python(self, step: Any) -> Any:
        if len(self.key) > 1 and _torchvision.plain_name(step) and not _torchvision.is_v2(step):
            raise ArgumentError(f"{name_of(step)} runs in Python here, where it cannot take {self.key}. Use v2's.")
        return step

    def _add_ours(self, step: T.Transform, remaining: Iterator[Any]) -> None:
        self._flush()
        if isinstance(step, T.Views):
            after = list(remaining)
            self.views = [
                Chain(self.key, self.fields, _torchvision.flatten([view, after]), self.image_type)
                for view in step.transforms
            ]
        elif isinstance(step, Container):
            self.steps.append(self._with_our_steps(step))
        elif isinstance(step, T.ToTensor) and step._dtype() == "uint8" and self.image_type.kind != "floats":
            self.image_type = dataclasses.replace(self.image_type, kind="uint8", is_tv_image=False)
        else:
            self.steps.append(step)
            if isinstance(step, T.ToTensor | T.Normalize) or (
                isinstance(step, T.Cast) and self.image_type.kind == "floats"
            ):
                before = self.image_type.dtype if self.image_type.kind == "floats" else torch.float32
                dtype = getattr(torch, step._dtype() or "", before)
                self.image_type = dataclasses.replace(self.image_type, kind="floats", dtype=dtype, is_stored=False)
                self._pending = []

    def _with_our_steps(self, container: Container) -> Container:
        ours = copy.copy(container)
        ours.transforms = []
        for each in listed(container.transforms):
            steps = list(_torchvision.flatten(each))
            if not any(map(_torchvision.involves_torchvision, steps)):
                ours.transforms.append(each)
                continue
            inner = Chain(self.key, self.fields, steps, self.image_type)
            if (
                inner.rest
                or inner.views
                or inner.image_type != self.image_type
                or (inner.mask_dtype and self._has_masks)
            ):
                raise ArgumentError(f"{name_of(container)} cannot hold {each!r}, which may give another kind of image.")
            ours.transforms.append(inner.steps)
            self.reports += inner.reports
        return ours

    def _translate(self, step: Any) -> bool:
        name, kind = _torchvision.plain_name(step), self.image_type.kind
        if _equivalents.has_equivalent(step):
            self._add_equivalent(step)
        elif self.image_type.is_stored and self.image_type.dtype not in (torch.uint8, torch.float32):
            return False  # We would scale them by other rules than torchvision.
        elif name == "ToTensor" and (kind == "pillow" or self.image_type.is_stored):
            self._to_floats(torch.get_default_dtype(), scales=True)
        elif name == "PILToTensor" and kind == "pillow":
            self.image_type = ImageType("uint8")
        elif name == "ToImage":
            self.image_type = dataclasses.replace(
                self.image_type, kind="uint8" if kind == "pillow" else kind, is_tv_image=True
            )
        elif name == "ToPureTensor":
            self.image_type = dataclasses.replace(self.image_type, is_tv_image=False, has_pure_annotations=True)
        elif name == "ConvertBoundingBoxFormat":
            wanted = str(getattr(step.format, "value", step.format)).lower()
            return all(field.box_format == wanted for field in self.fields if field.role == "boxes")
        elif name in ("ToDtype", "ConvertImageDtype") and kind != "pillow":
            self._to_dtype(step.dtype, scales=name == "ConvertImageDtype" or step.scale)
        elif name == "Normalize" and kind == "floats":
            (self._pending or self.steps).append(T.Normalize(step.mean, step.std))
            self.image_type = dataclasses.replace(self.image_type, is_normalized=True, is_stored=False)
        else:
            return name == "Identity"
        return True

    def _add_equivalent(self, step: Any) -> None:
        if self.image_type.has_pure_annotations and any(field.role not in ("image", "mask") for field in self.fields):
            raise UnsupportedError("annotations after ToPureTensor")
        ours = _equivalents.equivalent(step, self.image_type)
        needs_boxes = any(map(_equivalents.needs_boxes, _equivalents.leaves(step)))
        if needs_boxes and [field.role for field in self.fields].count("boxes") != 1:
            raise UnsupportedError("a key without one field of boxes")
        if isinstance(ours, T.SanitizeBoundingBoxes | T.ClampBoundingBoxes):  # They leave the image as it is.
            return self.steps.append(ours)
        erases = [_torchvision.plain_name(leaf) == "RandomErasing" for leaf in _equivalents.leaves(step)]
        if all(erases):
            self._flush()
        elif self.image_type.kind == "floats" and (any(erases) or not self._pending):
            raise UnsupportedError("floats that have been made already")
        self.steps.append(ours)

    def _to_dtype(self, dtype: Any, scales: bool) -> None:
        by_type = dtype if isinstance(dtype, Mapping) else {self.image_type.type_of_image(): dtype}
        of_images = by_type.get(self.image_type.type_of_image(), by_type.get("others"))
        if of_images not in (None, self.image_type.dtype):
            self._to_floats(of_images, scales)
        self.mask_dtype = by_type.get(tv_tensors().Mask, by_type.get("others")) or self.mask_dtype

    def _to_floats(self, dtype: Any, scales: bool) -> None:
        if dtype not in _FLOATS:
            raise UnsupportedError(f"dtype={dtype}")
        if self.image_type.kind == "floats":
            (self._pending or self.steps).append(T.Normalize(0, 1, dtype=dtype) if self._has_masks else T.Cast(dtype))
        else:
            self._pending += [T.ToTensor(dtype), *([] if scales else [T.Normalize(0, 1 / 255)])]
        self.image_type = dataclasses.replace(self.image_type, kind="floats", dtype=dtype, is_stored=False)


def name_of(step: Any) -> str:
    return str(getattr(step, "__name__", type(step).__name__))


def why_unsupported(error: Exception) -> str:
    return f"dlfeed's does not take {error}" if isinstance(error, UnsupportedError) else str(error).rstrip(".")


def _why_unknown(step: Any) -> str:
    if _torchvision.plain_name(step) is not None:
        return "dlfeed has no such step, for this kind of image"
    if _torchvision.is_torchvisions(step):
        return "it is a subclass of torchvision's step, or has been altered, so it may do anything"
    return "it is Python code"
