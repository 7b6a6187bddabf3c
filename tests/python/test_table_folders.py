"""The folders that Hugging Face's datasets and Spark write."""

import json
import shutil
from pathlib import Path

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from making import contents, encode, folder_of, photo, pillow, red, reds, run_program
from numpy.testing import assert_array_equal

import dlfeed

JPEGS = [encode(photo(40 + i, 30, seed=i), "JPEG") for i in range(6)]
NAMES = ["zebra", "ant", "moth"]


@pytest.fixture(scope="module")
def theirs():
    features = {
        "image": datasets.Image(),
        "label": datasets.ClassLabel(names=NAMES),
        "grid": datasets.Array2D((2, 3), "float32"),
        "tags": datasets.List(datasets.Value("string")),
    }
    rows = [
        {"image": {"bytes": jpeg, "path": f"{i}.jpg"}, "label": i % 3, "grid": np.full((2, 3), i), "tags": NAMES[:i]}
        for i, jpeg in enumerate(JPEGS)
    ]
    return datasets.Dataset.from_list(rows, datasets.Features(features))


def assert_has_rows(dataset, rows):
    assert dataset.classes == NAMES
    assert list(dataset.fields) == ["image", "label", "grid", "tags"]
    assert dataset.fields["grid"].shape == (2, 3)
    assert [dataset.key(i) for i in range(len(dataset))] == [f"{row}.jpg" for row in rows]
    for sample, row in zip(dataset, rows, strict=True):
        assert_array_equal(sample["image"], pillow(JPEGS[row]))
        assert_array_equal(sample["grid"], np.full((2, 3), row, np.float32), strict=True)
        assert (sample["label"], sample["tags"]) == (row % 3, NAMES[:row])


def test_save_to_disk_opens_by_its_own_lists_and_not_by_leftover_shards(theirs, tmp_path):
    theirs.save_to_disk(tmp_path / "one", num_shards=3)
    theirs.select([5, 4]).save_to_disk(tmp_path / "one", num_shards=2)
    assert_has_rows(dlfeed.open(tmp_path / "one"), [5, 4])
    (tmp_path / "one/data-00001-of-00002.arrow").unlink()
    with pytest.raises(dlfeed.IoError, match=r"data-00001-of-00002.arrow"):
        dlfeed.open(tmp_path / "one")

    datasets.DatasetDict(train=theirs, odd=theirs.select([1, 3])).save_to_disk(tmp_path / "both")
    assert_has_rows(dlfeed.open(tmp_path / "both", split="odd"), [1, 3])
    with pytest.raises(dlfeed.ArgumentError, match=r"has the splits 'train', 'odd'. Choose one with `split`"):
        dlfeed.open(tmp_path / "both")
    with pytest.raises(dlfeed.ArgumentError, match=r"no split 'test'. It has 'train', 'odd'"):
        dlfeed.open(tmp_path / "both", split="test")


def test_a_repository_of_the_hub_opens_by_split_also_with_a_picture_on_its_card(theirs, tmp_path, server):
    root = folder_of(server.bucket / "repo", {"README.md": b"# A card", "teaser.png": red(1), "data/.keep": b""})
    shards = {"train-00000-of-00002": [0, 1], "train-00001-of-00002": [2], "validation-00000-of-00001-ab12": [3]}
    for name, rows in (shards | {"train_sft-00000-of-00001": [4]}).items():
        theirs.select(rows).to_parquet(root / f"data/{name}.parquet")
    assert_has_rows(dlfeed.open(root, split="train"), [0, 1, 2])
    assert_has_rows(dlfeed.open("s3://bucket/repo", split="val"), [3])
    assert_has_rows(dlfeed.open(root, split="train_sft"), [4])
    with pytest.raises(dlfeed.ArgumentError, match="splits 'train', 'train_sft', 'validation'"):
        dlfeed.open(root)
    run_program("dl-convert", root, tmp_path / "a.h5", "--split", "train")
    assert_has_rows(dlfeed.open(tmp_path / "a.h5"), [0, 1, 2])

    (root / "data/train-00001-of-00002.parquet").unlink()
    with pytest.warns(dlfeed.Warning, match=r"has 1 shard.* says that there are 2"):
        dlfeed.open(root, split="train")


def test_a_dataset_in_memory_keeps_its_order_its_classes_and_its_files(theirs, tmp_path):
    assert_has_rows(dlfeed.from_table(theirs.select([4, 0, 2])), [4, 0, 2])
    (tmp_path / "a.jpg").write_bytes(JPEGS[1])
    by_path = datasets.Dataset.from_dict({"photo": [str(tmp_path / "a.jpg")]}).cast_column("photo", datasets.Image())
    assert_array_equal(dlfeed.from_table(by_path)[0]["photo"], pillow(JPEGS[1]))


def test_lists_of_class_labels_become_multi_hot_under_their_names(tmp_path):
    features = datasets.Features({"labels": datasets.List(datasets.ClassLabel(names=NAMES))})
    datasets.Dataset.from_dict({"labels": [[1], [0, 1]]}, features).to_parquet(tmp_path / "a.parquet")
    dataset = dlfeed.open(tmp_path, kinds={"labels": "classes"})
    assert (dataset.classes, dataset.column("labels").tolist()) == (NAMES, [[0, 1, 0], [1, 1, 0]])


