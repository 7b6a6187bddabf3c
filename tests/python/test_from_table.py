import gc
import math
import pickle
import weakref

import duckdb
import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pytest
import torch
from making import folder_of, photo, red, reds, run_python
from numpy.testing import assert_array_equal

import dlfeed

COLUMNS = {"x": [0.5, None, 2.0], "n": [1, 2, 3], "text": ["a", None, "é"], "ids": [[1], [], [2, 3]]}
MAKERS = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "polars": polars.DataFrame,
    "pyarrow": pa.table,
    "duckdb": lambda columns: duckdb.from_arrow(pa.table(columns)),
}


@pytest.mark.parametrize("maker", MAKERS)
def test_every_kind_of_table_gives_the_same_batch(maker):
    [batch] = dlfeed.Loader(dlfeed.from_table(MAKERS[maker](COLUMNS)), 3, num_workers=2)
    assert_array_equal(batch["x"], [0.5, math.nan, 2.0])
    assert (batch["n"].tolist(), batch["text"]) == ([1, 2, 3], ["a", "", "é"])
    assert (batch["ids"].tolist(), batch["ids_length"].tolist()) == ([[1, 0], [0, 0], [2, 3]], [1, 0, 2])


def test_pandas_and_polars_need_no_pyarrow():
    code = """
        import sys
        sys.modules["pyarrow"] = None
        import dlfeed, pandas as pd, polars
        frame = pd.DataFrame({"n": pd.array([1, 2], "Int32"), "w": pd.Categorical(["b", None]), "x": [0.5, None]})
        frame["day"] = pd.to_datetime(["1970-01-02", "1970-01-03"]).as_unit("s").tz_localize("UTC")
        print(*dlfeed.from_table(frame.set_index("n"))[1].values(), end=" ")
        print(dlfeed.from_table(polars.DataFrame({"s": ["a"]}))[0])
    """
    assert run_python(code) == " nan 172800 2 {'s': 'a'}\n"


def test_a_dict_takes_arrays_tensors_images_and_nested_values():
    volumes, image = np.arange(48, dtype=">i2").reshape(2, 2, 3, 4), photo(9, 7)
    table = {
        "volume": volumes,
        "tensor": torch.ones(2, 3, requires_grad=True),
        "boxes": [np.ones((2, 4), np.float32), np.ones((0, 4), np.float32)],
        "image": [image, image],
        "meta": [{"ok": True, "tags": ["a", "b"]}, {"ok": False}],
        "names": np.array(["p", "q"]),
    }
    dataset = dlfeed.from_table(table)
    assert_array_equal(dataset.column("volume"), volumes.astype(np.int16), strict=True)
    assert [dataset.fields[name].shape for name in ("tensor", "boxes")] == [(3,), (None, 4)]
    assert_array_equal(dataset[1]["image"], image)
    assert [dataset[1][name] for name in ("meta/ok", "meta/tags", "names")] == [False, [], "q"]
    frame = pd.DataFrame({"boxes": table["boxes"]}, index=[7, 3])
    assert [sample["boxes"].shape for sample in dlfeed.from_table(frame)] == [(2, 4), (0, 4)]


def test_the_unnamed_index_of_a_filtered_frame_is_no_field():
    frame = pd.DataFrame({"x": [5, 6, 7, 8]})
    assert list(dlfeed.from_table(frame.iloc[[3, 0, 1]])) == [{"x": 8}, {"x": 5}, {"x": 6}]


def test_an_array_is_shared_and_lives_as_long_as_its_dataset():
    array = np.zeros((4, 2))
    dataset, alive = dlfeed.from_table({"x": array}), weakref.ref(array)
    array[1] = 7
    del array
    assert dataset[1]["x"].tolist() == [7, 7]
    del dataset
    gc.collect()
    assert alive() is None


def test_it_pickles_and_takes_a_mask():
    dataset = pickle.loads(pickle.dumps(dlfeed.from_table(pd.DataFrame(COLUMNS), {"y": "n"})))
    assert list(dataset.subset(dataset.column("y") != 2)) == [{"y": 1}, {"y": 3}]
    with pytest.raises(dlfeed.ArgumentError, match="mask has 2 entries, and the dataset has 3"):
        dataset.subset([True, False])


@pytest.fixture
def listing(tmp_path):
    folder_of(tmp_path, {"photos/7.png": red(1), "photos/8.png": red(2)})
    return pd.DataFrame({"id": ["7", "8"], "label": ["dog", "cat"]})


def test_a_frame_that_lists_files_is_read_as_a_manifest(listing, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with_paths = listing.assign(id=[f"photos/{each}.png" for each in listing["id"]])
    for dataset in [
        dlfeed.from_table(listing, root=tmp_path / "photos", suffix=".png"),
        dlfeed.from_table(listing.astype({"id": int}), kinds={"id": "image"}),
        dlfeed.from_table(with_paths),
        dlfeed.from_table(with_paths, ["image", "label"]),
    ]:
        assert (reds(dataset), dataset.column("label").tolist(), dataset.classes) == ([1, 2], [1, 0], ["cat", "dog"])
        assert dataset.key(1).endswith("8.png")
    assert dlfeed.from_table(with_paths, kinds={"id": "text"})[0] == {"id": "photos/7.png", "label": "dog"}


def test_files_that_are_not_found_are_said(listing, tmp_path):
    with pytest.raises(dlfeed.IoError, match=r"row 1: There is no file .*9.png. 1 of the 2 files"):
        dlfeed.from_table(listing.assign(id=["7", "9"]), root=tmp_path / "photos", suffix=".png")
    with pytest.raises(dlfeed.ArgumentError, match="no column names files in"):
        dlfeed.from_table(listing, root=tmp_path / "photos", suffix=".jpg")
    with pytest.warns(dlfeed.Warning, match="'id' is read as text, because there is no file 'nowhere.png'"):
        dlfeed.from_table({"id": ["nowhere.png"]})


def test_words_become_classes_when_that_is_asked_for():
    table = {"label": ["dog", "cat"], "tags": [["a, b", "c"], []]}
    assert dlfeed.from_table(table)[0]["label"] == "dog"
    assert dlfeed.from_table(table, classes=["dog", "eel", "cat"]).column("label").tolist() == [0, 2]
    dataset = dlfeed.from_table(table, kinds={"tags": "classes"})
    assert (dataset.classes, dataset.column("tags").tolist()) == (["a, b", "c"], [[1, 1], [0, 0]])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"a": [1], "b": [1, 2]}, "same number of rows, but 'a' has 1, 'b' has 2"),
        ({"a": [1, "x"]}, "'a' holds both numbers and text"),
        ({"a": [object()]}, "'a' holds object"),
        ({"a": "text"}, "'a' must be a list or an array"),
        ({"a": np.ones(2, complex)}, "'a' holds complex128"),
        ({}, "no column that can be read"),
        ([1, 2], "must be a data frame"),
        (pa.chunked_array([[1]]), "single column"),
    ],
)
def test_what_is_no_table_is_refused(table, message):
    with pytest.raises(dlfeed.ArgumentError, match=message):
        dlfeed.from_table(table)


def test_a_stream_that_fails_gives_its_cause():
    def batches():
        yield pa.record_batch({"x": [1]})
        raise ValueError("the source has gone")

    with pytest.raises(dlfeed.Error, match="the source has gone"):
        dlfeed.from_table(pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64()}), batches()))
