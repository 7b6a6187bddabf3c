"""Archives as people have them."""

import gzip
import stat
import struct
import zipfile

import pytest
import zstandard
from making import archive_of, bytes_read_so_far, folder_of, red, reds, tar_bytes

import dlfeed

streamed = pytest.mark.filterwarnings("ignore:.*is compressed as a whole")


def shard(levels, extra=()):
    files = {f"{level:04}.{end}": data for level in levels for end, data in (("png", red(level)), ("cls", b"1"))}
    return files | dict(extra)


def class_tars(pack=bytes, ending="tar", padding=0):
    return {
        f"{name}.{ending}": pack(tar_bytes({f"{name}_{i}.JPEG": red(first + i) + bytes(padding) for i in range(3)}))
        for name, first in (("n02", 10), ("n01", 0))
    }


@streamed
@pytest.mark.parametrize("outer", ["tar", "tar.gz"])
def test_a_tar_of_class_tars_has_labels(tmp_path, outer):
    dataset = dlfeed.open(archive_of(tmp_path, outer, class_tars()))
    assert dataset.classes == ["n01", "n02"]
    labels = dict(zip(reds(dataset), dataset.column("label").tolist(), strict=True))
    assert labels == {0: 0, 1: 0, 2: 0, 10: 1, 11: 1, 12: 1}


def test_a_tar_of_class_tars_is_read_in_place(tmp_path):
    size = 4 << 20
    path = archive_of(tmp_path, "tar", class_tars(padding=size))
    before = bytes_read_so_far()
    assert dlfeed.open(path)[4]["image"][0, 0, 0] == 11
    assert bytes_read_so_far() - before < 2 * size


def test_a_truncated_class_tar_is_noticed(tmp_path):
    path = archive_of(tmp_path, "tar", class_tars(pack=lambda whole: whole[:2048]))
    with pytest.warns(dlfeed.Warning, match="may not be whole"):
        assert len(dlfeed.open(path)) == 4


@pytest.mark.parametrize("ending", ["tar", "zip"])
def test_class_folders_with_captions_give_their_label_when_asked(tmp_path, ending):
    files = {"dog/1.png": red(1), "dog/1.txt": b"a dog", "cat/2.png": red(2), "cat/2.txt": b"a cat"}
    path = archive_of(tmp_path, ending, files)
    with pytest.warns(dlfeed.Warning, match="If those are classes, ask for them"):
        assert list(dlfeed.open(path).fields) == ["image", "txt"]
    dataset = dlfeed.open(path, ["image", "txt", "label"])
    assert {sample["txt"]: dataset.classes[sample["label"]] for sample in dataset} == {"a dog": "dog", "a cat": "cat"}


@pytest.mark.parametrize(
    "odd",
    [{"0003.json": b"{}"}, {"stats.json": b"{}"}, {"preview.png": red(99)}, {"0003.jpg": red(3)}],
    ids=lambda odd: next(iter(odd)),
)
def test_one_odd_member_spoils_no_sample(tmp_path, odd):
    with pytest.warns(dlfeed.Warning, match=r"1 file\(s\) that are left out"):
        dataset = dlfeed.open(archive_of(tmp_path, "tar", shard(range(20), odd)))
    assert list(dataset.fields) == ["image", "label"]
    assert reds(dataset) == list(range(20))


def test_an_empty_shard_adds_nothing(tmp_path):
    for number, levels in enumerate([[0, 1], [], [2]]):
        archive_of(tmp_path, "tar", shard(levels), f"part-{number}")
    with pytest.warns(dlfeed.Warning, match="part-1.tar holds no files"):
        assert reds(dlfeed.open(tmp_path / "part-*.tar")) == [0, 1, 2]


@pytest.mark.parametrize(
    ("pattern", "levels"),
    [
        ("s-{008..010}.tar", [8, 9, 10]),
        ("s-{007,011}.tar", [7, 11]),
        ("s-0{0..1}{8..9}.tar", None),
        ("s-{007..008}.t*", [7, 8]),
    ],
)
def test_brace_ranges_name_each_shard(tmp_path, pattern, levels):
    for level in range(7, 12):
        archive_of(tmp_path, "tar", shard([level]), f"s-{level:03}")
    if levels is None:
        with pytest.raises(FileNotFoundError, match=r"s-018\.tar"):
            dlfeed.open(tmp_path / pattern)
    else:
        assert reds(dlfeed.open(tmp_path / pattern)) == levels


def test_a_name_with_braces_is_itself(tmp_path):
    assert reds(dlfeed.open(archive_of(tmp_path, "tar", shard([5]), "{1..2}"))) == [5]


@streamed
def test_zstd_may_start_with_a_skippable_frame(tmp_path):
    whole, skippable = tar_bytes(shard(range(6))), struct.pack("<II", 0x184D2A50, 4) + bytes(4)
    frames = [skippable + zstandard.compress(half) for half in (whole[:5000], whole[5000:])]
    assert reds(dlfeed.open(folder_of(tmp_path, {"a.tar.zst": b"".join(frames)}) / "a.tar.zst")) == list(range(6))


@streamed
def test_a_gzip_of_several_members_is_read_whole(tmp_path):
    whole = tar_bytes(shard(range(6)))
    path = folder_of(tmp_path, {"a.tgz": gzip.compress(whole[:4096]) + gzip.compress(whole[4096:])}) / "a.tgz"
    assert reds(dlfeed.open(path)) == list(range(6))


def test_one_link_does_not_make_a_zip_serial(tmp_path):
    size = 1 << 20
    path = archive_of(tmp_path, "zip", {f"cat/{level}.png": red(level) + bytes(size) for level in range(9)})
    with zipfile.ZipFile(path, "a") as archive:
        link = zipfile.ZipInfo("cat/9.png")
        link.create_system, link.external_attr = 3, (stat.S_IFLNK | 0o777) << 16
        archive.writestr(link, "2.png")
    before = bytes_read_so_far()
    dataset = dlfeed.open(path)
    assert [dataset[i]["image"][0, 0, 0] for i in (8, 9)] == [8, 2]
    assert bytes_read_so_far() - before < 4 * size


def test_deflate64_is_named(tmp_path):
    path = archive_of(tmp_path, "deflate.zip", {"cat/0.png": red(0)})
    data = bytearray(path.read_bytes())
    data[8] = data[data.index(b"PK\1\2") + 10] = 9
    path.write_bytes(data)
    with pytest.raises(dlfeed.Error, match="Deflate64"):
        dlfeed.open(path)[0]
