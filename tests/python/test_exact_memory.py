"""The exact path's shared memory: reused, never overwritten while it can be seen, pinned once, and never left
behind."""

import ctypes
import gc
import signal
import subprocess
import time
from pathlib import Path
from unittest import mock

import pytest
import torch
from making import python_command
from torch.utils import data

from dlfeed.torch import DataLoader

pytestmark = pytest.mark.filterwarnings(
    "ignore:This process .* is multi-threaded", "ignore:This DataLoader will create"
)

ROW = 1 << 16
BATCH_BYTES = 4 * ROW * 4


class Rows(data.Dataset):
    length = ROW

    def __len__(self):
        return 400

    def __getitem__(self, index):
        return torch.full((self.length,), float(index)), index


@pytest.fixture(autouse=True)
def _no_memory_of_earlier_tests():
    gc.collect()


def batch_bytes(loader):
    return loader.stats()["memory"]["batch_bytes"]


@pytest.mark.parametrize("persistent", [False, True])
def test_memory_is_reused_across_epochs_and_kept_labels_hold_no_images(persistent):
    with DataLoader(Rows(), 4, num_workers=2, persistent_workers=persistent) as loader:
        next(iter(loader))
        labels = [label for _ in range(2) for _, label in loader]
        assert torch.cat(labels).tolist() == 2 * list(range(400))
        assert 2 * BATCH_BYTES <= batch_bytes(loader) <= 8 * BATCH_BYTES


@pytest.mark.parametrize(
    "view_of", [lambda x: x[1:, 5:], torch.Tensor.numpy, torch.Tensor.untyped_storage, torch.Tensor.detach]
)
def test_a_batch_is_not_overwritten_while_anything_can_see_it(view_of):
    loader = DataLoader(Rows(), 4, num_workers=2)
    kept = {int(label[-1]): view_of(rows) for rows, label in loader if label[0] % 40 == 0}
    list(map(len, loader))
    del loader
    for last, view in kept.items():
        values = torch.empty(0).set_(view) if isinstance(view, torch.UntypedStorage) else torch.as_tensor(view)
        assert values.flatten()[-1] == last


class Keeping(Rows):
    def __init__(self):
        self.kept = []

    def collate(self, samples):
        self.kept.append(data.default_collate(samples)[0])
        return self.kept[-1], [float(batch[0, 0]) for batch in self.kept]


def test_a_batch_that_a_worker_keeps_is_not_changed_by_the_trainer_or_by_later_batches():
    dataset = Keeping()
    for number, (rows, firsts) in enumerate(
        DataLoader(dataset, 4, sampler=range(48), num_workers=1, collate_fn=dataset.collate)
    ):
        assert (rows[0, 0], firsts) == (4 * number, list(range(0, 4 * number + 1, 4)))
        rows.zero_()


def test_memory_of_a_size_that_is_no_longer_needed_goes_back():
    loader = DataLoader(Rows(), 4, num_workers=1)
    everything = list(loader)
    assert batch_bytes(loader) >= 100 * BATCH_BYTES
    del everything
    loader.dataset.length = ROW // 4
    assert all(rows[-1, -1] == label[-1] for rows, label in loader)
    assert batch_bytes(loader) <= 2 * BATCH_BYTES


def test_each_slot_is_pinned_once_and_reused_only_after_queued_copies_have_ended(monkeypatch):
    pinned, registered, copying = {}, [], {}

    def register(address, size, _flags):
        pinned[address] = size
        registered.append(address)
        return 0

    def synchronize(_device):
        assert all(torch.equal(view(), expected) for view, expected in copying.values())
        copying.clear()

    def pin_memory(tensor):
        return tensor if tensor.data_ptr() in pinned else tensor.clone()

    runtime = mock.Mock(cudaHostRegister=register, cudaHostUnregister=pinned.pop)
    for name, double in {
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "cudart": lambda: runtime,
        "synchronize": synchronize,
    }.items():
        monkeypatch.setattr(torch.cuda, name, double)
    monkeypatch.setattr(torch._C, "_cuda_hasPrimaryContext", lambda device: True, raising=False)
    monkeypatch.setattr(torch.Tensor, "pin_memory", pin_memory)

    loader = DataLoader(Rows(), 4, num_workers=2, pin_memory=True)
    for _ in range(2):
        for rows, _label in loader:
            address = rows.data_ptr()
            assert address in pinned
            assert address not in copying
            # A queued copy knows only the address.
            copying[address] = (
                lambda at=address: torch.frombuffer((ctypes.c_float * ROW).from_address(at), dtype=torch.float32),
                rows[0].clone(),
            )
    assert loader.stats()["pinned"]
    assert len(registered) <= 16
    del rows
    copying.clear()
    loader.close()
    gc.collect()
    assert pinned == {}


ENDING = """
import os, signal, sys, torch, warnings
from torchvision.datasets import ImageFolder
from dlfeed.torch import DataLoader

warnings.simplefilter("ignore")

def with_pid(image):
    return torch.zeros(1 << 18), os.getpid()

way, path, folder = sys.argv[1:]
dataset = ImageFolder(folder, with_pid)
loader = DataLoader(dataset, 2, sampler=list(range(24)) * 999, num_workers=2, native=path == "native")
workers = set()
for (_, pids), _ in loader:
    workers |= set(pids.tolist())
    if len(workers) == 2 and way != "going on":
        maps = "".join(open(f"/proc/{pid}/maps").read() for pid in [os.getpid(), *workers])
        print(*workers, sum("/dev/shm" in line and "/sem." not in line for line in maps.splitlines()), flush=True)
        if way == "worker killed":
            os.kill(workers.pop(), signal.SIGKILL)
        elif way == "ctrl-c":
            os.killpg(0, signal.SIGINT)
        else:
            os.kill(os.getpid(), signal.SIGKILL)
        way = "going on"
"""


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.mark.parametrize("path", ["exact", "native"])
@pytest.mark.parametrize(
    ("way", "status", "words"),
    [
        ("worker killed", 1, "killed by"),
        ("ctrl-c", -signal.SIGINT, "KeyboardInterrupt"),
        ("trainer killed", -signal.SIGKILL, ""),
    ],
)
def test_each_ending_is_clear_leaves_no_process_and_needs_no_dev_shm(photo_folder, path, way, status, words):
    command = python_command(ENDING, way, path, photo_folder)
    result = subprocess.run(command, capture_output=True, text=True, timeout=200, start_new_session=True)
    *workers, files_in_dev_shm = map(int, result.stdout.split())
    assert (result.returncode, files_in_dev_shm) == (status, 0), result.stderr
    assert words in result.stderr or "exited unexpectedly" in result.stderr
    # They have closed their output, and may still be on their way out.
    for _ in range(3000):
        if all(map(has_ended, workers)):
            return
        time.sleep(0.01)
    pytest.fail("A worker is still running.")
