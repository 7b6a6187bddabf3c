"""Two epochs of the usual training recipe: python train.py DATASET"""

import sys

import dlfeed
from dlfeed import transforms as T

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def main(path: str) -> None:
    steps = [T.RandomResizedCrop(224), T.RandomHorizontalFlip(), T.Normalize(MEAN, STD)]
    with dlfeed.Loader(dlfeed.open(path), batch_size=64, shuffle=True, transforms={"image": steps}) as loader:
        for epoch in range(2):
            shapes = []
            for batch in loader:
                # Your training step goes here. torch.from_numpy(batch["image"]) makes no copy.
                shapes.append(batch["image"].shape)
            print(f"epoch {epoch}: {len(shapes)} batches, the first of shape {shapes[0]}")
        print(f"{loader.stats()['samples_per_second']:.0f} images/s")


if __name__ == "__main__":
    main(sys.argv[1])
