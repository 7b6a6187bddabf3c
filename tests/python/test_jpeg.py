"""Our JPEG decoder as a user meets it: the stored index, what is remembered, and the choice of instructions."""

import functools
import json
import os
import pickle
import struct
import subprocess
import sys

import h5py
import lmdb
import numpy as np
import pytest
import xxhash
from making import convert, encode, folder_of, photo, pillow, through, write
from numpy.testing import assert_array_equal
from PIL import Image

import dlfeed
from dlfeed import transforms as T

FILES = [encode(photo(200 + 9 * i, 150, seed=i), "JPEG", quality=92, subsampling=i % 3) for i in range(6)]
NONE = {"indexed": 0, "remembered": 0, "scanned": 0, "libjpeg": 0}


@functools.cache
def instruction_sets():
    with open("/proc/cpuinfo") as file:
        flags = set(file.read().split())
    needs = {"avx512": {"avx512_vbmi2", "avx512_vnni"}, "avx2": {"avx2", "bmi2"}, "neon": {"asimd"}, "plain": set()}
    return [name for name, wanted in needs.items() if wanted <= flags]


# The tests in this process count on the decoder, which a CPU with no AVX2 uses only when asked.
if instruction_sets() == ["plain"]:
    os.environ["DLFEED_JPEG"] = "plain"


def paths_taken(dataset, files=FILES, workers=2):
    """Of one epoch, whose pixels must be Pillow's."""
    with dlfeed.Loader(dataset, transforms={"image": [T.CenterCrop(90)]}, num_workers=workers) as loader:
        for batch, file in zip(loader, files, strict=True):
            whole = pillow(file)
            top, left = (round((side - 90) / 2) for side in whole.shape[:2])
            assert_array_equal(batch["image"][0], whole[top : top + 90, left : left + 90])
        counts = loader.stats()["jpeg"]
    assert counts.keys() == NONE.keys()
    return {path: count for path, count in counts.items() if count}


@pytest.fixture
def folder(tmp_path):
    return folder_of(tmp_path / "photos", {f"a/{i}.jpg": file for i, file in enumerate(FILES)})


def stored_indices(path):
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            return [
                part.tobytes() for part in np.split(file["image@seek"][:], file["image@seek@ends"][:-1].astype(int))
            ]
    indices = []
    with lmdb.open(str(path), readonly=True, lock=False) as env, env.begin() as txn:
        for number in range(json.loads(txn.get(b"dlfeed"))["samples"]):
            record = txn.get(number.to_bytes(8, "big"))
            at = 16 + 16 * struct.unpack_from("<Q", record, 8)[0]
            for tag, size, _ in struct.iter_unpack("<IIQ", record[16:at]):
                indices += [record[at : at + size]] if tag == 4 << 24 else []
                at += (size + 7) // 8 * 8
    return indices


def sealed(body, file):
    return struct.pack("<Q", xxhash.xxh3_64_intdigest(body, seed=xxhash.xxh3_64_intdigest(file))) + body


def replace_in(path, old, new):
    file = path / "data.mdb" if path.is_dir() else path
    assert len(old) == len(new)
    assert file.read_bytes().count(old) == 1
    file.write_bytes(file.read_bytes().replace(old, new))


@pytest.mark.parametrize("ending", ["lmdb", "h5"])
def test_convert_and_the_writer_store_an_index_unless_told_not_to(folder, tmp_path, ending):
    convert(folder, tmp_path / f"a.{ending}")
    assert paths_taken(dlfeed.open(tmp_path / f"a.{ending}")) == {"indexed": 6}
    convert(tmp_path / f"a.{ending}", tmp_path / f"b.{ending}", "--no-seek-index")
    assert paths_taken(dlfeed.open(tmp_path / f"b.{ending}")) == {"scanned": 6}

    samples = [{"label": 1, "image": file} for file in FILES]
    assert paths_taken(write(tmp_path / f"c.{ending}", samples, compress="zstd")) == {"indexed": 6}
    assert paths_taken(write(tmp_path / f"d.{ending}", samples, seek_index=False)) == {"scanned": 6}


@pytest.mark.parametrize("ending", ["lmdb", "h5"])
def test_images_with_no_index_can_come_before_and_among_those_with_one(tmp_path, ending):
    picture = photo(120, 100)
    files = [encode(picture, "PNG"), FILES[0], encode(picture, "JPEG", keep_rgb=True), FILES[1]]
    assert paths_taken(write(tmp_path / f"a.{ending}", [{"image": file} for file in files]), files) == {
        "indexed": 2,
        "libjpeg": 1,
    }


