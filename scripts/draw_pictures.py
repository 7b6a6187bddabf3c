"""Draws JPEGs of shapes, in a folder for each kind of shape: draw_pictures.py FOLDER"""

import random
import sys
from pathlib import Path

from PIL import Image, ImageDraw

CORNERS = {"triangles": 3, "squares": 4, "hexagons": 6, "discs": 60}
PICTURES_OF_EACH = 128


def draw(corners: int, rng: random.Random) -> Image.Image:
    width, height = rng.randint(350, 500), rng.randint(300, 450)
    picture = Image.frombytes("RGB", (8, 8), rng.randbytes(192)).resize((width, height))
    for _ in range(40):
        circle = (rng.randrange(width), rng.randrange(height), rng.randint(8, 60))
        ImageDraw.Draw(picture).regular_polygon(circle, corners, rng.randrange(360), tuple(rng.randbytes(3)))
    return picture


def main(root: Path) -> None:
    rng = random.Random(0)
    for name, corners in CORNERS.items():
        (root / name).mkdir(parents=True, exist_ok=True)
        for number in range(PICTURES_OF_EACH):
            draw(corners, rng).save(root / name / f"{number:03}.jpg", quality=90)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
