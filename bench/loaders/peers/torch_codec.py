"""PyTorch's DataLoader, with torchcodec's image decoders and v2 transforms on uint8."""

from pathlib import Path

from torchcodec.decoders import decode_image

from bench.loaders.peers.torch_batches import torch_batches
from bench.loaders.peers.torch_decode import STEPS
from bench.shared.serve import Batches, serve


def load(data: Path, workers: int, extra_workers: int, normalize_in: str) -> Batches:
    return torch_batches(data, workers + extra_workers, lambda path: STEPS(decode_image(path)), normalize_in)


if __name__ == "__main__":
    serve(load)
