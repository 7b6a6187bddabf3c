import warnings

import numpy as np
import pytest
from making import contents, encode, folder_of, photo, values

import dlfeed
from dlfeed import transforms as T

CROP = {"image": [T.RandomResizedCrop(8)]}


def jpeg(seed):
    return encode(photo(40, 40, seed), "JPEG")


def with_bad(root, count, bad):
    return dlfeed.open(folder_of(root, {f"{i:03}.jpg": jpeg(i)[: 700 if i in bad else None] for i in range(count)}))


@pytest.mark.parametrize("workers", [0, 1, 4])
def test_an_error_comes_at_its_batch_and_the_iteration_goes_on(tmp_path, workers):
    loader = dlfeed.Loader(with_bad(tmp_path, 9, {4, 5}), 3, fields=["image", "_index"], num_workers=workers)
    batches = iter(loader)
    assert next(batches)["_index"].tolist() == [0, 1, 2]
    with pytest.raises(dlfeed.SampleError, match=r'(?s)sample 4 \(004.jpg\).*on_error="skip"'):
        next(batches)
    assert values(batches, "_index") == [6, 7, 8]


@pytest.mark.parametrize("workers", [0, 4])
def test_skip_puts_the_next_good_sample_in_the_row_with_the_rows_draws(tmp_path, workers):
    dataset = with_bad(tmp_path, 8, {0, 3, 4, 7})
    options = {"transforms": CROP, "num_workers": workers}
    loader = dlfeed.Loader(dataset, 4, on_error="skip", fields=["image", "_index", "_valid"], **options)
    with pytest.warns(UserWarning, match="Skipped") as caught:
        batches = list(loader)
    assert values(batches, "_index") == [1, 1, 2, 5, 5, 5, 6, 1]
    assert values(batches, "_valid") == [False, True, True, False, False, True, True, False]
    assert [str(warning.message).split("(")[1][:3] for warning in caught] == ["000", "003", "004", "007"]
    assert loader.stats()["skipped"] == 4
    expected = dlfeed.Loader(dataset, 4, sampler=values(batches, "_index"), **options)
    assert contents({"image": batch["image"]} for batch in batches) == contents(expected)


def test_skip_gives_up_at_100_bad_samples_in_a_row(tmp_path):
    dataset = with_bad(tmp_path, 101, set(range(100)))
    with pytest.warns(UserWarning, match="Skipped"):
        assert values(dlfeed.Loader(dataset, sampler=[1], on_error="skip", fields=["image", "_index"]), "_index") == [
            100
        ]
    for part, sampler in [(dataset, [0]), (dataset, [99] * 100), (dataset.subset([3, 4]), [0])]:
        with pytest.raises(dlfeed.SampleError, match="in a row are bad"):
            list(dlfeed.Loader(part, 100, sampler=sampler, on_error="skip"))


def test_work_for_an_epoch_that_never_comes_raises_and_counts_nothing(tmp_path):
    dataset = with_bad(tmp_path, 4, {0})
    loader = dlfeed.Loader(dataset, 1, on_error="skip", num_workers=2, prefetch=8)
    for epoch in (0, 5):
        loader.set_epoch(epoch)
        with pytest.warns(UserWarning, match="Skipped") as caught:
            list(loader)
        assert len(caught) == 1
    assert (loader.stats()["skipped"], loader.stats()["samples"]) == (2, 8)


def test_a_warning_made_an_error_loses_no_batch(tmp_path):
    batches = iter(dlfeed.Loader(with_bad(tmp_path, 2, {0}), on_error="skip", fields=["image", "_valid"]))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(UserWarning):
            next(batches)
    assert values(batches, "_valid") == [False, True]


def test_skip_covers_a_corrupt_record(tmp_path):
    with dlfeed.Writer(tmp_path / "a.lmdb") as writer:
        for letter in "abc":
            writer.write({"x": np.frombuffer(letter.encode() * 40, np.uint8)}, key=f"key {letter}")
    file = tmp_path / "a.lmdb/data.mdb"
    file.write_bytes(file.read_bytes().replace(b"b" * 40, b"b" * 39 + b"!"))
    with pytest.warns(UserWarning, match=r"sample 1 \(key b\): The stored bytes are corrupt"):
        [batch] = dlfeed.Loader(dlfeed.open(tmp_path / "a.lmdb"), 3, on_error="skip")
    assert batch["x"][:, -1].tobytes() == b"acc"
