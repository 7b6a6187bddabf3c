"""TurboLoader's fused training path, from a tar archive of the original files."""

import itertools
import tarfile
from pathlib import Path

import numpy as np
import turboloader

from bench.shared.recipe import BATCH_SIZE, SIZE
from bench.shared.samples import list_samples
from bench.shared.serve import Batches, serve


def write_tar(folder: Path) -> Path:
    tar = folder.with_suffix(".tar")
    if not tar.exists():
        partial = folder.with_suffix(".tar-partial")
        with tarfile.open(partial, "w", format=tarfile.GNU_FORMAT, dereference=True) as archive:
            for index, (path, _) in enumerate(list_samples(folder)):
                archive.add(path, f"{index:09}.jpg")
        partial.rename(tar)
    return tar


def load(data: Path, workers: int, antialias: bool, reuse_batches: bool) -> Batches:
    labels = np.array([label for _, label in list_samples(data)])
    loader = turboloader.DataLoader(
        str(write_tar(data)),
        batch_size=BATCH_SIZE,
        num_workers=workers,  # This path sizes its own pool; the process's affinity holds it to the same CPUs.
        shuffle=True,
        drop_last=True,
        image_size=SIZE,
        output_format="pytorch",
        train_aug=True,
        transform=turboloader.ImageNetNormalize(),
        antialias=antialias,
        pin_memory=reuse_batches,
        prefetch_batches=1,  # The smallest ring: it is allocated anew for each epoch.
    )
    for epoch in itertools.count():
        loader.set_epoch(epoch)
        for images, metadata in loader:
            if metadata.get("decode_failures"):
                raise ValueError("TurboLoader cannot decode some of these images, and delivers zeros in their place")
            yield images, labels[metadata["indices"]]


if __name__ == "__main__":
    serve(load)
