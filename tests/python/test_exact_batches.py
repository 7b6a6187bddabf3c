"""The exact path gives PyTorch's batches, bit for bit."""

import collections
import copy
import os
import pickle
import random
import threading

import numpy as np
import pytest
import script_datasets as scripts
import torch
from comparing import assert_identical, seed_all
from torch.utils import data
from torchvision.datasets import ImageFolder

import dlfeed
from dlfeed.torch import DataLoader, accelerate

pytestmark = pytest.mark.filterwarnings(
    "ignore:This process .* is multi-threaded", "ignore:This DataLoader will create"
)


def two_epochs(loader_class, make, folder, **options):
    """With what the trainer would draw between the batches. They are all kept, and so must not be overwritten."""
    seed_all(0)
    dataset, collate_fn = make(folder)
    options = {
        "batch_size": 5,
        "shuffle": not isinstance(dataset, data.IterableDataset),
        "collate_fn": collate_fn,
    } | options
    loader = loader_class(dataset, **options)
    return [(batch, torch.rand(1), random.random(), np.random.rand()) for _ in range(2) for batch in loader], loader


# timm leaves its files for the collector to close.
@pytest.mark.filterwarnings("ignore:unclosed file")
@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("make", [*scripts.MAP_STYLE, scripts.stream], ids=lambda make: make.__name__)
def test_a_scripts_dataset_gives_pytorchs_batches_for_two_epochs(photo_folder, make, workers):
    expected, _ = two_epochs(data.DataLoader, make, photo_folder, num_workers=workers)
    batches, loader = two_epochs(DataLoader, make, photo_folder, num_workers=workers)
    assert_identical(batches, expected)
    stats = loader.stats()
    assert (stats["samples"], stats["batches"], stats["num_workers"]) == (48, len(expected), workers)
    assert stats["images"]["deferred"] >= (0 if make is scripts.language else 46)


def test_they_do_under_spawn_too(photo_folder):
    def all_in_one(folder):
        return scripts.AllInOne(folder), scripts.unchanged

    indices = [(part, range(start, 24, 4)) for part in range(len(scripts.MAP_STYLE)) for start in range(4)]
    for make, options in [
        (all_in_one, {"batch_size": None, "shuffle": False, "sampler": indices}),
        (scripts.stream, {}),
    ]:
        options |= {"num_workers": 2, "persistent_workers": True}
        expected, _ = two_epochs(data.DataLoader, make, photo_folder, **options)
        batches, loader = two_epochs(DataLoader, make, photo_folder, **options, multiprocessing_context="spawn")
        assert_identical(batches, expected)
        # The workers share the row starts, so each file is scanned once, or twice if both meet it at the same moment.
        assert 24 <= loader.stats()["jpeg"]["scanned"] < 40
        loader.close()


def reseed(worker):
    data.get_worker_info().dataset.transform.transforms[0].size = (60 + worker, 60)
    np.random.seed(data.get_worker_info().seed % 2**32)


class EagerBatches:
    """Draws in `__iter__` itself, which PyTorch calls twice where it has workers."""

    def __iter__(self):
        return iter(torch.randperm(24).view(-1, 4).tolist())


OPTIONS = {
    "persistent": lambda: {"persistent_workers": True, "prefetch_factor": 3},
    "generator": lambda: {"generator": torch.Generator().manual_seed(5), "drop_last": True},
    "worker_init_fn": lambda: {"worker_init_fn": reseed},
    "no batches": lambda: {"batch_size": None},
    "eager batch sampler": lambda: {"batch_sampler": EagerBatches(), "batch_size": 1, "shuffle": False},
    "our sampler": lambda: {"sampler": dlfeed.DistributedSampler(24, rank=1, world_size=2), "shuffle": False},
    "list of samples": lambda: {"collate_fn": list},
}


@pytest.mark.parametrize("name", OPTIONS)
def test_pytorchs_options_mean_the_same(photo_folder, name):
    theirs, ours = (
        two_epochs(each, scripts.classification, photo_folder, num_workers=2, **OPTIONS[name]())[0]
        for each in (data.DataLoader, DataLoader)
    )
    assert_identical(ours, theirs)


