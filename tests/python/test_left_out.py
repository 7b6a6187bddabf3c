"""Whatever a source holds is read, or counted in a warning, or refused."""

import gzip
import os

import h5py
import numpy as np
import pytest
from making import folder_of, lmdb_of, red, reds, run_program, tar_bytes, without_privileges
from making_hdf5 import hdf5_of

import dlfeed

MEMBERS = {f"{level}.png": red(level) for level in range(10)}
# Each member is a header and one block of data.
MEMBER_BYTES = 1024


def arrays_at(path, arrays):
    return hdf5_of(path, arrays) if path.suffix == ".h5" else np.savez(path, **arrays) or path


@pytest.mark.parametrize("name", ["a.h5", "a.npz"])
def test_small_arrays_do_not_outvote_the_data_in_silence(tmp_path, name):
    arrays = {"images": np.ones((50, 2, 2, 3), "u1"), "mean": np.zeros(3), "std": np.ones(3)}
    with pytest.warns(dlfeed.Warning, match=r"'images': It is uint8 \(50, 2, 2, 3\), and the fields have 3 samples"):
        dlfeed.open(arrays_at(tmp_path / name, arrays))
    assert len(dlfeed.open(tmp_path / name, ["images"])) == 50


@pytest.mark.parametrize("name", ["a.h5", "a.npz"])
def test_arrays_that_lose_the_vote_are_named(tmp_path, name):
    arrays = {"x": np.ones((50, 4)), "y": np.ones(50), "depth": np.ones((49, 4))}
    with pytest.warns(dlfeed.Warning, match=r"(?s)1 possible field\(s\) that are left out.*depth"):
        assert list(dlfeed.open(arrays_at(tmp_path / name, arrays)).fields) == ["x", "y"]
    assert list(dlfeed.open(tmp_path / name, ["x"]).fields) == ["x"]


def test_a_numbered_lmdb_gives_all_its_kinds_of_image(tmp_path):
    entries = {"image_hr-000000001": red(1), "image_lr-000000001": red(2), "label-000000001": b"a", "num-samples": b"1"}
    dataset = dlfeed.open(lmdb_of(tmp_path / "db", entries))
    assert (reds(dataset, "image_hr"), reds(dataset, "image_lr"), dataset.column("label")) == ([1], [2], ["a"])


def test_further_fields_of_an_lmdb_are_offered(tmp_path):
    entries = {"image-000000001": red(1), "label-000000001": b"a", "mask-000000001": red(2), "num-samples": b"1"}
    with pytest.warns(dlfeed.Warning, match="left out: 'mask'"):
        assert list(dlfeed.open(lmdb_of(tmp_path / "db", entries)).fields) == ["image", "label"]
    assert reds(dlfeed.open(tmp_path / "db", ["mask"]), "mask") == [2]


def test_keys_outside_the_layout_are_counted(tmp_path):
    entries = {f"image-{i:09}": red(i) for i in (1, 2, 3)} | {"label-000000001": b"a", "num-samples": b"1"}
    with pytest.warns(dlfeed.Warning, match=r"has 2 key\(s\) that are no part of its 1 samples"):
        assert len(dlfeed.open(lmdb_of(tmp_path / "db", entries))) == 1


def test_one_decimal_key_does_not_hide_the_others(tmp_path):
    assert reds(dlfeed.open(lmdb_of(tmp_path / "db", {"0": red(0), "cat.png": red(1), "dog.png": red(2)}))) == [0, 1, 2]


def test_pictures_of_unknown_kinds_are_counted_and_notes_are_not(tmp_path):
    files = {"cat/0.png": red(0), "cat/1.heic": b"x", "cat/2.JXL": b"x", "cat/3.dng": b"x", "cat/0.txt": b"x"}
    with pytest.warns(dlfeed.Warning, match=r"3 file\(s\) of a kind that dlfeed does not decode"):
        assert len(dlfeed.open(folder_of(tmp_path, files))) == 1


