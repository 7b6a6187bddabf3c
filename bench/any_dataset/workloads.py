"""Datasets as public scripts write them. None of them knows of dlfeed."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.utils.data import Dataset, TensorDataset
from torchvision import transforms as v1
from torchvision.transforms import v2

from bench.shared.samples import list_samples

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


@dataclasses.dataclass
class Workload:
    dataset: Any
    collate_fn: Callable[[Any], Any] | None = None
    has_images: bool = True


class Photos(Dataset[Any]):
    def __init__(self, folder: Path, load: Callable[[str], Any]) -> None:
        self.samples, self.load = [(str(path), label) for path, label in list_samples(folder)], load

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> Any:
        path, label = self.samples[index]
        return self.load(path), label


def usual_steps() -> Any:
    return v1.Compose([v1.RandomResizedCrop(224), v1.RandomHorizontalFlip(), v1.ToTensor(), v1.Normalize(MEAN, STD)])


def with_pillow(folder: Path, steps: Any) -> Workload:
    return Workload(Photos(folder, lambda path: steps(Image.open(path).convert("RGB"))))


def torchvision_v1(folder: Path) -> Workload:
    return with_pillow(folder, usual_steps())


def torchvision_v2(folder: Path) -> Workload:
    to_floats = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]
    return with_pillow(folder, v2.Compose([v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), *to_floats]))


def timm_rand_augment(folder: Path) -> Workload:
    from timm.data.dataset_factory import create_dataset
    from timm.data.transforms_factory import create_transform

    steps = create_transform(
        224,
        is_training=True,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="bicubic",
        re_prob=0.25,
        re_mode="pixel",
    )
    return Workload(create_dataset("", str(folder), transform=steps))


def hugging_face(folder: Path) -> Workload:
    """As transformers' example of image classification has it."""
    import datasets

    samples, steps = list_samples(folder), usual_steps()
    columns = {
        "image": [{"bytes": path.read_bytes(), "path": None} for path, _ in samples],
        "label": [label for _, label in samples],
    }
    table = datasets.Dataset.from_dict(columns).cast_column("image", datasets.Image())

    def transform(batch: dict[str, Any]) -> dict[str, Any]:
        return batch | {"pixel_values": [steps(image.convert("RGB")) for image in batch["image"]]}

    def collate(rows: list[dict[str, Any]]) -> dict[str, torch.Tensor]:
        return {
            "pixel_values": torch.stack([row["pixel_values"] for row in rows]),
            "labels": torch.tensor([row["label"] for row in rows]),
        }

    return Workload(table.with_transform(transform), collate)


def albumentations(folder: Path) -> Workload:
    import albumentations as A
    import cv2
    from albumentations.pytorch import ToTensorV2

    cv2.setNumThreads(0)
    steps = A.Compose([A.RandomResizedCrop((224, 224)), A.HorizontalFlip(), A.Normalize(MEAN, STD), ToTensorV2()])

    def load(path: str) -> Any:
        pixels: Any = cv2.imread(path)
        return steps(image=cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))["image"]

    return Workload(Photos(folder, load))


class TokenWindows(Dataset[Any]):
    def __init__(self) -> None:
        self.tokens = np.random.default_rng(0).integers(0, 50_000, 1 << 24, np.uint16)

    def __len__(self) -> int:
        return len(self.tokens) // 1024 - 1

    def __getitem__(self, index: int) -> Any:
        window = torch.from_numpy(self.tokens[index * 1024 :][:1025].astype(np.int64))
        return window[:-1], window[1:]


def token_windows(_folder: Path) -> Workload:
    return Workload(TokenWindows(), has_images=False)


def arrays(_folder: Path) -> Workload:
    return Workload(TensorDataset(torch.rand(32_768, 32), torch.arange(32_768)), has_images=False)


def joined_graphs(graphs: list[dict[str, torch.Tensor]]) -> dict[str, torch.Tensor]:
    sizes = torch.tensor([len(graph["x"]) for graph in graphs])
    starts = sizes.cumsum(0) - sizes
    edges = [graph["edges"] + start for graph, start in zip(graphs, starts, strict=True)]
    return {"x": torch.cat([graph["x"] for graph in graphs]), "edges": torch.cat(edges, 1), "sizes": sizes}


def graphs(_folder: Path) -> Workload:
    nodes = np.random.default_rng(0).integers(10, 100, 16_384).tolist()
    return Workload(
        [{"x": torch.rand(n, 16), "edges": torch.randint(n, (2, 3 * n))} for n in nodes], joined_graphs, False
    )


WORKLOADS = {
    make.__name__: make
    for make in (
        torchvision_v1,
        torchvision_v2,
        timm_rand_augment,
        hugging_face,
        albumentations,
        token_windows,
        arrays,
        graphs,
    )
}
