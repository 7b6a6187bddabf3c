import gc
import os

import numpy as np
import pytest
from making import contents, values, write

import dlfeed
from dlfeed import transforms as T

RECIPE = {"image": [T.RandomResizedCrop(32), T.RandomHorizontalFlip(), T.Normalize([0.5] * 3, [0.25] * 3)]}


def noisy(image):
    return image + dlfeed.rng().normal(size=image.shape).astype(np.float32)


def with_tokens(sample):
    return {**sample, "tokens": np.arange(dlfeed.rng().integers(9))}


@pytest.mark.parametrize(
    "options",
    [
        {"transforms": RECIPE},
        {"transforms": {"image": [*RECIPE["image"], noisy]}, "map": with_tokens, "pad_values": {"tokens": 0}},
    ],
    ids=["native", "callables"],
)
def test_batches_are_the_same_for_any_number_of_workers(photos, options):
    def three_epochs(**more):
        loader = dlfeed.Loader(photos, 5, shuffle=True, **options, **more)
        return [contents(loader) for _ in range(3)]

    expected = three_epochs(num_workers=0)
    assert expected[0] != expected[1] != expected[2]
    assert three_epochs(num_workers=0, seed=1) != expected
    for workers, prefetch in [(1, 1), (2, None), (16, None), (16, 9)]:
        assert three_epochs(num_workers=workers, prefetch=prefetch) == expected


def test_kept_batches_are_never_overwritten(photos):
    expected = contents(dlfeed.Loader(photos, 2, transforms=RECIPE, num_workers=0))
    loader = dlfeed.Loader(photos, 2, transforms=RECIPE, num_workers=2)
    views = [{name: array[:] for name, array in batch.items()} for batch in list(loader)]
    for _ in range(3):
        for batch in loader:
            batch["image"][:] = 0
    del loader
    gc.collect()
    assert contents(views) == expected


def test_keeping_labels_does_not_keep_images_and_spares_are_freed(photos):
    batch_bytes = 3 * 32 * 32 * 4
    loader = dlfeed.Loader(photos, 1, transforms=RECIPE, num_workers=1, prefetch=2)
    labels = [batch["label"] for batch in loader]
    assert loader.stats()["memory_bytes"] < 5 * batch_bytes
    batches = list(loader)
    assert loader.stats()["memory_bytes"] > 24 * batch_bytes
    del batches
    assert loader.stats()["memory_bytes"] < 6 * batch_bytes
    loader.close()
    assert loader.stats()["memory_bytes"] == sum(label.nbytes for label in labels)


@pytest.mark.parametrize(
    ("batch_size", "last_batch", "expected"),
    [
        (4, "keep", [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9]]),
        (4, "drop", [[0, 1, 2, 3], [4, 5, 6, 7]]),
        (4, "pad", [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 0, 1]]),
        (5, "pad", [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]),
        (11, "drop", []),
        (23, "pad", [[*range(10), *range(10), 0, 1, 2]]),
    ],
)
def test_the_last_batch(numbers, batch_size, last_batch, expected):
    loader = dlfeed.Loader(numbers, batch_size, last_batch=last_batch, fields=["_valid", "x", "_index"])
    batches = list(loader)
    assert [batch["x"].tolist() for batch in batches] == [batch["_index"].tolist() for batch in batches] == expected
    assert len(loader) == len(expected)
    assert values(batches, "_valid") == [place < 10 for place in range(len(values(batches)))]
    assert all([array.dtype for array in batch.values()] == [bool, np.int64, np.int64] for batch in batches)


def test_padding_an_evaluation_without_valid_warns_once(numbers):
    with pytest.warns(UserWarning, match="_valid") as caught:
        assert [len(list(loader)) for loader in [dlfeed.Loader(numbers, 4, last_batch="pad")] * 2] == [3, 3]
    assert len(caught) == 1
    assert len(list(dlfeed.Loader(numbers, 4, last_batch="pad", shuffle=True))) == 3


def test_each_epoch_is_a_new_order_of_all_samples(numbers):
    loader = dlfeed.Loader(numbers, 3, shuffle=True)
    orders = []
    for epoch in range(5):
        assert loader.epoch == epoch
        orders.append(tuple(values(loader)))
    assert len(set(orders)) == 5
    assert all(sorted(order) == list(range(10)) for order in orders)
    for epoch in (3, 4, 0, 0):
        loader.set_epoch(epoch)
        assert tuple(values(loader)) == orders[epoch]


def test_after_a_break_or_set_epoch_only_the_pass_advances(numbers):
    loader = dlfeed.Loader(numbers, 10, shuffle=True)
    passes = [values([next(iter(loader))]) for _ in range(3)]
    assert loader.epoch == 0
    assert passes[0] != passes[1] != passes[2]
    loader.set_epoch(0)
    assert [values(loader) for _ in range(3)] == passes
    assert loader.epoch == 0


def test_an_iteration_begins_at_its_first_next_and_ends_the_older_ones(numbers):
    loader = dlfeed.Loader(numbers, 5)
    first, second = iter(loader), iter(loader)
    assert values([next(first), next(second)]) == [0, 1, 2, 3, 4] * 2
    with pytest.raises(dlfeed.Error, match="newer iteration"):
        next(first)
    assert values(second) == [5, 6, 7, 8, 9]
    assert (list(second), loader.epoch) == ([], 1)


