"""Writes the benchmark's files, each as its usual writer would. A file that is there is kept."""

import contextlib
import functools
import pickle
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin
import lmdb
import numpy as np
import zarr

import dlfeed
from bench.sequences import jobs
from bench.shared.layout import WORK

FOLDER = WORK / "sequences"


def kept(write: Callable[[Path], None]) -> Callable[[str], Path]:
    """Makes a function of a file's name, which writes the file unless it has been written whole."""

    @functools.wraps(write)
    def path_of(name: str) -> Path:
        mark = FOLDER / f"{name}.done"
        if not mark.exists():
            FOLDER.mkdir(parents=True, exist_ok=True)
            write(FOLDER / name)
            mark.touch()
        return FOLDER / name

    return path_of


@kept
def tokens(path: Path) -> None:
    np.random.default_rng(0).integers(0, 50_000, jobs.TOKENS, np.uint16).tofile(path)


@kept
def table_of_windows(path: Path) -> None:
    """For `bare-chunks`."""
    offsets = 2 * np.random.default_rng(0).integers(0, jobs.TOKENS - jobs.WINDOW, 1_000_000)
    lines = [f"{offset} {2 * jobs.WINDOW} 1" for offset in offsets]
    path.write_text("\n".join([str(tokens("tokens.bin")), "none", str(2 * jobs.WINDOW), *lines]))


@kept
def sparse_tokens(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for number in range(100):
        with (folder / f"{number}.bin").open("wb") as file:
            file.truncate(2 * 10**10)


@kept
def documents(index: Path) -> None:
    """Megatron's pair, named after its number of documents. A large one's tokens are a sparse file."""
    count, rng = int(index.stem.split("-")[1]), np.random.default_rng(len(index.stem))
    lengths = rng.lognormal(5.8, 1.1, count).astype(np.int32) + 1
    ends = np.cumsum(lengths, dtype=np.int64)
    with index.open("wb") as file:
        file.write(b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, 8, count, 0))
        lengths.tofile(file)
        (2 * (ends - lengths)).tofile(file)
    with index.with_suffix(".bin").open("wb") as file:
        if count > 1_000_000:
            file.truncate(2 * ends[-1])
        else:
            rng.integers(1, 50_000, ends[-1], np.uint16).tofile(file)


def scans() -> Iterator[Any]:
    """int16 that compresses to about half, as a CT scan does."""
    rng, wave = np.random.default_rng(0), np.sin(np.linspace(0, 9, jobs.SIDE))
    smooth = (500 * wave[:, None, None] * wave[:, None] * wave).astype(np.int16)
    for _ in range(jobs.VOLUMES):
        yield smooth + rng.integers(0, 32, smooth.shape, np.int16)


@kept
def volumes(path: Path) -> None:
    shape, chunks = (jobs.VOLUMES, *[jobs.SIDE] * 3), (1, *[jobs.CHUNK] * 3)
    filters = {"gzip": {"compression": "gzip", "compression_opts": 1}, "zstd": dict(hdf5plugin.Zstd())}
    with contextlib.ExitStack() as files:
        if path.suffix == ".zarr":
            array = zarr.create_array(path, shape=shape, chunks=chunks, dtype="int16", overwrite=True)
        else:
            options = {"chunks": chunks, **filters[path.stem]} if path.stem in filters else {}
            array = files.enter_context(h5py.File(path, "w")).create_dataset("value", shape, "int16", **options)
        for number, scan in enumerate(scans()):
            array[number] = scan


@kept
def episodes(path: Path) -> None:
    rng = np.random.default_rng(0)
    with h5py.File(path, "w") as file:
        for number, steps in enumerate(rng.integers(100, 500, 300)):
            for name, width in jobs.EPISODE_FIELDS.items():
                file[f"data/demo_{number}/{name}"] = rng.random((steps, width), np.float32)


def molecules() -> Iterator[dict[str, Any]]:
    rng = np.random.default_rng(0)
    for nodes in rng.integers(10, 40, jobs.GRAPHS):
        edges = {
            "edge_index": rng.integers(0, nodes, (2, 2 * nodes)),
            "edge_attr": rng.random((2 * nodes, 4), np.float32),
        }
        yield {"x": rng.random((nodes, 16), np.float32), **edges, "y": rng.random(1, np.float32)}


@kept
def graphs(path: Path) -> None:
    with dlfeed.Writer(path, overwrite=True) as writer:
        for graph in molecules():
            writer.write(graph)


@kept
def pickled_graphs(path: Path) -> None:
    """Dicts of NumPy arrays, which unpickle several times as fast as tensors."""
    with lmdb.open(str(path), map_size=2**32) as env, env.begin(write=True) as transaction:
        for number, graph in enumerate(molecules()):
            transaction.put(b"%d" % number, pickle.dumps(graph))
