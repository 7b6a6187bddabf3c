"""A remote store that fails, throttles, hangs or changes."""

import collections
import email.utils
import itertools
import os
import random
import signal
import subprocess
import threading
import time

import numpy as np
import pytest
from faults import ARRAYS, SAMPLES, check, loader_of, make_source
from making import contents, python_command, run_python
from servers import Handler, free_port

import dlfeed
from dlfeed import transforms as T

pytestmark = pytest.mark.usefixtures("without_botocore")

FAULTS = {
    "500": lambda handler: handler.refuse(500, "InternalError"),
    "503": lambda handler: handler.refuse(503, "SlowDown"),
    "429": lambda handler: handler.answer(429),
    "reset": Handler.reset,
    "cut body": lambda handler: handler.serve(cuts_body=True),
    "straggler": lambda handler: (handler.server.stopping.wait(0.3), handler.serve()),
}


def hang(handler):
    handler.server.stopping.wait()


@pytest.mark.parametrize("kind", ["own.lmdb", "gzip.h5", "folder", "a.tar"])
def test_with_5_percent_of_requests_failing_in_each_way_three_epochs_give_the_local_bytes(server, kind):
    def fail_at_times(handler):
        name = draws.choices([*FAULTS, None], [5] * len(FAULTS) + [100 - 5 * len(FAULTS)])[0]
        injected[name] += 1
        FAULTS.get(name, Handler.serve)(handler)

    path, draws, injected = make_source(server.bucket, kind), random.Random(0), collections.Counter()
    server.instead = fail_at_times
    options = {"transforms": {"image": [T.RandomResizedCrop(16)]}}
    with (
        loader_of(dlfeed.open(f"s3://bucket/{kind}"), **options) as remote,
        loader_of(dlfeed.open(path), **options) as local,
    ):
        for _ in range(3):
            assert contents(remote) == contents(local)
        requests = remote.stats()["requests"]
    assert min(injected[name] for name in FAULTS) > 10
    assert requests["retries"] > requests["throttled"] > 20


def test_retries_pause_and_end_with_an_error_that_names_the_sample(server, monkeypatch):
    make_source(server.bucket, "image.npy")
    dataset = dlfeed.open("s3://bucket/image.npy")
    monkeypatch.setenv("DLFEED_RETRY_SECONDS", "0.3")
    server.instead = FAULTS["500"]
    before = len(server.requests)
    with pytest.raises(
        dlfeed.IoError, match=r"sample 150.*s3://bucket/image.npy: the server answered 500.*tried \d+ time"
    ):
        list(loader_of(dataset.subset([150]), num_workers=0, on_error="skip"))
    # The shortest pauses would fill that time with 10.
    assert 2 <= len(server.requests) - before <= 12


def test_a_server_that_throttles_is_sent_fewer_requests(server):
    def serve_eight_at_a_time(handler):
        is_served = room.acquire(blocking=False)
        answers.append(is_served)
        if not is_served:
            return FAULTS["503"](handler)
        time.sleep(0.005)
        room.release()
        handler.serve()

    np.save(server.bucket / "image.npy", np.tile(ARRAYS, (5, 1, 1, 1)))
    room, answers = threading.Semaphore(8), []
    dataset = dlfeed.open("s3://bucket/image.npy")
    server.instead = serve_eight_at_a_time
    with loader_of(dataset) as loader:
        assert check(loader, np.tile(ARRAYS, (5, 1, 1, 1))) == 5 * SAMPLES
    assert 0 < answers.count(False) < 0.3 * len(answers)


def test_a_straggler_is_sent_again_and_its_first_answer_is_not_waited_for(server):
    make_source(server.bucket, "image.npy")
    dataset, numbers = dlfeed.open("s3://bucket/image.npy"), itertools.count()
    server.instead = lambda handler: hang(handler) if next(numbers) in (60, 120) else handler.serve()
    with loader_of(dataset, 1) as loader:
        assert check(loader) == SAMPLES
        assert loader.stats()["requests"]["hedges"] >= 2
        assert loader.stats()["requests"]["retries"] == 0


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("kind", ["image.npy", "folder"])
def test_an_object_that_changes_is_an_error_and_gives_no_new_bytes(server, kind, workers):
    make_source(server.bucket, kind)
    dataset = dlfeed.open(f"s3://bucket/{kind}")
    make_source(server.bucket, kind, ARRAYS + 1)
    with loader_of(dataset, num_workers=workers) as loader, pytest.raises(dlfeed.IoError, match="has changed"):
        check(loader)


