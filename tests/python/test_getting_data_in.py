"""What Writer takes, dlfeed.convert, and splits."""

import collections
import io
import json
import os

import numpy as np
import pandas as pd
import pytest
import torch
from making import encode, photo, pillow, red, reds, run_program, write
from numpy.testing import assert_array_equal
from PIL import Image

import dlfeed
from dlfeed import transforms as T


@pytest.fixture(params=["a.lmdb", "a.h5"])
def path(request, tmp_path):
    return tmp_path / request.param


def test_tuples_nested_dicts_and_tensors(path):
    tensor = torch.tensor([1.5, 2], dtype=torch.bfloat16, requires_grad=True)
    [sample] = write(path, [(photo(8, 6), {"boxes": tensor, "more": {"id": 4}}, "text")])
    assert list(sample) == ["image", "label/boxes", "label/more/id", "field2"]
    assert_array_equal(sample["label/boxes"], np.float32([1.5, 2]), strict=True)
    assert list(write(path, [(1, 2)], overwrite=True)) == [{"value": 1, "label": 2}]
    assert list(write(path, [(1, 2)], overwrite=True, fields=["a", "b"])) == [{"a": 1, "b": 2}]
    assert list(write(path, [collections.namedtuple("Pair", "p q")(1, 2)], overwrite=True)) == [{"p": 1, "q": 2}]
    with pytest.raises(dlfeed.ArgumentError, match="'a/b' twice"):
        write(path, [{"a": {"b": 1}, "a/b": 2}], overwrite=True)


def test_lists_of_text_come_back_in_samples_batches_and_maps(path):
    lists = [['a "cat"', "語\n"], [], [""]]
    dataset = write(path, [{"captions": each} for each in lists])
    assert dataset.column("captions") == [sample["captions"] for sample in dataset] == lists
    [batch] = dlfeed.Loader(dataset, 3, map=lambda sample: {"captions": sample["captions"][:1]})
    assert batch["captions"] == [['a "cat"'], [], [""]]


def test_an_empty_list_fits_whatever_comes_before_or_after_it(path):
    jpeg = encode(photo(200, 150), "JPEG")
    empty = {"image": jpeg, "ids": [], "tags": [], "boxes": []}
    dataset = write(path, [empty, empty | {"ids": [3]}, empty | {"tags": ["a"], "boxes": np.ones((2, 4), "f4")}, empty])
    assert [dataset.fields[name][1:] for name in ("ids", "boxes")] == [(np.int64, (None,)), (np.float32, (None, 4))]
    assert [sample["ids"].tolist() for sample in dataset] == [[], [3], [], []]
    assert dataset.column("tags") == [[], [], ["a"], []]
    assert_array_equal(dataset[0]["image"], pillow(jpeg))
    assert os.listdir(path.parent) == [path.name]


def test_an_integer_fits_a_float_field_unless_it_would_be_rounded(path):
    with dlfeed.Writer(path) as writer:
        writer.write({"x": np.float32(0.5), "v": [0.5, 1]})
        writer.write({"x": 3, "v": [1, 2]})
        with pytest.raises(dlfeed.ArgumentError, match=r"'x' has an integer that float32.* would round"):
            writer.write({"x": 2**24 + 1, "v": [1, 2]})
    assert_array_equal(dlfeed.open(path).column("x"), np.float32([0.5, 3]), strict=True)
    assert dlfeed.open(path).column("v").tolist() == [[0.5, 1], [1, 2]]


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "I;16", "I", "F", "CMYK"])
def test_a_pillow_image_is_stored_as_a_file_with_its_pixels(tmp_path, mode):
    image = photo(40, 30).convert("L" if mode == "I;16" else mode).convert(mode)
    assert write(tmp_path / "a.lmdb", [{"x": image}]).fields["x"].kind == "image"
    stored = Image.open(io.BytesIO(dlfeed.open(tmp_path / "a.lmdb", kinds={"x": "bytes"})[0]["x"]))
    assert (stored.mode, stored.tobytes()) == (mode, image.tobytes())
    assert_array_equal(write(tmp_path / "b.lmdb", [{"x": image}], kinds={"x": "array"})[0]["x"], np.asarray(image))


