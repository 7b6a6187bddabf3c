"""A label means the same class in every source that is opened with it."""

import pytest
from making import archive_of, convert, folder_of, red, reds, write

import dlfeed

LEVELS = {"ant": 1, "bee": 2, "cat": 3}


def source_of(root, kind, names):
    files = {f"{name}/0.png": red(LEVELS[name]) for name in names}
    folder_of(root / "folder", files)
    if kind == "csv":
        (root / "list.csv").write_text("path,label\n" + "".join(f"folder/{name}/0.png,{name}\n" for name in names))
        return root / "list.csv"
    if kind == "lmdb":
        convert(root / "folder", root / "own.lmdb")
        return root / "own.lmdb"
    return root / "folder" if kind == "folder" else archive_of(root, kind, files)


def class_of_each_level(dataset):
    return {level: dataset.classes[label] for level, label in zip(reds(dataset), dataset.column("label"), strict=True)}


@pytest.mark.parametrize("kind", ["csv", "folder", "tar", "zip", "lmdb"])
def test_a_class_list_gives_the_numbers(tmp_path, kind):
    source = source_of(tmp_path, kind, ["ant", "cat"])
    dataset = dlfeed.open(source, classes=["cat", "bee", "ant"])
    assert (dataset.classes, dataset.column("label").tolist()) == (["cat", "bee", "ant"], [2, 0])
    assert [int(batch["label"][0]) for batch in dlfeed.Loader(dataset)] == [2, 0]
    with pytest.raises(dlfeed.Error, match="'cat' is not among the 2 `classes`"):
        dlfeed.open(source, classes=["ant", "bee"]).column("label")


@pytest.mark.parametrize("kinds", [("csv", "csv"), ("folder", "folder"), ("csv", "folder"), ("tar", "folder")])
def test_sources_with_different_classes_open_together(tmp_path, kinds):
    sources = [source_of(tmp_path / "1", kinds[0], ["bee", "cat"]), source_of(tmp_path / "2", kinds[1], ["ant", "cat"])]
    dataset = dlfeed.open(sources)
    assert dataset.classes == ["ant", "bee", "cat"]
    assert dataset.column("label").tolist() == [1, 2, 0, 2]
    assert class_of_each_level(dataset) == {level: name for name, level in LEVELS.items()}


def test_multi_hot_labels_of_several_manifests_share_their_places(tmp_path):
    files = {"0.png": red(0), "a.csv": b"path,tags\n0.png,bee cat\n", "b.csv": b"path,tags\n0.png,ant cat\n"}
    dataset = dlfeed.open(folder_of(tmp_path, files) / "*.csv", kinds={"tags": "classes"})
    assert dataset.column("tags").tolist() == [[0, 1, 1], [1, 0, 1]]


@pytest.mark.parametrize(("kind", "expected"), [("class", [1, 0]), ("classes", [[0, 1], [1, 0]])])
def test_converted_labels_of_any_name_follow_a_class_list(tmp_path, kind, expected):
    folder_of(tmp_path, {"0.png": red(0), "a.csv": b"path,tags,age\n0.png,ant,0\n0.png,bee,0\n"})
    convert(tmp_path / "a.csv", tmp_path / "a.lmdb", "--kinds", f"tags={kind}", "--field", "tags")
    convert(tmp_path / "a.csv", tmp_path / "b.lmdb", "--kinds", f"tags={kind}")
    classes = ["bee", "ant"]
    assert dlfeed.open(tmp_path / "a.lmdb", classes=classes).column("tags").tolist() == expected
    with pytest.raises(dlfeed.ArgumentError, match="could be those of 'tags', 'age'"):
        dlfeed.open(tmp_path / "b.lmdb", classes=classes)
    dataset = dlfeed.open(tmp_path / "b.lmdb", classes=classes, kinds={"tags": kind})
    assert (dataset.column("tags").tolist(), dataset.column("age").tolist()) == (expected, [0, 0])


def test_stored_text_becomes_classes(tmp_path):
    write(tmp_path / "a.lmdb", [{"species": name} for name in ("cat", "ant", "cat")])
    dataset = dlfeed.open(tmp_path / "a.lmdb", {"label": "species"}, kinds={"label": "class"})
    assert (dataset.classes, dataset.column("label").tolist()) == (["ant", "cat"], [1, 0, 1])


@pytest.mark.parametrize(("classes", "message"), [(["ant", "ant"], "'ant' twice"), ("ant", "a list of names")])
def test_a_wrong_class_list_is_refused(tmp_path, classes, message):
    with pytest.raises(dlfeed.ArgumentError, match=message):
        dlfeed.open(source_of(tmp_path, "folder", ["ant"]), classes=classes)
