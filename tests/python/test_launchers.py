"""A loader is built before its rank is known, and no rank takes another's samples."""

import pytest
import torch
from making import contents

import dlfeed
from dlfeed import transforms as T
from dlfeed.torch import DataLoader


def launch(monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))


@pytest.mark.parametrize("loader", [dlfeed.Loader, DataLoader])
@pytest.mark.parametrize(
    "variables",
    [{"WORLD_SIZE": 4, "LOCAL_RANK": 1, "NODE_RANK": 1}, {"WORLD_SIZE": 2}, {"LOCAL_RANK": 1}, {"RANK": 1}],
    ids=str,
)
def test_building_a_loader_needs_no_rank(numbers, monkeypatch, variables, loader):
    launch(monkeypatch, **variables)
    assert len(loader(numbers, 2)) == 5


def test_under_lightning_a_sampler_finds_its_rank_and_a_loader_without_one_is_refused(numbers, monkeypatch):
    launch(monkeypatch, WORLD_SIZE=2, LOCAL_RANK=1, NODE_RANK=0)
    assert list(dlfeed.DistributedSampler(numbers, shuffle=False)) == [1, 3, 5, 7, 9]
    loader = dlfeed.Loader(numbers, 2, shuffle=True)
    with pytest.raises(dlfeed.ArgumentError, match="2 ranks and no sampler"):
        list(loader)


def test_rank_0s_state_resumes_another_rank_to_the_byte_given_one_seed(photos):
    def loader_of(rank):
        torch.manual_seed(100 + rank)
        sampler = dlfeed.DistributedSampler(photos, num_replicas=2, rank=rank)
        return DataLoader(photos, 2, sampler=sampler, transforms=[T.RandomResizedCrop(8)], seed=7, as_dict=True)

    def as_arrays(batches):
        return contents({name: tensor.numpy() for name, tensor in batch.items()} for batch in batches)

    first = loader_of(0)
    batches = iter(first)
    next(batches), next(batches)
    resumed = loader_of(1)
    resumed.load_state_dict(first.state_dict())
    assert as_arrays(resumed) == as_arrays(loader_of(1))[2:]