def test_a_folder_of_shards_that_cannot_be_read_is_not_passed_over(tmp_path):
    folder_of(tmp_path, {f"{name}/a.tar": tar_bytes(MEMBERS) for name in ("open", "shut")})
    (tmp_path / "shut").chmod(0)
    try:
        result = without_privileges("dlfeed.open('*/*.tar')", cwd=tmp_path)
    finally:
        (tmp_path / "shut").chmod(0o700)
    assert "shut" in result
    assert "Permission denied" in result


def zeroed(data, start, count):
    return data[:start] + bytes(count) + data[start + count :]


SPOILT_TARS = {
    "cut between members": (lambda whole: whole[: 4 * MEMBER_BYTES], [0, 1, 2, 3]),
    "a zeroed header": (lambda whole: zeroed(whole, 4 * MEMBER_BYTES, 512), [0, 1, 2, 3, 5, 6, 7, 8, 9]),
    "a zeroed page": (lambda whole: zeroed(whole, 4 * MEMBER_BYTES, 4096), [0, 1, 2, 3, 8, 9]),
    "a tar after the end": (lambda whole: whole + tar_bytes({"x.png": red(77)}), [*range(10), 77]),
    "other bytes after the end": (lambda whole: whole + b"x" * 2000, [*range(10)]),
}


@pytest.mark.filterwarnings("ignore:.*is compressed as a whole")
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("fault", SPOILT_TARS)
def test_a_tar_that_may_have_lost_members_warns_and_fails_verification(tmp_path, fault, pack):
    spoil, levels = SPOILT_TARS[fault]
    path = folder_of(tmp_path, {"a.tar": pack(spoil(tar_bytes(MEMBERS)))}) / "a.tar"
    with pytest.warns(dlfeed.Warning, match=rf"may not be whole.* {len(levels)} file\(s\)"):
        assert reds(dlfeed.open(path)) == levels
    result = run_program("dl-inspect", path, "--verify", status=1)
    assert "may not be whole" in result.stdout + result.stderr


@pytest.fixture
def virtual(tmp_path):
    """Four rows of a virtual array from two files."""
    layout = h5py.VirtualLayout((4, 2), "i8")
    for part in range(2):
        hdf5_of(tmp_path / f"{part}.h5", {"x": np.full((2, 2), part + 1)})
        layout[2 * part : 2 * part + 2] = h5py.VirtualSource(f"{part}.h5", "x", (2, 2))
    with h5py.File(tmp_path / "all.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    assert dlfeed.open(tmp_path / "all.h5").column("x")[:, 0].tolist() == [1, 1, 2, 2]
    return tmp_path / "all.h5"


@pytest.mark.parametrize(
    "spoil",
    [
        os.remove,
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-8]),
        lambda path: hdf5_of(path, {"y": np.ones((2, 2), "i8")}),
        lambda path: hdf5_of(path, {"x": np.ones((1, 2), "i8")}),
    ],
    ids=["missing", "empty", "cut", "without the array", "too short"],
)
def test_a_virtual_array_with_a_bad_source_is_an_error(virtual, spoil):
    spoil(virtual.with_name("1.h5"))
    with pytest.raises(dlfeed.Error, match=r"1\.h5"):
        dlfeed.open(virtual, ["x"]).column("x")


@pytest.mark.parametrize("name", ["1.h5", "all.h5"])
def test_the_newest_hdf5_format_is_read_or_named(virtual, name):
    with h5py.File(virtual.with_name("1.h5"), "w", libver="latest") as file:
        file.create_dataset("x", data=np.full((2, 2), 5), chunks=(1, 2), compression="gzip")
    try:
        outcome = dlfeed.open(virtual.with_name(name)).column("x")[-1].tolist()
    except dlfeed.Error as error:
        outcome = ["libver" in str(error), "corrupt" in str(error)]
    assert outcome in ([5, 5], [True, False])
