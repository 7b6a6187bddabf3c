"""The type of an image at some point of a torchvision chain, and conversion between that and our arrays."""

import dataclasses
import importlib
from typing import Any, Literal, NamedTuple

import torch


def tv_tensors() -> Any:
    return importlib.import_module("torchvision.tv_tensors")


class KeyField(NamedTuple):
    """One field of a key of `transforms`. `is_chw` says that it is named in `channels_first`."""

    role: Literal["image", "mask"]
    is_chw: bool


@dataclasses.dataclass(frozen=True)
class ImageType:
    """How torchvision would hold the images: as Pillow images, as uint8 tensors, or as tensors of any other dtype.

    Our own arrays of the first two kinds are HWC uint8, unless they are stored as CHW. `is_stored` says that no step
    has yet changed the values of such a CHW array. Masks are always `tv_tensors.Mask`.
    """

    kind: Literal["pillow", "uint8", "floats"] = "pillow"
    dtype: torch.dtype = torch.uint8
    is_tv_image: bool = False
    is_normalized: bool = False
    is_stored: bool = False

    def type_of_image(self) -> Any:
        if self.kind == "pillow":
            return importlib.import_module("PIL.Image").Image
        return tv_tensors().Image if self.is_tv_image else torch.Tensor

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
        is_chw = theirs.ndim == 3 if field.role == "mask" else self.kind == "uint8"
        return theirs.permute(1, 2, 0) if is_chw and not field.is_chw else theirs
