"""`on_error="resample"` and `dlfeed.Skip`, on the native and the exact path."""

import collections

import numpy as np
import pytest
import torch
from making import contents, values
from test_bad_samples import CROP, with_bad

import dlfeed
from dlfeed.torch import DataLoader

pytestmark = pytest.mark.filterwarnings(
    "ignore:This process .* is multi-threaded", "ignore:This DataLoader will create"
)


def counting(size):
    return dlfeed.from_table({"x": np.arange(size)})


def rejecting(is_rejected):
    def reject(sample):
        if is_rejected(int(sample["x"])):
            raise dlfeed.Skip
        return sample

    return reject


class Numbers(torch.utils.data.Dataset):
    def __init__(self, size, is_refused, error=dlfeed.Skip):
        self.size, self.is_refused, self.error = size, is_refused, error

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        if self.is_refused(index):
            raise self.error
        return index


class NumbersByBatch(Numbers):
    def __getitems__(self, indices):
        return [self[index] for index in indices]


def native_batches(size, is_rejected, batch_size, **options):
    loader = dlfeed.Loader(counting(size), batch_size, map=rejecting(is_rejected), **options)
    return loader, lambda: [batch["x"].tolist() for batch in loader]


def exact_batches(size, is_rejected, batch_size, kind=Numbers, **options):
    loader = DataLoader(kind(size, is_rejected), batch_size, **{"num_workers": 0} | options)
    return loader, lambda: [batch.tolist() for batch in loader]


def exact_batches_at_once(*arguments, **options):
    return exact_batches(*arguments, kind=NumbersByBatch, **options)


on_all_paths = pytest.mark.parametrize("batches_of", [native_batches, exact_batches, exact_batches_at_once])


@on_all_paths
@pytest.mark.parametrize("on_error", ["raise", "skip", "resample"])
def test_a_rejected_sample_gets_a_stand_in_from_another_batch_with_no_warning(batches_of, on_error):
    loader, epoch = batches_of(200, lambda x: x % 10 == 3, 10, on_error=on_error)
    batches = epoch()
    for number, batch in enumerate(batches):
        stand_in = batch.pop(3)
        assert batch == [10 * number + row for row in range(10) if row != 3]
        assert (stand_in % 10 != 3, stand_in // 10 != number) == (True, True)
    assert loader.stats()["skipped"] == 20


@on_all_paths
def test_stand_ins_are_even_over_the_dataset_and_change_with_the_epoch(batches_of):
    # A run of rejected samples, as one class of sorted data is.
    _, epoch = batches_of(3000, lambda x: x < 2000, 50)
    first, second = (np.concatenate(epoch())[:2000] for _ in range(2))
    tenths = collections.Counter((first - 2000) // 100)
    # Each count is binomial, with a mean of 200 and a standard deviation of 13.
    assert sorted(tenths) == list(range(10))
    assert all(140 < count < 260 for count in tenths.values())
    assert (first == second).mean() < 0.02


@on_all_paths
def test_stand_ins_are_the_same_for_any_workers_and_after_a_resume(batches_of):
    def make(workers):
        return batches_of(60, lambda x: x % 3 == 0, 6, num_workers=workers)

    expected = make(0)[1]()
    loader, _ = make(2)
    batches = iter(loader)
    for _ in range(4):
        next(batches)
    resumed, rest = make(1)
    resumed.load_state_dict(loader.state_dict())
    loader.close()
    assert (make(2)[1](), rest()) == (expected, expected[4:])


@pytest.mark.parametrize(("batches_of", "options"), [(native_batches, {}), (exact_batches, {"per_sample_seeds": True})])
def test_a_stand_in_has_draws_of_its_own_so_rejecting_by_chance_ends(batches_of, options):
    loader, epoch = batches_of(400, lambda _: dlfeed.rng().random() < 0.5, 20, **options)
    assert len(epoch()) == 20
    assert 150 < loader.stats()["skipped"] < 250


@on_all_paths
def test_rejecting_everything_is_an_error(batches_of):
    with pytest.raises(dlfeed.Error, match="10000 samples in a row were rejected"):
        batches_of(5, lambda _: True, 1)[1]()


@on_all_paths
def test_a_batch_that_holds_the_whole_dataset_still_finds_stand_ins(batches_of):
    assert batches_of(4, lambda x: x != 2, 4)[1]() == [[2, 2, 2, 2]]


def test_a_step_may_reject_too_and_the_row_is_marked():
    def step(x):
        if x == 1:
            raise dlfeed.Skip
        return x

    loader = dlfeed.Loader(counting(9), 3, transforms={"x": [step]}, fields=["x", "_index", "_valid"])
    batch = next(iter(loader))
    assert batch["_valid"].tolist() == [True, False, True]
    assert batch["x"][1] == batch["_index"][1] >= 3


def test_skip_in_a_collate_fn_is_an_error():
    def collate_fn(_):
        raise dlfeed.Skip

    with pytest.raises(dlfeed.Error, match="no other can take its place"):
        list(DataLoader(counting(4), 2, collate_fn=collate_fn))


def test_resample_warns_of_each_bad_file_and_repeats_no_neighbour(tmp_path):
    dataset, bad = with_bad(tmp_path, 40, {0, 9, 10, 27}), [0, 9, 10, 27]

    def epoch(workers):
        options = {"transforms": CROP, "fields": ["image", "_index", "_valid"], "num_workers": workers}
        with pytest.warns(dlfeed.Warning, match="Skipped") as caught:
            batches = list(dlfeed.Loader(dataset, 8, on_error="resample", **options))
        assert [int(str(warning.message).split("(")[1][:3]) for warning in caught] == bad
        return batches

    batches = epoch(0)
    indices = values(batches, "_index")
    assert [row for row, is_valid in enumerate(values(batches, "_valid")) if not is_valid] == bad
    assert all(indices[row] not in bad and indices[row] // 8 != row // 8 for row in bad)
    assert contents(epoch(4)) == contents(batches)
    with pytest.raises(dlfeed.SampleError, match="100 samples in a row are bad"):
        list(dlfeed.Loader(dataset.subset([0, 9]), on_error="resample"))


def test_resample_on_the_exact_path_takes_any_exception():
    with pytest.warns(dlfeed.Warning, match="Skipped sample 1: KeyError"):
        batches = list(DataLoader(Numbers(40, lambda x: x == 1, KeyError), 20, num_workers=0, on_error="resample"))
    assert batches[0][1] >= 20
    with pytest.raises(dlfeed.Error, match='100 samples in a row raised, which on_error="resample"'):
        list(DataLoader(Numbers(3, lambda _: True, KeyError), num_workers=0, on_error="resample"))
