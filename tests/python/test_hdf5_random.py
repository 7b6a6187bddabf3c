"""Seeded files over types, shapes, chunks, filters, byte orders, user blocks and versions of the format."""

import os
import random

import h5py
import numpy as np
import pytest
from making_hdf5 import FILTERS, rows_of

import dlfeed

NUMBERS = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "c8", "c16", "?"]
# "latest" needs a library as new as h5py's own.
VERSIONS = os.environ.get("DLFEED_TEST_LIBVER", "earliest v108 v110").split()
SEEDS = int(os.environ.get("DLFEED_TEST_SEEDS", "600"))


def draw_values(draw, rng, rows):
    """The values, and the type to store them as."""
    kind = draw.choices(["numbers", "fixed", "text", "sequences"], [12, 1, 1, 1])[0]
    dtype = np.dtype(draw.choice("<>") + draw.choice(NUMBERS))
    if kind == "fixed":
        return np.array([b"x" * draw.randrange(8) for _ in range(rows)], "S7"), "S7"
    data = np.empty(rows, object)
    if kind == "text":
        data[:] = ["é" * draw.choice([0, 1, 30, 5000]) + str(i) for i in range(rows)]
        return data, h5py.string_dtype()
    if kind == "sequences":
        for i in range(rows):
            data[i] = rng.integers(0, 99, draw.choice([0, 1, 7, 900]), np.int32)
        return data, h5py.vlen_dtype(np.int32)
    shape = (rows, *(draw.randint(1, 11) for _ in range(draw.choice([0, 1, 1, 2, 3]))))
    # Noise makes some filters pass a chunk over.
    most = 2 if dtype.kind == "b" or draw.random() < 0.6 else 256
    return rng.integers(0, most, np.prod(shape) * dtype.itemsize, np.uint8).view(dtype).reshape(shape), dtype


def draw_storage(draw, data):
    if draw.random() < 0.25:
        return {}
    chunks = [draw.choice([1, length, draw.randint(1, length)]) for length in data.shape]
    options = {"chunks": tuple(chunks), "maxshape": tuple(draw.choice([n, n, n + 9, None]) for n in data.shape)}
    if data.dtype == object:
        return options | FILTERS[draw.choice(["none", "gzip", "lzf"])]
    name = draw.choice(list(FILTERS))
    return options | FILTERS[name] | {"shuffle": draw.random() < 0.4, "fletcher32": draw.random() < 0.3}


def add_array(file, name, rows, draw):
    data, dtype = draw_values(draw, np.random.default_rng(draw.getrandbits(32)), rows)
    fill = {"fillvalue": 1} if data.dtype.kind in "iuf" and draw.random() < 0.5 else {}
    array = file.create_dataset(name, data.shape, dtype, **draw_storage(draw, data), **fill)
    written = draw.choice([rows, rows, rows, draw.randint(0, rows)])
    if data.dtype == object:
        for i in range(written):
            array[i] = data[i]
    elif written:
        array[:written] = data[:written]


@pytest.mark.filterwarnings("ignore:.*span")
@pytest.mark.parametrize("first", range(0, SEEDS, 100))
def test_we_read_what_h5py_reads(tmp_path, first):
    for seed in range(first, first + 100):
        draw, path = random.Random(seed), tmp_path / f"{seed}.h5"
        version, rows = draw.choice(VERSIONS), draw.randint(1, 40)
        libver = (version, VERSIONS[-1] if version == "earliest" else version)
        with h5py.File(path, "w", libver=libver, userblock_size=draw.choice([None, None, 512, 8192])) as file:
            for name in "abc":
                add_array(file, name, rows, draw)
        with h5py.File(path) as file:
            expected = {name: rows_of(file[name][...]) for name in file}

        dataset = dlfeed.open(path)
        assert {name: rows_of(sample[name] for sample in dataset) for name in dataset.fields} == expected, seed
        options = {"shuffle": True, "num_workers": draw.randint(0, 3), "fields": [*expected, "_index"]}
        with dlfeed.Loader(dataset, draw.randint(1, 9), **options) as loader:
            for batch in loader:
                for name, stored in expected.items():
                    lengths = batch.get(f"{name}_length")
                    ours = batch[name] if lengths is None else map(lambda row, n: row[:n], batch[name], lengths)
                    assert rows_of(ours) == [stored[i] for i in batch["_index"]], (seed, name)