@pytest.mark.parametrize("options", [{"progressive": True}, {"restart_marker_rows": 1}, {"restart_marker_blocks": 5}])
def test_progressive_files_and_those_with_restart_markers_take_each_path(tmp_path, options):
    files = [encode(photo(400, 150), "JPEG", quality=97, subsampling=i, **options) for i in range(3)]
    dataset = dlfeed.open(folder_of(tmp_path / "photos", {f"a/{i}.jpg": file for i, file in enumerate(files)}))
    # With so few files, a second worker could scan one for the next epoch before the first has.
    assert paths_taken(dataset, files, workers=0) == {"scanned": 3}
    assert paths_taken(dataset, files) == {"remembered": 3}
    assert paths_taken(write(tmp_path / "a.lmdb", [{"image": file} for file in files]), files) == {"indexed": 3}


@pytest.mark.parametrize("ending", ["lmdb", "h5"])
def test_the_index_is_as_the_docs_describe_it(tmp_path, ending):
    # Two flat halves: luma 200 and 40 have the DCs (200 - 128) * 8 and (40 - 128) * 8, at a quantiser of 1.
    levels = np.full((16, 128), 200, np.uint8)
    levels[8:] = 40
    file = encode(Image.fromarray(levels), "JPEG", quality=100, comment=b"x" * 9000)
    write(tmp_path / f"a.{ending}", [{"image": file}])
    [index] = stored_indices(tmp_path / f"a.{ending}")
    assert index == sealed(index[8:], file)
    assert struct.unpack_from("<II", index, 8) == (1, 4)
    points = np.frombuffer(index[16:], "<u8").astype(object)
    assert [(point >> 28 & 4095) - 2048 for point in points] == [0, 576, 576, 576, 576, -704, -704, -704, -704]
    # With the standard tables a flat block takes 6 bits, and the first 8 + 10 + 4.
    assert [point % 2**28 for point in points[:5]] == [0, 40, 64, 88, 112]


@pytest.mark.parametrize("ending", ["lmdb", "h5"])
@pytest.mark.parametrize("fault", ["corrupt", "stale", "newer", "disordered"])
def test_an_index_that_is_not_right_is_ignored(tmp_path, ending, fault):
    path = tmp_path / f"a.{ending}"
    write(path, [{"image": file} for file in FILES])
    index = stored_indices(path)[2]
    wrong = {
        "corrupt": index[:44] + bytes([index[44] ^ 1]) + index[45:],
        "stale": sealed(index[8:], FILES[3]),
        "newer": sealed(struct.pack("<I", 2) + index[12:], FILES[2]),
        "disordered": sealed(index[8:16] + index[-8:] + index[24:], FILES[2]),
    }
    replace_in(path, index, wrong[fault])
    assert paths_taken(dlfeed.open(path)) == {"indexed": 5, "scanned": 1}


@pytest.mark.parametrize("lost", ["image@seek", "image@seek@ends"])
def test_hdf5_opens_without_either_array_of_the_index(tmp_path, lost):
    write(tmp_path / "a.h5", [{"image": file} for file in FILES])
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        del file[lost]
    assert paths_taken(dlfeed.open(tmp_path / "a.h5")) == {"scanned": 6}


@pytest.mark.parametrize("quality", [40, 75, 100])
def test_an_index_is_at_most_3_percent_of_its_file(tmp_path, quality):
    files = [encode(photo(side, side).resize((500, 375)), "JPEG", quality=quality) for side in (8, 60, 400)]
    write(tmp_path / "a.h5", [{"image": file} for file in [*files, encode(photo(16, 16), "JPEG")]])
    *indices, tiny = stored_indices(tmp_path / "a.h5")
    assert all(len(index) <= 0.03 * len(file) for index, file in zip(indices, files, strict=True))
    assert indices[-1]
    assert not tiny


def test_an_open_dataset_remembers_row_starts_through_its_views(folder):
    dataset = dlfeed.open(folder)
    assert paths_taken(dataset.subset([0, 1]), FILES[:2], workers=0) == {"scanned": 2}
    assert paths_taken(dlfeed.concat([dataset]), workers=0) == {"remembered": 2, "scanned": 4}
    assert paths_taken(dataset) == {"remembered": 6}
    assert paths_taken(dlfeed.open(folder)) == {"scanned": 6}


def test_the_memory_keeps_to_its_cap_also_when_pickled(folder):
    # 19 rows of 8 bytes, and about 100 more: the cap holds two files.
    for cap, expected in [(0, {"scanned": 6}), (600, {"remembered": 2, "scanned": 4})]:
        dataset = pickle.loads(pickle.dumps(dlfeed.open(folder, seek_memory=cap)))
        paths_taken(dataset, workers=0)
        assert paths_taken(dataset) == expected
    with pytest.raises(dlfeed.ArgumentError, match="seek_memory"):
        dlfeed.open(folder, seek_memory="plenty")


