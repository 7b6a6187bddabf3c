import gzip
import io
import json

import numpy as np
import pytest
from making import ZIP_METHODS, archive_of, bytes_read_so_far, convert, encode, folder_of, photo, pillow
from making_hdf5 import plain, rows

import dlfeed

IMAGES = [encode(photo(30, 20, seed=i), "PNG" if i % 2 else "JPEG") for i in range(6)]
CLUTTER = {"__MACOSX/cat/._1.jpg": b"x", "cat/.DS_Store": b"x", "README.md": b"x", "dog/Thumbs.db": b"x"}


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def by_key(dataset):
    return {dataset.key(i): (plain(sample["image"]), int(sample["label"])) for i, sample in enumerate(dataset)}


@pytest.mark.parametrize("wrapping", ["", "./photos/"])
@pytest.mark.parametrize("ending", ["tar", "tar.gz", "tar.bz2", "tar.xz", *ZIP_METHODS])
def test_class_folders_convert_without_unpacking(tmp_path, ending, wrapping):
    names = ["dog/b.jpg", "cat/z.png", "dog/a é.jpg", f"cat/{'long' * 40}.png", "cat/deep/1.jpg", "eel/x.y.png"]
    files = dict(zip(names, IMAGES, strict=True))
    path = archive_of(tmp_path, ending, {wrapping + name: data for name, data in (CLUTTER | files).items()})
    convert(path, tmp_path / "a.lmdb", "-j", "3")
    assert sorted(each.name for each in tmp_path.iterdir()) == ["a.lmdb", path.name]
    dataset = dlfeed.open(tmp_path / "a.lmdb")
    assert dataset.classes == ["cat", "dog", "eel"]
    assert by_key(dataset) == {k: (plain(pillow(v)), dataset.classes.index(k[:3])) for k, v in files.items()}


@pytest.mark.parametrize("ending", ["tar", "deflate.zip"])
def test_an_archive_opens_in_the_order_of_its_folder(tmp_path, ending):
    files = {f"{'ba'[i % 2]}/{9 - i}.jpg": data for i, data in enumerate(IMAGES)}
    packed, unpacked = dlfeed.open(archive_of(tmp_path, ending, files)), dlfeed.open(folder_of(tmp_path / "f", files))
    assert list(by_key(packed).items()) == list(by_key(unpacked).items())


@pytest.mark.parametrize("ending", ["tar", "zip"])
def test_a_name_that_was_packed_twice_means_the_later_file(tmp_path, ending):
    names = ["cat/b.jpg", "cat/a.jpg", "./cat/b.jpg", "cat/é.jpg", "dog/b.jpg", "cat//b.jpg"]
    dataset = dlfeed.open(archive_of(tmp_path, ending, dict(zip(names, IMAGES, strict=True))))
    expected = [("cat/a.jpg", 1, 0), ("cat/b.jpg", 5, 0), ("cat/é.jpg", 3, 0), ("dog/b.jpg", 4, 1)]
    assert list(by_key(dataset).items()) == [(key, (plain(pillow(IMAGES[i])), label)) for key, i, label in expected]
    assert len(dataset) == 4


@pytest.mark.parametrize("ending", ["tar", "zip"])
def test_a_doubled_slash_counts_as_one(tmp_path, ending):
    files = {"photos/cat//a.jpg": IMAGES[0], "photos//dog/b.png": IMAGES[1]}
    dataset = dlfeed.open(archive_of(tmp_path, ending, files))
    assert dataset.classes == ["cat", "dog"]
    assert by_key(dataset) == {"cat/a.jpg": (plain(pillow(IMAGES[0])), 0), "dog/b.png": (plain(pillow(IMAGES[1])), 1)}
    assert dlfeed.open(archive_of(tmp_path, ending, {"photos/cat//a.jpg": IMAGES[0]}, "one")).key(0) == "cat/a.jpg"


def webdataset(numbers):
    files = {}
    for i in numbers:
        files[f"d/{i:04}.{'png' if i % 2 else 'jpg'}"] = IMAGES[i]
        files[f"d/{i:04}.cls"] = b"%d\n" % (10 * i)
        files[f"d/{i:04}.txt.gz"] = gzip.compress(f"text {i}".encode())
        files[f"d/{i:04}.left.npy"] = npy(np.arange(i + 1))
        files[f"d/{i:04}.pickle"] = b"\x80%d" % i
    return files


