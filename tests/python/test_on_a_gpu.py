"""What only a real GPU can show. These are the only Python tests that may skip in CI."""

import subprocess
import sys
import time

import lightning
import pytest
import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from making import write
from test_frameworks_alone import Recorder
from test_torch_memory import ROW, assert_rows, rows  # noqa: F401

import dlfeed
from dlfeed.torch import DataLoader

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU")


@pytest.fixture(params=["native", "collated", "exact", "exact, in the caller"])
def make_loader(request):
    """Loaders of 32 batches of two rows, each of which is full of its index."""

    def make(**options):
        if request.param.startswith("exact"):
            dataset = torch.utils.data.TensorDataset(torch.arange(64.0)[:, None].expand(64, ROW))
            return DataLoader(dataset, 2, num_workers=2 * (request.param == "exact"), **options)
        collate_fn = (lambda samples: [torch.stack([x for [x] in samples])]) if request.param == "collated" else None
        return DataLoader(request.getfixturevalue("rows"), 2, collate_fn=collate_fn, **options)

    return make


def hold_up_the_stream():
    torch.cuda._sleep(20_000_000)


@pytest.mark.parametrize("on_side_stream", [False, True])
def test_a_batch_is_not_overwritten_during_a_non_blocking_copy(make_loader, on_side_stream):
    """All copies queue behind a long kernel, while the loop drops each batch and the workers fill more."""
    list(make_loader(pin_memory=True))  # With memory in its pool, PyTorch does not wait to pin more.
    copies, stream = torch.empty(32, 2, ROW, device="cuda"), torch.cuda.Stream() if on_side_stream else None
    pending = 0
    for copy, [x] in zip(copies, make_loader(pin_memory=True), strict=True):
        assert x.is_pinned()
        with torch.cuda.stream(stream):
            hold_up_the_stream()
            copy.copy_(x, non_blocking=True)
            pending += not torch.cuda.current_stream().query()
    torch.cuda.synchronize()
    assert pending > 16
    assert_rows(copies)


def test_a_delivered_tensor_is_whole_and_stays_so_while_kernels_read_it(make_loader):
    copies = torch.empty(32, 2, ROW, device="cuda")
    loader = make_loader(device="cuda")
    for number, (copy, [x]) in enumerate(zip(copies, loader, strict=True)):
        assert x.is_cuda
        # By turns the trainer's stream lags, and the side stream does.
        with torch.cuda.stream(loader._copy_stream if number // 8 % 2 else None):
            hold_up_the_stream()
        copy.copy_(x)
    assert_rows(copies)


def test_a_kept_batch_stays_whole_after_its_loader_has_closed(make_loader):
    with make_loader(pin_memory=True) as loader:
        kept = [x for [x] in loader]
    del loader
    assert_rows([x.cuda(non_blocking=True) for x in kept])


def test_the_loader_with_no_pytorch_pins_its_arrays(rows):  # noqa: F811
    with dlfeed.Loader(rows, 2, pin_memory=True) as loader:
        assert all(torch.from_dlpack(batch["x"]).is_pinned() for batch in loader)


def test_stats_show_the_use_and_the_memory_of_the_gpu(rows):  # noqa: F811
    held = torch.empty(1 << 30, dtype=torch.uint8, device="cuda")
    with DataLoader(rows, 2, num_workers=2, device="cuda") as loader:
        deadline = time.monotonic() + 60
        while not (gpu := loader.stats()["gpu"]) or gpu["peak_use"] < 0.5:
            assert time.monotonic() < deadline, gpu
            for _ in loader:
                hold_up_the_stream()
            torch.cuda.synchronize()
    assert held.nbytes < gpu["peak_memory_bytes"] < torch.cuda.mem_get_info()[1]
    assert 0 < gpu["mean_use"] <= gpu["peak_use"] <= 1


def test_a_child_can_use_cuda_after_its_parent_has_built_a_loader(tmp_path):
    write(tmp_path / "numbers.lmdb", [{"x": index} for index in range(10)])
    script = """if True:
        import os, sys, torch, dlfeed.torch
        loader = dlfeed.torch.DataLoader(dlfeed.open(sys.argv[1]), 5, device="cuda")
        if os.fork() == 0:
            print([x.tolist() for [x] in loader if x.is_cuda], flush=True)
            os._exit(0)
        os.wait()"""
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "numbers.lmdb"], text=True, timeout=120)
    assert printed == "[[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]\n"


@pytest.mark.filterwarnings("ignore", "error::dlfeed.Warning")
@pytest.mark.parametrize("native", [True, False])
def test_lightning_trains_on_it(numbers, native):
    quiet = dict.fromkeys(["logger", "enable_progress_bar", "enable_model_summary", "enable_checkpointing"], False)
    module, loader = Recorder(), DataLoader(numbers if native else range(10), 5, num_workers=2, pin_memory=True)
    lightning.Trainer(accelerator="gpu", devices=1, max_epochs=2, **quiet).fit(module, loader)
    assert torch.tensor(module.seen).flatten().tolist() == 2 * list(range(10))


def test_accelerate_delivers_to_it(make_loader):
    AcceleratorState._reset_state(reset_partial_state=True)
    batches = [x for [x] in Accelerator().prepare(make_loader(pin_memory=True))]
    AcceleratorState._reset_state(reset_partial_state=True)
    assert [x.is_cuda for x in batches] == [True] * 32
    assert_rows(batches)
