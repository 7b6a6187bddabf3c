"""The tests that only a real GPU can fail. They need no pytest, which runs them too, in test_on_a_gpu.py.

In a rehearsal on the CPU nothing lags or is pinned, so only their values are checked.
"""

import contextlib
import dataclasses
import functools
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch

import dlfeed
from bench.gpu.setup import Setup, table
from dlfeed.torch import DataLoader

BATCHES, ROWS, ROW_LENGTH = 32, 2, 1 << 16
PATHS = ("native", "collated", "exact", "exact, in the caller")


def write_rows(path: Path) -> Path:
    """Each row is full of its index."""
    with dlfeed.Writer(path) as writer:
        for index in range(BATCHES * ROWS):
            writer.write({"x": np.full(ROW_LENGTH, index, np.float32)})
    return path


def stack_rows(samples: list[Any]) -> list[torch.Tensor]:
    return [torch.stack([x for [x] in samples])]


@dataclasses.dataclass
class Case:
    """`rows` is what `write_rows` made, and `path` one of PATHS."""

    rows: Path
    device: str
    path: str = "native"

    @property
    def has_gpu(self) -> bool:
        return self.device != "cpu"

    def loader(self, **options: Any) -> Any:
        if self.path.startswith("exact"):
            dataset = torch.utils.data.TensorDataset(
                torch.arange(float(BATCHES * ROWS))[:, None].expand(-1, ROW_LENGTH)
            )
            return DataLoader(dataset, ROWS, num_workers=2 * (self.path == "exact"), **options)
        collate_fn = stack_rows if self.path == "collated" else None
        return DataLoader(dlfeed.open(self.rows), ROWS, num_workers=2, collate_fn=collate_fn, **options)

    def hold_up(self, stream: Any = None) -> None:
        """Queues a kernel of some 10 ms."""
        if self.has_gpu:
            with torch.cuda.stream(stream):
                torch.cuda._sleep(20_000_000)


def assert_rows(batches: Iterable[torch.Tensor]) -> None:
    found = torch.cat([batch.cpu() for batch in batches])
    assert torch.equal(found, torch.arange(float(BATCHES * ROWS))[:, None].expand(-1, ROW_LENGTH)), "A row is wrong."


def a_batch_is_not_overwritten_during_its_copy(case: Case, on_side_stream: bool = False) -> None:
    """All copies queue behind long kernels, while the loop drops each batch and the workers fill more."""
    list(case.loader(pin_memory=case.has_gpu))  # With memory in its pool, PyTorch does not wait to pin more.
    copies, pending = torch.empty(BATCHES, ROWS, ROW_LENGTH, device=case.device), 0
    stream = torch.cuda.Stream() if on_side_stream and case.has_gpu else None
    for copy, [x] in zip(copies, case.loader(pin_memory=case.has_gpu), strict=True):
        assert not case.has_gpu or x.is_pinned(), "A batch is not pinned."
        case.hold_up(stream)
        with torch.cuda.stream(stream) if case.has_gpu else contextlib.nullcontext():
            copy.copy_(x, non_blocking=True)
            pending += case.has_gpu and not torch.cuda.current_stream().query()
    if case.has_gpu:
        torch.cuda.synchronize()
        assert pending > BATCHES // 2, "The copies did not lag, so this has shown nothing."
    assert_rows(copies)


def a_batch_is_not_overwritten_during_a_copy_on_a_side_stream(case: Case) -> None:
    a_batch_is_not_overwritten_during_its_copy(case, on_side_stream=True)


