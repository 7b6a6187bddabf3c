"""The sizes of the jobs, and what all contenders' batches must look like."""

from typing import Any

import numpy as np

WINDOW, TOKENS, WINDOWS_IN_BATCH = 2048, 500_000_000, 256
MIXTURE, ROWS_IN_BATCH = {"web": 0.8, "code": 0.2}, 64
VOLUMES, SIDE, CHUNK, PATCH, PATCHES_IN_BATCH = 32, 256, 32, 64, 8
EPISODE_FIELDS, HORIZON, STEPS_IN_BATCH = {"object": 14, "eef": 7, "joints": 9, "actions": 7}, 16, 256
GRAPHS, GRAPHS_IN_BATCH = 50_000, 128


def check(rows: Any, arrays: Any) -> None:
    """A batch is anything with a row for each sample, and a list of its arrays."""
    if len(rows) < PATCHES_IN_BATCH or not all(np.asarray(array).any() for array in arrays):
        raise ValueError("the batch is empty")
