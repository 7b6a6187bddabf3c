"""The recipes in DALI, with every operator on the CPU."""

import functools
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from nvidia.dali import fn, pipeline_def

from bench.detection import recipes
from bench.loaders.augmented.with_dali import NORMALIZE, between
from bench.shared.layout import IMAGES
from bench.shared.serve import Batches, serve


def read_sample() -> tuple[Any, Any, Any]:
    files, boxes, labels = fn.readers.coco(
        file_root=str(IMAGES),
        annotations_file=str(recipes.ANNOTATIONS),
        ratio=True,
        ltrb=True,
        shuffle_after_epoch=True,
    )
    return fn.decoders.image(files), boxes, labels


def ssd() -> tuple[Any, Any]:
    """The zoom and the crop are one slice, and the colours change after the resize, by one matrix."""
    images, boxes, labels = read_sample()
    zoom, x, y = 1 + fn.random.coin_flip() * between(0, 3), between(0, 1), between(0, 1)
    boxes = fn.bbox_paste(boxes, ltrb=True, ratio=zoom, paste_x=x, paste_y=y)
    corner, shape, boxes, _ = fn.random_bbox_crop(
        boxes,
        labels,
        aspect_ratio=[0.5, 2],
        thresholds=[0, 0.1, 0.3, 0.5, 0.7, 0.9],
        scaling=[0.3, 1],
        bbox_layout="xyXY",
        num_attempts=40,
    )
    corner = corner * zoom - fn.stack(x, y) * (zoom - 1)
    images = fn.slice(images, corner, shape * zoom, out_of_bounds_policy="pad", fill_values=recipes.FILL)
    images = fn.resize(images, size=[recipes.SIZES["ssd"]] * 2)
    factors = {"brightness": between(0.875, 1.125), "contrast": between(0.5, 1.5), "saturation": between(0.5, 1.5)}
    images, mirror = fn.color_twist(images, hue=between(-18, 18), **factors), fn.random.coin_flip()
    return fn.crop_mirror_normalize(images, mirror=mirror, **NORMALIZE), fn.bb_flip(boxes, ltrb=True, horizontal=mirror)


def lsj() -> tuple[Any, Any]:
    """Its boxes follow only the flip."""
    images, boxes, _ = read_sample()
    size, mirror = recipes.SIZES["lsj"], fn.random.coin_flip()
    images = fn.resize(images, resize_longer=size * between(0.1, 2))
    window = {
        "crop": [size] * 2,
        "crop_pos_x": between(0, 1),
        "crop_pos_y": between(0, 1),
        "out_of_bounds_policy": "pad",
    }
    return fn.crop_mirror_normalize(images, mirror=mirror, **window, **NORMALIZE), fn.bb_flip(
        boxes, ltrb=True, horizontal=mirror
    )


def load(_: Path, workers: int, recipe: str, extra_workers: int, dynamic_executor: bool) -> Batches:
    define = pipeline_def(ssd if recipe == "ssd" else lsj)
    rows, threads = recipes.BATCH_SIZES[recipe], workers + extra_workers
    pipeline = define(batch_size=rows, num_threads=threads, device_id=None, seed=0, exec_dynamic=dynamic_executor)
    pipeline.build()
    while True:
        images, boxes = pipeline.run()
        yield np.asarray(images.as_tensor()), boxes  # The array is a view.


if __name__ == "__main__":
    serve(load, functools.partial(recipes.check, json.loads(sys.argv[-1])["recipe"]))