def test_an_opened_jpeg_keeps_its_file_only_while_it_is_unchanged(tmp_path):
    photo(40, 30).save(tmp_path / "a.jpg")
    with Image.open(tmp_path / "a.jpg") as plain, Image.open(tmp_path / "a.jpg") as painted:
        painted.putpixel((3, 3), (255, 0, 255))
        dataset = write(tmp_path / "a.lmdb", [{"x": plain}, {"x": painted}])
    assert dlfeed.open(tmp_path / "a.lmdb", kinds={"x": "bytes"})[0]["x"] == (tmp_path / "a.jpg").read_bytes()
    assert dataset[1]["x"][3, 3].tolist() == [255, 0, 255]


def test_appending_gives_the_dataset_of_one_run_or_changes_nothing(path, tmp_path):
    samples = [{"image": encode(photo(200, 150, seed=i), "JPEG"), "label": i, "v": [0.5] * i} for i in range(4)]
    with dlfeed.Writer(path, append=True, classes=["a", "b"]) as writer:
        writer.write(samples[0], key="first")
        writer.write(samples[1])
    with pytest.raises(dlfeed.ArgumentError, match="has the fields"):
        write(path, [samples[2], {"label": 9}], append=True)
    with pytest.raises(dlfeed.ArgumentError, match="must start with the 2 classes"):
        dlfeed.Writer(path, append=True, classes=["b", "a"])
    assert len(dlfeed.open(path)) == 2

    dataset = write(path, samples[2:], append=True, classes=["a", "b", "c", "d"])
    assert ([dataset.key(i) for i in range(4)], dataset.classes) == (["first", "1", "2", "3"], ["a", "b", "c", "d"])
    with dlfeed.Loader(write(tmp_path / "whole.lmdb", samples), 1, transforms={"image": [T.CenterCrop(8)]}) as whole:
        state = whole.state_dict()
    with dlfeed.Loader(dataset, 1, transforms={"image": [T.CenterCrop(8)]}) as loader:
        loader.load_state_dict(state)
        assert [batch["label"].item() for batch in loader] == [0, 1, 2, 3]
        assert {name for name, count in loader.stats()["jpeg"].items() if count} <= {"indexed", "libjpeg"}


def test_of_two_writers_that_append_the_second_does_not_undo_the_first(path):
    write(path, [{"x": 1}])
    slow = dlfeed.Writer(path, append=True)
    write(path, [{"x": 2}], append=True)
    with pytest.raises(dlfeed.IoError, match="changed since this writer began"):
        slow.close()
    assert dlfeed.open(path).column("x").tolist() == [1, 2]


class Pictures:
    classes = ("even", "odd")

    def __init__(self, bad=None):
        self.bad = bad

    def __len__(self):
        return 150

    def __getitem__(self, index):
        if index == self.bad:
            raise KeyError("no such picture")
        return pillow_of(red(index)), index % 2, os.getpid()


def pillow_of(file):
    return Image.open(io.BytesIO(file))


def test_a_python_dataset_is_read_by_several_processes_and_written_in_order(path):
    seen = []
    result = dlfeed.convert(Pictures(), path, jobs=3, progress=lambda done, total: seen.append((done, total)))
    dataset = dlfeed.open(path)
    assert (result.paths, result.samples, seen[-1]) == ([path], 150, (150, 150))
    assert (reds(dataset), dataset.classes) == (list(range(150)), ["even", "odd"])
    assert len(set(dataset.column("field2").tolist()) - {os.getpid()}) > 1


def test_a_generator_may_yield_one_array_again_and_again(path):
    def samples():
        array = np.zeros(2)
        for i in range(30):
            array += 1
            yield {"x": array, "image": pillow_of(red(i))}

    dlfeed.convert(samples(), path, jobs=2)
    assert (dlfeed.open(path).column("x")[:, 0].tolist(), reds(dlfeed.open(path))) == (
        list(range(1, 31)),
        list(range(30)),
    )