def test_a_model_that_is_trained_both_ways_ends_with_the_same_weights(photo_folder):
    def trained(loader_class):
        seed_all(0)
        layers = [torch.nn.Conv2d(3, 4, 5, 4), torch.nn.Dropout(), torch.nn.AdaptiveAvgPool2d(2), torch.nn.Flatten()]
        model = torch.nn.Sequential(*layers, torch.nn.Linear(16, 3))
        start, optimizer = copy.deepcopy(model.state_dict()), torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
        loader = loader_class(scripts.classification(photo_folder)[0], 4, shuffle=True, num_workers=2)
        for _ in range(3):
            for images, labels in loader:
                optimizer.zero_grad()
                torch.nn.functional.cross_entropy(model(images), labels).backward()
                optimizer.step()
        assert not torch.equal(start["0.weight"], model.state_dict()["0.weight"])
        return model.state_dict()

    assert_identical(trained(DataLoader), trained(data.DataLoader))


def test_native_false_gives_pytorchs_draws_for_an_image_folder(photo_folder):
    def folder(path):
        return ImageFolder(path, scripts.usual_steps()), None

    batches, loader = two_epochs(DataLoader, folder, photo_folder, native=False)
    assert_identical(batches, two_epochs(data.DataLoader, folder, photo_folder)[0])
    assert (loader.native, loader.stats()["images"]["deferred"]) == (False, 48)


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("make", [scripts.classification, scripts.with_hugging_face, scripts.stream])
def test_an_accelerated_dataset_gives_the_same_in_pytorchs_loader(photo_folder, make, workers):
    def accelerated(folder):
        dataset, collate_fn = make(folder)
        return pickle.loads(pickle.dumps(accelerate(dataset))), collate_fn

    batches, loader = two_epochs(data.DataLoader, accelerated, photo_folder, num_workers=workers)
    assert_identical(batches, two_epochs(data.DataLoader, make, photo_folder, num_workers=workers)[0])
    assert loader.dataset._deferral.remembered_bytes() > 0


def test_an_accelerated_dataset_has_the_attributes_of_its_own(photo_folder):
    dataset, _ = scripts.classification(photo_folder)
    fast = accelerate(dataset)
    fast.transform = lambda image: image.crop((0, 0, 9, 9))
    assert (len(fast), fast.paths, fast[3], accelerate(fast)) == (24, dataset.paths, dataset[3], fast)
    with pytest.raises(dlfeed.ArgumentError, match="not int"):
        accelerate(3)


Pair = collections.namedtuple("Pair", "left right")


def odd_values(_samples):
    large = torch.arange(50_000.0)
    frozen = np.arange(50_000)
    frozen.flags.writeable = False
    return {
        "views": Pair(large[:30_000], large[10_000:]),
        "strided": large.view(100, 500).t(),
        "others": [large.bfloat16(), large.to(torch.complex64), large.clone().requires_grad_(), torch.tensor(3)],
        "arrays": [frozen, np.asfortranarray(frozen.reshape(100, 500)), frozen[::2], np.array(["a", None])],
        "sparse": torch.eye(200).to_sparse(),
    }


@pytest.mark.filterwarnings("ignore:Sparse invariant checks")
def test_any_value_comes_through_as_from_pytorchs_workers():
    [ours], [theirs] = (
        list(each(range(1), num_workers=1, collate_fn=odd_values)) for each in (DataLoader, data.DataLoader)
    )
    assert torch.equal(ours.pop("sparse").to_dense(), theirs.pop("sparse").to_dense())
    assert [each.requires_grad for each in ours["others"]] == [False, False, True, False]
    assert ours["arrays"].pop().tolist() == theirs["arrays"].pop().tolist()
    assert_identical(ours, theirs)
    assert all(array.flags.writeable for array in ours["arrays"])
    ours["views"].left[10_000] = -1
    assert ours["views"].right[0] == -1


