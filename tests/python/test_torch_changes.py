"""A dataset that is changed between epochs, as in progressive resizing, leaves the loader's position alone."""

import pytest
from torch.utils.data import BatchSampler, Subset
from torchvision import transforms as tv
from torchvision.datasets import ImageFolder

import dlfeed
from dlfeed.torch import DataLoader


def steps(side):
    return tv.Compose([tv.Resize((side, side)), tv.PILToTensor()])


def order(loader):
    return [index for _, indices in loader for index in indices.tolist()]


SAMPLING = {
    "shuffle": lambda: {"shuffle": True},
    "distributed": lambda: {"sampler": dlfeed.DistributedSampler(24, rank=0, world_size=2)},
    "random": lambda: {"sampler": dlfeed.DistributedRandomSampler(24, rank=0, world_size=2)},
    "weighted": lambda: {"sampler": dlfeed.WeightedSampler([1] * 24)},
}


def make(folder, sampling, **options):
    return DataLoader(ImageFolder(folder, steps(4)), 4, fields=["image", "_index"], **SAMPLING[sampling](), **options)


@pytest.mark.parametrize("sampling", SAMPLING)
def test_epochs_and_passes_go_on_as_if_nothing_had_changed(photo_folder, sampling):
    def run(sides):
        loader, seen = make(photo_folder, sampling, seed=5), []
        for turn, side in enumerate(sides):
            loader.dataset.transform = steps(side)
            seen.append((next(iter(loader))[1].tolist() if turn == 3 else order(loader), loader.epoch))
        return seen

    assert run([4, 5, 5, 5, 6, 6]) == run([4] * 6)


@pytest.mark.parametrize("sampling", SAMPLING)
def test_a_loaded_state_outlasts_a_change_with_its_place_and_its_seed(photo_folder, sampling):
    first = make(photo_folder, sampling, seed=5)
    order(first)
    batches = iter(first)
    next(batches)
    resumed = make(photo_folder, sampling)
    resumed.load_state_dict(first.state_dict())
    for side, expected in [(5, order(batches)), (6, order(first))]:
        resumed.dataset.transform = steps(side)
        assert order(resumed) == expected


def test_other_samples_go_on_in_the_next_epoch_but_refuse_a_place_within_one(photo_folder):
    loader = DataLoader(Subset(ImageFolder(photo_folder, steps(4)), range(8)), 4, shuffle=True)
    list(loader)
    loader.dataset.indices = range(12)
    assert (len(list(loader)), loader.epoch) == (3, 2)
    next(iter(loader))
    loader.load_state_dict(loader.state_dict())
    loader.dataset.indices = range(16)
    with pytest.raises(dlfeed.ArgumentError, match="another dataset"):
        list(loader)


def test_a_batch_sampler_and_a_collate_fn_are_read_anew_each_epoch(photo_folder):
    batches = BatchSampler(range(16), 4, False)
    loader = DataLoader(ImageFolder(photo_folder, steps(4)), batch_sampler=batches)
    assert [len(labels) for _, labels in loader] == [4] * 4
    batches.batch_size, batches.sampler, loader.collate_fn = 8, range(20), len
    assert (len(loader), list(loader), loader.epoch) == (3, [8, 8, 4], 2)
