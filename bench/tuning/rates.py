"""The rate of a loader, as a trainer that takes no time sees it."""

import itertools
from typing import Any

import dlfeed
from bench.shared.recipe import BATCH_SIZE, MEAN, SIZE, STD
from bench.shared.serve import images_per_second
from dlfeed import transforms as T

RECIPE = {"image": [T.RandomResizedCrop(SIZE), T.RandomHorizontalFlip(), T.Normalize(MEAN, STD)]}
_SEEDS = itertools.count()


def rate_of(dataset: dlfeed.Dataset, seconds: float, **options: Any) -> float:
    options.setdefault("batch_size", BATCH_SIZE)
    # With the same order each time, a cache would hold just the samples that are timed.
    with dlfeed.Loader(dataset, shuffle=True, seed=next(_SEEDS), **options) as loader:
        endless = ((batch["image"], None) for _ in itertools.count() for batch in loader)
        for _ in range((options.get("prefetch") or 3) + 2):
            next(endless)
        return images_per_second(endless, seconds)
