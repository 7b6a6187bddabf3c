import errno
import os
import pickle
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from faults import ARRAYS, KINDS, SAMPLES, check, loader_of, make_source
from making import python_command

import dlfeed

EPOCH = """
    import sys, dlfeed, faults
    faults.Faults.of_process().start(sys.argv[1], delay_microseconds=500, writes_to_live=int(sys.argv[4]))
    with faults.loader_of(dlfeed.open(sys.argv[1], cache_dir=sys.argv[2]), seed=int(sys.argv[3])) as loader:
        assert faults.check(loader) == faults.SAMPLES
"""
SOME_KINDS = ["own.lmdb", "gzip.h5", "folder"]


def start_epoch(path, cache, seed, writes_to_live=0):
    return subprocess.Popen(python_command(EPOCH, path, cache, seed, writes_to_live), cwd=Path(__file__).parent)


def epoch(dataset, arrays=ARRAYS):
    """With a sampler of the test's own, nothing is read for a later epoch."""
    with loader_of(dataset, shuffle=False, sampler=np.random.default_rng().permutation(SAMPLES)) as loader:
        assert check(loader, arrays) == SAMPLES
        return loader.stats()["cache"]


def files_under(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def bytes_on_disk(folder):
    return sum(path.stat().st_blocks * 512 for path in files_under(folder))


@pytest.mark.parametrize("kind", KINDS)
def test_after_one_epoch_nothing_is_read_from_the_source(tmp_path, faults, kind, monkeypatch):
    monkeypatch.setenv("DLFEED_CHUNK_CACHE_MB", "1")  # Or Parquet's pages would all stay in memory.
    dataset = dlfeed.open(make_source(tmp_path / "mount", kind), cache_dir=tmp_path / "cache")
    faults.start(tmp_path / "mount", delay_microseconds=300)
    # The scan of a tar has brought the pages around its headers.
    assert epoch(dataset)["missed_bytes"] > (0.4 if kind == "a.tar" else 0.8) * ARRAYS.nbytes
    faults.start(tmp_path / "mount")
    assert epoch(dataset)["missed_bytes"] == 0
    assert (faults.reads, faults.opens) == (0, 0)

    # A later job looks at the two ends of each file, and has the scan from the cache too.
    assert epoch(pickle.loads(pickle.dumps(dataset)))["hit_bytes"] > 0.9 * ARRAYS.nbytes
    assert faults.reads <= 4


def test_a_folders_listing_is_kept_until_it_changes(tmp_path):
    folder = make_source(tmp_path, "folder")
    dlfeed.open(folder, cache_dir=tmp_path / "cache")
    [listing] = [path for path in files_under(tmp_path / "cache") if b"199.bmp" in path.read_bytes()]
    written = listing.stat().st_mtime_ns
    assert len(dlfeed.open(folder, cache_dir=tmp_path / "cache")) == SAMPLES
    assert listing.stat().st_mtime_ns == written
    (folder / "000.bmp").unlink()
    assert dlfeed.open(folder, cache_dir=tmp_path / "cache").key(0) == "001.bmp"


@pytest.mark.parametrize("kind", SOME_KINDS)
def test_four_processes_store_each_sample_once(tmp_path, kind):
    path = make_source(tmp_path / "mount", kind)
    jobs = [start_epoch(path, tmp_path / "cache", seed) for seed in range(4)]
    assert [job.wait() for job in jobs] == [0] * 4
    assert 0.9 < bytes_on_disk(tmp_path / "cache") / bytes_on_disk(tmp_path / "mount") < 1.05
    assert epoch(dlfeed.open(path, cache_dir=tmp_path / "cache"))["missed_bytes"] == 0


@pytest.mark.parametrize("kind", SOME_KINDS)
def test_a_kill_in_the_middle_of_a_write_does_no_harm(tmp_path, kind):
    path = make_source(tmp_path / "mount", kind)
    for seed, writes in enumerate([1, 2, 3, 4, 20, 21, 50, 51]):
        assert start_epoch(path, tmp_path / "cache", seed, writes).wait() == -signal.SIGKILL
    dataset = dlfeed.open(path, cache_dir=tmp_path / "cache")
    first = epoch(dataset)
    assert min(first.values()) > 0.1 * ARRAYS.nbytes
    assert epoch(dataset)["missed_bytes"] == 0


@pytest.mark.parametrize("kind", SOME_KINDS)
def test_corruption_of_the_cache_is_mended(tmp_path, kind):
    dataset = dlfeed.open(make_source(tmp_path / "mount", kind), cache_dir=tmp_path / "cache")
    epoch(dataset)
    rng = np.random.default_rng(0)
    for path in files_under(tmp_path / "cache"):
        data = np.fromfile(path, np.uint8)
        data[rng.integers(0, len(data), 1 + len(data) // 20_000)] ^= 1
        data[: len(data) - rng.choice([0, len(data) // 10])].tofile(path)
    assert epoch(dataset)["missed_bytes"] > 0.1 * ARRAYS.nbytes
    assert epoch(dataset)["missed_bytes"] == 0


@pytest.mark.parametrize("kind", ["image.npy", "own.lmdb", "folder"])
def test_it_is_dropped_when_the_source_changes_even_with_the_same_size_and_time(tmp_path, kind):
    path = make_source(tmp_path / "mount", kind)
    epoch(dlfeed.open(path, cache_dir=tmp_path / "cache"))
    size, times = bytes_on_disk(tmp_path / "cache"), {each: each.stat() for each in files_under(tmp_path / "mount")}
    changed = ARRAYS.copy()
    changed[100] += 1
    make_source(tmp_path / "mount", kind, changed)
    for each, status in times.items():
        os.utime(each, ns=(status.st_atime_ns, status.st_mtime_ns))
    epoch(dlfeed.open(path, cache_dir=tmp_path / "cache"), changed)
    assert bytes_on_disk(tmp_path / "cache") < 1.05 * size


@pytest.mark.parametrize("kind", SOME_KINDS)
def test_a_cache_that_is_too_small_keeps_a_fixed_part(tmp_path, kind):
    dataset = dlfeed.open(make_source(tmp_path / "mount", kind), cache_dir=tmp_path / "cache", cache_size="1 MB")
    epoch(dataset)
    assert 0.9e6 < bytes_on_disk(tmp_path / "cache") < 1.05e6
    kept = {path: path.read_bytes() for path in files_under(tmp_path / "cache") if path.name != "ledger"}
    # Evicting the oldest would give about half as many hits.
    assert all(epoch(dataset)["hit_bytes"] > 0.75e6 for _ in range(3))
    assert {path: path.read_bytes() for path in kept} == kept


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
@pytest.mark.parametrize("kind", SOME_KINDS)
def test_a_full_or_read_only_disk_gives_one_warning(tmp_path, faults, kind, code):
    dataset = dlfeed.open(make_source(tmp_path / "mount", kind), cache_dir=tmp_path / "cache")
    faults.start(tmp_path / "mount", write_code=code)
    with pytest.warns(UserWarning, match=f"cache in {tmp_path}/cache: {os.strerror(code)}") as warnings:
        assert epoch(dataset)["missed_bytes"] + epoch(dataset)["missed_bytes"] > 1.8 * ARRAYS.nbytes
    assert len(warnings) == 1


@pytest.mark.parametrize("kind", SOME_KINDS)
def test_a_full_cache_evicts_the_dataset_used_longest_ago_and_never_one_in_use(tmp_path, kind):
    def open_it(name):
        return dlfeed.open(paths[name], cache_dir=tmp_path / "cache", cache_size=size)

    def was_cached(name):
        return epoch(open_it(name))["missed_bytes"] == 0

    paths = {name: make_source(tmp_path / name, kind) for name in "abcd"}
    size = int(2.5 * bytes_on_disk(tmp_path / "a"))
    # There is room for two.
    assert [was_cached(name) for name in "abacacb"] == [False, False, True, False, True, True, False]
    holding = "import sys, dlfeed; held = dlfeed.open(sys.argv[1], cache_dir=sys.argv[2]); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(python_command(holding, paths["c"], tmp_path / "cache"), **pipes) as other:
        other.stdout.readline()
        held_here = open_it("b")
        assert [was_cached(name) for name in "adbc"] == [False, False, True, True]
        other.kill()
    del held_here
    assert [was_cached(name) for name in "aa"] == [False, True]
    assert bytes_on_disk(tmp_path / "cache") <= size


def test_a_cache_that_cannot_be_made_gives_a_warning(tmp_path):
    (tmp_path / "file").touch()
    for kind in SOME_KINDS:
        with pytest.warns(UserWarning, match="Cannot write to the cache") as warnings:
            epoch(dlfeed.open(make_source(tmp_path / "mount", kind), cache_dir=tmp_path / "file/cache"))
        assert len(warnings) == 1


@pytest.mark.parametrize("options", [{"cache_size": 5}, {"cache_dir": "a", "cache_size": "lots"}, {"cache_dir": 5}])
def test_wrong_options_are_refused(photo_folder, options):
    with pytest.raises(dlfeed.ArgumentError, match="cache_"):
        dlfeed.open(photo_folder, **options)
