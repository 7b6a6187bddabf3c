"""An epoch of torchvision's recipe for ResNet-50, with MixUp and CutMix: python reference_recipe.py DATASET"""

import sys

import dlfeed
from dlfeed import transforms as T

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def main(path: str) -> None:
    steps = [
        T.RandomResizedCrop(176),
        T.RandomHorizontalFlip(),
        T.TrivialAugmentWide(interpolation="bilinear"),
        T.Normalize(MEAN, STD),
        T.RandomErasing(0.1),
    ]
    mix = T.RandomChoice([T.MixUp(alpha=0.2), T.CutMix(alpha=1.0)])
    for batch in dlfeed.Loader(dlfeed.open(path), 64, shuffle=True, transforms={"image": steps}, batch_transforms=mix):
        # A label has a share for each class. PyTorch's cross_entropy takes that in place of a class's number.
        images, labels = batch["image"], batch["label"]
        print(f"images {images.shape}, labels {labels.shape} that sum to {labels.sum():.0f}")


if __name__ == "__main__":
    main(sys.argv[1])
