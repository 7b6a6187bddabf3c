"""What each recipe is, in numbers that all contenders share."""

from typing import Any

from bench.shared.recipe import BATCH_SIZE, check_batch

NAMES = ("reference", "simclr", "segmentation")

# torchvision's for ResNet-50: crop, flip, TrivialAugmentWide with bilinear warps, Normalize, RandomErasing.
REFERENCE_SIZE = 176
ERASING_CHANCE = 0.1

# Two views, each: crop, flip, perhaps jitter, perhaps grey, perhaps blur, Normalize.
SIMCLR_SIZE = 224
JITTER, JITTER_CHANCE = (0.8, 0.8, 0.8, 0.2), 0.8
GREY_CHANCE = 0.2
BLUR_SIDE, BLUR_SIGMA, BLUR_CHANCE = 23, (0.1, 2.0), 0.5

# torchvision's for segmentation: RandomResize, RandomCrop that pads if needed, flip, Normalize. Masks stay uint8.
SHORTER_SIDES = (260, 1040)
SEGMENTATION_SIZE = 480
MASK_CLASSES = 21
IGNORED = 255


def check(recipe: str, images: Any, others: Any) -> None:
    """`others` are the labels, the second views or the masks."""
    import numpy as np  # The harness imports this module too, and has only the standard library.

    size = {"reference": REFERENCE_SIZE, "simclr": SIMCLR_SIZE, "segmentation": SEGMENTATION_SIZE}[recipe]
    check_batch(images, others if recipe == "reference" else range(BATCH_SIZE), size)
    if recipe == "simclr":
        check_batch(others, range(BATCH_SIZE), size)
        if np.array_equal(images, others):
            raise ValueError("the two views are the same")
    if recipe == "segmentation":
        masks = np.asarray(others)
        if masks.size != BATCH_SIZE * size * size or masks.dtype != np.uint8:
            raise ValueError(f"the masks are {masks.dtype} {masks.shape}")
        if strange := set(np.unique(masks).tolist()) - {*range(MASK_CLASSES), IGNORED}:
            raise ValueError(f"the masks have gained the values {sorted(strange)}")
