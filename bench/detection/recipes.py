"""torchvision's two recipes, in numbers that all contenders share. Both end in Normalize."""

from typing import Any

from bench.shared.layout import DATA

ANNOTATIONS = DATA / "instances.json"
CONVERTED = DATA / "instances.lmdb"

# ssd: RandomPhotometricDistort, RandomZoomOut, RandomIoUCrop, a flip, and the Resize that torchvision has in the model.
# lsj, for large-scale jitter: ScaleJitter, a RandomCrop that pads if needed, and a flip.
SIZES = {"ssd": 300, "lsj": 1024}
BATCH_SIZES = {"ssd": 32, "lsj": 4}
FILL = (123, 117, 104)


def check(recipe: str, images: Any, boxes: Any) -> None:
    """`boxes` has an entry for each image."""
    import numpy as np  # The harness imports this module too, and has only the standard library.

    shape = (BATCH_SIZES[recipe], 3, SIZES[recipe], SIZES[recipe])
    stacked = np.stack([np.asarray(image) for image in images])
    if stacked.shape != shape or stacked.dtype != np.float32 or len(boxes) != shape[0]:
        raise ValueError(f"the images are {stacked.dtype} {stacked.shape}, with {len(boxes)} sets of boxes")
    if not -2.2 < stacked.min() < 0 < stacked.max() < 2.7:
        raise ValueError("the images seem not to be normalised")
