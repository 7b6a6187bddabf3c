"""Large samples keep a loader within the memory that the manual states, and `stats()` reports it."""

import json
import os

import numpy as np
import pytest
from making import run_python, write
from making_hdf5 import hdf5_of

import dlfeed

MIB = 1 << 20
SAMPLE = 32 * MIB

MEASURE = """
    import json, sys, time
    import dlfeed

    def resident(name):
        return int(open("/proc/self/status").read().split(name + ":")[1].split()[0]) * 1024

    dataset, reported = dlfeed.open(sys.argv[1]), 0
    before = resident("VmRSS")
    with dlfeed.Loader(dataset, **json.loads(sys.argv[2])) as loader:
        for batch in loader:
            time.sleep(0.03)
            reported = max(reported, loader.stats()["memory_bytes"])
        stats = loader.stats()
    print(json.dumps(stats | {"grown": resident("VmHWM") - before, "reported": reported}))
"""


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """24 samples, each of which is unpacked into a worker's scratch memory."""
    path = tmp_path_factory.mktemp("large") / "large.lmdb"
    write(path, [{"x": np.ones(SAMPLE, np.uint8)}] * 24, compress="zstd")
    return path


def measure(path, megabytes, **options):
    return json.loads(
        run_python(MEASURE, path, json.dumps(options), env=os.environ | {"DLFEED_MEMORY_MB": str(megabytes)})
    )


@pytest.mark.parametrize("options", [{"num_workers": 2, "prefetch": 3}, {"num_workers": 64}], ids=str)
def test_memory_stays_within_the_formula_and_is_reported(large, options):
    stats = measure(large, 2048, **options)
    assert (stats["prefetch"], stats["active_workers"]) == (3, 2)
    batches, scratch = (3 + 2) * SAMPLE, 2 * SAMPLE
    assert stats["grown"] < 1.25 * (batches + scratch)
    assert stats["grown"] == pytest.approx(stats["reported"], rel=0.25)


def test_more_memory_allows_more_and_a_given_prefetch_stands(large):
    stats = measure(large, 6 * 32 * 32, num_workers=16)
    assert (stats["prefetch"], stats["active_workers"] in (5, 6)) == (6, True)
    assert measure(large, 2048, num_workers=2, prefetch=7)["prefetch"] == 7


def test_reading_ahead_of_slow_storage_is_bounded_and_reported(tmp_path, faults):
    dataset = write(tmp_path / "a.lmdb", [{"x": np.ones(SAMPLE, np.uint8)}]).subset([0] * 16)
    faults.start(tmp_path, delay_microseconds=300_000)
    with dlfeed.Loader(dataset, num_workers=1) as loader:
        held = [loader.stats()["memory"]["read_ahead_bytes"] for _ in loader]
    assert SAMPLE <= max(held) <= 160 * MIB


def test_small_samples_use_all_workers(photos):
    with dlfeed.Loader(photos, 1, num_workers=8) as loader:
        assert len(list(loader)) == 24
        stats = loader.stats()
    assert (stats["active_workers"], stats["prefetch"], stats["memory"]["scratch_bytes"]) == (8, 16, 0)


@pytest.mark.parametrize(("megabytes", "least", "most"), [(64, 1, 16), (4096, 48, 64)])
def test_the_chunk_cache_follows_the_ranks_memory(tmp_path, megabytes, least, most):
    path = hdf5_of(tmp_path / "a.h5", {"x": np.ones((48, MIB), np.uint8)}, chunks=(2, MIB), compression="gzip")
    held = measure(path, megabytes, num_workers=1, batch_size=8)["memory"]["chunk_cache_bytes"]
    assert least * MIB <= held <= most * MIB
