import os
import pickle

import numpy as np
import pytest
import torch
from making import encode, folder_of, photo, write

import dlfeed


def shard(path, start, stop):
    return write(path, [{"x": i} for i in range(start, stop)])


def test_indexing_works_as_for_a_list(numbers):
    assert [numbers[i]["x"] for i in (0, np.int32(3), -1)] == [0, 3, 9]
    assert [sample["x"] for sample in numbers] == list(range(10))
    for index in (10, -11, 2**70):
        with pytest.raises(IndexError, match="the dataset has 10"):
            numbers[index]


def test_fields_can_be_chosen_ordered_and_renamed(tmp_path):
    path = tmp_path / "a.lmdb"
    write(path, [{"z": 1, "label": 2, "a": 3, "image": 4}])
    assert list(dlfeed.open(path)[0].items()) == [("image", 4), ("label", 2), ("z", 1), ("a", 3)]
    assert list(dlfeed.open(path, ["a", "z"])[0].items()) == [("a", 3), ("z", 1)]
    assert dlfeed.open(path, {"image": "z", "copy": "z"})[0] == {"image": 1, "copy": 1}
    with pytest.raises(dlfeed.ArgumentError, match=r"a.lmdb: .*no field 'y'. Its fields are 'z', 'label'"):
        dlfeed.open(path, ["y"])
    with pytest.raises(dlfeed.ArgumentError, match="reserved"):
        dlfeed.open(path, {"_index": "z"})


def test_a_subset_keeps_keys_and_classes(photos):
    part = photos.subset([20, 0, 0, -1]).subset(np.array([3, 0, 1]))
    assert [part.key(i) for i in range(3)] == ["eel/23.jpg", "eel/14.jpg", "cat/00.jpg"]
    assert (part.column("label").tolist(), part.classes) == ([2, 2, 0], ["cat", "dog", "eel"])
    assert photos.subset([]).column("label").shape == (0,)
    with pytest.raises(dlfeed.IndexError):
        photos.subset([24])
    for indices in ([True, False], [0.5], [[1]]):
        with pytest.raises(dlfeed.ArgumentError, match="whole numbers"):
            photos.subset(indices)


def test_shards_join_in_natural_order_and_concat_in_the_order_given(tmp_path):
    parts = {n: shard(tmp_path / f"part-{n}.lmdb", n, n + 2) for n in (10, 2, 100)}
    shard(tmp_path / "part-5.lmdb", 0, 0)
    assert dlfeed.open(tmp_path / "part-*.lmdb").column("x").tolist() == [2, 3, 10, 11, 100, 101]
    assert dlfeed.open([tmp_path / "part-10.lmdb", str(tmp_path / "part-2.lmdb")]).column("x").tolist() == [
        2,
        3,
        10,
        11,
    ]
    assert dlfeed.concat([parts[100], parts[2].subset([]), parts[2]]).column("x").tolist() == [100, 101, 2, 3]


def test_concat_matches_fields_by_name_and_widens_shapes(tmp_path):
    a = write(tmp_path / "a.lmdb", [{"x": np.zeros((2, 3)), "y": 1}])
    b = write(tmp_path / "b.lmdb", [{"y": 2, "x": np.zeros((4, 3))}])
    joined = dlfeed.concat([a, b])
    assert (joined.fields["x"].shape, joined.column("y").tolist()) == ((None, 3), [1, 2])
    with pytest.raises(dlfeed.ArgumentError, match=r"'y: int64 \(\)'.*'y: float64 \(\)'"):
        dlfeed.concat([a, write(tmp_path / "c.lmdb", [{"x": np.zeros((2, 3)), "y": 0.5}])])


def test_concat_refuses_labels_that_mean_different_things(tmp_path, photos):
    other = dlfeed.open(folder_of(tmp_path, dict.fromkeys(["cat/a.png", "eel/a.png"], encode(photo(2, 2), "PNG"))))
    with pytest.raises(dlfeed.ArgumentError, match=r"other classes .* from label 1 on"):
        dlfeed.concat([photos, other])


def test_a_column_is_an_array_or_a_list_and_never_images(tmp_path, photos):
    dataset = write(tmp_path / "a.lmdb", ({"box": [i, -i], "name": f"n{i}", "raw": b"\xff"} for i in range(20000)))
    assert dataset.column("box").tolist() == [[i, -i] for i in range(20000)]
    assert dataset.column("name") == [f"n{i}" for i in range(20000)]
    assert dataset.column("raw") == [b"\xff"] * 20000
    with pytest.raises(dlfeed.ArgumentError, match="'image' is image, so it makes no column"):
        photos.column("image")


def test_reading_labels_does_not_read_the_images(tmp_path):
    image = encode(photo(300, 300), "PNG")
    loader = dlfeed.Loader(write(tmp_path / "a.lmdb", [{"image": image, "label": 7}] * 4), 4, fields=["label"])
    assert [batch["label"].tolist() for batch in loader] == [[7] * 4]
    assert loader.stats()["bytes_read"] < len(image) / 10


def test_a_dataset_pickles_by_path_and_survives_a_change_of_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shard("a[1].lmdb", 0, 1000)
    dataset = dlfeed.open("a[1].lmdb", {"y": "x"})
    joined = dlfeed.concat([dataset.subset([5, 4]), dataset])
    monkeypatch.chdir("/")
    pickled = pickle.dumps(joined)
    assert len(pickled) < 1000
    assert pickle.loads(pickled).column("y").tolist() == joined.column("y").tolist() == [5, 4, *range(1000)]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_dataset_works_in_pytorchs_own_workers(numbers):
    loader = torch.utils.data.DataLoader(numbers, batch_size=4, num_workers=min(2, len(os.sched_getaffinity(0))))
    assert torch.cat([batch["x"] for batch in loader]).tolist() == list(range(10))
