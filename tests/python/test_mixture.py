import itertools
import pickle

import numpy as np
import pytest
from making import values

import dlfeed
from dlfeed import MixtureSampler

WEIGHTS = [
    [1, 1],
    [3, 1],
    [0.7, 0.2, 0.1],
    [1, 1, 1, 1],
    [0.67, 0.15, 0.045, 0.045, 0.045, 0.025, 0.02],
    [2**0.5, 0, 1e-3],
]
SIZE = 1000


def surplus(indices, weights):
    """For each source and each start of the order, its draws less its share."""
    drawn = np.asarray(indices)[:, None] // SIZE == np.arange(len(weights))
    return np.cumsum(np.vstack([np.zeros(len(weights)), drawn - np.divide(weights, sum(weights))]), axis=0)


@pytest.mark.parametrize("weights", WEIGHTS, ids=str)
def test_every_stretch_has_the_shares(weights):
    sampler = MixtureSampler([SIZE] * len(weights), weights, num_samples=10_007)
    off = surplus([*sampler, *sampler, *sampler], weights)
    assert abs(off).max() < 2
    assert np.ptp(off, axis=0).max() < (1.001 if len(weights) == 2 else 2.5)


@pytest.mark.parametrize("weights", WEIGHTS, ids=str)
@pytest.mark.parametrize("ranks", [2, 3, 4, 8, 10, 64])
def test_each_rank_gets_the_shares(weights, ranks):
    for rank in (0, ranks - 1):
        sampler = MixtureSampler(
            [SIZE] * len(weights), weights, num_samples=ranks * 10_000, rank=rank, world_size=ranks
        )
        # Independent draws would be off by 50 on average, and a fixed place in the pattern by thousands.
        assert abs(surplus(list(sampler), weights)).max() < (2 if len(weights) == 2 else 25)


@pytest.mark.parametrize("passes", [1, 2])
def test_the_ranks_together_take_each_step_of_one_order(passes):
    def last_pass(**ranks):
        sampler = MixtureSampler([SIZE] * 3, [5, 3, 2], num_samples=1003, tail="exact", **ranks)
        sampler.set_epoch(2)
        return [list(sampler) for _ in range(passes)][-1]

    whole, shares = last_pass(), [last_pass(rank=rank, world_size=5) for rank in range(5)]
    assert sorted(itertools.chain(*shares)) == sorted(whole)
    if passes == 1:
        assert [sorted(step) for step in zip(*shares, strict=False)] == np.sort(
            np.reshape(whole[:1000], (-1, 5))
        ).tolist()


def test_each_source_goes_through_whole_permutations_across_epochs():
    sampler = MixtureSampler([5, range(300), 1], [1, 2, 0.1], num_samples=101, seed=4)
    order = np.concatenate([list(sampler) for _ in range(20)])
    for start, size in [(0, 5), (5, 300), (305, 1)]:
        own = order[(order >= start) & (order < start + size)] - start
        rounds = own[: len(own) // size * size].reshape(-1, size)
        assert len(rounds) >= 4
        assert (np.sort(rounds) == np.arange(size)).all()
        assert size == 1 or len(np.unique(rounds, axis=0)) > 3


def test_a_later_pass_is_another_order_of_the_same_samples_with_the_shares():
    sampler = MixtureSampler([SIZE] * 2, [3, 1])
    sampler.set_epoch(0)
    first, second = list(sampler), list(sampler)
    assert (len(first), first != second, sorted(first)) == (2 * SIZE, True, sorted(second))
    assert abs(surplus(second, [3, 1])).max() < 3


def test_any_epoch_of_huge_sources_comes_at_once():
    sampler = MixtureSampler([10**15, 10**12], [1, 1])
    sampler.set_epoch(1000)
    indices = list(itertools.islice(pickle.loads(pickle.dumps(sampler)), 1000))
    assert sum(index >= 10**15 for index in indices) in (499, 500, 501)


def test_it_resumes_on_other_ranks():
    sources = [dlfeed.from_table({"x": np.arange(start, start + 40)}) for start in (0, 40)]

    def loader(rank, ranks):
        sampler = MixtureSampler(sources, [2, 1], num_samples=120, rank=rank, world_size=ranks)
        return dlfeed.Loader(dlfeed.concat(sources), 2, sampler=sampler, num_workers=0)

    whole, before = values(loader(0, 1)), [loader(rank, 2) for rank in range(2)]
    assert sorted(x for each in before for x in values(itertools.islice(each, 6))) == sorted(whole[:24])
    after = [loader(rank, 3) for rank in range(3)]
    for each in after:
        each.load_state_dict(before[0].state_dict())
    rest = [values(each) for each in after]
    assert sorted(itertools.chain(*rest)) == sorted(whole[24:])
    assert {sum(x >= 40 for x in each) for each in rest} <= {10, 11}


@pytest.mark.parametrize(
    ("sources", "weights", "words"),
    [
        ([3, 4], [1, -1], "not negative, but weight 1 is -1"),
        ([3, 4], [1, np.nan], "finite"),
        ([3, 4], [0, 0], "All weights are 0"),
        ([3, 0], [1, 1], "Source 1 of the mixture is empty"),
        ([3, 4], [1], "a weight for each"),
        ([], [], "one or more sources"),
        (3, [1], "a list of datasets"),
    ],
)
def test_what_cannot_be_mixed_is_refused(sources, weights, words):
    with pytest.raises(dlfeed.ArgumentError, match=words):
        MixtureSampler(sources, weights)
