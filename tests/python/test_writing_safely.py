"""Writing loses neither the user's files nor a finished dataset."""

import os
import pickle
import re

import numpy as np
import pytest
from making import convert, folder_of, lmdb_of, red, reds, run_python, write
from making_hdf5 import hdf5_of

import dlfeed

PHOTOS = {"cat/0.png": red(0), "dog/1.png": red(1)}


def test_overwriting_keeps_the_users_own_files(tmp_path):
    source, dest = folder_of(tmp_path / "photos", PHOTOS), tmp_path / "t.lmdb"
    write(dest, [{"x": 1}])
    own = {"notes.txt": b"mine", "plots/loss.svg": b"mine too"}
    folder_of(dest, own)
    convert(source, dest, "--overwrite")
    assert reds(dlfeed.open(dest)) == [0, 1]
    assert {name: (dest / name).read_bytes() for name in own} == own
    assert sorted(os.listdir(tmp_path)) == ["photos", "t.lmdb"]


@pytest.mark.parametrize("name", ["theirs.h5", "theirs.lmdb", "text.h5"])
def test_overwriting_refuses_what_dlfeed_did_not_write(tmp_path, name):
    hdf5_of(tmp_path / "theirs.h5", {"x": [1, 2]})
    lmdb_of(tmp_path / "theirs.lmdb", {"0": b"value"})
    (tmp_path / "text.h5").write_text("notes")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with pytest.raises(dlfeed.Error, match=name):
        write(tmp_path / name, [{"x": 1}], overwrite=True)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize("name", ["a.lmdb", "a.h5"])
@pytest.mark.parametrize("ending", ["sys.exit()", "del writer; os._exit(0)"])
def test_a_forked_childs_exit_leaves_a_writer_whole(tmp_path, name, ending):
    code = f"""
        import dlfeed, os, sys
        with dlfeed.Writer(sys.argv[1]) as writer:
            writer.write({{"x": 1, "text": "one"}})
            if os.fork() == 0:
                {ending}
            os.wait()
            writer.write({{"x": 2, "text": "two"}})
    """
    run_python(code, tmp_path / name)
    assert [(sample["x"], sample["text"]) for sample in dlfeed.open(tmp_path / name)] == [(1, "one"), (2, "two")]


@pytest.mark.parametrize("name", ["a.lmdb", "a.h5"])
def test_a_dataset_that_cannot_be_moved_into_place_is_kept(tmp_path, name):
    writer = dlfeed.Writer(tmp_path / name)
    writer.write({"x": 7})
    (tmp_path / name).write_text("someone else was first")
    with pytest.raises(dlfeed.IoError) as raised:
        writer.close()
    del writer
    write(tmp_path / name.replace("a.", "b."), [{"x": 1}])
    [kept] = re.findall(rf"{tmp_path}/{name}\.finished-\w+", str(raised.value))
    assert dlfeed.open(kept).column("x").tolist() == [7]
    assert (tmp_path / name).read_text() == "someone else was first"


@pytest.mark.parametrize("dest", ["out.lmdb", "out.h5", "converted/out.lmdb", "converted/today/out.h5"])
def test_a_destination_inside_the_source_is_no_class(tmp_path, dest):
    folder_of(tmp_path, PHOTOS)
    for flags in ([], ["--overwrite"]):
        assert "warning" not in convert(tmp_path, tmp_path / dest, *flags).stderr
        assert dlfeed.open(tmp_path / dest).classes == ["cat", "dog"]


CHANGES = {
    "photos": lambda root: folder_of(root / "photos", {"cat/00.png": red(5)}),
    "list.csv": lambda root: (root / "list.csv").write_text("photos/cat/0.png,1\nphotos/dog/1.png,0\n"),
    "own.lmdb": lambda root: write(root / "own.lmdb", [{"x": 2}, {"x": 1}], overwrite=True),
    "x.npy": lambda root: np.save(root / "x.npy", [2, 1]),
    "theirs.h5": lambda root: hdf5_of(root / "new.h5", {"x": [2, 1]}).replace(root / "theirs.h5"),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_pickle_whose_source_has_changed_is_refused(tmp_path, name):
    folder_of(tmp_path / "photos", PHOTOS)
    (tmp_path / "list.csv").write_text("photos/cat/0.png,0\nphotos/dog/1.png,1\n")
    write(tmp_path / "own.lmdb", [{"x": 1}, {"x": 2}])
    np.save(tmp_path / "x.npy", [1, 2])
    hdf5_of(tmp_path / "theirs.h5", {"x": [1, 2]})
    saved = pickle.dumps(dlfeed.concat([dlfeed.open(tmp_path / name)] * 2))
    os.utime(tmp_path / name, (1, 1))
    assert len(pickle.loads(saved)) == 4
    CHANGES[name](tmp_path)
    with pytest.raises(dlfeed.Error, match="has changed since this dataset was pickled"):
        pickle.loads(saved)
