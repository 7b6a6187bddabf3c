"""Inputs that the tests build, and ways to run the product on them."""

import contextlib
import io
import os
import pty
import subprocess
import sys
import tarfile
import tempfile
import termios
import textwrap
import zipfile
from pathlib import Path

import lmdb
import numpy as np
from PIL import Image

import dlfeed

DL_CONVERT = Path(sys.executable).parent / "dl-convert"
ZIP_METHODS = {"zip": zipfile.ZIP_STORED, "deflate.zip": zipfile.ZIP_DEFLATED, "bz2.zip": zipfile.ZIP_BZIP2}


def photo(width, height, seed=0):
    """Smooth colours with noise on them, so that a shift by one pixel shows."""
    rng = np.random.default_rng(seed)
    smooth = Image.fromarray(rng.integers(0, 256, (5, 5, 3), np.uint8)).resize((width, height), Image.BICUBIC)
    return Image.fromarray((np.asarray(smooth) + rng.normal(0, 25, (height, width, 3))).clip(0, 255).astype(np.uint8))


def encode(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def red(level):
    """A small PNG that is known by its level of red."""
    return encode(Image.new("RGB", (4, 4), (level, 0, 0)), "PNG")


def reds(dataset, field="image"):
    return [int(sample[field][0, 0, 0]) for sample in dataset]


def pillow(data, mode="RGB"):
    with Image.open(io.BytesIO(data)) as image:
        return np.asarray(image.convert(mode) if mode else image)


def write(path, samples, **options):
    with dlfeed.Writer(path, **options) as writer:
        for sample in samples:
            writer.write(sample)
    return dlfeed.open(path)


def folder_of(root, files):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    return root


def tar_bytes(files, mode="w"):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=mode) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def archive_of(folder, ending, files, stem="data"):
    path = folder / f"{stem}.{ending}"
    if ending in ZIP_METHODS:
        with zipfile.ZipFile(path, "w", ZIP_METHODS[ending]) as archive:
            for name, data in files.items():
                archive.writestr(name, data)
    else:
        path.write_bytes(tar_bytes(files, "w" + ending.removeprefix("tar").replace(".", ":")))
    return path


def lmdb_of(path, entries, **options):
    with lmdb.open(str(path), **({"lock": False} | options)) as env, env.begin(write=True) as txn:
        for key, value in entries.items():
            txn.put(key.encode(), value)
    return path


def through(dataset, *steps, field="image", **options):
    """Each sample's `field` after the steps."""
    with dlfeed.Loader(dataset, transforms={field: steps}, num_workers=0, **options) as loader:
        return [batch[field][0] for batch in loader]


def decode(data, *steps, limits=None):
    """An image file's bytes after the steps. It is always named .jpg, since the content is what counts."""
    with tempfile.TemporaryDirectory() as folder:
        return through(dlfeed.open(folder_of(Path(folder), {"a.jpg": data}), limits=limits), *steps)[0]


def values(batches, field="x"):
    return [value for batch in batches for value in batch[field].tolist()]


def contents(batches):
    """Something that is equal only for batches that are the same byte for byte."""

    def plain(value):
        if isinstance(value, list):
            return [*map(plain, value)]
        return value if isinstance(value, str | bytes) else (value.dtype, value.shape, value.tobytes())

    return [[(name, plain(value)) for name, value in batch.items()] for batch in batches]


def run_program(name, *arguments, status=0, **options):
    command = [DL_CONVERT.with_name(name), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert result.returncode == status, result.stderr
    return result


def in_terminal(name, *arguments, columns=80):
    """What a program writes to a terminal of that width."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    written = b""
    with subprocess.Popen([DL_CONVERT.with_name(name), *map(str, arguments)], stdout=theirs, stderr=theirs):
        os.close(theirs)
        with contextlib.suppress(OSError):  # The program has ended.
            while piece := os.read(ours, 4096):
                written += piece
    os.close(ours)
    return written.decode()


def convert(*arguments, **options):
    return run_program("dl-convert", *arguments, **options)


def python_command(code, *arguments):
    return [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]


def run_python(code, *arguments, **options):
    """Runs `code` in a new interpreter, which must end well and in silence, and returns what it printed."""
    result = subprocess.run(python_command(code, *arguments), capture_output=True, text=True, timeout=300, **options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def without_privileges(statement, cwd):
    """The type and text of the error or warning that the statement gives where permissions count, also for root."""
    code = f"""
        import ctypes, warnings
        import dlfeed
        version_3, no_capabilities = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(version_3, no_capabilities) == 0
        warnings.simplefilter("error")
        try:
            {statement}
        except (dlfeed.Error, dlfeed.Warning) as error:
            print(type(error).__name__, error)
    """
    return run_python(code, cwd=cwd)


def bytes_read_so_far():
    """All that this process has read, from any file."""
    return int(Path("/proc/self/io").read_text().split()[1])


def torchrun(ranks, folder, *script):
    """Starts a job in `folder`. The ranks meet through files, because PyTorch's TCP store would listen everywhere."""
    meeting = folder / f"meeting-of-{ranks}"
    command = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}", "--local-addr=127.0.0.1"]
    command += ["--rdzv-backend=c10d", "--rdzv-conf=store_type=file", f"--rdzv-endpoint={meeting}.agent", *script]
    environment = {"INIT_METHOD": f"file://{meeting}", "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1"}
    environment |= {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | environment, cwd=folder)


def thread_names():
    names = []
    for task in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):  # The thread has just ended.
            names.append((task / "comm").read_text().strip())
    return names
