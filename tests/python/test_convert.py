import contextlib
import io
import json
import os
import pty
import re
import resource
import signal
import subprocess
import time

import numpy as np
import pytest
from making import DL_CONVERT, convert, encode, folder_of, photo, pillow, through, write
from numpy.testing import assert_array_equal
from PIL import Image
from test_decoding import with_alpha

import dlfeed
from dlfeed import transforms as T

JPEG = encode(photo(120, 80), "JPEG", quality=95)


def files_of(path):
    return {file.name: file.read_bytes() for file in path.iterdir()} if path.is_dir() else path.read_bytes()


def labels_by_key(dataset):
    return {dataset.key(i): label for i, label in enumerate(dataset.column("label"))}


def converted(tmp_path, files, *options):
    convert(folder_of(tmp_path / "source", files), tmp_path / "a.lmdb", *options)
    return dlfeed.open(tmp_path / "a.lmdb")


def test_a_folder_keeps_its_pixels_keys_and_classes(photo_folder, photos, tmp_path):
    result = convert(photo_folder, tmp_path / "new/a.lmdb/")
    assert "24 samples of 3 classes" in result.stdout
    assert result.stderr == ""
    dataset = dlfeed.open(tmp_path / "new/a.lmdb")
    assert (dataset.classes, dataset.fields, labels_by_key(dataset)) == (
        photos.classes,
        photos.fields,
        labels_by_key(photos),
    )
    for i in range(24):
        assert_array_equal(dataset[i]["image"], pillow((photo_folder / dataset.key(i)).read_bytes()))


@pytest.mark.parametrize("options", [[], ["--max-side", 100, "--shuffle", 3], ["--raw", "--compress", "zstd"]])
@pytest.mark.parametrize("ending", ["lmdb", "h5"])
def test_the_bytes_do_not_depend_on_the_jobs(photo_folder, tmp_path, options, ending):
    results = []
    for jobs in (1, 2, 7):
        convert(*[photo_folder] * 20, tmp_path / f"{jobs}.{ending}", "-j", jobs, *options)
        results.append(files_of(tmp_path / f"{jobs}.{ending}"))
    assert results[0] == results[1] == results[2]


def test_shuffle_reorders_whole_samples(photo_folder, photos, tmp_path):
    orders = [list(labels_by_key(photos))]
    for seed in (0, 1):
        convert(photo_folder, tmp_path / f"{seed}.lmdb", "--shuffle", seed)
        shuffled = labels_by_key(dlfeed.open(tmp_path / f"{seed}.lmdb"))
        assert shuffled == labels_by_key(photos)
        assert list(shuffled) not in orders
        orders.append(list(shuffled))


def test_a_dataset_converts_too_with_chosen_fields(tmp_path):
    write(tmp_path / "a.lmdb", [{"x": np.arange(n), "y": "text", "z": 0} for n in (1, 2)])
    convert("--field", "tokens=x", "--field", "y", tmp_path / "a.lmdb", tmp_path / "b.lmdb")
    dataset = dlfeed.open(tmp_path / "b.lmdb")
    assert dataset.fields == {"tokens": ("array", "int64", (None,)), "y": ("text", None, None)}
    assert dataset[1]["tokens"].tolist() == [0, 1]


def test_a_bad_image_stops_the_conversion_or_is_listed(tmp_path):
    source = folder_of(
        tmp_path / "source", {"c/a.jpg": JPEG, "c/b\x1b.jpg": JPEG[:2000], "c/c.jpg": b"", "d/a.jpg": JPEG}
    )
    failure = convert(source, tmp_path / "a.lmdb", status=1)
    assert "sample 1 (c/b\\x1b.jpg): JPEG data ends after 2000 bytes" in failure.stderr
    assert "--on-error skip" in failure.stderr
    assert os.listdir(tmp_path) == ["source"]

    report = json.loads(convert(source, tmp_path / "a.lmdb", "--on-error", "skip", "--json").stdout)
    assert (report["samples"], report["skipped"]) == (2, 2)
    assert [(problem["index"], problem["key"]) for problem in report["problems"]] == [
        (1, "c/b\x1b.jpg"),
        (2, "c/c.jpg"),
    ]
    assert labels_by_key(dlfeed.open(tmp_path / "a.lmdb")) == {"c/a.jpg": 0, "d/a.jpg": 1}
    assert (
        "Every sample is bad"
        in convert(source, tmp_path / "b.lmdb", "--on-error=skip", "--limit", "pixels=9", status=1).stderr
    )