REFUSALS = {
    "there is no such object": lambda handler: handler.refuse(404, "NoSuchKey"),
    r"denies access \(403 AccessDenied\)": lambda handler: handler.refuse(403, "AccessDenied"),
    "in the region 'ap-south-1', and not in 'us-west-1'": lambda handler: handler.refuse(
        301, "PermanentRedirect", {"x-amz-bucket-region": "ap-south-1"}
    ),
    r"clock is 3[56]\d\d s off": lambda handler: handler.refuse(
        403, "RequestTimeTooSkewed", {"Date": email.utils.formatdate(time.time() + 3600, usegmt=True)}
    ),
    "ignores the Range header": lambda handler: handler.serve(ignores_range=True),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_what_no_retry_can_mend_has_its_own_message_at_once(server, message):
    def open_it():
        return dlfeed.open("s3://bucket/image.npy", storage_options={"region": "us-west-1"})

    make_source(server.bucket, "image.npy")
    dataset = open_it()
    server.instead = REFUSALS[message]
    for action in (open_it, lambda: dataset[150]):
        before = len(server.requests)
        with pytest.raises(dlfeed.IoError, match=message) as raised:
            action()
        assert "s3://bucket/image.npy" in str(raised.value)
        assert "tried" not in str(raised.value)
        assert len(server.requests) - before <= 10


def test_a_server_that_sends_other_bytes_than_were_asked_for_is_an_error(server):
    def shifted(handler):
        first, last = map(int, handler.headers["Range"].removeprefix("bytes=").split("-"))
        handler.headers.replace_header("Range", f"bytes={first - 1}-{last - 1}")
        handler.serve()

    make_source(server.bucket, "image.npy")
    dataset = dlfeed.open("s3://bucket/image.npy")
    server.instead = shifted
    with pytest.raises(dlfeed.IoError, match="and was asked for"):
        dataset[150]


def test_a_host_that_has_never_answered_is_not_waited_for():
    with pytest.raises(dlfeed.IoError, match=r"connect to server at 127\.0\.0\.1") as raised:
        dlfeed.open(f"http://127.0.0.1:{free_port()}/a.tar")
    assert "tried" not in str(raised.value)


def test_while_the_server_hangs_timeout_fires_and_the_epoch_goes_on_after_that(server):
    make_source(server.bucket, "image.npy")
    dataset, back = dlfeed.open("s3://bucket/image.npy"), threading.Event()
    server.instead = lambda handler: (back.wait(), handler.serve())
    with loader_of(dataset, timeout=0.2) as loader:
        batches = iter(loader)
        with pytest.raises(dlfeed.TimeoutError, match="waiting for the storage"):
            next(batches)
        back.set()
        count = 0
        while count < SAMPLES:
            try:
                count += check([next(batches)])
            except dlfeed.TimeoutError:
                continue


@pytest.mark.parametrize("moment", ["opening", "loading"])
def test_while_the_server_hangs_ctrl_c_close_and_exit_work(server, moment):
    code = """
        import sys, dlfeed
        try:
            with dlfeed.Loader(dlfeed.open("s3://bucket/image.npy"), 8, shuffle=True) as loader:
                print(flush=True)
                sys.stdin.readline()
                list(loader)
        except KeyboardInterrupt:
            print("interrupted")
    """
    make_source(server.bucket, "image.npy")
    hanging = threading.Event()
    server.instead = None if moment == "loading" else lambda handler: (hanging.set(), hang(handler))
    with subprocess.Popen(python_command(code), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        if moment == "loading":
            child.stdout.readline()
            server.instead = lambda handler: (hanging.set(), hang(handler))
            print(file=child.stdin, flush=True)
        hanging.wait()
        child.send_signal(signal.SIGINT)
        assert (child.communicate(timeout=15)[0], child.returncode) == ("interrupted\n", 0)


@pytest.mark.parametrize(
    "opening", ["'s3://bucket/own.lmdb'", "'s3://bucket/folder'", "URL, filesystem=HTTPFileSystem()"]
)
def test_a_dataset_works_in_forked_children_while_the_parent_loads(server, opening):
    make_source(server.bucket, "own.lmdb")
    make_source(server.bucket, "folder")
    code = f"""
        import os, warnings, dlfeed, faults
        from fsspec.implementations.http import HTTPFileSystem
        warnings.simplefilter("ignore", DeprecationWarning)
        URL = "{server.url}/bucket/own.lmdb/data.mdb"
        dataset = dlfeed.open({opening})
        with faults.loader_of(dataset) as loader:
            for number, batch in enumerate(loader):
                faults.check([batch])
                if number in (0, 1) and os.fork() == 0:
                    with faults.loader_of(dataset.subset(range(16))) as own:
                        os._exit(faults.check(own))
        print([os.waitstatus_to_exitcode(os.wait()[1]) for _ in range(2)])
    """
    assert run_python(code, cwd=os.path.dirname(__file__)) == "[16, 16]\n"
