"""HDF5 files that h5py writes, and what h5py reads from them."""

import h5py
import hdf5plugin
import numpy as np

FILTERS = {
    "none": {},
    "gzip": {"compression": "gzip"},
    "lzf": {"compression": "lzf"},
    "zstd": dict(hdf5plugin.Zstd()),
    "lz4": dict(hdf5plugin.LZ4()),
    "lz4 in blocks": dict(hdf5plugin.LZ4(nbytes=64)),
    "blosc": dict(hdf5plugin.Blosc()),
    "blosc with zstd": dict(hdf5plugin.Blosc(cname="zstd", shuffle=hdf5plugin.Blosc.BITSHUFFLE)),
}


def hdf5_of(path, arrays, **options):
    """`options` go to each `create_dataset`."""
    with h5py.File(path, "w") as file:
        for name, data in arrays.items():
            file.create_dataset(name, data=data, **options)
    return path


def plain(value):
    """Something that is equal only for the same type, shape and bits, whatever the byte order."""
    if isinstance(value, str):
        return value.encode(errors="surrogateescape")
    if isinstance(value, bytes):
        return bytes(value)
    array = np.asarray(value)
    native = array.astype(array.dtype.newbyteorder("="))
    return native.dtype.name, native.shape, native.tobytes()


def rows(dataset, field="x"):
    return [plain(sample[field]) for sample in dataset]


def rows_of(array):
    return [plain(row) for row in array]
