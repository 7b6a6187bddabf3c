import errno
import os
import shutil
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from faults import ARRAYS, KINDS, SAMPLES, check, loader_of, make_source
from making import folder_of, run_python

import dlfeed

SOME_KINDS = ["own.lmdb", "gzip.h5", "folder"]
# With a delay, the reads are made ahead of the workers.
BOTH_PATHS = pytest.mark.parametrize("delay", [0, 500])


@pytest.mark.parametrize("kind", KINDS)
def test_short_and_interrupted_reads_do_no_harm(tmp_path, faults, kind):
    path = make_source(tmp_path, kind)
    faults.start(tmp_path, most_bytes=1000)
    with loader_of(dlfeed.open(path)) as loader:
        assert check(loader) == SAMPLES
    assert faults.reads > 10 * SAMPLES


@BOTH_PATHS
@pytest.mark.parametrize("code", [errno.EIO, errno.ETIMEDOUT, errno.ENOTCONN])
@pytest.mark.parametrize("kind", SOME_KINDS)
def test_a_fault_that_passes_is_not_seen(tmp_path, faults, kind, code, delay):
    path = make_source(tmp_path, kind)
    faults.start(tmp_path, failures=2, code=code, delay_microseconds=delay)
    with loader_of(dlfeed.open(path)) as loader:
        for step, batch in enumerate(loader):
            check([batch])
            faults.failures = 3 if step % 10 == 0 else faults.failures
    assert step == SAMPLES // 8 - 1


@BOTH_PATHS
def test_a_stale_handle_is_opened_again(tmp_path, faults, delay):
    dataset = dlfeed.open(make_source(tmp_path, "own.h5"))
    faults.start(tmp_path, is_stale=1, delay_microseconds=delay)
    with loader_of(dataset) as loader:
        assert check(loader) == SAMPLES
    assert faults.opens >= 1


@BOTH_PATHS
@pytest.mark.parametrize("kind", SOME_KINDS)
def test_a_fault_that_stays_names_the_file_and_the_sample_and_is_never_skipped(
    tmp_path, faults, monkeypatch, kind, delay
):
    monkeypatch.setenv("DLFEED_RETRY_SECONDS", "0.2")
    dataset = dlfeed.open(make_source(tmp_path, kind))
    faults.start(tmp_path, failures=10**9, code=errno.EIO, delay_microseconds=delay)
    with loader_of(dataset, shuffle=False, sampler=range(17, 99), on_error="skip") as loader:
        message = rf"{kind}, sample 17\b.*Cannot read .*{kind}.*Input/output error\. It was tried [3-7] time"
        with pytest.raises(dlfeed.IoError, match=message):
            next(iter(loader))
        faults.stop()
        assert check(loader) == 82


def test_a_fault_that_cannot_pass_is_not_retried(tmp_path, faults):
    dataset = dlfeed.open(make_source(tmp_path, "image.npy"))
    faults.start(tmp_path, failures=1, code=errno.EACCES)
    with pytest.raises(dlfeed.IoError, match=r"Permission denied\.$"):
        dataset[0]


def files_in(path):
    return sorted(path.iterdir()) if path.is_dir() else [path]


def write_in_place(new, old):
    with old.open("r+b") as file:
        file.write(new.read_bytes())


