"""dl-convert --repack: the same pixels and the same identity, in the form that loads fastest."""

import io
import json
import re
import subprocess
from pathlib import Path

import lmdb
import numpy as np
import pytest
from making import convert, encode, folder_of, photo, pillow, write
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw, ImageOps

import dlfeed
from dlfeed import transforms as T

PICTURE = photo(210, 150)


def drawing():
    image = Image.new("P", (300, 260))
    image.putpalette(bytes(range(256)) * 3)
    for number in range(1, 9):
        ImageDraw.Draw(image).ellipse((20 * number, 15 * number, 110 + 20 * number, 90 + 17 * number), fill=number)
    return image


def turned():
    exif = Image.Exif()
    exif[0x112] = 6
    return exif


# Each file, and how its repacked form starts: with None it stays as it is.
JPEG, TILES = b"\xff\xd8", b"dlfeedT1"
FILES = {
    "baseline.jpg": (encode(PICTURE, "JPEG"), None),
    "progressive.jpg": (encode(PICTURE, "JPEG", quality=95, progressive=True, exif=turned(), comment=b"kept"), JPEG),
    "restart.jpg": (encode(PICTURE, "JPEG", quality=95, restart_marker_blocks=3), JPEG),
    "cmyk.jpg": (encode(PICTURE.convert("CMYK"), "JPEG"), None),
    "photo.png": (encode(PICTURE, "PNG", exif=turned()), TILES),
    "alpha.png": (encode(Image.merge("RGBA", (*PICTURE.split(), PICTURE.convert("L"))), "PNG"), TILES),
    "deep.png": (encode(Image.fromarray(np.asarray(PICTURE)[..., 0].astype(np.uint16) * 200), "PNG"), TILES),
    "mask.png": (encode(drawing(), "PNG"), TILES),
    "lossless.webp": (encode(PICTURE, "WEBP", lossless=True), TILES),
    "lossy.webp": (encode(PICTURE, "WEBP", quality=60), None),
    "raw.ppm": (encode(PICTURE, "PPM"), None),
}


@pytest.fixture
def folder(tmp_path):
    return folder_of(tmp_path / "images", {f"a/{name}": file for name, (file, _) in FILES.items()})


def stored_files(path):
    dataset = dlfeed.open(path, kinds={"image": "bytes"})
    return {dataset.key(index).removeprefix("a/"): bytes(dataset[index]["image"]) for index in range(len(dataset))}


def images_of(path, *steps):
    with dlfeed.Loader(dlfeed.open(path), transforms={"image": list(steps)}, num_workers=0) as loader:
        return [batch["image"][0].copy() for batch in loader]


def version_of(path):
    with lmdb.open(str(path), readonly=True, lock=False) as env, env.begin() as txn:
        return json.loads(txn.get(b"dlfeed"))["version"]


@pytest.mark.parametrize("ending", ["lmdb", "h5"])
def test_each_kind_gets_its_fastest_form_within_the_bounds_on_size(folder, tmp_path, ending):
    convert(folder, tmp_path / f"a.{ending}", "--repack")
    stored = stored_files(tmp_path / f"a.{ending}")
    for name, (file, start) in FILES.items():
        assert stored[name] == file if start is None else stored[name].startswith(start) and stored[name] != file, name
        assert len(stored[name]) <= (1.3 if name.endswith(".png") else 2) * len(file), name


def test_repacked_images_have_the_same_pixels_in_every_mode_and_crop(folder, tmp_path):
    convert(folder, tmp_path / "a.lmdb", "--repack")
    recipes = [
        [T.Decode("unchanged")],
        [T.Decode("L")],
        [T.Decode(exif=True)],
        [T.RandomResizedCrop(50)],
        [T.RandomCrop(70)],
    ]
    for steps in recipes:
        for repacked, original in zip(images_of(tmp_path / "a.lmdb", *steps), images_of(folder, *steps), strict=True):
            assert_array_equal(repacked, original, strict=True)


def test_the_decoder_in_the_docs_gives_pillows_pixels(folder, tmp_path):
    page = (Path(__file__).parents[2] / "docs/reference/stored-format.md").read_text()
    [code] = [code for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "decode_tiles" in code]
    names = {}
    exec(code, names)
    convert(folder, tmp_path / "a.lmdb", "--repack")
    stored = stored_files(tmp_path / "a.lmdb")
    for name in (name for name, (_, start) in FILES.items() if start == TILES):
        assert_array_equal(names["decode_tiles"](stored[name]).squeeze(), Image.open(io.BytesIO(FILES[name][0])))


