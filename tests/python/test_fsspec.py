"""Stores that fsspec brings."""

import collections
import pickle
import threading
import time

import fsspec
import pytest
from faults import ARRAYS, KINDS, SAMPLES, check, loader_of, make_source
from fsspec.implementations.dirfs import DirFileSystem
from fsspec.implementations.local import LocalFileSystem
from making import run_program

import dlfeed

FEW = ARRAYS[:24]


class Slow(LocalFileSystem):
    """Its reads wait, and first raise the errors in `errors`."""

    cachable = False

    def __init__(self):
        super().__init__()
        self.errors, self.threads = [], collections.Counter()

    def cat_file(self, path, start=None, end=None):
        if self.errors:
            raise self.errors.pop()
        self.threads[threading.get_ident()] += 1
        time.sleep(0.005)
        return super().cat_file(path, start, end)


@pytest.mark.parametrize("kind", KINDS)
def test_every_format_opens_by_a_url_and_in_a_file_system(tmp_path, kind):
    make_source(tmp_path / "data", kind, FEW)
    fsspec.filesystem("memory").put(f"{tmp_path}/data/", f"/{tmp_path.name}", recursive=True)
    by_url = dlfeed.open(f"memory://{tmp_path.name}/{kind}", cache_dir=tmp_path / "cache")
    in_folder = dlfeed.open(f"data/{kind[:-1]}?", filesystem=DirFileSystem(str(tmp_path), LocalFileSystem()))
    for dataset in (by_url, in_folder):
        with loader_of(pickle.loads(pickle.dumps(dataset))) as loader:
            assert check(loader, FEW) == len(FEW)


def test_reads_are_made_ahead_on_many_threads_and_counted(tmp_path):
    store = Slow()
    dataset = dlfeed.open(make_source(tmp_path, "folder"), filesystem=store)
    with loader_of(dataset) as loader:
        assert check(loader) == SAMPLES
        assert loader.stats()["requests"]["count"] == store.threads.total() == SAMPLES
    assert len(store.threads) > 4


def test_a_transient_error_is_retried_and_a_refusal_is_not(tmp_path):
    store = Slow()
    dataset = dlfeed.open(make_source(tmp_path, "folder", FEW), filesystem=store)
    store.errors = [ConnectionResetError(), TimeoutError(), Exception("503")]
    assert (dataset[0]["image"] == FEW[0]).all()
    store.errors = [PermissionError("not you")]
    with pytest.raises(PermissionError, match=r"001\.bmp.*not you"):
        dataset[1]


def test_a_file_that_changes_is_an_error(tmp_path):
    dataset = dlfeed.open(f"file://{make_source(tmp_path, 'image.npy')}")
    make_source(tmp_path, "image.npy", ARRAYS + 1)
    with loader_of(dataset) as loader, pytest.raises(dlfeed.IoError, match="has changed"):
        check(loader)


def test_what_cannot_be_reached_says_what_is_missing(tmp_path):
    with pytest.raises(dlfeed.ArgumentError, match="fsspec cannot open nothing://"):
        dlfeed.open("nothing://a/b.tar")
    with pytest.raises(FileNotFoundError, match=r"memory://a/b\.tar"):
        dlfeed.open("memory://a/b.tar")
    assert "gs:// needs fsspec, from Python" in run_program("dl-inspect", "gs://a/b.tar", status=2).stderr
