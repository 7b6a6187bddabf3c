"""Files of tokens and of episodes."""

import struct

import h5py
import numpy as np

MEGATRON_CODES = {"uint8": 1, "int8": 2, "int16": 3, "int32": 4, "int64": 5, "uint16": 8}


def write_megatron(prefix, documents, dtype="uint16"):
    """Returns the path of the index."""
    lengths = np.array([len(document) for document in documents], np.int32)
    np.concatenate(documents).astype(dtype).tofile(prefix.with_suffix(".bin"))
    header = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, MEGATRON_CODES[dtype], len(lengths), len(lengths) + 1)
    offsets = (np.cumsum(lengths, dtype=np.int64) - lengths) * np.dtype(dtype).itemsize
    tables = lengths.tobytes() + offsets.tobytes() + np.arange(len(lengths) + 1).tobytes()
    prefix.with_suffix(".idx").write_bytes(header + tables)
    return prefix.with_suffix(".idx")


def numbered_documents(lengths):
    """No token comes twice, and none is 0."""
    return np.split(np.arange(1, sum(lengths) + 1), np.cumsum(lengths)[:-1])


def write_episodes(path, episodes, **options):
    """As robomimic has them. Returns the `fields` that open the file."""
    with h5py.File(path, "w") as file:
        for number, episode in enumerate(episodes):
            for name, rows in episode.items():
                file.create_dataset(f"data/demo_{number}/{name}", data=rows, **options)
    return {name.replace("/", "_"): f"data/*/{name}" for name in episodes[0]}
