"""Finds the sample that takes the row of one that raised, by the rules of the native path."""

import dataclasses
import numbers
import random
from collections.abc import Callable, Collection
from typing import Any

import torch

from ...errors import Error, Skip

_MOST_BAD_IN_A_ROW = 100
_MOST_REJECTED_IN_A_ROW = 10_000
# A batch may hold all of a small dataset.
_MOST_DRAWS = 32


@dataclasses.dataclass
class Row:
    """`seed` is that of `per_sample_seeds`, and `key` seeds the draws of this row's stand-ins."""

    index: int
    seed: int | None
    key: int
    indices_of_batch: Any


def may_replace(error: Exception, index: Any, on_error: str) -> bool:
    is_allowed = isinstance(error, Skip) or (on_error != "raise" and not isinstance(error, MemoryError))
    return is_allowed and isinstance(index, numbers.Integral | torch.Tensor)


def stand_in(
    error: Exception, row: Row, read: Callable[[int, int | None], Any], size: int, on_error: str
) -> tuple[Any, str | None]:
    """The sample, and a warning about the first bad one on the way to it, if there was any."""
    rng, index, seed = random.Random(row.key), row.index, row.seed
    in_batch = set(map(int, row.indices_of_batch)) if isinstance(row.indices_of_batch, Collection) else set()
    problem, bad, rejected = None, 0, 0
    while True:
        if isinstance(error, Skip):
            rejected += 1
        else:
            problem, bad = problem or f"sample {index}: {type(error).__name__}: {error}", bad + 1
        if rejected == _MOST_REJECTED_IN_A_ROW:
            raise Error(
                f"{rejected} samples in a row were rejected with Skip. For so few, take a subset of the dataset."
            )
        if bad == _MOST_BAD_IN_A_ROW or (bad == size and on_error == "skip" and not rejected):
            what = f'{bad} samples in a row raised, which on_error="{on_error}" does not pass over.'
            raise Error(f"{what} The first was {problem}")

        if on_error == "skip" and not isinstance(error, Skip):
            index = (index + 1) % size
        else:
            draws = (rng.randrange(size) for _ in range(_MOST_DRAWS))
            index = next((each for each in draws if each not in in_batch), rng.randrange(size))
            # With the old seed, a dataset that rejects by chance would reject every stand-in.
            seed = None if seed is None else rng.getrandbits(64)
        try:
            return read(index, seed), problem and f"Skipped {problem}"
        except Exception as later:
            if not may_replace(later, index, on_error):
                raise
            error = later
