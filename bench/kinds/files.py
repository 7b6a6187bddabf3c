"""The user's photos, saved again by Pillow."""

import concurrent.futures
import hashlib
import itertools
import os
from pathlib import Path
from typing import Any

from PIL import Image

from bench.shared.layout import WORK
from bench.shared.samples import list_samples

# Each kind's extension, and Pillow's options for it.
KINDS: dict[str, tuple[str, dict[str, Any]]] = {
    "baseline": ("jpg", {"quality": 90}),
    "restart": ("jpg", {"quality": 90, "restart_marker_rows": 1}),
    "progressive": ("jpg", {"quality": 90, "progressive": True}),
    "webp": ("webp", {"quality": 90}),
    "png": ("png", {}),
}


def save(photo: Path, kind: str, paths: list[Path]) -> None:
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    with Image.open(photo) as image:
        pixels = image.convert("RGB")
    pixels.info.clear()
    pixels.save(paths[0], **KINDS[kind][1])
    for path in paths[1:]:
        path.write_bytes(paths[0].read_bytes())


def saved_as(kind: str, photos: Path, at_least: int) -> Path:
    """Returns a folder of class folders, which is made only once."""
    samples = list_samples(photos)
    repeats = -(-at_least // len(samples))
    folder = WORK / "kinds" / hashlib.sha256(repr((samples, repeats)).encode()).hexdigest()[:8] / kind
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        copies = [
            [partial / str(label) / f"{index}-{copy}.{KINDS[kind][0]}" for copy in range(repeats)]
            for index, (_, label) in enumerate(samples)
        ]
        with concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(save, (photo for photo, _ in samples), itertools.repeat(kind), copies))
        partial.rename(folder)
    return folder
