import os
import shutil
import subprocess

import pytest
from making import DL_CONVERT, convert

import dlfeed


def samples_of(dataset):
    return [(dataset.key(i), sample["label"], sample["image"].tobytes()) for i, sample in enumerate(dataset)]


def in_shards(source, destination, count, *options, only=None):
    for index in range(count) if only is None else only:
        convert(source, destination, "--shard", f"{index}/{count}", *options)
    return destination


@pytest.mark.parametrize(("count", "options"), [(1, []), (5, ["--shuffle", 1]), (30, ["--max-side", 50])])
def test_shards_open_as_one_dataset_in_the_order_of_an_unsharded_run(photo_folder, tmp_path, count, options):
    convert(photo_folder, tmp_path / "whole.lmdb", *options)
    whole = dlfeed.open(tmp_path / "whole.lmdb")
    sharded = in_shards(photo_folder, tmp_path / "a.lmdb", count, *options)
    for source in (sharded, sharded / "*.lmdb"):
        assert (samples_of(dlfeed.open(source)), dlfeed.open(source).classes) == (samples_of(whole), whole.classes)


def test_the_order_comes_from_the_shards_and_not_from_their_names(photo_folder, photos, tmp_path):
    for index, name in enumerate("cab"):
        in_shards(photo_folder, tmp_path / f"{name}.lmdb", 3, only=[index])
    assert samples_of(dlfeed.open(tmp_path / "*.lmdb")) == samples_of(photos)


def test_ranks_that_run_at_once_share_a_conversion_also_into_its_own_source(photo_folder, photos, tmp_path):
    source = shutil.copytree(photo_folder, tmp_path / "photos")
    command = [DL_CONVERT, source, source / "a.lmdb", "--shard", "auto"]
    ranks = [{"OMPI_COMM_WORLD_RANK": str(rank), "OMPI_COMM_WORLD_SIZE": "3"} for rank in range(3)]
    assert [job.wait(120) for job in [subprocess.Popen(command, env=os.environ | rank) for rank in ranks]] == [0, 0, 0]
    assert sorted(os.listdir(source / "a.lmdb")) == [f"shard-0000{i}-of-00003.lmdb" for i in range(3)]
    assert samples_of(dlfeed.open(source / "a.lmdb")) == samples_of(dlfeed.open(source)) == samples_of(photos)


def test_a_missing_shard_is_named(photo_folder, tmp_path):
    sharded = in_shards(photo_folder, tmp_path / "a.lmdb", 4, only=[0, 1, 3])
    with pytest.raises(dlfeed.Error, match=r"missing: 'shard-00002-of-00004.lmdb'.*--shard 2/4"):
        dlfeed.open(sharded)
    with pytest.raises(dlfeed.Error, match="3 of the 4 shards"):
        dlfeed.open(sharded / "shard-00003-of-00004.lmdb")
    assert len(dlfeed.open(in_shards(photo_folder, sharded, 4, only=[2]))) == 24


@pytest.mark.parametrize("difference", ["options", "source", "count", "unsharded"])
def test_a_foreign_shard_is_named(photo_folder, tmp_path, difference):
    sharded = in_shards(photo_folder, tmp_path / "a.lmdb", 3)
    name = "shard-00001-of-00003.lmdb"
    if difference == "options":
        in_shards(photo_folder, sharded, 3, "--shuffle", 0, "--overwrite", only=[1])
    elif difference == "source":
        other = shutil.copytree(photo_folder, tmp_path / "other")
        (other / "dog/04.jpg").rename(other / "dog/05.jpg")
        in_shards(other, sharded, 3, "--overwrite", only=[1])
    elif difference == "count":
        in_shards(photo_folder, sharded, 2)
        name = "shard-00000-of-00002.lmdb"
    else:
        convert(photo_folder, sharded / name, "--overwrite")
    with pytest.raises(dlfeed.Error, match=f"{name} is a foreign shard"):
        dlfeed.open(sharded)


def test_two_whole_conversions_join_and_a_shard_cannot_come_twice(photo_folder, tmp_path):
    first = in_shards(photo_folder, tmp_path / "a.lmdb", 2)
    assert len(dlfeed.open([first, in_shards(photo_folder, tmp_path / "b.lmdb", 3)])) == 48
    with pytest.raises(dlfeed.Error, match="are both shard 1 of 2"):
        dlfeed.open([first, first / "shard-00001-of-00002.lmdb"])


def test_shards_and_a_whole_dataset_do_not_harm_each_other(photo_folder, tmp_path):
    sharded = in_shards(photo_folder, tmp_path / "a.lmdb", 2)
    assert "already exists" in convert(photo_folder, sharded, "--shard=0/2", status=1).stderr
    convert(photo_folder, sharded, "--overwrite")
    assert "other things than shards" in convert(photo_folder, sharded, "--shard=0/2", "--overwrite", status=1).stderr
    assert sorted(os.listdir(sharded)) == ["data.mdb", "offsets.v1"]


@pytest.mark.parametrize("shard", ["2/2", "1", "0/0", "a/b", "-1/2"])
def test_a_bad_shard_is_wrong_usage(photo_folder, tmp_path, shard):
    assert "shard" in convert(photo_folder, tmp_path / "a.lmdb", f"--shard={shard}", status=2).stderr
    assert os.listdir(tmp_path) == []