def test_the_cache_remembers_for_the_next_job_and_corruption_of_it_does_no_harm(folder, tmp_path):
    def job():
        return paths_taken(dlfeed.open(folder, cache_dir=tmp_path / "cache"), workers=0)

    assert job() == {"scanned": 6}
    assert job() == {"remembered": 6}
    for entry in (tmp_path / "cache").glob("*/*/*/*"):
        entry.write_bytes(entry.read_bytes()[:30] + b"\xff\xff" + entry.read_bytes()[32:])
    assert job() == {"scanned": 6}
    assert job() == {"remembered": 6}


def test_what_is_remembered_of_a_file_never_serves_another_in_its_place(folder, tmp_path):
    assert paths_taken(dlfeed.open(folder, cache_dir=tmp_path / "cache")) == {"scanned": 6}
    files = [encode(photo(200, 150, seed=99), "JPEG", quality=92, subsampling=0), *FILES[1:]]
    (folder / "a/0.jpg").write_bytes(files[0])
    assert paths_taken(dlfeed.open(folder, cache_dir=tmp_path / "cache"), files) == {"remembered": 5, "scanned": 1}


@pytest.mark.parametrize("ending", ["lmdb", "h5"])
def test_a_truncated_file_is_bad_in_every_epoch_though_the_crop_lies_above_its_end(tmp_path, ending):
    dataset = write(tmp_path / f"a.{ending}", [{"image": FILES[0][:-300]}])
    for _ in range(2):
        with pytest.raises(dlfeed.SampleError, match="the file is truncated"):
            through(dataset, T.CenterCrop(8))


DIGEST_OF_BATCHES = """
import hashlib, json, sys
import dlfeed
from dlfeed import transforms as T

recipes = [
    [T.RandomResizedCrop(224), T.RandomHorizontalFlip(), T.Normalize([0.5], [0.2])],
    [T.Resize(256), T.CenterCrop(224), T.RandomVerticalFlip()],
    [T.RandomResizedCrop((30, 200), interpolation="bicubic"), T.ToTensor(channels_last=True)],
    [T.Decode("L"), T.RandomResizedCrop(64)],
]
digest, paths = hashlib.sha256(), set()
for source in sys.argv[1:]:
    dataset = dlfeed.open(source)
    for steps in recipes:
        with dlfeed.Loader(dataset, 8, transforms={"image": steps}) as loader:
            for batch in loader:
                digest.update(batch["image"].tobytes())
            paths |= {path for path, count in loader.stats()["jpeg"].items() if count}
print(json.dumps([digest.hexdigest(), sorted(paths)]))
"""


def run_with(variables, code, *arguments):
    environment = {name: value for name, value in os.environ.items() if name != "DLFEED_JPEG"} | variables
    return subprocess.run([sys.executable, "-c", code, *arguments], env=environment, capture_output=True, text=True)


def check_same_batches_on_and_off(folder, tmp_path, choices):
    convert(folder, tmp_path / "a.lmdb")
    results = {}
    for choice in ["off", *choices]:
        done = run_with({"DLFEED_JPEG": choice}, DIGEST_OF_BATCHES, folder, tmp_path / "a.lmdb")
        assert done.returncode == 0, done.stderr
        results[choice] = json.loads(done.stdout)
    digest, paths = results.pop("off")
    assert paths == ["libjpeg"]
    for ours, paths in results.values():
        assert ours == digest
        assert {"indexed", "remembered", "scanned"} <= set(paths)


def test_batches_are_the_same_with_the_decoder_on_and_off(folder, tmp_path):
    folder_of(folder, {"a/grey.jpg": encode(photo(333, 301).convert("L"), "JPEG")})
    check_same_batches_on_and_off(folder, tmp_path, instruction_sets())


def test_the_variables_choose_the_decoder_or_name_the_choices(folder):
    code = "import dlfeed, sys; each = dlfeed.Loader(dlfeed.open(sys.argv[1])); list(each); print(each.stats())"
    assert "'libjpeg': 6" in run_with({"DLFEED_SIMD": "portable"}, code, folder).stdout
    assert "'scanned': 6" in run_with({"DLFEED_SIMD": "portable", "DLFEED_JPEG": "plain"}, code, folder).stdout
    assert "'plain' or 'off'" in run_with({"DLFEED_JPEG": "fast"}, code, folder).stderr


@pytest.mark.real_files
def test_batches_of_photos_are_the_same_with_the_decoder_on_and_off(real_files, tmp_path):
    check_same_batches_on_and_off(real_files / "imagenet", tmp_path, instruction_sets()[:1])


@pytest.mark.real_files
def test_the_index_adds_under_4_percent_to_a_dataset_of_photos(real_files, tmp_path):
    for name in ["a.lmdb/data.mdb", "a.h5"]:
        sizes = []
        for options in [[], ["--no-seek-index"]]:
            convert(real_files / "imagenet", tmp_path / name.split("/")[0], "--overwrite", *options)
            sizes.append((tmp_path / name).stat().st_size)
        assert 1.01 < sizes[0] / sizes[1] < 1.04