def tables_at(root, *paths):
    for number, path in enumerate(paths):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        if path.endswith(".jsonl"):
            (root / path).write_text(json.dumps({"x": number}))
        else:
            pq.write_table(pa.table({"x": [number]}), root / path)
    return root


@pytest.mark.parametrize(
    ("paths", "split", "expected"),
    [
        (["part-10.parquet", "part-9.parquet", "_temporary/0/part-1.parquet", ".part-1.parquet"], None, [1, 0]),
        (["test.jsonl", "train.jsonl"], "train", [1]),
        (["default/test/0000.parquet", "default/train/0000.parquet"], "test", [0]),
        (["train/a.parquet", "contest/a.parquet"], "contest", [1]),
        (["mnist-test.parquet", "mnist-train-00000-of-00001.parquet"], "train", [1]),
        (["all.parquet"], "train", [0]),
    ],
)
def test_splits_are_told_by_the_names_of_files_and_folders(tmp_path, paths, split, expected):
    assert dlfeed.open(tables_at(tmp_path, *paths), split=split).column("x").tolist() == expected


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        (["a.parquet", "b.jsonl"], "several formats.*'b.jsonl' are left out"),
        (["train.parquet", "extra.parquet"], "name no split, such as 'extra.parquet'"),
        (["year=2020/a.parquet"], "partitioned, as in 'year=2020'"),
    ],
)
def test_what_is_left_out_is_said(tmp_path, paths, message):
    with pytest.warns(dlfeed.Warning, match=message):
        assert dlfeed.open(tables_at(tmp_path, *paths)).column("x").tolist() == [0]


def test_folders_that_could_mean_other_rows_are_refused(tmp_path):
    folder_of(tables_at(tmp_path / "glue", "cola/train.parquet", "mrpc/train.parquet"), {"README.md": b""})
    with pytest.raises(dlfeed.ArgumentError, match="several subsets: 'cola', 'mrpc'"):
        dlfeed.open(tmp_path / "glue", split="train")
    with pytest.raises(dlfeed.Error, match="Delta table"):
        dlfeed.open(tables_at(tmp_path / "delta", "a.parquet", "_delta_log/0.checkpoint.parquet"))
    with pytest.raises(dlfeed.ArgumentError, match="A split is chosen from a folder"):
        dlfeed.open(tmp_path / "delta/a.parquet", split="train")


IMAGES = {"b.png": red(2), "a.png": red(1), "c.png": red(3)}
METADATA = {
    "metadata.csv": b"file_name,colour\nc.png,dark\na.png,pale\nb.png,deep\n",
    "metadata.jsonl": b"\n".join(
        json.dumps({"file_name": f"{name}.png", "colour": colour}).encode()
        for name, colour in [("c", "dark"), ("a", "pale"), ("b", "deep")]
    ),
}


@pytest.mark.parametrize("name", METADATA)
def test_metadata_beside_images_adds_its_columns_and_keeps_the_folders_order_and_states(tmp_path, name):
    root = folder_of(tmp_path / "train", IMAGES)
    with dlfeed.Loader(dlfeed.open(root), 1, shuffle=True) as loader:
        batches = iter(loader)
        next(batches)
        state, rest = loader.state_dict(), contents(batches)
    dataset = dlfeed.open(folder_of(root, {name: METADATA[name]}))
    assert (reds(dataset), dataset.column("colour")) == ([1, 2, 3], ["pale", "deep", "dark"])
    with dlfeed.Loader(dataset, 1, shuffle=True, fields=["image"]) as loader:
        loader.load_state_dict(state)
        assert contents(loader) == rest
    assert list(dlfeed.open(root, ["image"]).fields) == ["image"]
    assert dlfeed.open(tmp_path).column("colour") == ["pale", "deep", "dark"]

    shutil.copytree(root, tmp_path / "test")
    (tmp_path / "test/d.png").write_bytes(red(4))
    with pytest.warns(dlfeed.Warning, match=r"1 image.* that its metadata does not list, such as 'd.png'"):
        assert reds(dlfeed.open(tmp_path, split="test")) == [3, 1, 2]


def test_further_columns_of_file_names_are_images_too(tmp_path):
    row = json.dumps({"file_name": "photos/a.png", "mask_file_name": "masks/a.png"}).encode()
    folder_of(tmp_path, {"photos/a.png": red(1), "masks/a.png": red(2), "metadata.jsonl": row})
    dataset = dlfeed.open(tmp_path, ["image", "mask"])
    assert (reds(dataset), reds(dataset, "mask")) == ([1], [2])


def test_class_folders_stay_class_folders_whatever_lies_beside_them(tmp_path):
    root = folder_of(tables_at(tmp_path, "boxes.parquet", "notes.jsonl"), {"cat/a.png": red(1), "dog/b.png": red(2)})
    assert dlfeed.open(root).classes == ["cat", "dog"]
    Path(root, "metadata.csv").write_text("file_name,age\ncat/a.png,3\ndog/b.png,5\n")
    with pytest.warns(dlfeed.Warning, match=r"'metadata.csv' is left out. For those columns, name them in `fields`"):
        assert list(dlfeed.open(root).fields) == ["image", "label"]
    assert dlfeed.open(root, ["image", "age"]).column("age").tolist() == [3, 5]
