import os
import threading
import time

import numpy as np
import pytest
from faults import ARRAYS, KINDS, SAMPLES, check, loader_of, make_source
from making import thread_names, values, write

import dlfeed


def readers():
    return thread_names().count("dlfeed-read")


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_many_reads_are_in_flight_and_each_byte_is_fetched_once(tmp_path, faults, kind):
    dataset = dlfeed.open(make_source(tmp_path, kind))
    faults.start(tmp_path, delay_microseconds=10_000)
    order = np.random.default_rng(0).permutation(SAMPLES)
    with loader_of(dataset, 32, shuffle=False, sampler=order) as loader:
        assert check(loader) == SAMPLES
        assert loader.stats()["io_depth"] >= 8
    assert faults.most_in_flight >= 8
    # HDF5 packs values of variable length in collections of up to 64 KiB, which are read whole.
    assert faults.bytes_read < (SAMPLES * 2**16 if kind == "vlen.h5" else 1.1 * ARRAYS.nbytes)
    assert readers() == 0


def test_views_are_read_ahead_too(tmp_path, faults):
    first, second = (dlfeed.open(make_source(tmp_path, kind), {kind[-2:]: "image"}) for kind in ["own.lmdb", "gzip.h5"])
    both = dlfeed.zip([first, second])
    dataset = dlfeed.concat([both.subset(range(0, SAMPLES, 2)), both.subset(range(1, SAMPLES, 2))])
    faults.start(tmp_path, delay_microseconds=5000)
    with dlfeed.Loader(dataset, 50, num_workers=1, sampler=range(SAMPLES)) as loader:
        batches = list(loader)
    assert values(batches, "db") == values(batches, "h5") == [*ARRAYS[::2].tolist(), *ARRAYS[1::2].tolist()]
    assert faults.most_in_flight >= 8
    assert faults.bytes_read < 2.2 * ARRAYS.nbytes


@pytest.mark.parametrize("depth", [0, 3])
def test_io_depth_bounds_the_reads_in_flight(tmp_path, faults, depth):
    dataset = dlfeed.open(make_source(tmp_path, "own.lmdb"))
    faults.start(tmp_path, delay_microseconds=2000)
    with loader_of(dataset, num_workers=1, io_depth=depth) as loader:
        assert check(loader) == SAMPLES
        assert (readers(), loader.stats()["io_depth"]) == (depth, depth)
    assert max(depth, 1) <= faults.most_in_flight <= depth + 1


def test_neighbours_share_a_read(tmp_path, faults):
    dataset = write(tmp_path / "a.lmdb", [{"x": np.full(20, i)} for i in range(20_000)])
    faults.start(tmp_path, delay_microseconds=1000)
    with dlfeed.Loader(dataset, 500, num_workers=2) as loader:
        assert [row[0] for row in values(loader)] == list(range(20_000))
    assert faults.reads < 1000


def test_it_looks_beyond_the_prefetched_batches_and_the_epoch_even_with_python_steps(tmp_path, faults):
    dataset = dlfeed.open(make_source(tmp_path, "folder"))
    faults.start(tmp_path, delay_microseconds=3000)
    calls = []
    with loader_of(dataset, 1, io_depth=16, transforms={"image": lambda x: calls.append(1) or x}) as loader:
        assert check(loader) == SAMPLES
        wait_until(lambda: faults.reads >= SAMPLES + 32)
        assert len(calls) == SAMPLES
        loader.set_epoch(7)  # What was read for epoch 1 is of no use.
        assert check(loader) == SAMPLES
    assert faults.most_in_flight >= 12


def test_the_window_is_bounded_in_bytes(tmp_path, faults):
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": (500, 2**22)})
        file.truncate(file.tell() + 500 * 2**22)
    dataset = dlfeed.open(tmp_path / "x.npy")
    faults.start(tmp_path, delay_microseconds=3000)
    with dlfeed.Loader(dataset, shuffle=True, num_workers=1, prefetch=1, io_depth=100) as loader:
        batches = iter(loader)
        for _ in range(20):
            next(batches)
        wait_until(lambda: faults.reads >= 20 + 30 and faults.in_flight == 0)
        time.sleep(0.2)
    # The window of 128 MiB holds 32 samples, and one is prefetched.
    assert faults.reads <= 20 + 32 + 2


def test_the_page_cache_needs_no_readers_and_they_rest_once_it_has_the_data(tmp_path, faults):
    dataset = dlfeed.open(make_source(tmp_path, "own.lmdb"))
    with loader_of(dataset, num_workers=1) as loader:
        assert check(loader) + check(loader) == 2 * SAMPLES
        assert (readers(), loader.stats()["io_depth"]) == (0, 0)
        faults.start(tmp_path, delay_microseconds=2000)
        assert check(loader) == SAMPLES
        assert loader.stats()["io_depth"] > 0
        faults.stop()
        wait_until(lambda: check(loader) == SAMPLES and loader.stats()["io_depth"] == 0)


def test_shards_open_together_and_ctrl_c_stops_the_wait(tmp_path, faults):
    for i in range(20):
        write(tmp_path / f"{i}.lmdb", [{"x": i}])
    faults.start(tmp_path, delay_microseconds=5000)
    assert len(dlfeed.open(tmp_path / "*.lmdb")) == 20
    assert faults.most_in_flight >= 8

    faults.is_hung = 1
    timer = threading.Timer(0.2, os.kill, [os.getpid(), 2])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        dlfeed.open(tmp_path / "*.lmdb")
    timer.join()


def test_a_long_scan_shows_progress(tmp_path, faults, capsys, monkeypatch):
    path = make_source(tmp_path, "foreign.lmdb")
    faults.start(tmp_path, delay_microseconds=20_000)
    monkeypatch.setattr(time, "monotonic", lambda real=time.monotonic: 200 * real())
    dlfeed.open(path)
    assert "dlfeed is opening a dataset: 201 entries so far\n" in capsys.readouterr().err


def test_our_table_is_read_in_large_pieces(tmp_path, faults):
    write(tmp_path / "a.lmdb", [{"x": i} for i in range(40_000)])
    faults.start(tmp_path / "a.lmdb/offsets.v1")
    assert dlfeed.open(tmp_path / "a.lmdb").column("x").tolist() == list(range(40_000))
    # It has 157 pages.
    assert faults.reads < 10


def test_on_a_fuse_mount_each_thread_that_reads_ahead_has_a_descriptor_of_its_own(tmp_path, faults):
    path = make_source(tmp_path, "image.npy")
    faults.start(tmp_path, is_fuse=1, delay_microseconds=3000)
    with loader_of(dlfeed.open(path), num_workers=1, io_depth=16) as loader:
        assert check(loader) + check(loader) == 2 * SAMPLES
    assert faults.most_in_flight >= 8
    assert faults.opens <= 20
    # The worker reads a few samples itself, before the reading ahead has begun.
    assert faults.shared_reads < faults.reads / 20
