"""The soak's jobs: everything that decides a loader's batches, drawn at random."""

import dataclasses

import numpy as np
from soak_sources import CLASSES, Source

import dlfeed
from dlfeed import transforms as T

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
SAMPLERS = ["none", "shuffle", "list", "distributed", "like torch", "random", "weighted", "bucket", "tokens", "block"]


def add_noise(image):
    return image ^ dlfeed.rng().integers(0, 4, image.shape, np.uint8)


def add_draw(sample):
    return sample | {"draw": dlfeed.rng().random()}


def crops(rng, size):
    how = rng.choice(["nearest", "bilinear", "bicubic"])
    return rng.choice(
        [
            [T.RandomResizedCrop(size, interpolation=how), T.RandomHorizontalFlip()],
            [T.RandomResizedCrop(size, scale=(0.3, 1), interpolation=how), T.RandomVerticalFlip()],
            [T.Resize(size + 6, how), T.CenterCrop(size)],
            [T.RandomResize(size - 8, size + 16, how), T.RandomCrop(size, pad_if_needed=True, fill=7)],
            [T.RandomCrop(size, padding=4, padding_mode=rng.choice(["reflect", "edge", "symmetric"]))],
            [T.Pad(3), T.RandomRotation(30, how, expand=True), T.Resize((size, size))],
        ]
    )


def changes(rng):
    how = rng.choice(["nearest", "bilinear"])
    steps = [
        T.ColorJitter(0.4, 0.4, 0.4, 0.1),
        T.RandomGrayscale(0.3),
        T.RandomApply([T.GaussianBlur(5)]),
        T.RandomChoice([T.RandomSolarize(128), T.RandomPosterize(3), [T.RandomInvert(), T.RandomEqualize()]]),
        T.Compose([T.RandomAutocontrast(), T.RandomAdjustSharpness(2)]),
        T.RandomAffine(20, (0.1, 0.1), (0.8, 1.2), 10, how),
        T.RandAugment(interpolation=how),
        T.TrivialAugmentWide(interpolation=how),
        T.AutoAugment(rng.choice(["imagenet", "cifar10", "svhn"]), how),
    ]
    return rng.sample(steps, rng.choice([0, 0, 1, 1, 2, 3]))


def endings(rng, as_floats):
    form = {"dtype": rng.choice(["float32", "float16"]), "channels_last": rng.random() < 0.3}
    floats = [
        [T.ToTensor(**form)],
        [T.Normalize(MEAN, STD, **form)],
        [T.Normalize(MEAN, STD, **form), T.RandomErasing(value=rng.choice([0, "random"]))],
    ]
    return rng.choice(floats if as_floats else [*floats, []])


def image_steps(rng, as_floats=False, may_call=True):
    own = [add_noise] if may_call and rng.random() < 0.1 else []
    return [*crops(rng, rng.choice([17, 24, 32, 40])), *changes(rng), *own, *endings(rng, as_floats)]


def steps_for(rng, content):
    """The loader's options, and the fields that it then has."""
    if content == "tokens":
        steps = rng.choice([{}, {"tokens": [T.Cast("int64"), T.PadTo(multiple=16)]}, {"tokens": [T.PadTo(200)]}])
        return {"transforms": steps}, ["tokens", "text"]
    if content == "pairs":
        steps = {("image", "mask"): image_steps(rng, may_call=False)}
        return {"transforms": steps, "masks": ["mask"]}, ["image", "mask", "label"]
    recipe = rng.choice(["steps", "steps", "views", "mix", *(["plain"] if content == "pixels" else [])])
    if recipe == "views":
        options = {"transforms": {"image": [T.Views(*(image_steps(rng) for _ in range(rng.randint(2, 3))))]}}
    elif recipe == "mix":
        mixes = [T.MixUp(0.4, num_classes=len(CLASSES)), T.CutMix(num_classes=len(CLASSES))]
        mix = rng.choice([*mixes, T.RandomChoice(mixes), T.RandomApply([mixes[1]])])
        options = {"transforms": {"image": image_steps(rng, as_floats=True)}, "batch_transforms": [mix]}
    else:
        options = {"transforms": {"image": image_steps(rng)}} if recipe == "steps" else {}
    return options, ["image", "label"]


@dataclasses.dataclass
class Job:
    source: Source
    options: dict
    sampler: str
    ranks: dict
    seed: int

    @classmethod
    def lasting(cls):
        """All of it is dlfeed's own, so its workers run on from epoch to epoch."""
        steps = [T.RandomResizedCrop(32), T.RandomHorizontalFlip(), T.Normalize(MEAN, STD)]
        options = {"batch_size": 8, "transforms": {"image": steps}, "fields": ["image", "label", "_index", "_valid"]}
        ranks = {"rank": 1, "world_size": 2, "tail": "pad"}
        return cls(Source("photos", ("photos.lmdb",)), options, "distributed", ranks, 0)

    @classmethod
    def draw(cls, rng, source):
        options, fields = steps_for(rng, source.content)
        if rng.random() < 0.1:
            options["map"], fields = add_draw, [*fields, "draw"]
        options |= {
            "batch_size": rng.choice([1, 2, 3, 5] if "web.tar.gz" in source.paths else [1, 3, 4, 8, 8, 16, 32]),
            "fields": [*fields, "_index", "_valid"],
            "last_batch": rng.choice(["keep", "drop", "pad"]),
            "on_error": rng.choice(["raise", "skip", "resample"]),
        }
        size = rng.choice([1, 1, 2, 3])
        ranks = {"rank": rng.randrange(size), "world_size": size, "tail": rng.choice(["pad", "drop", "exact"])}
        return cls(source, options, rng.choice(SAMPLERS), ranks, rng.getrandbits(64))

    @property
    def epoch_advances(self):
        """Otherwise the pass does, at the end of an iteration."""
        is_exact = self.ranks["tail"] == "exact" and self.ranks["world_size"] > 1
        return self.sampler in ("none", "shuffle", "list") or not (is_exact or self.sampler == "random")

    def loader(self, dataset, seed, **how):
        """`how` has the options that must not change the batches."""
        return dlfeed.Loader(dataset, seed=seed, **self._order(dataset, seed), **self.options, **how)

    def _order(self, dataset, seed):
        if self.sampler in ("none", "shuffle"):
            return {"shuffle": self.sampler == "shuffle"}
        count, rng, ranks = len(dataset), np.random.default_rng(self.seed), self.ranks | {"seed": seed ^ 1}
        numbers = dataset.column("length") if self.source.content == "tokens" else rng.integers(1, 200, count)
        samplers = {
            "list": lambda: rng.integers(0, count, count).tolist(),
            "distributed": lambda: dlfeed.DistributedSampler(dataset, **ranks),
            "like torch": lambda: dlfeed.DistributedSampler(dataset, torch_compatible=True, **ranks),
            "random": lambda: dlfeed.DistributedRandomSampler(dataset, **ranks),
            "weighted": lambda: dlfeed.WeightedSampler(numbers, **ranks),
            "bucket": lambda: dlfeed.BucketSampler(numbers, **ranks),
            "tokens": lambda: dlfeed.BucketSampler(numbers, max_tokens=700, **ranks),
            "block": lambda: dlfeed.BlockSampler(dataset, block_size=7, window=3, **ranks),
        }
        return {"sampler": samplers[self.sampler]()}