def test_a_webdataset_has_a_field_for_each_ending(tmp_path):
    archive_of(tmp_path, "tar", webdataset(range(2)), "shard-9")
    archive_of(tmp_path, "tar", webdataset(range(2, 6)), "shard-10")
    convert(tmp_path / "shard-*.tar", tmp_path / "a.h5")
    for dataset in [dlfeed.open(tmp_path / "shard-*.tar"), dlfeed.open(tmp_path / "a.h5")]:
        assert list(dataset.fields) == ["image", "label", "left.npy", "pickle", "txt"]
        assert by_key(dataset) == {f"d/{i:04}": (plain(pillow(IMAGES[i])), 10 * i) for i in range(6)}
        assert [dataset[3][name] for name in ["txt", "pickle"]] == ["text 3", b"\x803"]
        assert rows(dataset, "left.npy") == [plain(np.arange(i + 1)) for i in range(6)]


def test_a_sample_that_lacks_a_file_is_a_bad_sample(tmp_path):
    files = webdataset(range(6))
    del files["d/0002.cls"]
    result = convert(archive_of(tmp_path, "tar.gz", files), tmp_path / "a.lmdb", "--on-error", "skip", "--json")
    [problem] = json.loads(result.stdout)["problems"]
    assert (problem["key"], "no file for the field 'label'" in problem["message"]) == ("d/0002", True)


def test_a_compressed_tar_warns_and_is_read_in_one_pass(tmp_path):
    rng = np.random.default_rng(0)
    files = {f"{i:04}.{ending}": rng.bytes(4000) for i in range(600) for ending in ["b", "a"]}
    path = archive_of(tmp_path, "tar.gz", files)
    with pytest.warns(UserWarning, match="compressed as a whole.*dl-convert"):
        dataset = dlfeed.open(path)
    before = bytes_read_so_far()
    with dlfeed.Loader(dataset, 100, num_workers=4, sampler=range(600)) as loader:
        assert [value for batch in loader for value in batch["a"]] == [files[f"{i:04}.a"] for i in range(600)]
    assert bytes_read_so_far() - before < 1.1 * path.stat().st_size


@pytest.mark.parametrize("ending", ["tar", "tar.gz", "tar.xz", "zip"])
def test_a_truncated_archive_is_an_error(tmp_path, ending):
    path = archive_of(tmp_path, ending, {f"a/{i}.jpg": data for i, data in enumerate(IMAGES)})
    path.write_bytes(path.read_bytes()[:4500])
    assert "truncated" in convert(path, tmp_path / "a.lmdb", status=1).stderr.split(path.name)[1]


def test_a_wrong_bit_in_a_zip_file_is_a_bad_sample(tmp_path):
    path = archive_of(tmp_path, "zip", {"0.bin": b"sound", "1.bin": b"spoilt"})
    path.write_bytes(path.read_bytes().replace(b"spoilt", b"spoils"))
    dataset = dlfeed.open(path)
    assert dataset[0] == {"bin": b"sound"}
    with pytest.raises(dlfeed.SampleError, match=r"data.zip, sample 1.*checksum"):
        dataset[1]


def test_a_member_that_unpacks_to_too_much_is_refused(tmp_path):
    dataset = dlfeed.open(archive_of(tmp_path, "deflate.zip", {"0.bin": bytes(10**6)}), limits={"sample_bytes": 10**4})
    with pytest.raises(dlfeed.SampleError, match="sample_bytes"):
        dataset[0]


def test_a_web_dataset_is_known_also_where_a_samples_files_lie_apart(tmp_path):
    files = {f"data/{i}.{ending}": IMAGES[2 * i + j] for j, ending in enumerate(["jpg", "seg.png"]) for i in range(3)}
    dataset = dlfeed.open(archive_of(tmp_path, "tar", files))
    assert (len(dataset), list(dataset.fields)) == (3, ["image", "seg"])
    assert plain(dataset[1]["seg"]) == plain(pillow(IMAGES[3]))


def test_samples_whose_names_begin_like_clutter_are_kept(tmp_path):
    keys = ["license_plate", "readme_1", "__x9Qw"]
    files = {f"{key}.{ending}": data for key in keys for ending, data in [("jpg", IMAGES[0]), ("cls", b"7")]}
    dataset = dlfeed.open(archive_of(tmp_path, "tar", files | {"LICENSE.txt": b"x", "__meta__.json": b"{}"}))
    assert {key: label for key, (_, label) in by_key(dataset).items()} == dict.fromkeys(keys, 7)
