"""Makes photos of another kind from a folder of class folders, for `run.sh`.

usage: python -m bench.loaders.other_photos small|large FOLDER DESTINATION

`small` stores each photo as 4:2:0 at quality 75. `large` lays them side by side, into 32 mosaics of 12 megapixels,
which it stores as cameras do: 4:2:0 at quality 92.
"""

import random
import sys
from pathlib import Path

from PIL import Image

from bench.shared.samples import list_samples

LARGE_SIZE = (4000, 3000)
TILE_SIZE = (400, 300)


def mosaic(paths: list[Path], seed: int) -> Image.Image:
    whole, rng = Image.new("RGB", LARGE_SIZE), random.Random(seed)
    for top in range(0, LARGE_SIZE[1], TILE_SIZE[1]):
        for left in range(0, LARGE_SIZE[0], TILE_SIZE[0]):
            whole.paste(Image.open(rng.choice(paths)).convert("RGB").resize(TILE_SIZE), (left, top))
    return whole


def main(kind: str, folder: Path, destination: Path) -> None:
    paths = [path for path, _ in list_samples(folder)]
    for index in range(len(paths) if kind == "small" else 32):
        image = Image.open(paths[index]).convert("RGB") if kind == "small" else mosaic(paths, index)
        path = destination / str(index % 2) / f"{index}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        image.save(path, quality=75 if kind == "small" else 92, subsampling="4:2:0")


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in ("small", "large"):
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
