import json
import os

import numpy as np
import pytest
from making import convert, encode, folder_of, photo, pillow, run_program
from making_hdf5 import plain, rows, rows_of

import dlfeed

NAMES = ["a/1.jpg", "a/my café.png", "b/3.jpg"]
FILES = {name: encode(photo(8, 8, seed=i), "PNG") for i, name in enumerate(NAMES)}
CLEAN = "path,label\na/1.jpg,2\na/my café.png,0\nb/3.jpg,10\n"


@pytest.fixture
def manifest(tmp_path):
    def write(text, name="list.csv"):
        folder_of(tmp_path, FILES | {name: text if isinstance(text, bytes) else text.encode()})
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
        CLEAN.replace("\n", "\n\n,\n"),
        "Training set, March\n\n" + CLEAN,
        "Training set,\n" + CLEAN,
        CLEAN.replace("path,label", "File Name,LABEL"),
        CLEAN.replace("label\n", "label\n,(number)\n"),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace("/", "\\"),
        CLEAN.removeprefix("path,label\n"),
        CLEAN.removeprefix("path,label\n").replace(",", " "),
        ",label,path\n0,2,a/1.jpg\n1,0,a/my café.png\n2,10,b/3.jpg\n",
    ],
)
def test_any_way_to_save_a_manifest_reads_as_the_clean_one(manifest, text):
    assert_is_clean(dlfeed.open(manifest(text)))


@pytest.mark.parametrize(("encoding", "name"), [("utf-16-be", "UTF-16"), ("cp1252", "Windows-1252")])
def test_an_encoding_that_is_only_assumed_is_told_of(manifest, encoding, name):
    with pytest.warns(dlfeed.Warning, match=f"is read as {name}"):
        assert_is_clean(dlfeed.open(manifest(CLEAN.encode(encoding))))


def assert_is_clean(dataset):
    assert list(dataset.fields) == ["image", "label"]
    assert rows(dataset, "image") == [plain(pillow(data)) for data in FILES.values()]
    assert rows(dataset, "label") == rows_of(np.int64([2, 0, 10]))
    assert dataset.key(2) == "b/3.jpg"


def test_paths_count_from_the_manifest_or_are_absolute(manifest, tmp_path, monkeypatch):
    manifest(f"../a/1.jpg\n{tmp_path}/b/3.jpg\n", "lists/val.txt")
    monkeypatch.chdir(tmp_path / "a")
    dataset = dlfeed.open("../lists/val.txt")
    assert list(dataset.fields) == ["image"]
    assert rows(dataset, "image") == [plain(pillow(FILES[name])) for name in ["a/1.jpg", "b/3.jpg"]]


def test_a_name_need_not_be_utf8(manifest, tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9.jpg")).write_bytes(FILES["b/3.jpg"])
    assert rows(dlfeed.open(manifest(b"caf\xe9.jpg 1\n")), "image") == [plain(pillow(FILES["b/3.jpg"]))]


def test_words_are_sorted_into_classes(manifest):
    dataset = dlfeed.open(manifest("a/1.jpg dog\na/my café.png Zebra\nb/3.jpg cat\n"))
    assert dataset.classes == ["Zebra", "cat", "dog"]
    assert dataset.column("label").tolist() == [2, 0, 1]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["cat,1", "Cat.,2", "dog,3"], "'Cat.' and 'cat' look alike"),
        (["cat,1", "cat,2", "dog,1 000"], "line 4 has '1 000' among numbers, so the field 'size' is text"),
        (["1,1", "2,2", "x,3"], "line 4 has the label 'x'"),
    ],
)
def test_what_is_probably_a_slip_gets_a_warning(manifest, cells, message):
    with pytest.warns(UserWarning, match=message):
        dlfeed.open(manifest("path,label,size\n" + "".join(f"a/1.jpg,{each}\n" for each in cells)))


