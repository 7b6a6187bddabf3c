import collections
import itertools
import pickle

import numpy as np
import pytest
import torch
from making import values, write
from making_hdf5 import hdf5_of

import dlfeed

LENGTHS = np.random.default_rng(0).integers(1, 500, 3001)
MAKERS = {
    "distributed": lambda n, **options: dlfeed.DistributedSampler(n, **options),
    "random": lambda n, **options: dlfeed.DistributedRandomSampler(n, **options),
    "weighted": lambda n, **options: dlfeed.WeightedSampler(np.arange(n) % 5, **options),
    "bucket": lambda n, **options: dlfeed.BucketSampler(np.arange(n) * 37 % 101, **options),
    "tokens": lambda n, **options: dlfeed.BucketSampler(np.arange(n) * 37 % 101, max_tokens=300, **options),
    "block": lambda n, **options: dlfeed.BlockSampler(n, block_size=4, window=2, **options),
}


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("shuffle", [False, True])
def test_torch_compatible_gives_pytorchs_indices(shuffle, drop_last):
    for n, ranks, seed in itertools.product([1, 3, 10, 1000, 5003], [1, 2, 7], [0, 42, 2**40 + 5, -3]):
        for rank in {0, ranks - 1}:
            options = {"num_replicas": ranks, "rank": rank, "seed": seed, "shuffle": shuffle, "drop_last": drop_last}
            ours = dlfeed.DistributedSampler(range(n), torch_compatible=True, **options)
            theirs = torch.utils.data.DistributedSampler(range(n), **options)
            for epoch in (0, 3):
                ours.set_epoch(epoch)
                theirs.set_epoch(epoch)
                assert (len(ours), list(ours)) == (len(theirs), list(theirs))


