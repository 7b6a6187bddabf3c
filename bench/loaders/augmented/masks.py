"""Draws a grey PNG mask for each of the benchmark's photos, and lists the pairs in a manifest."""

import numpy as np
from PIL import Image

from bench.loaders.augmented.recipes import IGNORED, MASK_CLASSES
from bench.shared.layout import IMAGES, MANIFEST, MASKS


def draw_mask(size: tuple[int, int], seed: int) -> Image.Image:
    """Blobs of a few classes with an ignored rim, which compress to about 4 kB as those of Pascal VOC do."""
    rng = np.random.default_rng(seed)
    heights = np.asarray(Image.fromarray(rng.integers(0, 256, (3, 4), np.uint8)).resize(size, Image.Resampling.BICUBIC))
    classes = np.repeat(np.array([0, *rng.integers(1, MASK_CLASSES, 3)], np.uint8), 64)
    classes[64:68] = IGNORED
    return Image.fromarray(classes[heights])


def main() -> None:
    lines = ["image,mask"]
    for number, photo in enumerate(sorted(IMAGES.glob("*/*.jpg"))):
        mask = MASKS / photo.relative_to(IMAGES).with_suffix(".png")
        mask.parent.mkdir(parents=True, exist_ok=True)
        with Image.open(photo) as image:
            draw_mask(image.size, number).save(mask)
        lines.append(f"{photo.relative_to(MANIFEST.parent)},{mask.relative_to(MANIFEST.parent)}")
    MANIFEST.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
