"""The exact path: the user's own dataset, with the batches that PyTorch's loader would give, bit for bit.

PyTorch's loader does start and seed the workers, and hands out their work; `Workers` gives it a `Fetcher` in place of
the dataset, and `Tasks` in place of the sampler. The fetcher defers the images, collates into shared memory and sends
the batch through a channel. `ExactEngine` adds what PyTorch's loader lacks: a `Position` that can be saved, and stats.
"""

from .engine import ExactEngine
from .fetcher import ExactOptions

__all__ = ["ExactEngine", "ExactOptions"]
