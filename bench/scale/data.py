"""Datasets of a given size. Each function fills an empty folder, and returns the source to open."""

import functools
import io
import os
import shutil
import tarfile
import zipfile
from collections.abc import Iterable
from pathlib import Path

import h5py
import lmdb
import numpy as np
from PIL import Image

import dlfeed

SAMPLES_IN_CLASS = 4
SAMPLES_IN_SHARD = 8
ROWS_OF_TABLE = 2000
PHOTOS = 100


@functools.cache
def picture(width: int = 8, height: int = 8, format: str = "JPEG") -> bytes:
    """Smooth colours under noise, which takes as many bytes for each pixel at any size."""
    rng = np.random.default_rng(0)
    smooth = Image.fromarray(rng.integers(0, 256, (5, 5, 3), np.uint8)).resize(
        (width, height), Image.Resampling.BICUBIC
    )
    pixels = (np.asarray(smooth) + rng.normal(0, 10, (height, width, 1))).clip(0, 255).astype(np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, format, quality=90)
    return file.getvalue()


def write_files(folder: Path, names: Iterable[str], data: bytes) -> Path:
    """Most are links, which are quicker to make."""
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if number % 50_000 == 0:
            original = folder / name
            original.write_bytes(data)
        else:
            os.link(original, folder / name)
    return folder


def write_tar(path: Path, files: Iterable[tuple[str, bytes]]) -> Path:
    with path.open("wb") as archive:
        for name, data in files:
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.write(member.tobuf(tarfile.USTAR_FORMAT) + data + bytes(-len(data) % tarfile.BLOCKSIZE))
        archive.write(bytes(2 * tarfile.BLOCKSIZE))
    return path


def names_of(samples: int, classes: int) -> list[str]:
    return [f"class-{index % classes}/{index}.jpg" for index in range(samples)]


def image_files(folder: Path, format: str, samples: int, classes: int = 10) -> Path:
    names, path = names_of(samples, classes), folder / f"images.{format}"
    if format == "tar":
        return write_tar(path, ((name, picture()) for name in names))
    if format == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name in names:
                archive.writestr(name, picture())
    elif format == "lmdb":
        with lmdb.open(str(path), map_size=1 << 36, lock=False) as env, env.begin(write=True) as txn:
            for name in names:
                txn.put(name.encode(), picture())
    else:
        write_files(folder / "images", names, picture())
        path.write_text("".join(f"images/{name},{name.partition('/')[0]}\n" for name in names))
    return folder / "images" if format == "folder" else path


def classes(folder: Path, format: str, count: int) -> Path:
    return image_files(folder, format, SAMPLES_IN_CLASS * count, count)


def rows(folder: Path, format: str, samples: int) -> Path:
    """In HDF5 each has a chunk."""
    features, path = np.arange(8 * samples, dtype=np.float32).reshape(samples, 8), folder / f"x.{format}"
    if format == "npy":
        np.save(path, features)
    else:
        with h5py.File(path, "w") as file:
            file.create_dataset("x", data=np.tile(features, 32), chunks=(1, 256))
    return path


def shards(folder: Path, format: str, count: int) -> Path:
    first = folder / f"part-0.{format}"
    if format == "tar":
        parts = [("jpg", picture()), ("cls", b"1")]
        write_tar(first, ((f"{i}.{ending}", data) for i in range(SAMPLES_IN_SHARD) for ending, data in parts))
    else:
        with dlfeed.Writer(first) as writer:
            for _ in range(SAMPLES_IN_SHARD):
                writer.write({"image": picture(), "label": 1})
    for number in range(1, count):
        copy = folder / f"part-{number}.{format}"
        shutil.copytree(first, copy) if first.is_dir() else shutil.copy(first, copy)
    return folder / f"part-*.{format}"


def fields(folder: Path, format: str, count: int) -> Path:
    columns, path = {f"column-{number}": np.arange(ROWS_OF_TABLE) for number in range(count)}, folder / f"a.{format}"
    if format == "h5":
        with h5py.File(path, "w") as file:
            file.update(columns)
    else:
        write_files(folder, ["a.jpg"], picture())
        lines = [["image", *columns], *(["a.jpg", *[str(row)] * count] for row in range(ROWS_OF_TABLE))]
        path.write_text("".join(",".join(line) + "\n" for line in lines))
    return path


def photos(folder: Path, format: str, pixels: int) -> Path:
    """The copies differ after their ends, so that none is taken for one that has been seen."""
    height = round((pixels * 3 / 4) ** 0.5)
    for index in range(PHOTOS):
        (folder / f"{index}.{format}").write_bytes(picture(height * 4 // 3, height, format.upper()) + bytes([index]))
    return folder
