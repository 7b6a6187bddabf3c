"""FFCV, from a file of its own format that holds full-size JPEG images."""

from pathlib import Path

import numpy as np
from ffcv.fields import IntField, RGBImageField
from ffcv.fields.decoders import IntDecoder, RandomResizedCropRGBImageDecoder
from ffcv.loader import Loader, OrderOption
from ffcv.transforms import NormalizeImage, RandomHorizontalFlip, ToTensor, ToTorchImage
from ffcv.writer import DatasetWriter
from PIL import Image

from bench.shared.recipe import BATCH_SIZE, MEAN, SIZE, STD
from bench.shared.samples import list_samples
from bench.shared.serve import Batches, serve


class DecodedImages:
    def __init__(self, folder: Path) -> None:
        self.samples = list_samples(folder)

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> tuple[Image.Image, int]:
        path, label = self.samples[index]
        with Image.open(path) as image:
            return image.convert("RGB"), label


def write_beton(folder: Path, workers: int) -> Path:
    beton = folder.with_suffix(".beton")
    if not beton.exists():
        partial = folder.with_suffix(".beton-partial")
        fields = {"image": RGBImageField(write_mode="jpg", jpeg_quality=90), "label": IntField()}
        DatasetWriter(str(partial), fields, num_workers=workers).from_indexed_dataset(DecodedImages(folder))
        partial.rename(beton)
    return beton


def load(data: Path, workers: int) -> Batches:
    image_steps = [
        RandomResizedCropRGBImageDecoder((SIZE, SIZE)),
        RandomHorizontalFlip(),
        NormalizeImage(255 * np.array(MEAN), 255 * np.array(STD), np.float32),
        ToTensor(),
        ToTorchImage(),
    ]
    # FFCV allocates its batches anew for each epoch, which a large dataset would not notice: make the epochs long.
    count = len(list_samples(data))
    indices = np.arange(max(count, 1_000_000), dtype=np.uint64) % count
    loader = Loader(
        str(write_beton(data, workers)),
        batch_size=BATCH_SIZE,
        num_workers=workers,
        order=OrderOption.RANDOM,
        indices=indices,
        os_cache=True,
        pipelines={"image": image_steps, "label": [IntDecoder(), ToTensor()]},
    )
    while True:
        yield from loader


if __name__ == "__main__":
    serve(load)
