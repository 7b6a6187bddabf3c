import itertools
import json

import pytest
from faults import loader_of, make_source

import dlfeed
from dlfeed import transforms as T


def test_only_python_steps_count_as_callables(photos):
    """How the time is divided is checked on a simulated clock, in `tests/loader/stats_test.cc`."""
    for python_steps in ([], [lambda image: image]):
        with dlfeed.Loader(photos, 4, transforms={"image": [T.Resize((64, 64)), *python_steps]}) as loader:
            list(loader)
            stats = loader.stats()
        assert list(stats["seconds"]) == ["storage", "reading", "steps", "callables", "gil", "idle"]
        assert (stats["seconds"]["callables"] > 0, stats["cache"]) == (bool(python_steps), None)


@pytest.mark.parametrize("io_depth", [0, None])
def test_reads_that_block_on_a_mount_count_as_storage(tmp_path, faults, io_depth):
    dataset = dlfeed.open(make_source(tmp_path, "own.lmdb"))
    faults.start(tmp_path, bytes_a_second=5_000_000)
    with loader_of(dataset, io_depth=io_depth) as loader:
        list(loader)
        assert loader.stats()["seconds"]["storage"] > 0


def test_the_trace_has_the_workers_the_reads_and_the_waits(tmp_path, faults):
    dataset = dlfeed.open(make_source(tmp_path / "mount", "own.lmdb"))
    faults.start(tmp_path / "mount", delay_microseconds=2000)
    steps = {"image": lambda image: image}
    with loader_of(dataset, 2, transforms=steps, trace=tmp_path / "trace.json") as loader:
        list(loader)
        events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    threads = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    spans = {name: [e for e in events if e["ph"] == "X" and e["tid"] == tid] for tid, name in threads.items()}
    assert [event["args"]["batch"] for event in spans["trainer"]] == list(range(50))
    assert {event["name"] for event in spans["reader 0"]} == {"read"}
    work = spans["worker 0"] + spans["worker 1"]
    assert {event["name"] for event in work} == {"storage", "reading", "steps", "callables", "gil"}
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