def test_a_repacked_jpeg_is_a_baseline_file_for_pillow_with_its_metadata(folder, tmp_path):
    convert(folder, tmp_path / "a.lmdb", "--repack")
    stored, (original, _) = stored_files(tmp_path / "a.lmdb")["progressive.jpg"], FILES["progressive.jpg"]
    assert_array_equal(pillow(stored), pillow(original))
    image = Image.open(io.BytesIO(stored))
    assert "progressive" not in image.info
    assert image.info["comment"] == b"kept"
    assert ImageOps.exif_transpose(image).size == (150, 210)


def test_a_progressive_file_that_libjpeg_smooths_keeps_its_pixels(tmp_path):
    (tmp_path / "scans.txt").write_text("0,1,2: 0-0, 0, 0;")
    command = ["cjpeg", "-scans", tmp_path / "scans.txt"]
    file = subprocess.run(command, input=encode(PICTURE, "PPM"), capture_output=True, check=True).stdout
    convert(folder_of(tmp_path / "images", {"a/coarse.jpg": file}), tmp_path / "a.lmdb", "--repack")
    assert stored_files(tmp_path / "a.lmdb") == {"coarse.jpg": file}


def test_only_a_dataset_that_holds_tiles_has_format_2(folder, tmp_path):
    convert(folder, tmp_path / "plain.lmdb")
    convert(folder, tmp_path / "tiles.lmdb", "--repack")
    convert(tmp_path / "tiles.lmdb", tmp_path / "copy.lmdb")
    dlfeed.convert([{"image": FILES["progressive.jpg"][0]}], tmp_path / "jpegs.lmdb", repack=True, progress=False)
    assert [version_of(tmp_path / f"{name}.lmdb") for name in ("plain", "tiles", "copy", "jpegs")] == [1, 2, 2, 1]
    assert stored_files(tmp_path / "jpegs.lmdb")["0"].endswith(b"dlfeedID")


def test_a_loader_state_resumes_on_the_repacked_dataset_and_on_copies_of_that(folder, tmp_path):
    def loader_of(name):
        return dlfeed.Loader(dlfeed.open(tmp_path / name), 2, shuffle=True, transforms={"image": [T.RandomCrop(40)]})

    convert(folder, tmp_path / "plain.lmdb")
    convert(tmp_path / "plain.lmdb", tmp_path / "repacked.lmdb", "--repack")
    convert(folder, tmp_path / "repacked.h5", "--repack")
    convert(tmp_path / "repacked.h5", tmp_path / "again.lmdb", "--repack")
    convert(folder, tmp_path / "other.lmdb", "--repack", "--max-side", "100")
    original = loader_of("plain.lmdb")
    batches = iter(original)
    next(batches)
    state = original.state_dict()
    rest = [batch["image"].copy() for batch in batches]
    for name in ("repacked.lmdb", "repacked.h5", "again.lmdb"):
        resumed = loader_of(name)
        resumed.load_state_dict(state)
        for batch, expected in zip(resumed, rest, strict=True):
            assert_array_equal(batch["image"], expected)
    with pytest.raises(dlfeed.Error, match="dataset"):
        loader_of("other.lmdb").load_state_dict(state)


def test_stats_count_the_slow_images_and_their_share_of_the_time(folder, tmp_path):
    def slow_images_of(path):
        with dlfeed.Loader(dlfeed.open(path), transforms={"image": [T.RandomCrop(40)]}, num_workers=0) as loader:
            list(loader)
            return loader.stats()["slow_images"]

    before = slow_images_of(folder)
    assert before["count"] == 7
    assert before["seconds"] > 0
    assert 0 < before["share"] <= 1
    assert before["repack_gain"] == pytest.approx(1 / (1 - before["share"] * 2 / 3))
    convert(folder, tmp_path / "a.lmdb", "--repack")
    assert slow_images_of(tmp_path / "a.lmdb")["count"] == 1
    write(tmp_path / "b.lmdb", [{"image": FILES["restart.jpg"][0]}])
    assert slow_images_of(tmp_path / "b.lmdb") == {"count": 0, "seconds": 0, "share": 0, "repack_gain": 1}
