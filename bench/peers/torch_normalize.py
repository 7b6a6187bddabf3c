"""ToTensor and Normalize in place, which is faster than torchvision's pair of steps."""

from typing import Any

import torch
from recipe import MEAN, STD

SCALE = 1 / (255 * torch.tensor(STD).view(3, 1, 1))
SHIFT = -(torch.tensor(MEAN) / torch.tensor(STD)).view(3, 1, 1)


def normalize_into(row: Any, image: Any) -> Any:
    """Takes one uint8 CHW image at a time, so that the three passes stay in the cache."""
    return row.copy_(image).mul_(SCALE).add_(SHIFT)
