"""The recipes in DALI, with every operator on the CPU."""

from pathlib import Path
from typing import Any

import numpy as np
from nvidia.dali import fn, math, pipeline_def, types
from nvidia.dali.auto_aug import trivial_augment

from bench.loaders.augmented import recipes
from bench.loaders.augmented.serve import serve_recipe
from bench.shared.layout import IMAGES, MASKS
from bench.shared.recipe import BATCH_SIZE, MEAN, STD
from bench.shared.serve import Batches

CROP = {"random_area": [0.08, 1.0], "random_aspect_ratio": [3 / 4, 4 / 3]}
NORMALIZE = {"mean": [255 * mean for mean in MEAN], "std": [255 * std for std in STD], "output_layout": "CHW"}


def between(lowest: float, highest: float, shape: list[int] | None = None) -> Any:
    return fn.random.uniform(range=[lowest, highest], shape=shape)


def happens(chance: float) -> Any:
    return fn.random.coin_flip(probability=chance, dtype=types.BOOL)


def reference() -> tuple[Any, Any]:
    files, labels = fn.readers.file(file_root=str(IMAGES), shuffle_after_epoch=True)
    size = recipes.REFERENCE_SIZE
    images = fn.resize(fn.decoders.image_random_crop(files, **CROP), size=[size, size])
    images = trivial_augment.trivial_augment_wide(images, fill_value=0, interp_type=types.INTERP_LINEAR)
    if happens(recipes.ERASING_CHANCE):
        sides = between(0.15, 0.55, [2])
        corner = between(0, 1, [2]) * (1 - sides)
        images = fn.erase(images, anchor=corner, shape=sides, normalized=True, fill_value=NORMALIZE["mean"])
    return fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), **NORMALIZE), labels


def view_of(whole: Any) -> Any:
    images = fn.random_resized_crop(whole, size=recipes.SIMCLR_SIZE, **CROP)
    if happens(recipes.JITTER_CHANCE):
        brightness, contrast, saturation = [between(1 - reach, 1 + reach) for reach in recipes.JITTER[:3]]
        hue = between(-360 * recipes.JITTER[3], 360 * recipes.JITTER[3])
        images = fn.color_twist(images, brightness=brightness, contrast=contrast, saturation=saturation, hue=hue)
    if happens(recipes.GREY_CHANCE):
        images = fn.saturation(images, saturation=0)
    if happens(recipes.BLUR_CHANCE):
        # DALI's own choice of window, three sigmas to each side, is the faster.
        images = fn.gaussian_blur(images, sigma=between(*recipes.BLUR_SIGMA))
    return fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), **NORMALIZE)


def simclr() -> tuple[Any, Any]:
    whole = fn.decoders.image(fn.readers.file(file_root=str(IMAGES), shuffle_after_epoch=True)[0])
    return view_of(whole), view_of(whole)


def segmentation() -> tuple[Any, Any]:
    # Readers that shuffle after each epoch do so alike.
    images = fn.decoders.image(fn.readers.file(file_root=str(IMAGES), shuffle_after_epoch=True)[0])
    masks = fn.decoders.image(
        fn.readers.file(file_root=str(MASKS), shuffle_after_epoch=True)[0], output_type=types.GRAY
    )
    side = math.floor(between(*recipes.SHORTER_SIDES))
    window = {"crop": [recipes.SEGMENTATION_SIZE] * 2, "crop_pos_x": between(0, 1), "crop_pos_y": between(0, 1)}
    window |= {"out_of_bounds_policy": "pad", "mirror": fn.random.coin_flip()}
    images = fn.resize(images, resize_shorter=side)
    masks = fn.resize(masks, resize_shorter=side, interp_type=types.INTERP_NN, antialias=False)
    masks = fn.crop_mirror_normalize(masks, dtype=types.UINT8, fill_values=recipes.IGNORED, **window)
    return fn.crop_mirror_normalize(images, **window, **NORMALIZE), masks


def load(_: Path, workers: int, recipe: str, extra_workers: int, dynamic_executor: bool) -> Batches:
    define = pipeline_def(enable_conditionals=True)(globals()[recipe])
    threads = workers + extra_workers
    pipeline = define(batch_size=BATCH_SIZE, num_threads=threads, device_id=None, seed=0, exec_dynamic=dynamic_executor)
    pipeline.build()
    while True:
        first, second = pipeline.run()
        yield np.asarray(first.as_tensor()), np.asarray(second.as_tensor())  # These are views.


if __name__ == "__main__":
    serve_recipe(load)
