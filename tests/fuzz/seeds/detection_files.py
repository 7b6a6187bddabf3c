"""Annotations of `a.pgm`, which has 4 by 3 pixels."""

import json
from collections.abc import Iterator


def coco() -> Iterator[bytes]:
    shapes = [[[0, 0, 3.5, 0.2, 2, 3]], {"size": [3, 4], "counts": [2, 5, 5]}, {"size": [3, 4], "counts": "252N"}]
    for shape in shapes:
        annotation = {"image_id": 1, "category_id": 2, "bbox": [0, 0.5, 2, 2], "iscrowd": 0, "segmentation": shape}
        contents = {
            "images": [{"id": 1, "file_name": "a.pgm", "width": 4, "height": 3}],
            "annotations": [annotation | {"keypoints": [1, 2, 2]}],
            "categories": [{"id": 2, "name": "a"}],
        }
        yield json.dumps(contents, separators=(",", ":")).encode() + b"<|>\nimage\nboxes\nmasks\nkeypoints"


def yolo() -> Iterator[bytes]:
    yield b"0 0.5 0.5 0.25 1\r\n\n3 .1 2e-1 0.1 0.1"
    yield b"1 0 0 1 0.1 0.5 1\n2 0.5 0.5 0.2 0.2<|>segment\nboxes\nmasks"
    yield b"1 0.5 0.5 0.2 0.2 0.4 0.4 2<|>pose\nkeypoints"
