"""dlfeed's DataLoader beside PyTorch's, over combinations of PyTorch's arguments."""

import copy
import itertools
import pickle
import random
import threading

import pytest
import torch
from comparing import assert_same, both, small_steps
from torch.utils import data
from torchvision import transforms as tv
from torchvision.datasets import ImageFolder

import dlfeed
from dlfeed.torch import DataLoader

pytestmark = pytest.mark.filterwarnings(
    "ignore:This process .* is multi-threaded", "ignore:This DataLoader will create"
)


class Uneven:
    """A batch sampler with no length, and other batches in each epoch."""

    def __init__(self, size):
        self.size, self.epoch = size, 0

    def set_epoch(self, epoch):
        self.epoch = epoch

    def __iter__(self):
        indices = random.Random(self.epoch).sample(range(self.size), self.size)
        return (indices[start:end] for start, end in itertools.pairwise([0, 1, 4, 6, self.size]))


class Records(data.Dataset):
    def __len__(self):
        return 9

    def __getitem__(self, index):
        return {"x": torch.full((2,), index), "more": (index / 2, f"name {index}", [index, True])}


def as_dicts(samples):
    return {"rows": len(samples), "samples": samples}


SAMPLERS = {
    "none": lambda dataset: None,
    "sequential": data.SequentialSampler,
    "random": data.RandomSampler,
    "subset": lambda dataset: data.SubsetRandomSampler([1, 2, 5, 8]),
    "weighted": lambda dataset: data.WeightedRandomSampler(range(1, len(dataset) + 1), 11),
    "distributed": lambda dataset: data.DistributedSampler(dataset, 2, 1),
    "list": lambda dataset: [3, 3, 0, -1],
    "ours": lambda dataset: dlfeed.DistributedSampler(dataset, rank=1, world_size=3, tail="drop"),
}
BATCH_SAMPLERS = {
    "none": lambda dataset: None,
    "torch": lambda dataset: data.BatchSampler(data.RandomSampler(dataset), 4, True),
    "lists": lambda dataset: [[0, 1, 2], [8], [4, 4]],
    "uneven": lambda dataset: Uneven(len(dataset)),
}
CHOICES = {
    "batch_size": [1, 1, 4, 5, 100, None, 0, -1, 2.0],
    "shuffle": [None, None, False, True],
    "sampler": ["none"] * 6 + list(SAMPLERS),
    "batch_sampler": ["none"] * 9 + list(BATCH_SAMPLERS),
    "num_workers": [0] * 12 + [2, -1],
    "collate_fn": [None, None, as_dicts],
    "drop_last": [False, False, True],
    "timeout": [0] * 20 + [-1],
    "prefetch_factor": [None] * 15 + [4],
    "persistent_workers": [False] * 15 + [True],
    "in_order": [True],
}


def dataset_of(kind, photo_folder):
    folder = ImageFolder(photo_folder, small_steps())
    if kind == "nested":
        return data.Subset(data.Subset(folder, range(3, 20)) + folder, [0, 30, 5, 17, 16, -1, 2, 2, 40, 9])
    return folder if kind == "folder" else Records()


def outcome(make, dataset, chosen, seed):
    """The length and two epochs, or what is raised."""
    made = {
        "sampler": SAMPLERS[chosen["sampler"]](dataset),
        "batch_sampler": BATCH_SAMPLERS[chosen["batch_sampler"]](dataset),
    }
    torch.manual_seed(seed)
    try:
        loader = make(dataset, **chosen | made)
    except ValueError as error:
        return str(error)
    epochs = []
    for epoch in range(2):
        for sampler in made.values():
            if hasattr(sampler, "set_epoch"):
                sampler.set_epoch(epoch)
        epochs.append(list(loader))
    length = None if chosen["batch_sampler"] == "uneven" else len(loader)
    return length, (loader.batch_size, loader.drop_last, loader.prefetch_factor), epochs


@pytest.mark.parametrize("kind", ["folder", "nested", "thread-safe"])
def test_both_loaders_agree_in_lengths_structure_order_and_refusals(photo_folder, kind):
    dataset, rng, refused = dataset_of(kind, photo_folder), random.Random(kind), 0
    for seed in range(120):
        chosen = {name: rng.choice(values) for name, values in CHOICES.items()}
        if chosen["batch_sampler"] != "none" and rng.random() < 0.8:
            chosen |= {"batch_size": 1, "shuffle": None, "sampler": "none", "drop_last": False}
        if kind == "thread-safe" and chosen["sampler"] == "list":
            chosen["sampler"] = "random"  # It would be given 8 for -1.
        theirs = outcome(data.DataLoader, dataset, chosen, seed)
        ours = outcome(lambda *args, **options: DataLoader(*args, **options, thread_safe=True), dataset, chosen, seed)
        refused += isinstance(theirs, str)
        # `shuffle=True` is an order of our own.
        assert_same(ours, theirs, values=not chosen["shuffle"], context=chosen)
    assert 20 < refused < 80


