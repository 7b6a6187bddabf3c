"""Writes the benchmark's files, each as its usual writer would."""

import subprocess
from pathlib import Path

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench.shared.layout import DLFEED_VENV
from bench.shared.samples import link_samples, list_samples

NUMBERS = 32


def write_photos(photos: Path, count: int, folder: Path) -> None:
    samples = list_samples(photos)
    link_samples(samples, max(count // len(samples), 2), folder)
    if (folder / "unindexed.lmdb").exists():
        return
    files, labels = zip(*list_samples(folder / "images"), strict=True)
    features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(num_classes=max(labels) + 1))
    images = [{"bytes": file.read_bytes(), "path": file.name} for file in files]
    dataset = datasets.Dataset.from_dict({"image": images, "label": labels}, features)
    dataset.save_to_disk(folder / "saved")
    dataset.to_parquet(folder / "photos.parquet")
    pq.write_table(dataset.data.table, folder / "snappy.parquet", row_group_size=100, compression="snappy")
    command = [str(DLFEED_VENV / "bin/dl-convert"), "images", "unindexed.lmdb", "--no-seek-index"]
    subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)


def numbers(rows: int, layout: str) -> pa.Table:
    """As "columns", or as one "list" in each row. Each row's first number is its index."""
    values = np.random.default_rng(0).random((rows, NUMBERS), np.float32)
    values[:, 0] = np.arange(rows)
    if layout == "columns":
        return pa.table({f"x{number}": values[:, number] for number in range(NUMBERS)})
    return pa.table({"x": pa.FixedSizeListArray.from_arrays(values.ravel(), NUMBERS)})


def write_rows(rows: int, layout: str, folder: Path) -> Path:
    path = folder / f"{layout}-{rows}.parquet"
    if not path.exists():
        datasets.Dataset(numbers(rows, layout)).to_parquet(path)
    return path


def write_many_files(count: int, folder: Path) -> Path:
    """Each has five row groups, and 34 columns."""
    table = numbers(500, "columns").append_column("label", [range(500)]).append_column("text", [["some words"] * 500])
    (folder / "many").mkdir(exist_ok=True)
    for number in range(count):
        pq.write_table(table, folder / f"many/train-{number:05}-of-{count:05}.parquet", row_group_size=100)
    return folder / "many"
