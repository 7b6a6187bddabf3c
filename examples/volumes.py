"""Segmentation of random patches of volumes: python volumes.py"""

import tempfile
from pathlib import Path

import numpy as np
import torch
import zarr
from torch import nn

import dlfeed
from dlfeed import transforms as T
from dlfeed.torch import DataLoader


def write_made_up_scans(path: Path) -> None:
    """Each has a bright ball in noise, and a size of its own."""
    rng, root = np.random.default_rng(0), zarr.create_group(path)
    for case in range(8):
        places = np.indices(tuple(rng.integers(24, 40, 3)))
        label = np.square(places - rng.integers(10, 20, (3, 1, 1, 1))).sum(axis=0) < 100
        image = (rng.normal(0, 100, (1, *label.shape)) + 300 * label).astype(np.int16)
        root.create_array(f"case_{case}/image", data=image, chunks=(1, 16, 16, 16))
        root.create_array(f"case_{case}/label", data=label.astype(np.uint8), chunks=(16, 16, 16))


def main(path: Path) -> None:
    scans = dlfeed.open(path, {"image": "**/image", "label": "**/label"})
    steps = [T.RandomPatch((16, 16, 16)), T.RandomFlip(-1), T.RandomFlip(-2), T.Standardize(100, 150)]
    loader = DataLoader(scans, 4, shuffle=True, transforms={("image", "label"): steps}, masks=["label"])

    network = nn.Sequential(nn.Conv3d(1, 4, 3, padding=1), nn.ReLU(), nn.Conv3d(4, 2, 1))
    optimizer = torch.optim.Adam(network.parameters(), 2e-2)
    for epoch in range(20):
        for images, labels in loader:
            loss = nn.functional.cross_entropy(network(images), labels.long())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        print(f"epoch {epoch}: loss {loss.item():.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_made_up_scans(Path(folder, "scans.zarr"))
        main(Path(folder, "scans.zarr"))