def test_shuffle_takes_its_seed_from_the_generator_and_covers_each_epoch(photo_folder):
    def orders(**options):
        loader = DataLoader(ImageFolder(photo_folder, small_steps()), 24, True, fields=["_index"], **options)
        return [next(iter(loader))[0].tolist() for _ in range(2)]

    first, second = orders(generator=torch.Generator().manual_seed(1))
    assert sorted(first) == sorted(second) == list(range(24))
    assert first != second
    assert orders(generator=torch.Generator().manual_seed(1)) == [first, second]
    torch.manual_seed(1)
    assert orders() == [first, second]
    assert orders()[0] != first


def test_the_global_generator_goes_on_as_under_pytorchs_loader(photo_folder):
    dataset, after = ImageFolder(photo_folder, small_steps()), []
    for make in (data.DataLoader, DataLoader):
        torch.manual_seed(0)
        loader = make(dataset, 8)
        after.append([torch.rand(()), *(torch.rand(len(list(loader))).sum() for _ in range(2))])
    assert after[0] == after[1]


def test_it_has_pytorchs_attributes_and_its_sampler_always_has_set_epoch(photo_folder):
    dataset = ImageFolder(photo_folder, small_steps())
    theirs, ours = both(dataset, 4, num_workers=2, timeout=9)
    assert isinstance(ours, data.DataLoader)
    for name in [name for name in vars(theirs) if not name.startswith("_") and "sampler" not in name]:
        assert getattr(ours, name) == getattr(theirs, name), name
    assert list(ours.batch_sampler) == list(theirs.batch_sampler)
    assert list(ours.sampler) == list(range(24))
    with pytest.raises(ValueError, match="batch_size attribute should not be set"):
        ours.batch_size = 3

    shuffled = DataLoader(dataset, 24, True, fields=["_index"])
    orders = []
    for epoch in (5, 6, 5):
        shuffled.sampler.set_epoch(epoch)
        orders += [batch[0].tolist() for batch in shuffled]
    assert orders[0] == orders[2] != orders[1]
    sampler = data.DistributedSampler(dataset, 2, 0)
    assert DataLoader(dataset, sampler=sampler).sampler is sampler


@pytest.mark.parametrize("options", [{"batch_size": 5, "shuffle": True}, {"batch_sampler": Uneven(24)}])
@pytest.mark.parametrize("device", [None, "cpu"])
def test_a_state_resumes_at_the_next_batch(photo_folder, options, device):
    dataset = ImageFolder(photo_folder, tv.Compose([tv.RandomResizedCrop(8), tv.ToTensor()]))
    loader = DataLoader(dataset, **options, device=device)
    batches = iter(loader)
    next(batches)
    threading.Event().wait(0.05)  # So that the next one is copied ahead.
    next(batches)
    state = loader.state_dict()
    resumed = DataLoader(dataset, **copy.deepcopy(options))
    resumed.load_state_dict(state)
    rest = list(batches)
    assert len(rest) >= 2
    assert_same(list(resumed), rest, tolerance=0)


def test_collate_fn_runs_on_a_worker_and_its_exception_keeps_its_traceback(photo_folder):
    def collate(samples):
        if samples[0][1] == 1:
            raise KeyError("no dogs")
        return None if samples[0][1] == 2 else threading.get_ident()

    batches = iter(DataLoader(ImageFolder(photo_folder), 8, num_workers=2, collate_fn=collate))
    assert next(batches) != threading.get_ident()
    with pytest.raises(KeyError, match="no dogs") as raised:
        next(batches)
    assert raised.traceback[-1].name == "collate"
    assert list(batches) == [None]


def test_stop_iteration_from_collate_fn_does_not_end_the_epoch_in_silence(photo_folder):
    with pytest.raises(dlfeed.Error, match="StopIteration"):
        list(DataLoader(ImageFolder(photo_folder), collate_fn=lambda samples: next(iter([]))))


def test_an_empty_dataset_gives_no_batches_as_in_pytorch(photo_folder):
    empty = data.Subset(ImageFolder(photo_folder), [])
    assert (len(DataLoader(empty, 4)), list(DataLoader(empty, 4))) == (0, [])
    with pytest.raises(ValueError, match="num_samples"):
        DataLoader(empty, shuffle=True)


def test_a_loader_pickles_and_what_it_cannot_honour_is_said(photo_folder):
    dataset = ImageFolder(photo_folder, small_steps())
    loader = DataLoader(dataset, 5, True, seed=3)
    assert_same(list(pickle.loads(pickle.dumps(loader))), list(loader), tolerance=0)
    with pytest.warns(UserWarning, match="worker_init_fn is not called"):
        DataLoader(dataset, worker_init_fn=print)
    with pytest.raises(dlfeed.ArgumentError, match="mutually exclusive"):
        DataLoader(dataset, 4, drop_last=True, last_batch="pad")
    with pytest.raises(dlfeed.ArgumentError, match="empty batch"):
        list(DataLoader(dataset, batch_sampler=[[0], []]))
