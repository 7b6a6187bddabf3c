"""How a manifest is written and where its files are: the guesses, and the option for each."""

import csv
import io
import json
import pickle

import pytest
from making import convert, folder_of, red, reds, run_program

import dlfeed

PICTURES = {f"p{level}.png": red(level) for level in range(4)}
STRAY_QUOTES = ['"we will win, says the coach', "a cat", 'a pizza of 12"', '"Hello" he said']


@pytest.fixture
def manifest(tmp_path):
    def write(text, name="list.csv", files=PICTURES):
        return folder_of(tmp_path, files | {name: text if isinstance(text, bytes) else text.encode()}) / name

    return write


def captioned(captions, separator="\t"):
    return f"path{separator}title\n" + "".join(f"p{i}.png{separator}{text}\n" for i, text in enumerate(captions))


@pytest.mark.parametrize("quoting", [None, False])
def test_stray_quotes_neither_swallow_rows_nor_vanish(manifest, recwarn, quoting):
    assert dlfeed.open(manifest(captioned(STRAY_QUOTES)), quoting=quoting).column("title") == STRAY_QUOTES
    assert quoting is None or not recwarn


def test_strict_quoting_refuses_a_stray_quote(manifest):
    with pytest.raises(dlfeed.Error, match="Line 3 opens a quote"):
        dlfeed.open(manifest(captioned(["a cat", '"Hello" he said'])), quoting=True)


@pytest.mark.parametrize("quoting", [None, True])
@pytest.mark.parametrize("separator", [",", "\t", ";"])
def test_what_pythons_csv_module_writes_is_read_back(manifest, separator, quoting):
    captions = [f"one{separator} two", 'a "good" dog', "two\nlines", '"all quoted"']
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["path", "title"], *zip(PICTURES, captions, strict=True)])
    assert dlfeed.open(manifest(text.getvalue()), quoting=quoting).column("title") == captions


def test_without_quoting_quotes_are_characters(manifest):
    captions = ['"a cat"', '"a ""good"" dog"']
    assert dlfeed.open(manifest(captioned(captions)), quoting=False).column("title") == captions


def test_any_separator_can_be_named(manifest):
    dataset = dlfeed.open(manifest(captioned(["a, b", "c; d"], "^")), separator="^")
    assert dataset.column("title") == ["a, b", "c; d"]


@pytest.mark.parametrize(("encoding", "word"), [("cp1251", "кошка"), ("shift_jis", "ねこ"), ("utf-16le", "猫")])
def test_another_encoding_is_named_or_warned_of(manifest, encoding, word):
    path = manifest(f"image,label\np0.png,{word}\n".encode(encoding))
    assert dlfeed.open(path, encoding=encoding).classes == [word]
    with pytest.warns(dlfeed.Warning, match="Name its `encoding`"):
        dlfeed.open(path)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"encoding": "utf-8"}, dlfeed.Error, "not utf8 at byte 19"),
        ({"encoding": "klingon"}, dlfeed.ArgumentError, "no encoding 'klingon'"),
        ({"separator": "::"}, dlfeed.ArgumentError, "one ASCII character"),
        ({"separator": '"'}, dlfeed.ArgumentError, "cannot be a quote"),
        ({"header": "yes"}, dlfeed.ArgumentError, "True, False or None"),
        ({"root": "nowhere"}, FileNotFoundError, "no such folder"),
    ],
)
def test_wrong_options_are_refused(manifest, options, error, message):
    with pytest.raises(error, match=message):
        dlfeed.open(manifest(b"image,label\np0.png,\xea\xee\n"), **options)


def test_a_manifests_options_are_refused_for_other_sources(photo_folder):
    with pytest.raises(dlfeed.ArgumentError, match="are for a manifest"):
        dlfeed.open(photo_folder, suffix=".jpg")


@pytest.mark.parametrize("ids", [["a1", "b2"], ["0001", "0002"], ["7", "3"]])
def test_ids_find_their_files_in_the_one_folder_that_holds_them(manifest, ids):
    files = {f"train/{name}.png": red(i + 1) for i, name in enumerate(ids)} | {"test/z9.png": red(9)}
    dataset = dlfeed.open(manifest(f"id,label\n{ids[0]},3\n{ids[1]},7\n", "labels.csv", files))
    assert (reds(dataset), dataset.column("label").tolist()) == ([1, 2], [3, 7])


def test_where_two_folders_hold_the_files_root_and_suffix_decide(manifest, tmp_path):
    path = manifest("id,label\na1,4\n", files={"small/a1.png": red(1), "large/a1.png": red(2)})
    with pytest.raises(dlfeed.Error, match="Say which with `root`"):
        dlfeed.open(path)
    assert reds(dlfeed.open(path, root="small")) == [1]
    assert reds(dlfeed.open(path, root=tmp_path / "large", suffix=".png")) == [2]


def test_a_pickle_keeps_the_options_in_another_working_folder(manifest, tmp_path, monkeypatch):
    manifest("a1|б\n".encode("cp1251"), "lists/a.txt", {"small/a1.png": red(1)})
    monkeypatch.chdir(tmp_path)
    options = {"root": "small", "suffix": ".png", "separator": "|", "encoding": "cp1251", "header": False}
    saved = pickle.dumps(dlfeed.open("lists/a.txt", classes=["я", "б"], **options))
    monkeypatch.chdir("/")
    copy = pickle.loads(saved)
    assert (reds(copy), copy.column("label").tolist()) == ([1], [1])


def test_the_programs_take_the_same_options(manifest, tmp_path):
    path = manifest("a1^кот пёс\n".encode("cp1251"), "a.txt", {"one/a1.png": red(1), "two/a1.png": red(2)})
    flags = ["--root", "two", "--suffix", ".png", "--separator", "^", "--encoding", "cp1251", "--header", "no"]
    flags += ["--quoting", "no", "--kinds", "label=classes", "--classes", "пёс,ёж,кот"]
    convert(path, tmp_path / "out.lmdb", *flags)
    dataset = dlfeed.open(tmp_path / "out.lmdb")
    assert (reds(dataset), dataset.classes, dataset.column("label").tolist()) == (
        [2],
        ["пёс", "ёж", "кот"],
        [[1, 0, 1]],
    )
    assert json.loads(run_program("dl-inspect", path, "--json", *flags).stdout)["samples"] == 1
