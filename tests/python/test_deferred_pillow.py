"""Deferred images are Pillow's in every way that a program can see. DLFEED_TEST_CHAINS multiplies the number of
chains."""

import io
import json
import os
import random
import subprocess
import sys
import threading
from pathlib import Path

import PIL
import pytest
from making import encode, photo
from PIL import Image, ImageFile, JpegImagePlugin
from pillow_chains import compare_files

from dlfeed.torch._deferred import Deferral
from dlfeed.torch._deferred import core as deferred_core

CHAINS = int(os.environ.get("DLFEED_TEST_CHAINS", "1"))
# scripts/test.sh installs it.
OLDER_PILLOW = Path(__file__).parents[2] / "build" / "older-pillow"
PHOTO = encode(photo(150, 110), "JPEG")


@pytest.fixture(scope="module")
def drawn_files(tmp_path_factory):
    picture, rng = photo(163, 121), random.Random(0)
    exif = Image.Exif()
    exif[0x0112] = 6
    files = {f"{name}.jpg": encode(picture, "JPEG", subsampling=name) for name in range(3)}
    files |= {f"{mode}.jpg": encode(picture.convert(mode), "JPEG") for mode in ("L", "CMYK")}
    files |= {f"{mode}.png": encode(picture.convert(mode), "PNG") for mode in ("RGB", "L", "P", "RGBA")}
    for name, value in {
        "progressive": True,
        "exif": exif,
        "restart_marker_blocks": 3,
        "keep_rgb": True,
        "quality": 100,
    }.items():
        files[f"{name}.jpg"] = encode(picture, "JPEG", **{name: value})
    files["tall.jpg"] = encode(photo(9, 1200), "JPEG")
    files["two.mpo"] = encode(picture, "MPO", save_all=True, append_images=[picture])
    files |= {"half.jpg": PHOTO[: len(PHOTO) // 2], "no end.jpg": PHOTO[:-2], "more.jpg": PHOTO + b"more"}
    for number in range(6):
        place = rng.randrange(100, len(PHOTO))
        files[f"corrupt {number}.jpg"] = PHOTO[:place] + rng.randbytes(3) + PHOTO[place + 3 :]
    folder = tmp_path_factory.mktemp("kinds")
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return sorted(folder.iterdir())


def shared_files(real_files):
    files = [path for path in sorted(real_files.glob("samples/img-*/**/*")) if path.is_file()]
    return [path for path in files if path.suffix not in ("", ".txt", ".md")] + sorted(real_files.glob("imagenet/*/*"))[
        ::12
    ]


def on_older_pillow(paths, chains):
    command = [sys.executable, Path(__file__).with_name("pillow_chains.py"), str(chains), *paths]
    result = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(OLDER_PILLOW)}, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    counts = json.loads(result.stdout)
    assert int(counts["pillow"].partition(".")[0]) < int(PIL.__version__.partition(".")[0])
    return counts


def test_chains_of_calls_give_pillows_pixels_attributes_and_exceptions(drawn_files):
    counts = compare_files(drawn_files, 120 * CHAINS)
    assert counts.deferred > 1000 * CHAINS
    assert counts.not_deferred.keys() >= {
        "PNG",
        "MPO",
        "CMYK JPEG",
        "a JPEG that dlfeed's decoder declines",
        "reduced by draft",
    }


def test_chains_give_the_results_of_the_major_version_before_too(drawn_files):
    assert on_older_pillow(drawn_files, 60 * CHAINS)["deferred"] > 500 * CHAINS


@pytest.mark.real_files
def test_chains_on_every_kind_of_real_file_are_pillows_in_both_versions(real_files):
    files = shared_files(real_files)
    assert compare_files(files, 3 * CHAINS).deferred > 100 * CHAINS
    assert on_older_pillow(files, 2 * CHAINS)["deferred"] > 60 * CHAINS


def opened(data=PHOTO):
    return Image.open(io.BytesIO(data))


def test_the_usual_calls_decode_nothing_in_pillow_once_they_are_checked(monkeypatch):
    def recipe():
        return (
            opened()
            .convert("RGB")
            .crop((9, 8, 99, 88))
            .resize((30, 30), Image.LANCZOS)
            .transpose(Image.ROTATE_90)
            .tobytes()
        )

    expected, deferral, decoded = recipe(), Deferral(), []
    prepare = ImageFile.ImageFile.load_prepare
    monkeypatch.setattr(ImageFile.ImageFile, "load_prepare", lambda image: decoded.append(1) or prepare(image))
    with deferral.scope() as scope:
        assert {recipe() for _ in range(15)} == {expected}
    assert (len(decoded), scope.counts.deferred, scope.counts.remembered, scope.counts.left_to_pillow) == (
        4,
        15,
        14,
        {},
    )


def test_a_truncated_file_raises_at_convert_and_a_closed_file_is_no_longer_needed(tmp_path):
    (tmp_path / "a.jpg").write_bytes(PHOTO)
    with Deferral().scope() as scope:
        image = opened(PHOTO[:-900])
        with pytest.raises(OSError, match="image file is truncated"):
            image.convert("RGB")
        with (tmp_path / "a.jpg").open("rb") as file:
            image = Image.open(file).convert("RGB")
        (tmp_path / "a.jpg").unlink()
    assert (scope.counts.deferred, image) == (1, opened().convert("RGB"))


def test_pillow_is_untouched_after_a_scope_and_acts_so_on_other_threads():
    owners = [Image, Image.Image, ImageFile.ImageFile, JpegImagePlugin.JpegImageFile]
    expected, before, results = opened().resize((20, 20)), [dict(vars(owner)) for owner in owners], []
    with Deferral().scope() as scope:
        ours = opened().convert("RGB")
        thread = threading.Thread(target=lambda: results.extend([opened().resize((20, 20)), ours.resize((20, 20))]))
        thread.start()
        thread.join()
        assert [type(image._im) for image in results] == [type(expected._im)] * 2
    assert (results, scope.counts.deferred) == ([expected] * 2, 1)
    assert [dict(vars(owner)) for owner in owners] == before


def test_on_a_difference_the_image_is_pillows_and_deferring_stops_with_one_warning(monkeypatch):
    def recipe():
        return opened().resize((30, 30), Image.BICUBIC).tobytes()

    # As if Pillow's bicubic were another filter than ours.
    monkeypatch.setitem(deferred_core.FILTERS, Image.BICUBIC, deferred_core.FILTERS[Image.LANCZOS])
    expected, deferral, scopes = recipe(), Deferral(), []
    for _ in range(2):
        with deferral.scope() as scope:
            waiting = [opened().resize((30, 30), Image.BICUBIC) for _ in range(9)]
            assert {image.tobytes() for image in waiting} | {recipe()} == {expected}
        scopes.append(scope)
    assert [len(scope.warnings) for scope in scopes] == [1, 0]
    assert "differ from those of this build of Pillow" in scopes[0].warnings[0]
    assert scopes[1].counts.not_deferred == {"the self-check found a difference": 10}
