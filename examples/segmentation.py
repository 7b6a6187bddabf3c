"""An epoch of images and their masks, which pair by file name: python segmentation.py IMAGES MASKS"""

import sys

import numpy as np

import dlfeed
from dlfeed import transforms as T

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
IGNORED = 255


def main(images: str, masks: str) -> None:
    dataset = dlfeed.zip([dlfeed.open(images, ["image"]), dlfeed.open(masks, {"mask": "image"})], by="key")
    steps = [
        T.RandomResize(260, 1040),
        T.RandomCrop(480, pad_if_needed=True, fill={"mask": IGNORED}),
        T.RandomHorizontalFlip(),
        T.Normalize(MEAN, STD),  # Like the colour steps, it leaves a mask alone.
    ]
    loader = dlfeed.Loader(
        dataset, 16, shuffle=True, transforms={("image", "mask"): steps, "mask": [T.Cast("int64")]}, masks=["mask"]
    )
    for batch in loader:
        print(f"images {batch['image'].shape}, masks {batch['mask'].shape} of {np.unique(batch['mask']).tolist()}")


if __name__ == "__main__":
    main(*sys.argv[1:])
