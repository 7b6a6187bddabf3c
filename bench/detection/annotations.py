"""Draws objects at random, and writes them as COCO's JSON."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

# The means of COCO's training annotations.
OBJECTS_IN_IMAGE = 7.3
VERTICES = 28
CATEGORIES = 80


def objects_in(image: dict[str, Any], rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    sides = np.array([image["width"], image["height"]])
    for _ in range(1 + rng.poisson(OBJECTS_IN_IMAGE - 1)):
        size = np.maximum(sides * rng.uniform(0.15, 0.9, 2) ** 2, 2)
        corner = (sides - size) * rng.random(2)
        yield {
            "segmentation": [(corner + size * rng.random((VERTICES, 2))).round(2).ravel().tolist()],
            "area": size.prod() / 2,
            "iscrowd": 0,
            "image_id": image["id"],
            "bbox": [*corner.round(2), *size.round(2)],
            "category_id": int(rng.integers(1, CATEGORIES + 1)),
        }


def write_annotations(path: Path, files: Iterable[tuple[str, int, int]]) -> None:
    """`files` has each image's name, width and height."""
    rng = np.random.default_rng(0)
    images = [
        {"file_name": name, "height": height, "width": width, "id": number}
        for number, (name, width, height) in enumerate(files)
    ]
    categories = [{"id": number, "name": f"class {number}"} for number in range(1, CATEGORIES + 1)]
    partial = path.with_suffix(".partial")
    with partial.open("w") as file:
        file.write(f'{{"images": {json.dumps(images)}, "categories": {json.dumps(categories)}, "annotations": [')
        for number, each in enumerate(each for image in images for each in objects_in(image, rng)):
            file.write(("," if number else "") + json.dumps(each | {"id": number}, separators=(", ", ": ")))
        file.write("]}")
    partial.rename(path)
