"""Windows, packed rows and patches are read ahead, on a slow mount and from S3."""

import numpy as np
import pytest
from making import contents
from sequences import write_episodes, write_megatron
from test_patches import KINDS, stored

import dlfeed
from dlfeed import transforms as T

SAMPLES = 150


def write_job(folder, job):
    """Returns a function of the folder's path or URL, which gives a dataset, and the loader's steps."""
    rng = np.random.default_rng(0)
    if job == "tokens":
        rng.integers(0, 60_000, SAMPLES * 40_000, np.uint16).tofile(folder / "a.bin")
        return lambda place: dlfeed.windows(dlfeed.open(f"{place}/a.bin", dtype="uint16"), 2048, 40_000), None
    if job == "documents":
        write_megatron(folder / "a", [rng.integers(0, 60_000, n) for n in rng.integers(1, 20_000, 2 * SAMPLES)])
        return lambda place: dlfeed.pack(dlfeed.open(f"{place}/a.idx"), "value", 20_000, seed=0), None
    if job == "episodes":
        fields = write_episodes(folder / "a.h5", [{"obs": rng.random((SAMPLES, 4000))}] * 4)
        return lambda place: dlfeed.windows(dlfeed.open(f"{place}/a.h5", fields), 2, 4), None
    path, fields = stored(folder, job, rng.random((SAMPLES, 2, 100, 100), np.float32), (2, 100, 50))
    return lambda place: dlfeed.open(f"{place}/{path.name}", fields), {"x": T.RandomPatch((10, 10))}


def loader_of(dataset, steps):
    return dlfeed.Loader(dataset, 16, shuffle=True, transforms=steps, num_workers=2)


JOBS = ["tokens", "documents", "episodes", *KINDS]


@pytest.mark.parametrize("job", JOBS)
def test_s3_gives_the_local_batches(server, job):
    open_in, steps = write_job(server.bucket, job)
    with loader_of(open_in("s3://bucket"), steps) as loader:
        server.bytes_sent.clear()
        assert contents(loader) == contents(loader_of(open_in(server.bucket), steps))
    assert sum(server.bytes_sent) < 1.3 * sum(file.stat().st_size for file in server.bucket.rglob("*"))


@pytest.mark.parametrize("job", JOBS)
def test_many_reads_are_in_flight_on_a_slow_mount(tmp_path, faults, job):
    open_in, steps = write_job(tmp_path, job)
    expected, dataset = contents(loader_of(open_in(tmp_path), steps)), open_in(tmp_path)
    faults.start(tmp_path, delay_microseconds=3000)
    with loader_of(dataset, steps) as loader:
        assert contents(loader) == expected
    assert faults.most_in_flight > 3


def test_zarr_opens_from_a_web_server_with_no_pages_of_links(server):
    open_in, steps = write_job(server.bucket, "shards.zarr")
    server.has_pages_of_links = False
    with loader_of(open_in(f"{server.url}/bucket"), steps) as loader:
        assert contents(loader) == contents(loader_of(open_in(server.bucket), steps))