def test_other_columns_are_fields(manifest, tmp_path):
    np.save(tmp_path / "v.npy", np.float32([1, 2]))
    text = 'id;file;mask;weight;caption;vector\n7;a/1.jpg;b/3.jpg;0,5;"one; ""two""\nthree";v.npy\n'
    [sample] = dlfeed.open(manifest(text))
    assert list(sample) == ["image", "id", "mask", "weight", "caption", "vector"]
    assert (sample["id"], sample["weight"], sample["caption"]) == (7, 0.5, 'one; "two"\nthree')
    assert (plain(sample["mask"]), sample["vector"].tolist()) == (plain(pillow(FILES["b/3.jpg"])), [1, 2])
    assert dlfeed.open(manifest(text), {"label": "caption"}).classes == ['one; "two"\nthree']


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("b/3", "\nb/4"), r"list.csv, line 5: There is no file .*b/4.jpg"),
        ("a/0.jpg 1\na/1.jpg 2\n", "line 1: There is no file"),
        (CLEAN.replace(",0", ","), "Line 3 has no label"),
        (CLEAN.replace(",0", ",0,1"), "Line 3 has 3 cells"),
        (CLEAN.replace(",0", ',"0'), "Line 3 opens a quote"),
        ("name,age\nAda,36\n", "no manifest"),
    ],
)
def test_a_fault_names_its_line(manifest, text, message):
    with pytest.raises(dlfeed.Error, match=message):
        dlfeed.open(manifest(text))


def test_a_conversion_can_leave_a_missing_file_out(manifest, tmp_path):
    path = manifest(CLEAN.replace("1.jpg", "gone.jpg"))
    assert "line 2" in convert(path, tmp_path / "a.lmdb", status=1).stderr
    summary = json.loads(convert(path, tmp_path / "a.lmdb", "--on-error", "skip", "--json").stdout)
    assert [problem["key"] for problem in summary["problems"]] == ["a/gone.jpg"]
    assert dlfeed.open(tmp_path / "a.lmdb").column("label").tolist() == [0, 10]


def test_lines_are_limited(manifest):
    with pytest.raises(dlfeed.Error, match=r"Line 3 .*line_bytes"):
        dlfeed.open(manifest(CLEAN), limits={"line_bytes": 12})


def test_a_stray_quote_does_not_swallow_rows(manifest):
    text = 'path\tcaption\na/1.jpg\ta cat\na/1.jpg\t"An owl\nb/3.jpg\ta dog\nb/3.jpg\ta 3" nail\n'
    assert dlfeed.open(manifest(text)).column("caption") == ["a cat", '"An owl', "a dog", 'a 3" nail']


@pytest.mark.parametrize("line", ["{path}\t{caption}\n", "{caption}\t{path}\n"])
def test_two_stray_quotes_that_pair_up_do_not_swallow_rows(manifest, line):
    captions = ['"An owl', "a dog", 'a nail of 3"']
    text = line.format(path="path", caption="caption") + "".join(
        line.format(path="b/3.jpg", caption=each) for each in captions
    )
    with pytest.warns(dlfeed.Warning, match="would make one cell of several samples"):
        assert dlfeed.open(manifest(text)).column("caption") == captions


def test_a_state_is_refused_after_any_label_has_changed(manifest):
    lines = ["path,label", *["a/1.jpg,0"] * 40]
    state = dlfeed.Loader(dlfeed.open(manifest("\n".join(lines)))).state_dict()
    with pytest.raises(dlfeed.ArgumentError, match="another dataset"):
        dlfeed.Loader(dlfeed.open(manifest("\n".join([*lines[:-1], "a/1.jpg,1"])))).load_state_dict(state)


def test_verify_names_the_line_of_a_bad_file(manifest, tmp_path):
    path = manifest(CLEAN)
    (tmp_path / "b/3.jpg").write_bytes(b"no image")
    [problem] = json.loads(run_program("dl-inspect", "--verify", "--json", path, status=1).stdout)["problems"]
    assert "line 4" in problem["message"]


def test_a_manifest_whose_only_path_is_in_a_comment_is_refused(tmp_path):
    folder_of(tmp_path, {"c": encode(photo(8, 8), "PNG"), "list.csv": b"#path;label;c\n"})
    with pytest.raises(dlfeed.Error, match=r"list\.csv.*lists no samples"):
        dlfeed.open(tmp_path / "list.csv")
