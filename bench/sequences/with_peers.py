"""The peers in PyTorch's loader. Each makes a whole batch in one call, which is faster than collating its samples."""

import functools
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, IterableDataset

from bench.sequences import jobs
from bench.shared.serve import Batches, serve

# Of a peer's own cache of chunks, for all its workers together. dlfeed's is as large.
CACHE_BYTES = 512 << 20

Arrays = Iterator[list[Any]]


def memmap(data: Path, rng: Any, _share: int) -> Arrays:
    windows = np.lib.stride_tricks.sliding_window_view(np.memmap(data, np.uint16, "r"), jobs.WINDOW)
    while True:
        yield [windows[rng.integers(0, len(windows), jobs.WINDOWS_IN_BATCH)]]


class MegatronDocuments:
    def __init__(self, index: Path) -> None:
        count = int(np.fromfile(index, np.int64, 1, offset=18)[0])
        self._lengths = np.fromfile(index, np.int32, count, offset=34)
        self._starts = np.fromfile(index, np.int64, count, offset=34 + 4 * count) // 2
        self._tokens = np.asarray(np.memmap(index.with_suffix(".bin"), np.uint16, "r"))

    def __len__(self) -> int:
        return len(self._lengths)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return {"value": self._tokens[self._starts[index] : self._starts[index] + self._lengths[index]]}


def grain_documents(data: Path, rng: Any, _share: int, packer: str) -> Arrays:
    import grain

    sources = [MegatronDocuments(data.with_name(data.name.replace("web", name))) for name in jobs.MIXTURE]
    shuffled = [grain.MapDataset.source(each).shuffle(int(rng.integers(2**31))).repeat() for each in sources]
    mixed, lengths = grain.MapDataset.mix(shuffled, list(jobs.MIXTURE.values())), {"value": jobs.WINDOW}
    with_no_threads = grain.ReadOptions(num_threads=0, prefetch_buffer_size=0)
    if packer == "split":
        rows = grain.experimental.ConcatThenSplitIterDataset(
            mixed.to_iter_dataset(with_no_threads), length_struct=lengths
        )
    else:
        cut = mixed.map(lambda document: {"value": document["value"][: jobs.WINDOW]}).to_iter_dataset(with_no_threads)
        rows = grain.experimental.FirstFitPackIterDataset(
            cut, length_struct=lengths, num_packing_bins=jobs.ROWS_IN_BATCH
        )
    return (list(batch.values()) for batch in rows.batch(jobs.ROWS_IN_BATCH))


def boxes(rng: Any) -> Iterator[tuple[Any, ...]]:
    for corner in rng.integers(0, jobs.SIDE - jobs.PATCH + 1, (jobs.PATCHES_IN_BATCH, 3)).tolist():
        yield int(rng.integers(jobs.VOLUMES)), *(slice(start, start + jobs.PATCH) for start in corner)


def h5py_patches(data: Path, rng: Any, share: int, cache: str) -> Arrays:
    import h5py
    import hdf5plugin  # noqa: F401  # It registers zstd.

    options = {"rdcc_nbytes": CACHE_BYTES // share, "rdcc_nslots": 100_003} if cache == "large" else {}
    array = h5py.File(data, **options)["value"]
    while True:
        yield [np.stack([array[box] for box in boxes(rng)])]


def zarr_patches(data: Path, rng: Any, _share: int) -> Arrays:
    import zarr

    array: Any = zarr.open_array(data)
    while True:
        yield [np.stack([array[box] for box in boxes(rng)])]


def tensorstore_patches(data: Path, rng: Any, share: int, cache: str) -> Arrays:
    import tensorstore

    context = {"cache_pool": {"total_bytes_limit": CACHE_BYTES // share if cache == "large" else 0}}
    spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(data)}, "recheck_cached_data": False}
    array = tensorstore.open(spec | {"context": context}).result()
    while True:
        reads = [array[box].read() for box in boxes(rng)]
        yield [np.stack([read.result() for read in reads])]


def h5py_episodes(data: Path, rng: Any, _share: int) -> Arrays:
    import h5py

    episodes = [[group[name] for name in jobs.EPISODE_FIELDS] for group in h5py.File(data)["data"].values()]
    starts = [(arrays, start) for arrays in episodes for start in range(len(arrays[0]) - jobs.HORIZON + 1)]
    while True:
        drawn = [starts[index] for index in rng.integers(0, len(starts), jobs.STEPS_IN_BATCH)]
        yield [
            np.stack([arrays[field][start : start + jobs.HORIZON] for arrays, start in drawn])
            for field in range(len(jobs.EPISODE_FIELDS))
        ]


def geometric_graphs(data: Path, rng: Any, _share: int) -> Arrays:
    # Importing it compiles a few of its layers with TorchScript, which PyTorch no longer has.
    vars(torch.jit).setdefault("script", lambda function: function)
    import lmdb
    from torch_geometric.data import Batch, Data

    transaction: Any = lmdb.open(str(data), readonly=True, lock=False).begin(buffers=True)
    while True:
        graphs = [pickle.loads(transaction.get(b"%d" % i)) for i in rng.integers(0, jobs.GRAPHS, jobs.GRAPHS_IN_BATCH)]
        batch = Batch.from_data_list([Data(**{k: torch.from_numpy(v) for k, v in each.items()}) for each in graphs])
        yield [batch[name].numpy() for name in ("y", "x", "edge_index", "edge_attr", "ptr")]


PEERS: list[Callable[..., Arrays]] = [
    memmap,
    grain_documents,
    h5py_patches,
    zarr_patches,
    tensorstore_patches,
    h5py_episodes,
    geometric_graphs,
]


class WholeBatches(IterableDataset[Any]):
    def __init__(self, batches: Callable[[Any], Arrays]) -> None:
        self._batches = batches

    def __iter__(self) -> Arrays:
        return self._batches(np.random.default_rng())


def load(data: Path, _workers: int, peer: str, torch_workers: int, **settings: str) -> Batches:
    torch.set_num_threads(1)
    function = functools.partial({each.__name__: each for each in PEERS}[peer], data, **settings)
    dataset = WholeBatches(lambda rng: function(rng, max(torch_workers, 1)))
    # Large arrays are quicker as tensors in shared memory, and small ones pickled.
    collate = list if peer in ("h5py_episodes", "geometric_graphs") else None
    return ((arrays[0], arrays) for arrays in DataLoader(dataset, None, num_workers=torch_workers, collate_fn=collate))


if __name__ == "__main__":
    serve(load, jobs.check)
