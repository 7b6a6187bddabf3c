"""Datasets in the styles of public training scripts. Each function takes a folder of class folders, and gives a dataset
and its collate_fn. Spawned workers import this, so the larger libraries are imported only where they are used."""

import io
import random
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageFilter, ImageOps
from torch.utils import data
from torchvision import transforms as tv
from torchvision import tv_tensors
from torchvision.datasets import ImageFolder
from torchvision.transforms import functional as TF
from torchvision.transforms import v2

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
SIDE = 56


def usual_steps():
    return tv.Compose([tv.RandomResizedCrop(SIDE), tv.RandomHorizontalFlip(), tv.ToTensor(), tv.Normalize(MEAN, STD)])


class Files(data.Dataset):
    def __init__(self, folder, transform=None):
        self.paths, self.transform = sorted(map(str, Path(folder).glob("*/*"))), transform

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        return self.transform(Image.open(self.paths[index]).convert("RGB")), index % 3


def classification(folder):
    return Files(folder, usual_steps()), None


def with_v2_and_erasing(folder):
    floats = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]
    return Files(folder, v2.Compose([v2.RandomResizedCrop(SIDE), *floats, v2.RandomErasing()])), None


class ErasingFolder(ImageFolder):
    def __getitem__(self, index):
        return (*super().__getitem__(index), self.samples[index][0])


def folder_subclass(folder):
    return ErasingFolder(folder, tv.Compose([*usual_steps().transforms, tv.RandomErasing()])), None


class TwoViews(Files):
    def __getitem__(self, index):
        with open(self.paths[index], "rb") as file:
            image = ImageOps.exif_transpose(Image.open(file)).convert("RGB")
        blurred = image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2)))
        return [self.transform(image), self.transform(blurred)], 0


def self_supervised(folder):
    return TwoViews(
        folder, tv.Compose([tv.RandomApply([tv.ColorJitter(0.4, 0.4, 0.4, 0.1)], 0.8), usual_steps()])
    ), None