def test_max_side_shrinks_only_larger_images(tmp_path):
    small = encode(photo(60, 10), "PNG")
    dataset = converted(tmp_path, {"large.jpg": JPEG, "small.png": small}, "--max-side", 60)
    expected = Image.open(io.BytesIO(JPEG)).resize((60, 40), Image.BICUBIC)
    assert_array_equal(dataset[0]["image"], pillow(encode(expected, "JPEG", quality=90)))
    assert_array_equal(dataset[1]["image"], pillow(small))


def test_quality_recodes_as_pillow_would(tmp_path):
    dataset = converted(tmp_path, {"a.png": encode(photo(50, 40), "PNG")}, "--quality", 30)
    assert_array_equal(dataset[0]["image"], pillow(encode(photo(50, 40), "JPEG", quality=30)))


def test_raw_stores_the_decoded_pixels(tmp_path):
    dataset = converted(tmp_path, {"a.jpg": JPEG}, "--raw")
    assert_array_equal(dataset[0]["image"], pillow(JPEG))
    assert pillow(JPEG).tobytes() in (tmp_path / "a.lmdb/data.mdb").read_bytes()


@pytest.mark.parametrize("options", [["--quality", 10], ["--raw"], ["--max-side", 40], ["--max-side", 40, "--raw"]])
def test_no_option_stores_a_mask_lossily(tmp_path, options):
    classes = np.random.default_rng(0).choice([0, 7, 255], (60, 80)).astype(np.uint8)
    masks = [Image.fromarray(classes), photo(80, 60).quantize(5), Image.fromarray(classes.astype(np.uint16) * 200)]
    dataset = converted(tmp_path, {f"{i}.png": encode(mask, "PNG") for i, mask in enumerate(masks)}, *options)
    expected = [mask.resize((40, 30), Image.NEAREST) if "--max-side" in options else mask for mask in masks]
    for stored, mask in zip(through(dataset, T.Decode("unchanged")), expected, strict=True):
        assert_array_equal(stored, np.asarray(mask), strict=True)
    assert_array_equal(dataset[1]["image"], expected[1].convert("RGB"))


def test_alpha_survives_shrinking(tmp_path):
    dataset = converted(tmp_path, {"a.png": encode(with_alpha("RGB"), "PNG")}, "--max-side", 30)
    assert_array_equal(through(dataset, T.Decode("unchanged"))[0], with_alpha("RGB").resize((30, 20), Image.BICUBIC))


@pytest.mark.parametrize("options", [["--max-side", 60], ["--max-side", 60, "--raw"]])
def test_recoding_keeps_the_exif_orientation(tmp_path, options):
    exif = Image.Exif()
    exif[274] = 6
    files = {
        "a.jpg": encode(photo(120, 80), "JPEG", exif=exif),
        "b.png": encode(photo(120, 80).quantize(), "PNG", exif=exif),
    }
    dataset = converted(tmp_path, files, *options)
    for stored, upright in zip(through(dataset), through(dataset, T.Decode(exif=True)), strict=True):
        assert_array_equal(upright, np.rot90(stored, -1))


def test_a_destination_inside_the_source_is_never_read(tmp_path):
    folder_of(tmp_path, {"cat/a.jpg": JPEG, "dog/a.jpg": JPEG})
    convert(tmp_path, tmp_path / "a.lmdb")
    first = files_of(tmp_path / "a.lmdb")
    assert "already exists" in convert(tmp_path, tmp_path / "a.lmdb", "--raw", status=1).stderr
    assert files_of(tmp_path / "a.lmdb") == first
    convert(tmp_path, tmp_path / "a.lmdb", "--overwrite")
    assert files_of(tmp_path / "a.lmdb") == first

    for _ in range(2):
        convert(tmp_path / "*.lmdb", tmp_path / "all.lmdb", "--overwrite")
    assert len(dlfeed.open(tmp_path / "all.lmdb")) == 2
    assert "both read and written" in convert(tmp_path / "a.lmdb", tmp_path / "a.lmdb", "--overwrite", status=2).stderr


