"""The recipe's steps in PyTorch, at their fastest."""

from typing import Any

import torch
from torchvision.transforms import v2

from bench.shared.recipe import MEAN, SIZE, STD

PILLOW_STEPS = v2.Compose([v2.RandomResizedCrop(SIZE), v2.RandomHorizontalFlip(), v2.PILToTensor()])
SCALE = 1 / (255 * torch.tensor(STD).view(3, 1, 1))
SHIFT = -(torch.tensor(MEAN) / torch.tensor(STD)).view(3, 1, 1)


def normalize_into(row: Any, image: Any) -> Any:
    """ToTensor and Normalize in place, on one uint8 CHW image, so that the three passes stay in the cache."""
    return row.copy_(image).mul_(SCALE).add_(SHIFT)