class SplitMix:
    """The generator and the permutation again, in Python's integers, so that the pinned orders have a second source."""

    def __init__(self, *key):
        self.state = 0
        for word in key:
            self.state = self.next() ^ word
        self.state = self.next()

    def next(self):
        bits = self.state = (self.state + 0x9E3779B97F4A7C15) % 2**64
        for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)]:
            bits = (bits ^ bits >> shift) * factor % 2**64
        return bits ^ bits >> 31

    def first_of_permutation(self, n, count):
        if n <= 4096:
            table = list(range(n))
            for left in range(n, 1, -1):
                other = self.next() * left >> 64
                table[left - 1], table[other] = table[other], table[left - 1]
            return table[:count]

        def turn(other, key, length):
            bits = (other + key) * 0xBF58476D1CE4E5B9 % 2**64
            return ((bits ^ bits >> 32) * 0x94D049BB133111EB % 2**64 >> 32) * length >> 32

        def step(place):
            row, column = divmod(place, columns)
            for column_key, row_key in zip(keys[::2], keys[1::2], strict=True):
                column = (column + turn(row, column_key, columns)) % columns
                row = (row + turn(column, row_key, rows)) % rows
            return row * columns + column if row * columns + column < n else step(row * columns + column)

        columns, keys = int(n**0.5), [self.next() for _ in range(8)]
        rows = -(-n // columns)
        return [step(place) for place in range(count)]


@pytest.mark.parametrize("n", [10, 4096, 4097, 1_281_167, 10**10])
def test_the_permutation_is_the_one_described(n):
    sampler = dlfeed.DistributedSampler(n, seed=7)
    sampler.set_epoch(3)
    assert list(itertools.islice(sampler, 10)) == SplitMix(7, 3).first_of_permutation(n, 10)


# Pinned: the start of two passes on rank 1 of 2, with 5001 samples, seed 7 and epoch 3. They must never change.
GOLDEN = {
    "distributed": [[3328, 3086, 1677, 3133, 1662], [3867, 3009, 1899, 4057, 4438]],
    "random": [[3328, 3086, 1677, 3133, 1662], [3867, 3009, 1899, 4057, 4438]],
    "weighted": [[758, 4089, 3119, 2187, 3952], [1674, 4124, 3078, 2137, 553]],
    "bucket": [[3982, 2669, 3447, 1326, 2811], [996, 3884, 3551, 4520, 2328]],
    "tokens": [[2903, 4014, 782, 580, 3913], [4883, 802, 439, 1774, 1613]],
    "block": [[2079, 2076, 2078, 4403, 4400], [2376, 160, 161, 2378, 163]],
}


@pytest.mark.parametrize("kind", MAKERS)
def test_orders_are_the_same_in_every_release(kind):
    sampler = MAKERS[kind](5001, seed=7, rank=1, world_size=2)
    sampler.set_epoch(3)
    assert [list(sampler)[:5] for _ in range(2)] == GOLDEN[kind]


@pytest.mark.parametrize("kind", MAKERS)
def test_alone_a_sampler_gives_a_new_order_each_time_and_repeats_on_set_epoch(kind):
    sampler = MAKERS[kind](300, rank=1, world_size=3)
    length, first, second = len(sampler), list(sampler), list(sampler)
    assert len(first) == length
    assert first != second
    keeps_subset = kind == "random"
    assert (sorted(first) == sorted(second), sampler.epoch) == (keeps_subset, 0 if keeps_subset else 2)
    sampler.set_epoch(0)
    assert list(sampler) == first


def test_a_loop_that_stops_early_sees_other_samples_next_time_from_the_same_share():
    sampler = dlfeed.DistributedSampler(200, rank=0, world_size=2)
    share = set(dlfeed.DistributedSampler(200, rank=0, world_size=2))
    starts = [tuple(itertools.islice(sampler, 10)) for _ in range(3)]
    assert len(set(starts)) == 3
    assert set(itertools.chain(*starts)) <= share


@pytest.mark.parametrize("kind", MAKERS)
def test_a_sampler_pickles_with_its_position(kind):
    sampler = MAKERS[kind](100, seed=3, rank=0, world_size=2)
    first = list(sampler)
    copy, rewound = (pickle.loads(pickle.dumps(sampler)) for _ in range(2))
    assert [list(copy), list(copy)] == [list(sampler), list(sampler)]
    rewound.set_epoch(0)
    assert list(rewound) == first


@pytest.mark.parametrize("kind", MAKERS)
def test_pytorchs_own_loader_takes_a_sampler_or_its_batches(kind, numbers):
    def sampler():
        return MAKERS[kind](10, rank=1, world_size=2)

    assert values(torch.utils.data.DataLoader(numbers, 2, sampler=sampler())) == list(sampler())
    theirs = torch.utils.data.DataLoader(numbers, batch_sampler=sampler().batches(2))
    ours = dlfeed.Loader(numbers, 2, sampler=sampler())
    for _ in range(2):
        assert len(theirs) == len(ours)
        assert [batch["x"].tolist() for batch in theirs] == [batch["x"].tolist() for batch in ours]


@pytest.mark.parametrize(
    ("tail", "expected"),
    [
        ("pad", [[0, 3, 6], [1, 4, 0], [2, 5, 1]]),
        ("drop", [[0, 3], [1, 4], [2, 5]]),
        ("exact", [[0, 3, 6], [1, 4], [2, 5]]),
    ],
)
def test_the_tails(tail, expected):
    assert [
        list(dlfeed.DistributedSampler(7, shuffle=False, rank=r, world_size=3, tail=tail)) for r in range(3)
    ] == expected


def test_weights_set_the_odds_and_zero_is_never_drawn():
    counts = collections.Counter(dlfeed.WeightedSampler([0, 1, 0, 3, 6, 0], num_samples=20000))
    assert {index: count / 20000 for index, count in counts.items()} == pytest.approx(
        {1: 0.1, 3: 0.3, 4: 0.6}, abs=0.015
    )


def test_balanced_evens_out_classes():
    labels = np.array(["cat"] * 900 + ["dog"] * 90 + ["eel"] * 10)
    counts = collections.Counter(labels[list(dlfeed.WeightedSampler.balanced(labels, num_samples=9000))])
    assert list(counts.values()) == pytest.approx([3000] * 3, abs=200)


@pytest.mark.parametrize("max_tokens", [None, 4000])
def test_buckets_need_little_padding_in_every_pass_and_change_with_the_epoch(max_tokens):
    batches = dlfeed.BucketSampler(LENGTHS, max_tokens=max_tokens, rank=1, world_size=2).batches(16)
    batches.set_epoch(0)
    first, later_pass = list(batches), list(batches)
    for some in (first, later_pass):
        assert sum(LENGTHS[batch].sum() for batch in some) > 0.9 * sum(
            len(batch) * LENGTHS[batch].max() for batch in some
        )
        assert abs(np.corrcoef(range(len(some)), [LENGTHS[batch].mean() for batch in some])[0, 1]) < 0.35
    batches.set_epoch(1)
    assert len(set(map(frozenset, batches)) & set(map(frozenset, first))) < 5


@pytest.mark.parametrize(("last_batch", "short"), [("keep", [1]), ("drop", []), ("pad", [])])
def test_max_tokens_bounds_each_batch_and_rows_are_a_multiple(last_batch, short):
    batches = list(dlfeed.BucketSampler(LENGTHS, max_tokens=4000, multiple=8).batches(last_batch=last_batch))
    tokens = [len(batch) * LENGTHS[batch].max() for batch in batches]
    assert max(tokens) <= 4000
    assert np.mean(tokens) > 0.7 * 4000
    assert [len(batch) for batch in batches if len(batch) % 8] == short


def test_batches_of_many_short_and_few_long_rows_take_the_memory_of_their_tokens(tmp_path):
    lengths = [1] * 4000 + [1000] * 40
    dataset = write(tmp_path / "a.lmdb", ({"x": np.ones(n, np.int64)} for n in lengths))
    loader = dlfeed.Loader(dataset, sampler=dlfeed.BucketSampler(lengths, max_tokens=1000), num_workers=2)
    for _ in range(3):
        assert sum(batch["x"].sum() for batch in loader) == sum(lengths)
        assert loader.stats()["memory_bytes"] < 20 * 1000 * 8


def test_a_rank_reads_whole_blocks_a_window_at_a_time():
    sampler = dlfeed.BlockSampler(10_007, block_size=20, window=5, rank=2, world_size=4)
    sampler.set_epoch(0)
    for _ in range(2):
        blocks = np.array(list(sampler)) // 20
        assert np.sum(np.unique(blocks, return_counts=True)[1] < 20) <= 3  # Its two ends, and the dataset's.
        touched = [len(set(blocks[start : start + 100])) for start in range(0, len(blocks) - 100, 100)]
        assert 5 <= min(touched) <= max(touched) <= 15
        assert np.mean(blocks[1:] == blocks[:-1]) < 0.3


def test_blocks_default_to_what_the_dataset_reads_in_one_piece(tmp_path):
    dataset = write(tmp_path / "a.lmdb", [{"x": bytes(800_000)}] * 20).subset(list(range(20)) * 200)
    name = dlfeed.Loader(dataset, sampler=dlfeed.BlockSampler(dataset)).state_dict()["sampler"]
    assert name == "BlockSampler(block_size=4, window=64)"  # Four fit in 4 MiB, and eight do not.


def test_chunks_that_span_samples_are_whole_blocks(tmp_path):
    path = hdf5_of(tmp_path / "a.h5", {"x": np.zeros((2048, 4096), np.uint8)}, chunks=(128, 4096), compression="gzip")
    with pytest.warns(dlfeed.Warning, match="span 128 samples"):
        dataset = dlfeed.open(path)
    assert "block_size=128," in dlfeed.Loader(dataset, sampler=dlfeed.BlockSampler(dataset)).state_dict()["sampler"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: dlfeed.DistributedSampler(0), "empty"),
        (lambda: dlfeed.DistributedSampler(5, rank=2, world_size=2), "rank is 2"),
        (lambda: dlfeed.DistributedSampler(5, world_size=0), "world_size"),
        (lambda: len(dlfeed.DistributedSampler(5, world_size=2)), "only one of rank and world_size"),
        (lambda: dlfeed.DistributedSampler(5, world_size=2, num_replicas=3), "num_replicas"),
        (lambda: dlfeed.DistributedSampler(5, tail="wrap"), "'pad', 'drop', 'exact'"),
        (lambda: dlfeed.DistributedSampler(10**9, torch_compatible=True), "fewer than 214748364"),
        (lambda: dlfeed.WeightedSampler([1, -1]), "weight 1 is -1"),
        (lambda: dlfeed.WeightedSampler([1, float("nan")]), "finite"),
        (lambda: dlfeed.WeightedSampler([0, 0]), "All weights are 0"),
        (lambda: dlfeed.BucketSampler([3, -1]), "negative"),
        (lambda: dlfeed.BucketSampler([3, 2.5]), "whole numbers"),
        (lambda: dlfeed.BucketSampler([3, 60], max_tokens=100, multiple=2), "Sample 1 has the length 60"),
        (lambda: dlfeed.BlockSampler(5, block_size=0), "block_size"),
    ],
)
def test_a_bad_argument_is_refused(make, message):
    with pytest.raises(dlfeed.ArgumentError, match=message):
        make()


def test_a_loader_refuses_a_sampler_that_does_not_fit(numbers):
    with pytest.raises(dlfeed.ArgumentError, match="sampler is for 9 samples, but the dataset has 10"):
        dlfeed.Loader(numbers, sampler=dlfeed.DistributedSampler(9))
    with pytest.raises(dlfeed.ArgumentError, match="multiple of 4"):
        dlfeed.Loader(numbers, 6, sampler=dlfeed.BucketSampler([1] * 10, multiple=4))


def test_pytorchs_name_for_the_first_argument_works():
    assert list(dlfeed.DistributedSampler(dataset=range(4), shuffle=False, num_replicas=2, rank=1)) == [1, 3]
