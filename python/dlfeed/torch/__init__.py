"""A drop-in for PyTorch's DataLoader."""

from . import _versions as _versions  # First, so that its error comes before any that an old version would cause.
from ._accelerated import accelerate
from ._data_loader import DataLoader
from ._steps import StepReport

__all__ = ["DataLoader", "StepReport", "accelerate"]
