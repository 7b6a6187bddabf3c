"""An epoch of SimCLR's two views, and one of DINO's ten: python self_supervised.py DATASET"""

import sys

import dlfeed
from dlfeed import transforms as T

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def view(size: int, scale: tuple[float, float], jitter: T.ColorJitter, blur_chance: float) -> T.Compose:
    return T.Compose(
        [
            T.RandomResizedCrop(size, scale, interpolation="bicubic"),
            T.RandomHorizontalFlip(),
            T.RandomApply([jitter], 0.8),
            T.RandomGrayscale(0.2),
            T.RandomApply([T.GaussianBlur(23)], blur_chance),
        ]
    )


def simclr() -> T.Views:
    steps = view(224, (0.08, 1), T.ColorJitter(0.8, 0.8, 0.8, 0.2), blur_chance=0.5)
    return T.Views(steps, steps)


def dino() -> T.Views:
    jitter = T.ColorJitter(0.4, 0.4, 0.2, 0.1)
    first = view(224, (0.4, 1), jitter, blur_chance=1)
    second = [view(224, (0.4, 1), jitter, blur_chance=0.1), T.RandomSolarize(128, 0.2)]
    return T.Views(first, second, *[view(96, (0.05, 0.4), jitter, blur_chance=0.5)] * 8)


def main(path: str) -> None:
    dataset = dlfeed.open(path, ["image"])
    for views in (simclr(), dino()):
        # Steps after Views run on each view.
        for batch in dlfeed.Loader(dataset, 64, shuffle=True, transforms={"image": [views, T.Normalize(MEAN, STD)]}):
            print(f"{len(batch['image'])} views, from {batch['image'][0].shape} to {batch['image'][-1].shape}")


if __name__ == "__main__":
    main(sys.argv[1])
