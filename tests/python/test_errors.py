"""Errors and warnings can be told apart by a program, and printed without harm."""

import errno
import pickle
import subprocess
import warnings

import pytest
from making import folder_of, python_command, red, without_privileges, write

import dlfeed


@pytest.mark.parametrize("name", ["gone.lmdb", "gone-*.tar", "gone-{0..1}.tar"])
def test_a_missing_source_is_a_file_not_found_error(tmp_path, name):
    with pytest.raises(FileNotFoundError) as raised:
        dlfeed.open(tmp_path / name)
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert isinstance(error, dlfeed.IoError)
        assert (error.errno, "gone-" in str(error) or name in str(error)) == (errno.ENOENT, True)


def test_a_file_that_goes_missing_reaches_the_trainer_as_one(tmp_path):
    dataset = dlfeed.open(folder_of(tmp_path, {"cat/0.png": red(0)}))
    (tmp_path / "cat/0.png").unlink()
    with pytest.raises(FileNotFoundError, match=r"0\.png") as raised:
        list(dlfeed.Loader(dataset, num_workers=1))
    assert raised.value.errno == errno.ENOENT


def test_a_file_that_may_not_be_read_is_a_permission_error(tmp_path):
    (folder_of(tmp_path, {"a.npy": b""}) / "a.npy").chmod(0)
    assert without_privileges("dlfeed.open('a.npy')", cwd=tmp_path).startswith("PermissionError")


def test_a_failed_read_carries_its_errno(tmp_path, faults):
    dataset = write(tmp_path / "a.lmdb", [{"x": bytes(10000)}])
    faults.start(tmp_path, failures=1000, code=errno.EBADF)
    with pytest.raises(dlfeed.IoError) as raised:
        dataset[0]
    assert raised.value.errno == errno.EBADF
    assert not isinstance(raised.value, FileNotFoundError)


def test_warnings_can_be_filtered_by_their_category(tmp_path):
    (folder_of(tmp_path, {"cat/0.png": red(0)}) / "dog").mkdir()
    with pytest.warns(UserWarning, match="no images") as seen:
        dlfeed.open(tmp_path)
    assert [(each.category, each.filename) for each in seen] == [(dlfeed.Warning, __file__)]
    warnings.simplefilter("ignore", dlfeed.Warning)
    assert len(dlfeed.open(tmp_path)) == 1


def test_control_codes_in_names_are_written_out(tmp_path):
    (folder_of(tmp_path, {"cat/\x1b[2J.png": b"no picture"}) / "\x1b[31m").mkdir()
    with pytest.warns(dlfeed.Warning) as seen:
        dataset = dlfeed.open(tmp_path)
    with pytest.raises(dlfeed.SampleError) as raised:
        dataset[0]
    for message, shown in ((str(seen[0].message), "[31m"), (str(raised.value), "[2J")):
        assert "\x1b" not in message
        assert shown in message


@pytest.mark.parametrize(
    ("package", "version", "needed"), [("torch", "1.13.1", "2.1"), ("torchvision", "0.15.2", "0.16")]
)
def test_an_old_pytorch_is_refused_at_import(package, version, needed):
    code = f"""
        import sys, types
        sys.modules["{package}"] = types.SimpleNamespace(__version__="{version}+cu117")
        import dlfeed.torch
    """
    errors = subprocess.run(python_command(code), capture_output=True, text=True).stderr
    assert f"ImportError: dlfeed.torch needs {package} {needed} or later, and this is {version}" in errors
