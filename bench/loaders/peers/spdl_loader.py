"""SPDL's pipeline of threads, with its own FFmpeg decoder or with torchvision's."""

import itertools
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import spdl.io
import torch
from spdl.pipeline import PipelineBuilder
from torchvision.transforms import RandomResizedCrop

from bench.loaders.peers import torch_decode
from bench.shared.recipe import BATCH_SIZE, SIZE
from bench.shared.samples import list_samples
from bench.shared.serve import Batches, serve
from bench.shared.torch_steps import normalize_into

Samples = list[tuple[Path, int]]


def ffmpeg_crop(path: str) -> Any:
    packets = spdl.io.demux_image(path)
    shape = torch.empty(packets.height, packets.width, device="meta")
    top, left, height, width = RandomResizedCrop.get_params(shape, [0.08, 1.0], [3 / 4, 4 / 3])
    flip = "hflip," if random.random() < 0.5 else ""
    filters = f"crop={width}:{height}:{left}:{top},scale={SIZE}:{SIZE}:flags=bilinear,{flip}format=rgb24"
    frames = spdl.io.decode_packets(packets, filter_desc=filters)
    return spdl.io.to_torch(spdl.io.convert_frames(frames)).permute(2, 0, 1)


def shuffled_batches(samples: Samples) -> Iterator[Samples]:
    order = itertools.chain.from_iterable(random.sample(samples, len(samples)) for _ in itertools.count())
    while True:
        yield list(itertools.islice(order, BATCH_SIZE))


def load(data: Path, workers: int, extra_workers: int, decoder: str) -> Batches:
    torch.set_num_threads(1)
    threads = workers + extra_workers
    read_crop = ffmpeg_crop if decoder == "ffmpeg" else torch_decode.read_crop
    # More buffers than there can be batches in the threads and queues, reused so that their pages stay mapped.
    buffers = itertools.cycle([torch.empty(BATCH_SIZE, 3, SIZE, SIZE) for _ in range(threads + 6)])

    # A task is a whole batch: one for each sample costs more in the event loop than it gains in balance.
    def fill(samples: Samples) -> tuple[Any, Any]:
        images = next(buffers)
        for row, (path, _) in zip(images, samples, strict=True):
            normalize_into(row, read_crop(str(path)))
        return images, torch.tensor([label for _, label in samples])

    pipeline = (
        PipelineBuilder()
        .add_source(shuffled_batches(list_samples(data)))
        .pipe(fill, concurrency=threads, max_failures=0)
        .add_sink(2)
        .build(num_threads=threads)
    )
    with pipeline.auto_stop():
        yield from pipeline


if __name__ == "__main__":
    serve(load)
