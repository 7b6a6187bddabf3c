"""Runs one of our steps and torchvision's of the same name, on the same Pillow images."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from making import encode, folder_of, photo, through
from PIL import Image
from torchvision.transforms import v2

import dlfeed
from dlfeed import transforms as T


def odd_images(mode):
    """Sizes around the widths of the vectors, and images whose histograms are extreme."""
    sizes = [(1, 1), (1, 9), (2, 2), (7, 1), (3, 3), (15, 17), (33, 31), (64, 48), (131, 67)]
    images = [photo(*size, seed=i) for i, size in enumerate(sizes)]
    dim = Image.fromarray(np.asarray(photo(50, 41)) // 9 + 100)
    return [image.convert(mode) for image in [*images, dim, Image.new("RGB", (20, 21), (200, 0, 37))]]


class Images:
    """Pillow images, and a dataset of the same."""

    def __init__(self, images):
        self.images = images
        self._folder = tempfile.TemporaryDirectory()
        files = {f"{i:04}.png": encode(image, "PNG", compress_level=0) for i, image in enumerate(images)}
        self.dataset = dlfeed.open(folder_of(Path(self._folder.name), files))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._folder.cleanup()

    def ours(self, *steps, times=1):
        dataset = self.dataset.subset(list(range(len(self.images))) * times)
        return through(dataset, T.Decode(self.images[0].mode), *steps)

    def theirs(self, *steps, times=1):
        torch.manual_seed(0)
        return [np.asarray(v2.Compose(steps)(image)) for image in self.images * times]


def differences(ours, theirs):
    """Of all levels of all images."""
    assert [(each.shape, each.dtype) for each in ours] == [(each.shape, each.dtype) for each in theirs]
    return np.concatenate([abs(a.astype(np.int16) - b).ravel() for a, b in zip(ours, theirs, strict=True)])


def largest_gap(a, b):
    """The Kolmogorov-Smirnov statistic."""
    levels = np.union1d(a, b)
    shares = [np.searchsorted(np.sort(sample), levels, "right") / len(sample) for sample in (a, b)]
    return abs(shares[0] - shares[1]).max()


def assert_alike(ours, theirs):
    """A two-sample test of each column, which samples of one distribution fail once in 10,000 times."""
    ours, theirs = (np.reshape(sample, (len(sample), -1)) for sample in (ours, theirs))
    limit = np.sqrt(np.log(2 * ours.shape[1] / 1e-4) / 2 * (1 / len(ours) + 1 / len(theirs)))
    gaps = [largest_gap(a, b) for a, b in zip(ours.T, theirs.T, strict=True)]
    assert max(gaps) < limit, f"column {np.argmax(gaps)}"