def test_a_sample_drawn_twice_gets_new_draws_and_fields_do_not_share_theirs(photo_folder):
    twins = dlfeed.open(photo_folder, {"a": "image", "b": "image"})
    options = {"sampler": [0, 0], "transforms": {"a": RECIPE["image"], "b": RECIPE["image"]}}
    [batch], [alone] = dlfeed.Loader(twins, 2, **options), dlfeed.Loader(twins, 2, fields=["b"], **options)
    assert len({image.tobytes() for image in [*batch["a"], *batch["b"]]}) == 4
    assert np.array_equal(alone["b"], batch["b"])


def test_any_iterable_of_indices_is_a_sampler(numbers):
    assert values(dlfeed.Loader(numbers, 2, sampler=np.array([7, 7, -1]))) == [7, 7, 9]
    assert values(dlfeed.Loader(numbers, 2, sampler=range(8, 2, -2), last_batch="pad", fields=["x", "_valid"])) == [
        8,
        6,
        4,
        8,
    ]
    assert values(list(dlfeed.Loader(numbers, 2, sampler=(i for i in [1, 2, 3])))) == [1, 2, 3]
    endless = iter(dlfeed.Loader(numbers, 3, sampler=iter(lambda: 4, None)))
    assert values(next(endless) for _ in range(20)) == [4] * 60


def test_a_batch_may_be_larger_than_the_pieces_in_which_a_sampler_is_read(numbers):
    indices = [i * i % 10 for i in range(9000)]
    for batch_size, sizes in [(4096, [4096, 4096, 808]), (5000, [5000, 4000]), (2**31, [9000])]:
        batches = list(dlfeed.Loader(numbers, batch_size, sampler=indices))
        assert ([len(batch["x"]) for batch in batches], values(batches)) == (sizes, indices)


def test_a_samplers_fault_comes_after_the_batches_before_it(numbers):
    batches = iter(dlfeed.Loader(numbers, 2, sampler=[0, 1, 2, 10]))
    assert values([next(batches)]) == [0, 1]
    with pytest.raises(dlfeed.IndexError, match="no sample 10"):
        next(batches)


def test_stats_count_what_was_delivered(photo_folder, photos):
    loader = dlfeed.Loader(photos, 5, transforms=RECIPE, num_workers=2)
    assert (loader.stats()["samples"], loader.stats()["samples_per_second"]) == (0, 0)
    list(loader)
    stats = loader.stats()
    assert (stats["samples"], stats["batches"], stats["skipped"], stats["num_workers"]) == (24, 5, 0, 2)
    assert stats["bytes_read"] == sum(file.stat().st_size for file in photo_folder.rglob("*.jpg"))
    assert stats["samples_per_second"] > 0
    assert 0 < stats["wait_fraction"] <= 1
    assert stats["pinned"] is False


def test_the_default_workers_keep_to_the_affinity(numbers):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert dlfeed.Loader(numbers).stats()["num_workers"] == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_pin_memory_says_whether_it_found_a_gpu(numbers):
    import torch

    loader = dlfeed.Loader(numbers, 10, pin_memory=True)
    assert values(loader) == list(range(10))
    assert loader.stats()["pinned"] == torch.cuda.is_available()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": 0}, "batch_size must be at least 1"),
        ({"batch_size": 2.0}, "batch_size must be a whole number"),
        ({"num_workers": -1}, "num_workers"),
        ({"prefetch": 0}, "prefetch"),
        ({"timeout": -1}, "timeout"),
        ({"timeout": 1, "num_workers": 0}, "timeout needs at least one worker"),
        ({"last_batch": "fill"}, "'keep', 'drop', 'pad'"),
        ({"on_error": "ignore"}, "'raise', 'skip'"),
        ({"shuffle": True, "sampler": [0]}, "not both"),
        ({"sampler": 5}, "sampler must be"),
        ({"fields": ["y"]}, "no field 'y'. Its fields are 'x'"),
        ({"fields": ["x", "x"]}, "twice"),
        ({"transforms": {"image": []}}, "no field 'image'"),
        ({"transforms": [T.Resize(3)]}, "transforms must be a dict"),
        ({"transforms": {"x": [T.ToTensor]}}, "made with its arguments"),
        ({"map": 3}, "callable"),
    ],
)
def test_a_bad_option_is_refused_at_once(numbers, options, message):
    with pytest.raises(dlfeed.ArgumentError, match=message):
        dlfeed.Loader(numbers, **options)


def test_an_empty_dataset_is_a_clear_error(tmp_path):
    with pytest.raises(dlfeed.ArgumentError, match="empty"):
        dlfeed.Loader(write(tmp_path / "a.lmdb", []))


def test_a_closed_loader_says_so(numbers):
    with dlfeed.Loader(numbers) as loader:
        batches = iter(loader)
        next(batches)
    for use in (batches, iter(loader)):
        with pytest.raises(dlfeed.Error, match="closed"):
            next(use)
