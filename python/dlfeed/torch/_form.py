"""What torchvision would have at some point of a chain, and how to make that of our arrays."""

import dataclasses
import importlib
from typing import Any, Literal, NamedTuple

import torch


def tv_tensors() -> Any:
    return importlib.import_module("torchvision.tv_tensors")


class Role(NamedTuple):
    """Of one field. `is_chw` says that it is in `channels_first`."""

    is_mask: bool
    is_chw: bool


@dataclasses.dataclass(frozen=True)
class Form:
    """Of the images: we have the first two kinds as HWC levels, unless they are stored as CHW. Masks are always tensors
    of their own class. `is_stored` says that the values are still those of a CHW array, whose kind is "floats" for any
    dtype but uint8."""

    kind: Literal["pillow", "levels", "floats"] = "pillow"
    dtype: torch.dtype = torch.uint8
    is_tv_image: bool = False
    is_normalized: bool = False
    is_stored: bool = False

    def type_of_image(self) -> Any:
        if self.kind == "pillow":
            return importlib.import_module("PIL.Image").Image
        return tv_tensors().Image if self.is_tv_image else torch.Tensor

    def to_torchvision(self, ours: torch.Tensor, role: Role) -> Any:
        if role.is_mask:
            return tv_tensors().Mask(ours.permute(2, 0, 1) if ours.ndim == 3 and not role.is_chw else ours)
        if self.kind == "pillow" and not role.is_chw:
            levels = ours.squeeze(2) if ours.ndim == 3 else ours
            return importlib.import_module("PIL.Image").fromarray(levels.numpy())
        is_chw = self.kind == "floats" or role.is_chw
        tensor = ours if is_chw else torch.atleast_3d(ours).permute(2, 0, 1).contiguous()
        # Beside an image, v2's steps leave a plain tensor as it is.
        return tv_tensors().Image(tensor) if self.is_tv_image or self.kind == "pillow" else tensor

    def to_ours(self, theirs: Any, role: Role) -> Any:
        is_chw = theirs.ndim == 3 if role.is_mask else self.kind == "levels"
        return theirs.permute(1, 2, 0) if is_chw and not role.is_chw else theirs
