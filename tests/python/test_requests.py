"""How many requests a remote dataset takes, and what is said of them."""

import json
import threading
import time

import numpy as np
import pytest
from faults import ARRAYS, KINDS, SAMPLES, check, loader_of, make_source
from making import archive_of, convert, run_program, thread_names, values

import dlfeed

pytestmark = pytest.mark.usefixtures("without_botocore")


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    """40,000 samples, whose `x` is the index 80 times over."""
    folder = tmp_path_factory.mktemp("tiny")
    np.save(folder / "x.npy", np.arange(40_000).repeat(80).reshape(-1, 80))
    convert(folder / "x.npy", folder / "tiny.lmdb")
    convert(folder / "x.npy", folder / "tiny.h5")
    return folder


def without_hedges(loader):
    requests = loader.stats()["requests"]
    return requests["count"] - requests["hedges"]


@pytest.mark.parametrize("name", ["tiny.lmdb", "tiny.h5"])
def test_our_formats_open_in_a_handful_of_round_trips(server, tiny, name):
    """Each answer is held back until no more requests come, and all that wait are then answered together."""

    def answer_in_rounds(handler):
        with arrived:
            mine, count = len(rounds), len(server.requests)
            while len(rounds) == mine:
                if not arrived.wait(0.03) and count == len(server.requests) and len(rounds) == mine:
                    rounds.append(count)
                    arrived.notify_all()
                count = len(server.requests)
        handler.serve()

    (server.bucket / "tiny").symlink_to(tiny)
    arrived, rounds, server.instead = threading.Condition(), [], answer_in_rounds
    assert len(dlfeed.open(f"s3://bucket/tiny/{name}")) == 40_000
    assert len(rounds) <= 10


@pytest.mark.parametrize("kind", ["own.lmdb", "own.h5", "folder", "a.tar"])
def test_a_shuffled_epoch_fetches_each_sample_once_and_the_stats_count_that(server, kind):
    large = np.tile(ARRAYS, (1, 3, 3, 1))
    convert("--index", make_source(server.bucket, kind, large))
    dataset = dlfeed.open(f"s3://bucket/{kind}")
    server.requests.clear()
    server.bytes_sent.clear()
    with loader_of(dataset) as loader:
        assert check(loader, large) == SAMPLES
        requests = loader.stats()["requests"]
    assert large.nbytes < sum(server.bytes_sent) < 1.05 * large.nbytes + requests["hedges"] * large[0].nbytes
    assert 0 <= requests["count"] - len(server.requests) <= requests["hedges"]
    assert requests["count"] - requests["hedges"] <= 1.1 * SAMPLES
    assert requests["bytes"] == pytest.approx(large.nbytes, rel=0.1)
    assert requests["per_second"] > 0


def test_neighbours_share_a_request(server):
    make_source(server.bucket, "own.lmdb")
    with loader_of(dlfeed.open("s3://bucket/own.lmdb"), 50, shuffle=False) as loader:
        assert check(loader) == SAMPLES
        assert without_hedges(loader) < SAMPLES / 5


def test_many_requests_are_in_flight_from_few_threads(server):
    make_source(server.bucket, "folder")
    dataset, enough, arrivals = dlfeed.open("s3://bucket/folder"), threading.Event(), threading.Semaphore(0)
    server.instead = lambda handler: (arrivals.release(), enough.wait(), handler.serve())
    readers_before = thread_names().count("dlfeed-read")
    with loader_of(dataset) as loader:
        trainer = threading.Thread(target=list, args=[loader])
        trainer.start()
        has_come = [arrivals.acquire(timeout=20) for _ in range(32)]
        names = thread_names()
        enough.set()
        trainer.join()
    assert all(has_come)
    assert (names.count("dlfeed-http"), names.count("dlfeed-read") - readers_before <= 2) == (1, True)


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("name", ["tiny.lmdb", "tiny.h5", "x.npy"])
def test_a_block_is_one_request_and_the_order_is_the_local_one(server, tiny, name, ranks):
    def loader_for(dataset):
        sampler = dlfeed.BlockSampler(dataset, block_size=1000, window=4, rank=ranks - 1, world_size=ranks)
        return dlfeed.Loader(dataset, 500, sampler=sampler, num_workers=2)

    (server.bucket / "tiny").symlink_to(tiny)
    with loader_for(dlfeed.open(f"s3://bucket/tiny/{name}")) as remote, loader_for(dlfeed.open(tiny / name)) as local:
        for got, expected in zip(remote, local, strict=True):
            assert np.array_equal(got["x"], expected["x"])
        # A rank has a part of a block at each end, and our formats also read their offsets or checksums.
        assert 40 // ranks <= without_hedges(remote) <= 40 // ranks + 12