@pytest.mark.parametrize("options", [{"jobs": 1}, {"jobs": 2, "shuffle": 0}])
def test_a_sample_that_raises_stops_it_or_is_left_out_with_a_word(tmp_path, options):
    with pytest.raises(KeyError, match="no such picture") as raised:
        dlfeed.convert(Pictures(bad=70), tmp_path / "a.lmdb", **options)
    assert "sample 70" in raised.value.__notes__[0]
    assert os.listdir(tmp_path) == []
    with pytest.warns(dlfeed.Warning, match=r"1 bad sample.*Sample 70: KeyError"):
        result = dlfeed.convert(Pictures(bad=70), tmp_path / "a.lmdb", on_error="skip", **options)
    assert [each.position for each in result.skipped] == [70]
    levels = reds(dlfeed.open(tmp_path / "a.lmdb"))
    assert (sorted(levels), levels == sorted(levels)) == ([i for i in range(150) if i != 70], "shuffle" not in options)
    assert os.listdir(tmp_path) == ["a.lmdb"]


def test_our_datasets_paths_and_tables_convert_as_with_the_program(photo_folder, photos, tmp_path):
    run_program("dl-convert", photo_folder, tmp_path / "program.lmdb", "--max-side", 50, "--shuffle", 3)
    expected = dlfeed.open(tmp_path / "program.lmdb", kinds={"image": "bytes"}).column("image")
    for source in (photos, photo_folder):
        dlfeed.convert(source, tmp_path / "a.h5", max_side=50, shuffle=3, overwrite=True)
        assert dlfeed.open(tmp_path / "a.h5", kinds={"image": "bytes"}).column("image") == expected
    dlfeed.convert(pd.DataFrame({"x": [4, 5]}), tmp_path / "frame.lmdb")
    assert dlfeed.open(tmp_path / "frame.lmdb").column("x").tolist() == [4, 5]
    with pytest.raises(dlfeed.Error, match="already exists"):
        dlfeed.convert(iter(lambda: 1 / 0, None), tmp_path / "frame.lmdb", shuffle=0)


def test_an_exception_from_progress_stops_it_and_leaves_nothing(photos, tmp_path):
    def interrupt(_done, _total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        dlfeed.convert(dlfeed.concat([photos] * 20_000), tmp_path / "a.lmdb", quality=50, progress=interrupt)
    assert os.listdir(tmp_path) == []


def test_splits_share_out_each_class_by_the_seed(tmp_path):
    labels = np.repeat(np.arange(23), [100, 50, 30, *[1] * 20])
    write(tmp_path / "all.lmdb", [{"label": label, "id": i} for i, label in enumerate(labels)])

    def split(name, *flags):
        shares = ["--split", "train=0.9,val=0.1", "--json"]
        report = json.loads(run_program("dl-convert", tmp_path / "all.lmdb", tmp_path / name, *shares, *flags).stdout)
        return {name: dlfeed.open(each["destination"]).column("id").tolist() for name, each in report["splits"].items()}

    ids = split("a.lmdb")
    assert sorted(ids["train"] + ids["val"]) == list(range(200))
    assert np.bincount(labels[ids["val"]])[:3].tolist() == [10, 5, 3]
    assert len(ids["val"]) == 20
    assert ids == split("{split}/b.h5", "--seed", 0) != split("c.lmdb", "--seed", 1)
    assert (tmp_path / "val/b.h5").exists()
    result = dlfeed.convert(tmp_path / "all.lmdb", tmp_path / "d.lmdb", split={"train": 0.9, "val": 0.1})
    assert [path.name for path in result.paths] == ["d-train.lmdb", "d-val.lmdb"]
    assert dlfeed.open(result.paths[1]).column("id").tolist() == ids["val"]


@pytest.mark.parametrize(
    ("shares", "message"),
    [
        ("train=0.8,val=0.1", "add up to 1, not 0.9"),
        ("a=1.5,b=-0.5", "'b' must be above 0"),
        ("a=0.5,a=0.5", "a name of its own"),
        ("a=0.5,b", "takes names and shares"),
        ("a=0.999,b=0.001", "'b' would get none of the 24"),
        ("a=0.5,taken=0.5", "already exists"),
    ],
)
def test_splits_that_cannot_be_made_leave_nothing(photo_folder, tmp_path, shares, message):
    write(tmp_path / "x-taken.lmdb", [{"x": 1}])
    result = run_program(
        "dl-convert", photo_folder, tmp_path / "x.lmdb", "--split", shares, status=1 if "taken" in shares else 2
    )
    assert message in result.stderr
    assert os.listdir(tmp_path) == ["x-taken.lmdb"]