class Segmentation(Files):
    def __getitem__(self, index):
        image = Image.open(self.paths[index])
        mask = image.convert("L").point(lambda level: level // 64)
        scale = np.random.uniform(0.9, 1.5)
        size = (int(image.width * scale), int(image.height * scale))
        image, mask = image.resize(size, Image.BILINEAR), mask.resize(size, Image.NEAREST)
        box = tv.RandomCrop.get_params(image, (SIDE, SIDE))
        image, mask = TF.crop(image, *box), TF.crop(mask, *box)
        return {"image": TF.normalize(TF.to_tensor(image), MEAN, STD), "mask": np.array(mask, np.int64)}


def segmentation(folder):
    return Segmentation(folder), None


class Detection(Files):
    def __getitem__(self, index):
        image = Image.open(self.paths[index]).convert("RGB")
        boxes = tv_tensors.BoundingBoxes(
            [[5, 5, 40, 30]] * (1 + index % 3), format="XYXY", canvas_size=image.size[::-1]
        )
        return self.transform(image, {"boxes": boxes, "id": index})


def transposed(samples):
    return tuple(zip(*samples, strict=True))


def detection(folder):
    return Detection(
        folder, v2.Compose([v2.RandomShortestSize([90, 120]), v2.RandomHorizontalFlip(), v2.ToImage()])
    ), transposed


class Diffusion(Files):
    """From bytes in memory, with a truncated file among them."""

    def __init__(self, folder):
        super().__init__(folder)
        self.files = [Path(path).read_bytes()[: 700 if number == 5 else None] for number, path in enumerate(self.paths)]

    def __getitem__(self, index):
        try:
            image = Image.open(io.BytesIO(self.files[index]))
            image.load()
        except OSError:
            return self[random.randrange(len(self))]
        image = image.resize((image.width // 2, image.height // 2), Image.BOX).resize((SIDE, SIDE), Image.LANCZOS)
        return np.transpose(np.array(image).astype(np.float32) / 127.5 - 1, (2, 0, 1)), {"y": np.array(index)}


def diffusion(folder):
    return Diffusion(folder), None


class Cached(Files):
    """Keeps images, and the tensors of half of them."""

    def __init__(self, folder, transform):
        super().__init__(folder, transform)
        self.images, self.tensors = {}, {}

    def __getitem__(self, index):
        image = self.images.setdefault(index % 5, Image.open(self.paths[index]).convert("RGB"))
        return self.tensors.setdefault(index % 7, self.transform(image)) if index % 2 else self.transform(image)


def cached(folder):
    return Cached(folder, usual_steps()), None


def with_timm(folder):
    import timm.data

    steps = timm.data.create_transform(
        SIDE, is_training=True, auto_augment="rand-m9-mstd0.5-inc1", re_prob=0.5, use_prefetcher=True
    )
    return timm.data.create_dataset("", str(folder), transform=steps), timm.data.loader.fast_collate


class PixelValues:
    def __init__(self):
        self.steps = usual_steps()

    def __call__(self, batch):
        return batch | {"pixel_values": [self.steps(image.convert("RGB")) for image in batch["image"]]}


def stacked_pixel_values(rows):
    return {
        "pixel_values": torch.stack([row["pixel_values"] for row in rows]),
        "labels": torch.tensor([row["label"] for row in rows]),
    }


def with_hugging_face(folder):
    import datasets

    paths = Files(folder).paths
    table = datasets.Dataset.from_dict({"image": paths, "label": list(range(len(paths)))})
    return table.cast_column("image", datasets.Image()).with_transform(PixelValues()), stacked_pixel_values


class OpenCv(Files):
    def __getitem__(self, index):
        import cv2

        return self.transform(image=cv2.cvtColor(cv2.imread(self.paths[index]), cv2.COLOR_BGR2RGB))["image"]


def with_albumentations(folder):
    import albumentations as A
    from albumentations.pytorch import ToTensorV2

    return OpenCv(
        folder, A.Compose([A.RandomResizedCrop((SIDE, SIDE)), A.HorizontalFlip(), A.Normalize(), ToTensorV2()], seed=1)
    ), None


class Tokens(data.Dataset):
    def __init__(self):
        self.tokens = torch.arange(100_000)

    def __len__(self):
        return 24

    def __getitem__(self, index):
        start = index * 3000 + int(torch.randint(100, ()))
        return self.tokens[start : start + 2000 + index]


def padded(windows):
    tokens = torch.nn.utils.rnn.pad_sequence(windows, batch_first=True)
    return tokens[:, :-1], tokens[:, 1:], tokens > 0, torch.empty(0)


def language(_folder):
    return Tokens(), padded


MAP_STYLE = [
    *(
        classification,
        with_v2_and_erasing,
        folder_subclass,
        self_supervised,
        segmentation,
        detection,
        diffusion,
        cached,
    ),
    *(with_timm, with_hugging_face, with_albumentations, language),
]


class Stream(data.IterableDataset):
    """Splits itself among the workers, unevenly, and shuffles through a buffer."""

    def __init__(self, folder):
        self.files = Files(folder, usual_steps())

    def __iter__(self):
        worker = data.get_worker_info()
        assert worker is None or worker.dataset.files is self.files
        buffer = []
        for index in range(24) if worker is None else [range(7), range(7, 24)][worker.id]:
            buffer.append(self.files[index])
            if len(buffer) == 3:
                yield buffer.pop(random.randrange(3))
        yield from buffer


def stream(folder):
    return Stream(folder), None


class AllInOne(data.Dataset):
    """All map-style datasets, so that a worker is spawned just once for them. An index is a dataset's number and its
    indices."""

    def __init__(self, folder):
        self.parts = [make(folder) for make in MAP_STYLE]

    def __getitem__(self, index):
        (dataset, collate_fn), indices = self.parts[index[0]], index[1]
        return (collate_fn or data.default_collate)([dataset[each] for each in indices])


def unchanged(batch):
    return batch
