"""What the first release wrote, which every later one must read and repeat: datasets, states, orders and draws.

`build/venv/bin/python tests/python/fixtures.py` adds what is missing, as for a new step. It replaces nothing.
"""

import hashlib
import itertools
import json
import tempfile
from pathlib import Path

import numpy as np
from making import convert, encode, folder_of, photo, write
from PIL import Image

import dlfeed
from dlfeed import transforms as T

FOLDER = Path(__file__).parents[1] / "fixtures"
STORED = FOLDER / "version-1"
REPACKED = FOLDER / "version-2"
CLASSES = ["cat", "dög"]
PHOTOS = ["cat/large.jpg", "cat/small.jpg", "dög/mask.png"]

# Datasets.

WRITTEN = {f"{compress}.{format}": compress for compress in ["none", "zstd", "gzip"] for format in ["lmdb", "h5"]}
SAMPLES = 4


def photo_files():
    return {name: (FOLDER / "photos" / Path(name).name).read_bytes() for name in PHOTOS}


def sample(index):
    """Every kind of field. `grid` is wide enough to be compressed in HDF5."""
    return {
        "image": photo_files()[PHOTOS[min(index, 2 - index % 2)]],
        "label": index % 2,
        "grid": (np.arange(600, dtype=np.int16).reshape(20, 30) // 50) - np.int16(index),
        "ragged": np.arange(2 * index, dtype=np.float32).reshape(index, 2) / 4,
        "half": np.float16(index / 8),
        "is odd": index % 2 == 1,
        "a/caption": "naïve ☃ " * 20 * index,
        "blob": bytes(range(index)),
    }


def write_datasets(work):
    large = photo(16, 16).resize((256, 192), Image.BICUBIC)  # It is large enough to get a seek index.
    mask = Image.fromarray(np.arange(48, dtype=np.uint8).reshape(6, 8))
    files = [encode(large, "JPEG", quality=85), encode(photo(16, 12), "JPEG"), encode(mask, "PNG")]
    if not (FOLDER / "photos").exists():
        folder_of(FOLDER / "photos", {Path(name).name: data for name, data in zip(PHOTOS, files, strict=True)})
    STORED.mkdir(exist_ok=True)
    for name, compress in WRITTEN.items():
        if not (STORED / name).exists():
            with dlfeed.Writer(STORED / name, compress=compress, classes=CLASSES) as writer:
                for index in range(SAMPLES):
                    writer.write(sample(index), key=f"key-{index}")
    source = folder_of(work / "source", photo_files())
    for name in ["shards.lmdb", "shards.h5"]:
        for shard in [] if (STORED / name).exists() else range(2):
            convert(source, STORED / name, "--shard", f"{shard}/2")
    if not (STORED / "raw.lmdb").exists():
        small = folder_of(work / "small", {name: photo_files()[name] for name in PHOTOS[1:]})
        convert(small, STORED / "raw.lmdb", "--raw")
    if not REPACKED.exists():
        smooth = large.crop((0, 0, 70, 66))
        files = {
            "photo.png": encode(smooth, "PNG"),
            "palette.png": encode(smooth.quantize(200), "PNG"),
            "progressive.jpg": encode(photo(160, 32), "JPEG", quality=100, progressive=True),
            "restart.jpg": encode(large, "JPEG", quality=85, restart_marker_blocks=5),
        }
        source = folder_of(REPACKED / "source", {f"a/{name}": file for name, file in files.items()})
        convert(source, REPACKED / "indexed.lmdb")
        convert(source, REPACKED / "repacked.lmdb", "--repack")


# Orders.

COUNT = 5003  # Above 4,096 a permutation is made in another way.
NUMBERS = np.arange(COUNT) * 7919 % 97 + 1
RANKS = {"seed": 7, "rank": 1, "world_size": 3}
SAMPLERS = {
    "distributed": lambda **ranks: dlfeed.DistributedSampler(COUNT, **ranks),
    "distributed, in order": lambda **ranks: dlfeed.DistributedSampler(COUNT, shuffle=False, **ranks),
    "distributed, like torch": lambda **ranks: dlfeed.DistributedSampler(COUNT, torch_compatible=True, **ranks),
    "distributed, exact": lambda **ranks: dlfeed.DistributedSampler(COUNT, tail="exact", **ranks),
    "random": lambda **ranks: dlfeed.DistributedRandomSampler(COUNT, **ranks),
    "weighted": lambda **ranks: dlfeed.WeightedSampler(NUMBERS, num_samples=999, **ranks),
    "balanced": lambda **ranks: dlfeed.WeightedSampler.balanced(NUMBERS // 40, **ranks),
    "bucket": lambda **ranks: dlfeed.BucketSampler(NUMBERS, **ranks),
    "bucket, by tokens": lambda **ranks: dlfeed.BucketSampler(NUMBERS, max_tokens=900, multiple=2, **ranks),
    "block": lambda **ranks: dlfeed.BlockSampler(COUNT, block_size=9, window=4, **ranks),
    "block, by default": lambda **ranks: dlfeed.BlockSampler(COUNT, **ranks),
    "mixture": lambda **ranks: dlfeed.MixtureSampler([COUNT - 503, 500, 3], [5, 3, 1], **ranks),
}
ORDERS = SAMPLERS | {
    "distributed, of few": lambda **ranks: dlfeed.DistributedSampler(100, **ranks),
    "distributed, of many": lambda **ranks: dlfeed.DistributedSampler(10**10, **ranks),
}


def checksum(values):
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]


def orders_of(name):
    """Two iterations, and then two passes of a later epoch: the start of each, and its checksum."""
    sampler = ORDERS[name](**RANKS)
    orders = [list(itertools.islice(sampler, COUNT)) for _ in range(2)]
    sampler.set_epoch(5)
    orders += [list(itertools.islice(sampler, COUNT)) for _ in range(2)]
    return [[*order[:4], checksum(order)] for order in orders]


# States. Each holds the fingerprint of its dataset, which must therefore last too.


def numbers_in(work):
    np.save(work / "x.npy", np.arange(COUNT, dtype="<i8"))
    return dlfeed.open(work / "x.npy")


def manifest_in(work):
    (folder_of(work, photo_files()) / "list.csv").write_text("".join(f"{name},1\n" for name in PHOTOS), "utf-8")
    return dlfeed.open(work / "list.csv")


DATASETS = {
    **{name: lambda work, name=name: dlfeed.open(STORED / name) for name in ["none.lmdb", "zstd.h5", "shards.lmdb"]},
    "folder": lambda work: dlfeed.open(folder_of(work / "folder", photo_files())),
    "manifest": manifest_in,
    "subset": lambda work: numbers_in(work).subset(range(5, 50, 3)),
    "concat": lambda work: dlfeed.concat([dlfeed.open(STORED / "none.lmdb"), dlfeed.open(STORED / "none.h5")]),
    "zip": lambda work: dlfeed.zip([dlfeed.open(STORED / "none.lmdb"), numbers_in(work).subset(range(SAMPLES))]),
}
STATE_SEED = 2**60 + 11
STATES = [*SAMPLERS, "a list", *DATASETS]


def loader_for(name, work, seed):
    if name in DATASETS:
        return dlfeed.Loader(DATASETS[name](work), shuffle=True, seed=seed, fields=["_index", "_valid"])
    sampler = SAMPLERS[name](**RANKS | {"seed": seed + 1}) if name in SAMPLERS else NUMBERS.tolist()
    return dlfeed.Loader(numbers_in(work), 16, sampler=sampler, seed=seed, fields=["_index", "_valid"])


def indices_of(batches):
    return [batch["_index"].tolist() for batch in batches]


def state_of(name, work):
    """One batch into epoch 2, with what the unbroken run went on to deliver, in that iteration and the next."""
    with loader_for(name, work, STATE_SEED) as loader:
        loader.set_epoch(2)
        batches = iter(loader)
        next(batches)
        state = loader.state_dict()
        return {"state": state, "then": [checksum(indices_of(each)) for each in (batches, loader)]}


# Draws.


def raw_draws(image):
    """NumPy keeps the bits of a generator from release to release, but not its distributions."""
    return dlfeed.rng().bit_generator.random_raw(image.size).astype(np.uint8).reshape(image.shape)


STEPS = {
    "RandomResizedCrop": [T.RandomResizedCrop(12)],
    "RandomCrop": [T.RandomCrop(12, padding=2)],
    "RandomResize": [T.RandomResize(12, 30), T.CenterCrop(12)],
    "RandomHorizontalFlip": [T.RandomHorizontalFlip()],
    "RandomVerticalFlip": [T.RandomVerticalFlip()],
    "RandomPatch": [T.RandomPatch((12, 9), axes=(0, 1))],
    "RandomFlip": [T.RandomFlip(1)],
    "RandomRotation": [T.RandomRotation(90, "bilinear")],
    "RandomAffine": [T.RandomAffine(30, (0.2, 0.2), (0.7, 1.3), (-9, 9, -5, 5), "bilinear")],
    "ColorJitter": [T.ColorJitter(0.4, 0.4, 0.4, 0.2)],
    "RandomPhotometricDistort": [T.RandomPhotometricDistort()],
    "RandomZoomOut": [T.RandomZoomOut(), T.Resize((12, 12))],
    "ScaleJitter": [T.ScaleJitter(20), T.CenterCrop(12)],
    "RandomShortestSize": [T.RandomShortestSize([6, 12, 30]), T.CenterCrop(12)],
    "GaussianBlur": [T.GaussianBlur(7)],
    "RandomGrayscale": [T.RandomGrayscale(0.5)],
    "RandomSolarize": [T.RandomSolarize(100)],
    "RandomPosterize": [T.RandomPosterize(2)],
    "RandomAutocontrast": [T.RandomAutocontrast()],
    "RandomEqualize": [T.RandomEqualize()],
    "RandomInvert": [T.RandomInvert()],
    "RandomAdjustSharpness": [T.RandomAdjustSharpness(3)],
    "RandomErasing": [T.ToTensor(), T.RandomErasing(0.8)],
    "RandomErasing, with noise": [T.ToTensor(), T.RandomErasing(0.8, value="random")],
    "RandAugment": [T.RandAugment(magnitude=20)],
    "TrivialAugmentWide": [T.TrivialAugmentWide()],
    **{f"AutoAugment, {policy}": [T.AutoAugment(policy)] for policy in ["imagenet", "cifar10", "svhn"]},
    "RandomApply": [T.RandomApply([T.RandomInvert(), T.RandomHorizontalFlip()], 0.7)],
    "RandomChoice": [T.RandomChoice([T.RandomInvert(1), T.RandomVerticalFlip(1), T.Grayscale(3)], [1, 2, 3])],
    "Views": [T.RandomHorizontalFlip(), T.Views(T.RandomCrop(12), T.RandomCrop(12)), T.RandomVerticalFlip()],
    "several steps": [T.RandomResizedCrop(12), T.RandomHorizontalFlip(), T.ColorJitter(0.3)],
    "dlfeed.rng": [T.CenterCrop(2), raw_draws],
}
RECIPES = {name: {"transforms": {"image": steps}} for name, steps in STEPS.items()} | {
    "a pair": {"transforms": {("image", "mask"): [T.RandomCrop(12), T.RandomHorizontalFlip()]}, "masks": ["mask"]},
    "RandomIoUCrop": {
        "transforms": {("image", "box"): [T.RandomIoUCrop(), T.Resize((12, 12))]},
        "boxes": {"box": "xyxy"},
        "fields": ["image"],
    },
    "a map": {"map": lambda sample: {"image": raw_draws(sample["image"][:2, :2])}},
    "MixUp": {"batch_transforms": [T.MixUp(num_classes=2)]},
    "CutMix": {"batch_transforms": [T.CutMix(num_classes=2)]},
}


def patterns_in(work):
    """Slopes, which show where a crop lies, and squares, which show how sharp it is. Some are inverted."""
    y, x = np.mgrid[:16, :20]
    image = np.stack([40 + 9 * x, 30 + 11 * y, 60 + 90 * ((x // 4 + y // 4) % 2)], axis=-1).astype(np.uint8)
    samples = ({"image": ~image if i % 4 > 1 else image, "mask": image[..., 0], "label": i % 2} for i in range(12))
    return write(work / "patterns.lmdb", (sample | {"box": [[2, 3, 15, 12]]} for sample in samples))


def draws_of(name, patterns, seed=3):
    """The images of a rank's first two passes through a later epoch, in levels from 0 to 255."""
    sampler = dlfeed.DistributedSampler(patterns, shuffle=False, seed=4, rank=1, world_size=2)
    options = {"num_workers": 0} | RECIPES[name]
    with dlfeed.Loader(patterns, 3, sampler=sampler, seed=seed, **options) as loader:
        loader.set_epoch(2)
        images = np.array([batch["image"] for _ in range(2) for batch in loader])
    return images if images.dtype == np.uint8 else (255 * images).round().clip(0, 255).astype(np.uint8)


def complete_json(path, names, make):
    record = json.loads(path.read_text()) if path.exists() else {}
    lines = (f"  {json.dumps(name)}: {json.dumps(record.get(name) or make(name))}" for name in names)
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main():
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        write_datasets(work)
        complete_json(FOLDER / "orders.json", ORDERS, orders_of)
        complete_json(STORED / "states.json", STATES, lambda name: state_of(name, work))
        patterns, path = patterns_in(work), FOLDER / "draws.npz"
        draws = dict(np.load(path)) if path.exists() else {}
        if missing := [name for name in RECIPES if name not in draws]:
            np.savez_compressed(path, **draws, **{name: draws_of(name, patterns) for name in missing})


if __name__ == "__main__":
    main()
