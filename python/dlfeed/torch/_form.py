"""What torchvision would have at some point of a chain, and how to make that of our arrays."""

import dataclasses
import importlib
from typing import Any, Literal

import torch


def tv_tensors() -> Any:
    return importlib.import_module("torchvision.tv_tensors")


@dataclasses.dataclass(frozen=True)
class Form:
    """Of the images: we have the first two kinds as HWC levels. Masks are always tensors of their own class."""

    kind: Literal["pillow", "levels", "floats"] = "pillow"
    dtype: torch.dtype = torch.uint8
    is_tv_image: bool = False
    is_normalized: bool = False

    def type_of_image(self) -> Any:
        if self.kind == "pillow":
            return importlib.import_module("PIL.Image").Image
        return tv_tensors().Image if self.is_tv_image else torch.Tensor

    def to_torchvision(self, ours: torch.Tensor, is_mask: bool) -> Any:
        if is_mask:
            return tv_tensors().Mask(ours.permute(2, 0, 1) if ours.ndim == 3 else ours)
        if self.kind == "pillow":
            levels = ours.squeeze(2) if ours.ndim == 3 else ours
            return importlib.import_module("PIL.Image").fromarray(levels.numpy())
        tensor = ours if self.kind == "floats" else torch.atleast_3d(ours).permute(2, 0, 1).contiguous()
        return tv_tensors().Image(tensor) if self.is_tv_image else tensor

    def to_ours(self, theirs: Any, is_mask: bool) -> Any:
        is_chw = theirs.ndim == 3 if is_mask else self.kind == "levels"
        return theirs.permute(1, 2, 0) if is_chw else theirs
