"""The module under a Python that has no GIL. `scripts/test_free_threaded.sh` builds it for one, and runs this."""

import contextlib
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import dlfeed

THREADS = 6


@pytest.fixture(scope="module")
def numbers(tmp_path_factory):
    """Written from several threads at once, so in no order."""
    path = tmp_path_factory.mktemp("numbers") / "numbers.lmdb"
    with dlfeed.Writer(path) as writer, ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(lambda i: writer.write({"x": np.full(8, i)}), range(600)))
    return dlfeed.open(path)


def at_once(work):
    barrier = threading.Barrier(THREADS)

    def run(number):
        barrier.wait()
        return work(number)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(run, range(THREADS)))


def test_importing_it_leaves_the_gil_off():
    assert not sys._is_gil_enabled()


def test_threads_share_a_dataset(numbers):
    for values in at_once(lambda _: sorted(int(sample["x"][0]) for sample in numbers)):
        assert values == list(range(600))


def test_loaders_with_callables_run_side_by_side_and_give_the_batches_of_one_thread(numbers):
    def epoch(workers):
        steps = {"x": [lambda x: x + dlfeed.rng().random()]}
        options = {"transforms": steps, "map": lambda sample: {"y": 2 * sample["x"]}, "num_workers": workers}
        with dlfeed.Loader(numbers, 7, shuffle=True, **options) as loader:
            return np.concatenate([batch["y"] for batch in loader]).tobytes()

    assert set(at_once(epoch)) == {epoch(0)}


def test_threads_that_share_a_samplers_batches_get_each_index_once(numbers):
    batches = dlfeed._core.BatchPass(dlfeed.DistributedSampler(100_000)._native, 3, dlfeed._core.LastBatch.keep)
    taken = at_once(lambda _: [index for batch in iter(batches.next, []) for index in batch])
    assert sorted(index for some in taken for index in some) == list(range(100_000))


def test_threads_that_fight_over_one_iteration_get_each_batch_once_or_an_error(numbers):
    batches = iter(dlfeed.Loader(numbers, fields=["_index"], num_workers=2))

    def take(_):
        indices = []
        with contextlib.suppress(StopIteration):
            while True:
                with contextlib.suppress(dlfeed.Error):
                    indices += next(batches)["_index"].tolist()
        return indices

    assert sorted(index for indices in at_once(take) for index in indices) == list(range(600))


def test_a_loader_can_be_watched_and_closed_from_other_threads_while_a_callable_runs(numbers):
    for _ in range(20):
        loader = dlfeed.Loader(numbers, sampler=iter(int, 1), map=dict, num_workers=3)
        batches = iter(loader)
        next(batches)

        def act(number, loader=loader, batches=batches):
            if number == 0:
                with pytest.raises(dlfeed.Error, match="closed"):
                    list(batches)
            assert min(loader.stats()["samples"] for _ in range(50)) >= 1
            loader.close()

        at_once(act)
