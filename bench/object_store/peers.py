"""The peers, each in its own format. All keep the photos' bytes, and decode them in PyTorch's fastest way."""

import os
import random
import sys
import tarfile
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import litdata
import s3torchconnector
import streaming
import torch
import webdataset
from torch.utils.data import DataLoader, IterableDataset
from torchvision.io import ImageReadMode, decode_image

from bench.loaders.peers.torch_decode import STEPS
from bench.object_store.timing import report_epoch
from bench.shared.recipe import BATCH_SIZE, SIZE
from bench.shared.samples import list_samples
from bench.shared.torch_steps import normalize_into

# Smaller than the usual 64 MB, so that their first batches come early.
SHARD_BYTES = 32 << 20
SHUFFLED_IN_MEMORY = 1000


def crop(data: bytes) -> Any:
    return STEPS(decode_image(torch.frombuffer(data, dtype=torch.uint8), ImageReadMode.RGB))


def cropped(sample: dict[str, Any]) -> tuple[Any, int]:
    return crop(sample["jpg"]), int(sample["cls"])


def as_record(sample: tuple[Path, int]) -> dict[str, Any]:
    return {"jpg": sample[0].read_bytes(), "cls": sample[1]}


def convert(bucket: Path) -> None:
    samples = list_samples(bucket / "images")
    litdata.optimize(as_record, samples, str(bucket / "litdata"), chunk_bytes=SHARD_BYTES, num_workers=1)
    columns = {"jpg": "bytes", "cls": "int"}
    with streaming.MDSWriter(out=str(bucket / "mds"), columns=columns, size_limit=SHARD_BYTES) as writer:
        for sample in samples:
            writer.write(as_record(sample))
    (bucket / "tars").mkdir()
    with webdataset.ShardWriter(str(bucket / "tars/%04d.tar"), maxsize=SHARD_BYTES, verbose=0) as shards:
        for number, sample in enumerate(samples):
            shards.write({"__key__": f"{number:07}", **as_record(sample)})


class LitPhotos(litdata.StreamingDataset):  # type: ignore[misc]
    def __getitem__(self, index: Any) -> Any:
        return cropped(super().__getitem__(index))


class MosaicPhotos(streaming.StreamingDataset):  # type: ignore[misc]
    def __getitem__(self, index: int) -> Any:
        return cropped(super().__getitem__(index))


class TarMembers(IterableDataset[Any]):
    """The samples of s3torchconnector's tars, shuffled within each."""

    def __init__(self, tars: Any) -> None:
        self.tars = tars

    def __iter__(self) -> Iterator[Any]:
        for reader in self.tars:
            samples: dict[str, dict[str, bytes]] = {}
            with tarfile.open(fileobj=reader, mode="r|", bufsize=1 << 20) as tar:
                for member in tar:
                    key, extension = member.name.split(".")
                    samples.setdefault(key, {})[extension] = tar.extractfile(member).read()  # type: ignore[union-attr]
            yield from map(cropped, random.sample(list(samples.values()), len(samples)))


def loader_of(peer: str, bucket: str, workers: int, shards: int) -> Any:
    endpoint, cache = os.environ["AWS_ENDPOINT_URL"], tempfile.mkdtemp()
    if peer == "litdata":
        # Its fastest downloader takes only https, and has no public option for that.
        litdata.streaming.downloader._OBSTORE_CLIENT_OPTIONS["allow_http"] = True
        photos = LitPhotos(f"{bucket}/litdata", cache_dir=cache, shuffle=True, max_pre_download=4)
        return litdata.StreamingDataLoader(photos, batch_size=BATCH_SIZE, num_workers=workers)
    dataset: Any
    if peer == "streaming":
        streaming.base.util.clean_stale_shared_memory()
        shuffling = {"shuffle": True, "shuffle_block_size": SHUFFLED_IN_MEMORY}
        dataset = MosaicPhotos(remote=f"{bucket}/mds", local=cache, batch_size=BATCH_SIZE, **shuffling)
        # Its forked workers would share the connection that has fetched the index, and get each other's bytes.
        dataset.streams[0]._downloader.clean_up()
    elif peer == "webdataset":
        urls = [f"{endpoint}/{bucket.removeprefix('s3://')}/tars/{number:04}.tar" for number in range(shards)]
        dataset = webdataset.WebDataset(urls, shardshuffle=shards).shuffle(SHUFFLED_IN_MEMORY).map(cropped)
    else:
        config = s3torchconnector.S3ClientConfig(force_path_style=True)
        place = {"region": os.environ["AWS_REGION"], "endpoint": endpoint, "s3client_config": config}
        if peer == "s3torchconnector, tars":
            tars = [f"{bucket}/tars/{number:04}.tar" for number in range(shards)]
            dataset = TarMembers(s3torchconnector.S3IterableDataset.from_objects(tars, enable_sharding=True, **place))
        else:
            dataset = s3torchconnector.S3MapDataset.from_prefix(
                f"{bucket}/images/", transform=lambda file: (crop(file.read()), 0), **place
            )
            return DataLoader(dataset, BATCH_SIZE, shuffle=True, num_workers=workers)
    return DataLoader(dataset, BATCH_SIZE, num_workers=workers)


def load(source: str, peer: str, workers: int, shards: int) -> Iterator[tuple[Any, Any]]:
    batch = torch.empty(BATCH_SIZE, 3, SIZE, SIZE)
    for images, labels in loader_of(peer, source, workers, shards):
        for row, image in zip(batch, images, strict=False):
            normalize_into(row, image)
        yield batch[: len(images)], labels


if __name__ == "__main__":
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    convert(Path(sys.argv[2])) if sys.argv[1] == "convert" else report_epoch(load)