@pytest.mark.parametrize("cached", [False, True])
@BOTH_PATHS
@pytest.mark.parametrize("replace", [os.replace, shutil.copyfile, write_in_place])
@pytest.mark.parametrize("kind", ["own.lmdb", "foreign.lmdb", "image.npy", "folder"])
def test_a_file_that_is_replaced_gives_the_old_data_or_an_error(tmp_path, faults, kind, replace, delay, cached):
    old, new = make_source(tmp_path / "old", kind), make_source(tmp_path / "new", kind, ARRAYS + 1)
    dataset = dlfeed.open(old, **({"cache_dir": tmp_path / "cache", "cache_size": "1MB"} if cached else {}))
    faults.start(old, delay_microseconds=delay)
    errors = []
    with loader_of(dataset) as loader:
        check(loader)
        # More than can have been read ahead.
        for step in range(4 * len(loader)):
            if step % len(loader) == 0:
                batches = iter(loader)
            if step == 5:
                for files in zip(files_in(new), files_in(old), strict=True):
                    replace(*files)
            try:
                check([next(batches)])
            except dlfeed.IoError as error:
                errors.append(str(error))
    assert all(kind in error and ("has changed" in error or "has been truncated" in error) for error in errors)
    # An open file outlives its name.
    assert bool(errors) == (replace is not os.replace or kind == "folder")


def test_a_file_that_is_replaced_and_then_stale_is_an_error(tmp_path, faults):
    dataset = dlfeed.open(make_source(tmp_path / "old", "image.npy"))
    os.replace(make_source(tmp_path / "new", "image.npy", ARRAYS + 1), tmp_path / "old/image.npy")
    faults.start(tmp_path, is_stale=1)
    with pytest.raises(dlfeed.IoError, match="has changed since it was opened"):
        dataset[0]


@BOTH_PATHS
@pytest.mark.parametrize("kind", SOME_KINDS)
def test_a_hung_mount_gives_a_timeout_and_blocks_neither_ctrl_c_nor_close(tmp_path, faults, kind, delay):
    # More than can have been read ahead.
    dataset, arrays = dlfeed.concat([dlfeed.open(make_source(tmp_path, kind))] * 10), np.concatenate([ARRAYS] * 10)
    faults.start(tmp_path, delay_microseconds=delay)
    with loader_of(dataset, timeout=0.3) as loader:
        batches = iter(loader)
        check((next(batches) for _ in range(3)), arrays)
        faults.is_hung = 1
        with pytest.raises(dlfeed.TimeoutError, match=r"worker \d is reading sample \d+"):
            check(batches, arrays)
        faults.is_hung = 0
        assert check(batches, arrays) > 0

    # With no timeout, only Ctrl-C can end the wait.
    with loader_of(dataset) as loader:
        batches = iter(loader)
        check((next(batches) for _ in range(3)), arrays)
        faults.is_hung = 1
        timer = threading.Timer(0.1, os.kill, [os.getpid(), 2])
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            check(batches, arrays)
        timer.join()
    # `close` has come back, although the reads have not.
    assert faults.in_flight > 0
    faults.is_hung = 0
    while faults.in_flight:
        time.sleep(0.01)


# Root may look anywhere, so it becomes another user.
OPEN_WITHOUT_RIGHTS = """
    import os, sys, dlfeed
    if os.geteuid() == 0:
        os.seteuid(65534)
    try:
        print(len(dlfeed.open(sys.argv[1])))
    except dlfeed.IoError as error:
        print(error)
"""


@pytest.mark.parametrize(
    ("source", "message"), [("photos", "Cannot list {}/photos/bird"), ("list.csv", "Cannot look for {}/photos/bird/a")]
)
def test_what_cannot_be_asked_is_not_taken_for_absent(source, message):
    with tempfile.TemporaryDirectory() as name:
        root = Path(name).resolve()
        folder_of(root, dict.fromkeys(["photos/cat/a.pgm", "locked/bird/a.pgm"], b"P5 1 1 255 x"))
        (root / "photos/bird").symlink_to(root / "locked/bird")
        (root / "list.csv").write_text("photos/bird/a.pgm,0\nphotos/cat/a.pgm,1\n")
        for path in [root, *root.rglob("*")]:
            path.chmod(0o755)
        assert run_python(OPEN_WITHOUT_RIGHTS, root / source) == "2\n"
        (root / "locked").chmod(0)
        error = run_python(OPEN_WITHOUT_RIGHTS, root / source)
        (root / "locked").chmod(0o755)
    assert message.format(root) in error
    assert "Permission denied" in error