def a_delivered_tensor_stays_whole_while_kernels_read_it(case: Case) -> None:
    copies = torch.empty(BATCHES, ROWS, ROW_LENGTH, device=case.device)
    loader = case.loader(device=case.device)
    for number, (copy, [x]) in enumerate(zip(copies, loader, strict=True)):
        assert x.device.type == case.device, "A batch is on another device."
        # By turns the trainer's stream lags, and the loader's does.
        case.hold_up(loader._copy_stream if case.has_gpu and number // 8 % 2 else None)
        copy.copy_(x)
    assert_rows(copies)


def a_kept_batch_stays_whole_after_its_loader_has_closed(case: Case) -> None:
    with case.loader(pin_memory=case.has_gpu) as loader:
        kept = [x for [x] in loader]
    del loader
    assert_rows([x.to(case.device, non_blocking=True) for x in kept])


def the_loader_with_no_pytorch_pins_its_arrays(case: Case) -> None:
    with dlfeed.Loader(dlfeed.open(case.rows), ROWS, pin_memory=True) as loader:
        batches = [torch.from_numpy(batch["x"]) for batch in loader]
        assert loader.stats()["pinned"] == case.has_gpu, "The stats are wrong about pinning."
    assert not case.has_gpu or all(batch.is_pinned() for batch in batches), "A batch is not pinned."
    assert_rows(batches)


def a_child_can_use_the_device_after_its_parent_has_built_a_loader(case: Case) -> None:
    script = """if True:
        import os, sys, torch, dlfeed.torch
        loader = dlfeed.torch.DataLoader(dlfeed.open(sys.argv[1]), 32, device=sys.argv[2])
        if os.fork() == 0:
            print([(x.device.type, x[-1, 0].item()) for [x] in loader], flush=True)
            os._exit(0)
        os.wait()"""
    printed = subprocess.check_output([sys.executable, "-c", script, case.rows, case.device], text=True, timeout=60)
    assert printed.strip() == str([(case.device, 31.0), (case.device, 63.0)]), printed


def stats_show_the_use_and_the_memory_of_the_gpu(case: Case) -> None:
    held = torch.empty(1 << 30, dtype=torch.uint8, device="cuda")
    with case.loader(device="cuda") as loader:
        deadline = time.monotonic() + 30
        while not (gpu := loader.stats()["gpu"]) or gpu["peak_use"] < 0.5:
            assert time.monotonic() < deadline, gpu
            for _ in loader:
                case.hold_up()
            torch.cuda.synchronize()
    assert held.nbytes < gpu["peak_memory_bytes"] < torch.cuda.mem_get_info()[1], gpu
    assert 0 < gpu["mean_use"] <= gpu["peak_use"] <= 1, gpu


def all_checks(has_gpu: bool) -> dict[str, Callable[[Path], None]]:
    """By their names. Each takes what `write_rows` made."""

    def run_check(check: Callable[[Case], None], path: str, rows: Path) -> None:
        check(Case(rows, "cuda" if has_gpu else "cpu", path))

    on_each_path = [
        a_batch_is_not_overwritten_during_its_copy,
        a_batch_is_not_overwritten_during_a_copy_on_a_side_stream,
        a_delivered_tensor_stays_whole_while_kernels_read_it,
        a_kept_batch_stays_whole_after_its_loader_has_closed,
    ]
    once = [the_loader_with_no_pytorch_pins_its_arrays, a_child_can_use_the_device_after_its_parent_has_built_a_loader]
    once += [stats_show_the_use_and_the_memory_of_the_gpu] if has_gpu else []
    cases = [*((check, path) for check in on_each_path for path in PATHS), *((check, "native") for check in once)]
    return {
        f"{check.__name__.replace('_', ' ')} ({path})": functools.partial(run_check, check, path)
        for check, path in cases
    }


def run(setup: Setup) -> bool:
    rows, has_passed = write_rows(setup.folder / "rows.lmdb"), True
    print(table(["Test", "Result"], []))
    for name, check in all_checks(setup.has_gpu).items():
        try:
            check(rows)
            print(f"| {name} | passed |")
        except Exception:
            has_passed = False
            traceback.print_exc(limit=-2)
            print(f"| {name} | **failed** |")
    return has_passed
