"""The type of an image at some point of a torchvision chain, and conversion between that and our arrays."""

import dataclasses
import importlib
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import torch

from .._roles import Roles
from ..errors import ArgumentError


def tv_tensors() -> Any:
    return importlib.import_module("torchvision.tv_tensors")


class KeyField(NamedTuple):
    """One field of a key of `transforms`. `is_chw` says that it is named in `channels_first`."""

    role: Literal["image", "mask", "box masks", "boxes", "keypoints", "per box"]
    is_chw: bool = False
    box_format: str = "xyxy"

    @classmethod
    def named(cls, name: str, roles: Roles, is_chw: bool) -> "KeyField":
        if name in roles["boxes"]:
            return cls("boxes", box_format=roles["boxes"][name])
        if name in roles["keypoints"]:
            return cls("keypoints")
        if name in roles["per_box"]:
            return cls("box masks" if name in roles["masks"] else "per box")
        return cls("mask" if name in roles["masks"] else "image", is_chw)


@dataclasses.dataclass(frozen=True)
class ImageType:
    """How torchvision would hold the images: as Pillow images, as uint8 tensors, or as tensors of any other dtype.

    Our own arrays of the first two kinds are HWC uint8, unless they are stored as CHW. `is_stored` says that no step
    has yet changed the values of such a CHW array. Annotations are `tv_tensors`, unless ToPureTensor has made them
    plain, as `has_pure_annotations` says.
    """

    kind: Literal["pillow", "uint8", "floats"] = "pillow"
    dtype: torch.dtype = torch.uint8
    is_tv_image: bool = False
    is_normalized: bool = False
    is_stored: bool = False
    has_pure_annotations: bool = False

    def type_of_image(self) -> Any:
        if self.kind == "pillow":
            return importlib.import_module("PIL.Image").Image
        return tv_tensors().Image if self.is_tv_image else torch.Tensor

    def all_to_torchvision(self, ours: Sequence[torch.Tensor], fields: Sequence[KeyField]) -> list[Any]:
        """The values of a key. Boxes and keypoints get the size of its first image."""
        values = [
            self.to_torchvision(value, field) if field.role in ("image", "mask") else value
            for value, field in zip(ours, fields, strict=True)
        ]
        image = next(
            (each for each, field in zip(values, fields, strict=True) if field.role in ("image", "mask")), None
        )
        if image is None or self.has_pure_annotations:
            return values
        canvas = tuple(image.shape[-2:]) if isinstance(image, torch.Tensor) else (image.height, image.width)
        return [_as_tv_tensor(value, field, canvas) for value, field in zip(values, fields, strict=True)]

    def to_torchvision(self, ours: torch.Tensor, field: KeyField) -> Any:
        if field.role == "mask":
            return tv_tensors().Mask(ours.permute(2, 0, 1) if ours.ndim == 3 and not field.is_chw else ours)
        if self.kind == "pillow" and not field.is_chw:
            levels = ours.squeeze(2) if ours.ndim == 3 else ours
            return importlib.import_module("PIL.Image").fromarray(levels.numpy())
        is_chw = self.kind == "floats" or field.is_chw
        tensor = ours if is_chw else torch.atleast_3d(ours).permute(2, 0, 1).contiguous()
        # Beside an image, v2's steps leave a plain tensor as it is.
        return tv_tensors().Image(tensor) if self.is_tv_image or self.kind == "pillow" else tensor

    def to_ours(self, theirs: Any, field: KeyField) -> Any:
        is_chw = theirs.ndim == 3 if field.role == "mask" else field.role == "image" and self.kind == "uint8"
        return theirs.permute(1, 2, 0) if is_chw and not field.is_chw else theirs


def _as_tv_tensor(value: Any, field: KeyField, canvas: tuple[int, ...]) -> Any:
    if field.role == "boxes":
        return tv_tensors().BoundingBoxes(value, format=field.box_format.upper(), canvas_size=canvas)
    if field.role == "box masks":
        return tv_tensors().Mask(value)
    # torchvision's keypoints have no visibility.
    if field.role == "keypoints" and value.shape[-1] == 2 and hasattr(tv_tensors(), "KeyPoints"):
        return tv_tensors().KeyPoints(value, canvas_size=canvas)
    return value


def check_can_follow(step: Any, values: Sequence[Any], fields: Sequence[KeyField]) -> None:
    """For one of torchvision's steps that runs in Python, which would leave a plain tensor where it is."""
    for value, field in zip(values, fields, strict=True):
        if field.role in ("boxes", "keypoints", "box masks") and type(value) is torch.Tensor:
            raise ArgumentError(
                f"{type(step).__name__} runs in Python, where {field.role} cannot follow it: torchvision takes no "
                "keypoints with a visibility, and nothing after ToPureTensor."
            )
