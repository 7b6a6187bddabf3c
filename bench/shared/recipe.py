"""The work that every contender does: shuffle, RandomResizedCrop, RandomHorizontalFlip, Normalize to float32 NCHW."""

from typing import Any

BATCH_SIZE = 64
SIZE = 224
MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)


def check_batch(images: Any, labels: Any, size: int = SIZE) -> None:
    """Raises ValueError unless these arrays or tensors could be a batch of the recipe."""
    import numpy as np  # The harness imports this module too, and has only the standard library.

    images, shape = np.asarray(images), (BATCH_SIZE, 3, size, size)
    if images.shape != shape or images.dtype != np.float32:
        raise ValueError(f"the images are {images.dtype} {images.shape}, not float32 {shape}")
    if np.asarray(labels).size != BATCH_SIZE:
        raise ValueError(f"there are {np.asarray(labels).size} labels for {BATCH_SIZE} images")

    levels = (images * np.reshape(STD, (3, 1, 1)) + np.reshape(MEAN, (3, 1, 1))) * 255
    if not (levels.min() > -0.5 and levels.max() < 255.5):
        raise ValueError(f"undoing Normalize gives levels from {levels.min():.1f} to {levels.max():.1f}, not 0 to 255")
    if images.min() >= 0 and images.max() <= 1:
        raise ValueError("every value lies between 0 and 1, so the images seem not to be normalised")
    blank = int((np.ptp(images, axis=(2, 3)).max(axis=1) == 0).sum())
    if blank > BATCH_SIZE // 4:
        raise ValueError(f"{blank} of {BATCH_SIZE} images are blank")
