"""A fast data loader for training neural networks."""

import importlib
from types import ModuleType

from . import _core, transforms
from ._callables import rng
from ._convert import Conversion, convert
from ._dataset import Dataset, Field, concat
from ._dataset import zip as zip
from ._loader import Loader
from ._open import open as open
from ._samplers import (
    BatchSampler,
    BlockSampler,
    BucketSampler,
    DistributedRandomSampler,
    DistributedSampler,
    MixtureSampler,
    RankSampler,
    WeightedSampler,
)
from ._sequences import pack, windows
from ._tables import from_table
from ._tune import TuneResult, tune
from ._writer import Writer
from .errors import ArgumentError, Error, IoError, SampleError, Skip
from .errors import IndexError as IndexError
from .errors import TimeoutError as TimeoutError
from .errors import Warning as Warning

__version__ = _core.version()

# Names that would hide Python's own are left out.
__all__ = [
    "ArgumentError",
    "BatchSampler",
    "BlockSampler",
    "BucketSampler",
    "Conversion",
    "Dataset",
    "DistributedRandomSampler",
    "DistributedSampler",
    "Error",
    "Field",
    "IoError",
    "Loader",
    "MixtureSampler",
    "RankSampler",
    "SampleError",
    "Skip",
    "TuneResult",
    "WeightedSampler",
    "Writer",
    "components",
    "concat",
    "convert",
    "from_table",
    "pack",
    "rng",
    "transforms",
    "tune",
    "windows",
]


def components() -> dict[str, bool]:
    """Each format, codec and store that a build may leave out, and whether this one has it."""
    return dict(_core.components())


def __getattr__(name: str) -> ModuleType:
    """`dlfeed.torch` is imported at its first use, because it imports PyTorch."""
    if name != "torch":
        raise AttributeError(f"module 'dlfeed' has no attribute {name!r}")
    return importlib.import_module("dlfeed.torch")