def test_blocks_of_a_folder_are_read_file_by_file(server):
    make_source(server.bucket, "folder")
    dataset = dlfeed.open("s3://bucket/folder")
    with loader_of(dataset, shuffle=False, sampler=dlfeed.BlockSampler(dataset, block_size=10)) as loader:
        assert (check(loader), without_hedges(loader)) == (SAMPLES, SAMPLES)
        assert loader.stats()["requests"]["advised_block_size"] is None


@pytest.mark.parametrize("kind", KINDS)
def test_with_a_cache_later_epochs_and_later_jobs_fetch_no_samples(server, tmp_path, kind):
    def job():
        with loader_of(dlfeed.open(f"s3://bucket/{kind}", cache_dir=tmp_path / "cache")) as loader:
            assert check(loader) == SAMPLES
            first_epoch = loader.stats()["requests"]
            assert check(loader) == SAMPLES
            assert first_epoch is None or loader.stats()["requests"]["count"] == first_epoch["count"]

    make_source(server.bucket, kind)
    job()
    server.bytes_sent.clear()
    assert len(server.requests_during(job)) <= 10
    assert sum(server.bytes_sent) < 0.1 * ARRAYS.nbytes


def test_a_cache_does_not_hide_a_new_version(server, tmp_path):
    for arrays in (ARRAYS, ARRAYS + 1):
        for kind in ("a.tar", "folder"):
            make_source(server.bucket, kind, arrays)
            with loader_of(dlfeed.open(f"s3://bucket/{kind}", cache_dir=tmp_path / "cache")) as loader:
                assert check(loader, arrays) == SAMPLES


def test_the_scan_of_a_tar_takes_few_requests_and_a_large_one_advises_an_index(server):
    archive_of(server.bucket, "tar", {f"{i:03}.bin": bytes(200_000) for i in range(400)})
    with pytest.warns(dlfeed.Warning, match="dl-convert --index"):
        assert len(server.requests_during(lambda: dlfeed.open("s3://bucket/data.tar"))) < 70


def test_stats_and_the_tuner_advise_a_cache_and_blocks_with_their_sizes(server, tiny):
    (server.bucket / "tiny").symlink_to(tiny)
    server.instead = lambda handler: (time.sleep(0.002), handler.serve())
    dataset = dlfeed.open("s3://bucket/tiny/x.npy")
    with dlfeed.Loader(dataset, 16, shuffle=True, io_depth=8) as loader:
        for _ in zip(range(10), loader, strict=False):
            pass
        requests = loader.stats()["requests"]
    assert requests["advised_block_size"] == 40_000 // 256
    assert requests["advised_cache_size"] == pytest.approx((tiny / "x.npy").stat().st_size, rel=0.5)
    assert "BlockSampler(dataset, block_size=156)" in requests["advice"]
    assert "cache_dir" in requests["advice"]

    arguments = ["--seconds", 0.2, "--workers", 2, "--batch-size", 16, "--json"]
    tuning = json.loads(run_program("dl-tune", "s3://bucket/tiny/x.npy", *arguments).stdout)
    assert {each["kind"] for each in tuning["advice"]} == {"cache", "blocks"}
    [result] = [each for each in tuning["results"] if each.items() >= tuning["best"].items()][:1]
    assert result["requests_per_second"] > 0


def test_a_local_loader_has_no_requests(numbers):
    with dlfeed.Loader(numbers, 5) as loader:
        assert (values(loader), loader.stats()["requests"]) == (list(range(10)), None)