class Faulty(data.Dataset):
    def __init__(self, bad=(3, 4)):
        self.bad = bad

    def __len__(self):
        return 8

    def __getitem__(self, index):
        if index in self.bad:
            raise KeyError(f"no {index}")
        return index


class FaultyInBulk(Faulty):
    def __getitems__(self, indices):
        return [self[index] for index in indices]


@pytest.mark.parametrize("workers", [0, 2])
def test_an_exception_keeps_its_class_and_the_iteration_goes_on(workers):
    batches = iter(DataLoader(Faulty([3]), 2, num_workers=workers))
    assert next(batches).tolist() == [0, 1]
    with pytest.raises(KeyError, match="no 3"):
        next(batches)
    assert [batch.tolist() for batch in batches] == [[4, 5], [6, 7]]


@pytest.mark.parametrize("dataset_class", [Faulty, FaultyInBulk])
@pytest.mark.parametrize("workers", [0, 2])
def test_on_error_puts_the_next_good_sample_in_the_row_and_says_so(dataset_class, workers):
    loader = DataLoader(dataset_class(), 4, num_workers=workers, on_error="skip")
    with pytest.warns(dlfeed.Warning) as warnings:
        assert [batch.tolist() for batch in loader] == [[0, 1, 2, 5], [5, 5, 6, 7]]
    assert [str(each.message) for each in warnings if each.category is dlfeed.Warning] == [
        f"Skipped sample {n}: KeyError: 'no {n}'" for n in (3, 4)
    ]
    assert loader.stats()["skipped"] == 2
    with pytest.raises(dlfeed.Error, match=r"8 samples in a row raised.*no 0"):
        list(DataLoader(dataset_class(range(8)), num_workers=workers, on_error="skip"))


@pytest.mark.parametrize("option", [{"on_error": "skip"}, {"per_sample_seeds": True}])
def test_an_iterable_dataset_refuses_what_needs_indices(photo_folder, option):
    with pytest.raises(dlfeed.ArgumentError, match=f"{next(iter(option))} needs a map-style dataset"):
        DataLoader(scripts.Stream(photo_folder), **option)


def test_a_batch_that_cannot_be_pickled_is_an_error_and_no_hang():
    with pytest.raises(TypeError, match="cannot pickle"):
        list(DataLoader(range(2), num_workers=1, collate_fn=lambda samples: threading.Lock()))


def test_two_iterations_run_at_once_and_device_moves_their_batches():
    loader = DataLoader(data.TensorDataset(torch.arange(80_000.0).view(8, -1)), 2, num_workers=1)
    pairs = [(one[0, 0].item(), other[0, 0].item()) for [one], [other] in zip(loader, loader, strict=True)]
    assert pairs == [(first, first) for first in range(0, 80_000, 20_000)]
    assert {batch.device.type for batch in DataLoader(range(4), device="meta")} == {"meta"}


def test_attributes_that_pytorch_lets_one_set_are_read_for_each_epoch():
    loader = DataLoader(range(2), 2)
    loader.collate_fn = lambda samples: os.getpid()
    assert list(loader) == [os.getpid()]
    loader.num_workers = 1
    assert list(loader) != [os.getpid()]


class Endless:
    def __init__(self, sampler):
        self.sampler = sampler

    def __iter__(self):
        while True:
            yield from self.sampler


class InfiniteLoader(DataLoader):
    """As in YOLOv5."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        object.__setattr__(self, "batch_sampler", Endless(self.batch_sampler))
        self.iterator = super().__iter__()

    def __len__(self):
        return len(self.batch_sampler.sampler)

    def __iter__(self):
        for _ in range(len(self)):
            yield next(self.iterator)


@pytest.mark.parametrize("native", [True, False])
def test_a_subclass_may_swap_in_an_endless_batch_sampler(photo_folder, native):
    dataset = ImageFolder(photo_folder, scripts.usual_steps())
    with InfiniteLoader(dataset, 5, shuffle=True, num_workers=2, native=native) as loader:
        epochs = [[label for _, labels in loader for label in labels.tolist()] for _ in range(3)]
    assert [sorted(labels) for labels in epochs] == [dataset.targets] * 3
    assert epochs[0] != epochs[1]
