"""What both contenders share where the samples are rows of numbers."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bench.shared.recipe import check_batch

ROWS_IN_BATCH = 1024


def check(first: Any, second: Any) -> None:
    """A batch is images and labels, or else indices and a dict of columns."""
    if not isinstance(second, Mapping):
        return check_batch(first, second)
    rows = np.column_stack(list(second.values()))
    if rows.shape != (ROWS_IN_BATCH, 32) or not np.array_equal(rows[:, 0], first):
        raise ValueError("the batch does not hold the rows that it names")
    return None
