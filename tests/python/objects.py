"""Small datasets with objects in them, for the tests of detection."""

import json

import numpy as np
from making import encode, folder_of, photo
from pycocotools import mask as rle

CATEGORIES = [{"id": 1, "name": "cat"}, {"id": 3, "name": "dög"}]
ALL_FIELDS = ["image", "boxes", "labels", "iscrowd", "image_id", "masks", "keypoints"]


def draw_segmentation(rng, width, height):
    """Polygons that may cross themselves and the image's edge, or run lengths in either form."""
    way = rng.integers(4)
    if way < 2:
        polygons = [rng.uniform(-0.2, 1.2, (rng.integers(3, 9), 2)) * (width, height) for _ in range(1 + way)]
        return [polygon.round(rng.integers(3)).ravel().tolist() for polygon in polygons]
    if way == 2:
        cuts = np.sort(rng.integers(0, width * height, 9))
        return {"counts": np.diff([0, *cuts, width * height]).tolist(), "size": [height, width]}
    coded = rle.encode(np.asfortranarray(rng.random((height, width)) < rng.random() ** 4, np.uint8))
    return {"size": coded["size"], "counts": coded["counts"].decode()}


def draw_object(rng, image):
    sides = np.array([image["width"], image["height"]])
    size = (sides * rng.uniform(0.2, 0.7, 2)).round(2)
    points = np.hstack([(sides * rng.random((3, 2))).round(), rng.integers(0, 3, (3, 1))])
    return {
        "image_id": image["id"],
        "category_id": int(rng.choice([1, 3])),
        "bbox": [*np.floor((sides - size) * rng.random(2)).tolist(), *size.tolist()],
        "iscrowd": int(rng.integers(2)),
        "segmentation": draw_segmentation(rng, *sides.tolist()),
        "keypoints": points.ravel().tolist(),
    }


def coco_contents(seed=0, count=8, least_objects=0):
    """Neither the images nor the annotations are in order."""
    rng = np.random.default_rng(seed)
    images = [
        {"id": 7 * number, "file_name": f"{number}.jpg", "width": 30 + 5 * number, "height": 60 - 3 * number}
        for number in rng.permutation(count).tolist()
    ]
    objects = [draw_object(rng, image) for image in images for _ in range(max(image["id"] % 5, least_objects))]
    annotations = [objects[place] | {"id": number} for number, place in enumerate(rng.permutation(len(objects)))]
    return {"info": {"year": 2017}, "images": images, "annotations": annotations, "categories": CATEGORIES}


def write_coco(folder, contents, **dump):
    images = coco_contents(count=16)["images"]
    folder_of(
        folder / "images", {each["file_name"]: encode(photo(each["width"], each["height"]), "JPEG") for each in images}
    )
    (folder / "instances.json").write_text(json.dumps(contents, **dump))
    return folder / "instances.json"
