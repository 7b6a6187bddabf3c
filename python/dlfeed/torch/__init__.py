"""A drop-in for PyTorch's DataLoader."""

from ._data_loader import DataLoader
from ._steps import StepReport

__all__ = ["DataLoader", "StepReport"]
