"""Python's end of `tests/support/faults.h`, and datasets to try it on."""

import ctypes
import os
import shutil

import h5py
import lmdb
import numpy as np
import pytest
from making import encode, folder_of, write
from PIL import Image

import dlfeed

NUMBERS = """is_on delay_microseconds bytes_a_second most_bytes failures code is_stale is_hung is_fuse shared_reads
    write_code writes_to_live reads bytes_read opens in_flight most_in_flight"""
SAMPLES = 200
ARRAYS = np.random.default_rng(0).integers(0, 200, (SAMPLES, 60, 60, 3), np.uint8)
KINDS = [
    "own.lmdb",
    "own.h5",
    "foreign.lmdb",
    "gzip.h5",
    "vlen.h5",
    "image.npy",
    "folder",
    "list.csv",
    "a.tar",
    "a.zip",
    "none.parquet",
    "snappy.parquet",
    "a.arrow",
]


class Faults(ctypes.Structure):
    _fields_ = [*((name, ctypes.c_int64) for name in NUMBERS.split()), ("prefix", ctypes.c_char * 512)]

    @classmethod
    def of_process(cls):
        try:
            return cls.in_dll(ctypes.CDLL(None), "faults")
        except ValueError:
            pytest.fail("This test needs LD_PRELOAD=build/python/tests/libfaults.so, which scripts/test.sh sets.")

    def start(self, folder, **settings):
        self.stop()
        self.prefix = os.fsencode(folder)
        for name, value in (settings | {"is_on": 1}).items():
            setattr(self, name, value)
        return self

    def stop(self):
        for name in NUMBERS.replace(" in_flight", "").split():
            setattr(self, name, 0)


def make_source(folder, kind, arrays=ARRAYS):
    """A dataset whose `image` is `arrays`."""
    folder.mkdir(exist_ok=True)
    path, files = folder / kind, {f"{i:03}.bmp": encode(Image.fromarray(x), "BMP") for i, x in enumerate(arrays)}
    if kind.startswith("own"):
        write(path, [{"image": data} for data in files.values()], overwrite=True)
    elif kind == "foreign.lmdb":
        with lmdb.open(str(path), lock=False) as env, env.begin(write=True) as txn:
            for name, data in files.items():
                txn.put(name.encode(), data)
    elif kind.endswith(".h5"):
        with h5py.File(path, "w") as file:
            if kind == "gzip.h5":
                file.create_dataset("image", data=arrays, chunks=(1, 60, 60, 3), compression="gzip")
            else:
                array = file.create_dataset("image", (len(arrays),), h5py.vlen_dtype(np.uint8))
                for i, data in enumerate(files.values()):
                    array[i] = np.frombuffer(data, np.uint8)
    elif kind.endswith((".parquet", ".arrow")):
        import pyarrow.feather
        import pyarrow.parquet

        table = pyarrow.table({"image": list(files.values())})
        if kind == "a.arrow":
            pyarrow.feather.write_feather(table, path, "uncompressed", chunksize=50)
        else:
            pyarrow.parquet.write_table(table, path, 10, compression=kind.split(".")[0], use_dictionary=False)
    elif kind == "image.npy":
        np.save(path, arrays)
    else:
        folder_of(folder / "folder", files)
        if kind == "list.csv":
            path.write_text("".join(f"folder/{name}\n" for name in files))
        elif kind != "folder":
            shutil.make_archive(folder / "a", kind[2:], folder / "folder")
    return path


def loader_of(dataset, batch_size=8, **options):
    return dlfeed.Loader(
        dataset, batch_size, **({"shuffle": True, "num_workers": 2, "fields": ["image", "_index"]} | options)
    )


def check(batches, arrays=ARRAYS):
    """Returns the number of samples, all of which were right."""
    count = 0
    for batch in batches:
        assert np.array_equal(batch["image"], arrays[batch["_index"]])
        count += len(batch["image"])
    return count
