import itertools
import json
import time

import pytest
from faults import loader_of, make_source

import dlfeed
from dlfeed import transforms as T


def hold_the_gil(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def shares(stats):
    return {name: seconds / sum(stats["seconds"].values()) for name, seconds in stats["seconds"].items()}


@pytest.mark.parametrize("step", [0, 0.004])
@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("source", ["photos", "numbers"])
def test_the_stages_add_up_to_the_workers_time(request, source, workers, step):
    steps = {"image": [T.Resize((64, 64))]} if source == "photos" else None
    with dlfeed.Loader(request.getfixturevalue(source), 4, transforms=steps, num_workers=workers) as loader:
        list(loader)
        before, start = loader.stats()["seconds"], time.perf_counter()
        while time.perf_counter() - start < 0.5:
            for _ in loader:
                time.sleep(step)
        after, wall = loader.stats()["seconds"], time.perf_counter() - start
    assert list(after) == ["storage", "reading", "steps", "callables", "gil", "idle"]
    assert sum(after.values()) - sum(before.values()) == pytest.approx(workers * wall, rel=0.1)


def test_a_callables_time_is_its_own(numbers):
    with dlfeed.Loader(numbers, 2, map=lambda sample: time.sleep(0.02) or sample, num_workers=1) as loader:
        list(loader)
        stats = loader.stats()
    assert stats["seconds"]["callables"] >= 10 * 0.02
    assert shares(stats)["callables"] > 0.8
    assert (stats["bottleneck"], stats["cache"]) == ("cpu", None)


def test_a_slow_trainer_is_the_bottleneck(numbers):
    with dlfeed.Loader(numbers, 1, num_workers=1) as loader:
        for _ in loader:
            time.sleep(0.03)
        stats = loader.stats()
    assert stats["bottleneck"] == "trainer"
    assert shares(stats)["idle"] > 0.8


@pytest.mark.parametrize("io_depth", [0, None])
def test_slow_storage_is_the_bottleneck(tmp_path, faults, io_depth):
    dataset = dlfeed.open(make_source(tmp_path, "own.lmdb"))
    faults.start(tmp_path, bytes_a_second=5_000_000)
    with loader_of(dataset, io_depth=io_depth) as loader:
        list(loader)
        stats = loader.stats()
    assert stats["bottleneck"] == "storage"
    assert shares(stats)["storage"] > 0.7


def test_the_trace_has_the_workers_the_reads_and_the_waits(tmp_path, faults):
    dataset = dlfeed.open(make_source(tmp_path / "mount", "own.lmdb"))
    faults.start(tmp_path / "mount", delay_microseconds=2000)
    steps = {"image": lambda image: hold_the_gil(0.0005) or image}
    with loader_of(dataset, 2, transforms=steps, trace=tmp_path / "trace.json") as loader:
        list(loader)
        events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    threads = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    spans = {name: [e for e in events if e["ph"] == "X" and e["tid"] == tid] for tid, name in threads.items()}
    assert [event["args"]["batch"] for event in spans["trainer"]] == list(range(50))
    assert min(event["dur"] for event in spans["reader 0"]) >= 2000
    work = spans["worker 0"] + spans["worker 1"]
    assert {event["name"] for event in work} == {"storage", "reading", "steps", "callables", "gil"}
    assert sum(event["name"] == "callables" and event["dur"] >= 500 for event in work) >= 99
    for lane in spans.values():
        assert all(a["ts"] + a["dur"] <= b["ts"] + 0.01 for a, b in itertools.pairwise(lane))


def test_a_short_run_writes_its_trace_at_close_and_a_wrong_path_is_refused_at_once(numbers, tmp_path):
    with dlfeed.Loader(numbers, 5, trace=tmp_path / "trace.json") as loader:
        list(loader)
    assert [event["name"] for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"]].count(
        "wait for data"
    ) == 2
    with pytest.raises(dlfeed.IoError, match=r"missing/trace\.json"):
        dlfeed.Loader(numbers, trace=tmp_path / "missing/trace.json")