def test_overwrite_does_not_remove_a_folder_of_other_things(photo_folder, tmp_path):
    folder_of(tmp_path / "a.lmdb", {"thesis.tex": b"years of work"})
    assert "not replaced" in convert(photo_folder, tmp_path / "a.lmdb", "--overwrite", status=1).stderr
    assert files_of(tmp_path / "a.lmdb") == {"thesis.tex": b"years of work"}


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("has_older", [False, True])
@pytest.mark.parametrize("name", ["a.lmdb", "a.h5"])
def test_a_killed_conversion_leaves_no_destination_and_harms_no_older_one(photo_folder, tmp_path, how, has_older, name):
    destination = tmp_path / name
    older = write(destination, [{"x": 1}]) and files_of(destination) if has_older else None
    command = [DL_CONVERT, *[photo_folder] * 2000, destination, "--overwrite"]
    with subprocess.Popen(
        command, stderr=subprocess.DEVNULL, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        while not any(file.stat().st_size > 10**6 for file in tmp_path.glob(".*/**/*")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(how)
    assert process.returncode == -how
    assert (files_of(destination) if destination.exists() else None) == older
    assert len(list(tmp_path.glob(".*"))) == (1 if how == signal.SIGKILL else 0)

    convert(photo_folder, destination, "--overwrite")
    assert os.listdir(tmp_path) == [name]


@pytest.mark.parametrize("room", [100, 10_000, 150_000])
@pytest.mark.parametrize("name", ["a.lmdb", "a.h5"])
def test_a_write_that_fails_leaves_the_older_dataset(photo_folder, tmp_path, room, name):
    """A limit on the size of files stands in for a full disk, which only an administrator can make."""
    write(tmp_path / name, [{"x": 1}])
    older = files_of(tmp_path / name)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    assert "Cannot write" in convert(photo_folder, tmp_path / name, "--overwrite", status=1, preexec_fn=limit).stderr
    assert (os.listdir(tmp_path), files_of(tmp_path / name)) == ([name], older)


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["a.txt"],
        ["a.lmdb", "-j0"],
        ["a.lmdb", "--quality=101"],
        ["a.lmdb", "--raw", "--quality=9"],
        ["a.lmdb", "--shuffle=-1"],
        ["a.lmdb", "--compress=rar"],
        ["a.lmdb", "--limit=pixels"],
        ["a.lmdb", "--limit=fun=1"],
        ["a.lmdb", "--field=x=y"],
        ["a.lmdb", "--what"],
    ],
)
def test_wrong_usage_exits_2_and_writes_nothing(photo_folder, tmp_path, arguments):
    result = convert(photo_folder, *arguments, status=2, cwd=tmp_path)
    assert (result.stdout, os.listdir(tmp_path)) == ("", [])
    assert result.stderr != ""


def test_help_has_examples_and_the_version_is_the_packages():
    assert "dl-convert photos/train train.lmdb" in convert("--help").stdout
    version, components = convert("--version").stdout.splitlines()
    assert version == f"dl-convert {dlfeed.__version__}"
    # The tests' build has them all.
    assert components.split() == ["With:", "lmdb", "hdf5", "jpeg", "zstd", "gzip", *dlfeed.components()]
    assert dlfeed.components()["parquet"]


def test_a_terminal_gets_a_bar(photo_folder, tmp_path):
    ours, theirs = pty.openpty()
    subprocess.run(
        [DL_CONVERT, photo_folder, tmp_path / "a.lmdb"], stdout=subprocess.DEVNULL, stderr=theirs, check=True
    )
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while piece := terminal.read(4096):
            shown += piece
    # A slow opening shows its own progress first, and wipes it.
    assert re.sub(rb"^(\rOpening: \d+ entries so far\x1b\[K)+\r\x1b\[K", b"", shown).startswith(b"\r[#   ")
    assert b"1/24 samples" in shown
    assert shown.endswith(b"\r\x1b[K")


def test_a_reserved_name_is_refused_before_anything_is_written(tmp_path):
    np.savez(tmp_path / "a.npz", _id=np.arange(3))
    assert "reserved" in convert(tmp_path / "a.npz", tmp_path / "a.lmdb", "--field", "_id=_id", status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["a.npz"]
