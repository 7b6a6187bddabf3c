"""NVIDIA DALI with every operator on the CPU, decoding only the crop."""

from pathlib import Path

import numpy as np
from nvidia.dali import Pipeline, fn, types

from bench.shared.recipe import BATCH_SIZE, MEAN, SIZE, STD
from bench.shared.serve import Batches, serve


def load(data: Path, workers: int, antialias: bool, extra_workers: int, dynamic_executor: bool) -> Batches:
    threads = workers + extra_workers
    pipeline = Pipeline(BATCH_SIZE, num_threads=threads, device_id=None, seed=0, exec_dynamic=dynamic_executor)
    with pipeline:
        files, labels = fn.readers.file(file_root=str(data), shuffle_after_epoch=True)
        images = fn.decoders.image_random_crop(files, random_area=[0.08, 1.0], random_aspect_ratio=[3 / 4, 4 / 3])
        images = fn.resize(images, resize_x=SIZE, resize_y=SIZE, interp_type=types.INTERP_LINEAR, antialias=antialias)
        images = fn.crop_mirror_normalize(
            images,
            mirror=fn.random.coin_flip(),
            mean=[255 * mean for mean in MEAN],
            std=[255 * std for std in STD],
            dtype=types.FLOAT,
            output_layout="CHW",
        )
        pipeline.set_outputs(images, labels)
    pipeline.build()
    while True:
        images, labels = pipeline.run()
        yield np.asarray(images.as_tensor()), np.asarray(labels.as_tensor())  # These are views.


if __name__ == "__main__":
    serve(load)
