"""CIFAR's recipe on arrays of 32 by 32 pixels: a crop after padding by 4, a flip, and normalising to float32."""

from pathlib import Path
from typing import Any

import numpy as np

from bench.shared.recipe import MEAN, STD
from bench.shared.serve import Batches, serve

SAMPLES, BATCH_SIZE, SIDE, PADDING = 50_000, 512, 32, 4


def samples() -> list[tuple[Any, int]]:
    images = np.random.default_rng(0).integers(0, 256, (SAMPLES, SIDE, SIDE, 3), np.uint8)
    return [(image, index % 10) for index, image in enumerate(images)]


def with_dlfeed(folder: Path, workers: int, ending: str) -> Batches:
    import dlfeed
    from dlfeed import transforms as T

    path = folder / f"small.{ending}"
    if not path.exists():
        dlfeed.convert(({"image": image, "label": label} for image, label in samples()), path, progress=False)
    steps = {"image": [T.RandomCrop(SIDE, padding=PADDING), T.RandomHorizontalFlip(), T.Normalize(MEAN, STD)]}
    loader = dlfeed.Loader(
        dlfeed.open(path), BATCH_SIZE, shuffle=True, num_workers=workers, last_batch="drop", transforms=steps
    )
    while True:
        for batch in loader:
            yield batch["image"], batch["label"]


def with_ffcv(folder: Path, workers: int) -> Batches:
    from ffcv import fields, transforms
    from ffcv.fields.decoders import IntDecoder, SimpleRGBImageDecoder
    from ffcv.loader import Loader, OrderOption
    from ffcv.writer import DatasetWriter

    path = folder / "small.beton"
    if not path.exists():
        stored = {"image": fields.RGBImageField(write_mode="raw"), "label": fields.IntField()}
        DatasetWriter(str(path.with_suffix(".partial")), stored, num_workers=workers).from_indexed_dataset(samples())
        path.with_suffix(".partial").rename(path)
    steps = [
        SimpleRGBImageDecoder(),
        transforms.RandomTranslate(PADDING),
        transforms.RandomHorizontalFlip(),
        transforms.NormalizeImage(255 * np.array(MEAN), 255 * np.array(STD), np.float32),
        transforms.ToTensor(),
        transforms.ToTorchImage(),
    ]
    pipelines = {"image": steps, "label": [IntDecoder(), transforms.ToTensor()]}
    # FFCV allocates its batches anew for each epoch, so its epochs are made long.
    indices = np.arange(40 * SAMPLES, dtype=np.uint64) % SAMPLES
    loader = Loader(str(path), BATCH_SIZE, workers, order=OrderOption.RANDOM, indices=indices, pipelines=pipelines)
    while True:
        yield from loader


def load(folder: Path, workers: int, ending: str) -> Batches:
    folder.mkdir(parents=True, exist_ok=True)
    return with_ffcv(folder, workers) if ending == "beton" else with_dlfeed(folder, workers, ending)


def check(images: Any, _labels: Any) -> None:
    images = np.asarray(images)
    if images.shape != (BATCH_SIZE, 3, SIDE, SIDE) or images.dtype != np.float32 or images.min() > -1:
        raise ValueError(f"the images are {images.dtype} {images.shape}, from {images.min()} up")


if __name__ == "__main__":
    serve(load, check)
