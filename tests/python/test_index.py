"""`dl-convert --index`: an index makes opening quick, and never changes what is read."""

import contextlib
import json
import os
import shutil

import h5py
import numpy as np
import pytest
from faults import ARRAYS, KINDS, check, loader_of, make_source
from making import archive_of, convert, folder_of, lmdb_of, red, reds

import dlfeed

pytestmark = pytest.mark.usefixtures("without_botocore")
PADDING = bytes(40_000)


def padded(names):
    """Far enough apart that no request brings two headers."""
    return {name: red(level) + PADDING for level, name in enumerate(names)}


def make_scattered(folder, kind):
    """200 samples, whose places take many reads to find."""
    files = padded(f"{number % 20:02}/{number:03}.png" for number in range(200))
    if kind == "data.lmdb":
        return lmdb_of(folder / kind, {name * 30: data for name, data in files.items()}, map_size=1 << 26)
    if kind != "data.h5":
        return folder_of(folder / kind, files) if kind == "data" else archive_of(folder, "tar", files)
    with h5py.File(folder / kind, "w") as file:
        for name, data in files.items():
            file[name] = np.frombuffer(data, np.uint8)
    return folder / kind


@pytest.mark.parametrize("kind", ["data.tar", "data", "data.lmdb", "data.h5"])
def test_with_an_index_opening_takes_a_handful_of_requests(server, tmp_path, kind):
    def opened(**options):
        server.requests.clear()
        dataset = dlfeed.open(f"s3://bucket/{kind}", fields, **options)
        return len(server.requests), [(dataset.key(i), dataset[i]["image"].tobytes()) for i in range(0, 200, 23)]

    make_scattered(server.bucket, kind)
    fields, flags = ({"image": "**"}, ["--field", "image=**"]) if kind == "data.h5" else (None, [])
    scanning, expected = opened()
    convert("--index", f"s3://bucket/{kind}", "--index-dir", tmp_path / "indexes", *flags)
    requests, samples = opened(index_dir=tmp_path / "indexes")
    assert samples == expected
    assert requests <= 6 < 10 <= scanning


@pytest.mark.parametrize("kind", KINDS)
def test_an_index_serves_its_source_and_a_copy_of_that(tmp_path, kind):
    convert("--index", make_source(tmp_path / "here", kind, ARRAYS[:24]))
    shutil.copytree(tmp_path / "here", tmp_path / "there", copy_function=shutil.copy)
    for place in ("here", "there"):
        with loader_of(dlfeed.open(tmp_path / place / kind)) as loader:
            assert check(loader, ARRAYS[:24]) == 24


@pytest.mark.parametrize("ending", ["tar", "tar.gz"])
def test_a_tar_that_is_uploaded_with_its_index_is_not_scanned(server, tmp_path, ending):
    noise = np.random.default_rng(0).bytes
    path = archive_of(tmp_path, ending, {f"{level:03}.png": red(level) + noise(50_000) for level in range(200)})
    convert("--index", path)
    for each in tmp_path.glob("data.*"):
        shutil.copy(each, server.bucket)
    with pytest.warns(dlfeed.Warning, match="compressed as a whole") if ending != "tar" else contextlib.nullcontext():
        dataset = dlfeed.open("s3://bucket/data.*")
    assert sum(server.bytes_sent) < path.stat().st_size / 10
    assert reds(dataset) == list(range(200))


@pytest.mark.parametrize("is_copy", [False, True])
@pytest.mark.parametrize("kind", ["tar", "zip", "lmdb", "h5"])
def test_the_index_of_another_file_of_the_same_size_is_ignored_with_a_warning(tmp_path, kind, is_copy):
    def make(folder, names):
        folder.mkdir(exist_ok=True)
        if kind == "h5":
            with h5py.File(folder / "data.h5", "w") as file:
                file[names[0]] = [1, 2]
        elif kind == "lmdb":
            shutil.rmtree(folder / "data.lmdb", ignore_errors=True)
            lmdb_of(folder / "data.lmdb", padded(names))
        else:
            archive_of(folder, kind, padded(names))
        return folder / f"data.{kind}"

    convert("--index", make(tmp_path / "first", ["a.png", "b.png"]))
    path = make(tmp_path / ("second" if is_copy else "first"), ["c.png", "d.png"])
    with pytest.warns(dlfeed.Warning, match="does not fit its source"):
        dataset = dlfeed.open(path, index_dir=tmp_path / "first")
    assert (list(dataset.fields) if kind == "h5" else [dataset.key(0)])[0].startswith("c")


def test_a_copy_of_a_tar_that_differs_between_the_spot_checks_gives_an_error_and_no_wrong_label(tmp_path):
    names = [f"{'cat' if number < 50 else 'dog'}/{number:02}.png" for number in range(100)]
    convert("--index", archive_of(tmp_path, "tar", padded(names)))
    (tmp_path / "copy").mkdir()
    path = archive_of(tmp_path / "copy", "tar", padded([*names[:30], "dog/30.png", *names[31:]]))
    with pytest.raises(dlfeed.IoError, match="differs from its index"):
        reds(dlfeed.open(path, index_dir=tmp_path))


def test_a_folders_index_lies_beside_it_and_hides_no_new_file(tmp_path):
    folder = folder_of(tmp_path / "photos", {"cat/1.png": red(1), "dog/2.png": red(2)})
    convert("--index", f"{folder}/")
    folder_of(folder, {"dog/3.png": red(3)})
    assert reds(dlfeed.open(folder)) == [1, 2, 3]
    assert sorted(os.listdir(tmp_path)) == ["photos", "photos.dlfeed-index"]


def test_any_corruption_of_an_index_gives_a_warning_and_the_right_samples(tmp_path):
    path = archive_of(tmp_path, "tar", padded(["a.png", "b.png"]))
    [written] = json.loads(convert("--index", path, "--json").stdout)["indexes"]
    assert written["index"] == f"{path}.dlfeed-index"
    index = tmp_path / "data.tar.dlfeed-index"
    whole = index.read_bytes()
    flipped = (whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(0, len(whole), 7))
    for corrupt in [b"", whole[:20], whole[:-1], *flipped]:
        index.write_bytes(corrupt)
        with pytest.warns(dlfeed.Warning, match="is corrupt"):
            assert reds(dlfeed.open(path)) == [0, 1]


def test_an_index_dir_that_lacks_the_index_gives_a_warning(tmp_path):
    path = archive_of(tmp_path, "tar", padded(["a.png"]))
    with pytest.warns(dlfeed.Warning, match=r"elsewhere/data\.tar\.dlfeed-index.*without an index"):
        dlfeed.open(path, index_dir=tmp_path / "elsewhere")


def test_indexes_that_have_no_place_are_refused(server, tmp_path):
    paths = [archive_of(folder, "tar", padded(["a.png"])) for folder in (tmp_path, server.bucket)]
    assert "would both have" in convert("--index", *paths, "--index-dir", tmp_path / "both", status=2).stderr
    for source in ("s3://bucket", f"{server.url}/bucket/data.tar"):
        assert "--index-dir" in convert("--index", source, status=2).stderr
    assert "excludes" in convert("--index", paths[0], "--raw", status=2).stderr
    assert list(tmp_path.rglob("*index")) == []
