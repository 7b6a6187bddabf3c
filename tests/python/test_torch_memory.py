"""A tensor is never written again while anything can see it, and `device` delivers there."""

import time

import numpy as np
import pytest
import torch
from making import write

import dlfeed
from dlfeed.torch import DataLoader

ROW = 1 << 16


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    """Each of 64 rows is full of its index."""
    path = tmp_path_factory.mktemp("rows") / "rows.lmdb"
    return write(path, ({"x": np.full(ROW, i, np.float32)} for i in range(64)))


def assert_rows(tensors, batch_size=2):
    for number, tensor in enumerate(tensors):
        expected = torch.arange(number * batch_size, (number + 1) * batch_size, dtype=torch.float32)
        assert torch.equal(
            tensor.cpu().reshape(batch_size, -1), expected[:, None].expand(-1, tensor.numel() // batch_size)
        )


HOLDERS = {
    "tensor": (lambda x: x, lambda x: x),
    "view": (lambda x: x[:, 5:9], lambda x: x),
    "detached": (lambda x: x.detach(), lambda x: x),
    "numpy": (lambda x: x.numpy()[:, ::2], torch.from_numpy),
    "dlpack": (lambda x: x.__dlpack__(), torch.from_dlpack),
    "storage": (lambda x: x.untyped_storage(), lambda storage: torch.empty(0).set_(storage)),
    "autograd": (lambda x: x * torch.ones((), requires_grad=True), lambda product: product.grad_fn._saved_self),
    "shared": (lambda x: x.share_memory_(), lambda x: x),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_memory_is_not_reused_while_anything_can_see_it(rows, holder):
    hold, look = HOLDERS[holder]
    with DataLoader(rows, 2, num_workers=2) as loader:
        held = [hold(x) for [x] in loader]
        assert sum(1 for _ in loader) == 32
    assert_rows(map(look, held))


def test_batches_are_torchs_own_and_their_memory_is_reused_and_freed(rows):
    loader, addresses = DataLoader(rows, 2, num_workers=2), set()
    for [x] in loader:
        assert x.untyped_storage().resizable()
        assert x._base is None
        addresses.add(x.data_ptr())
    assert len(addresses) <= 6
    kept = list(loader)
    assert loader.stats()["memory_bytes"] >= 64 * ROW * 4
    del kept
    for _ in loader:
        pass
    assert loader.stats()["memory_bytes"] <= 10 * 2 * ROW * 4


def test_a_storage_that_another_process_may_see_is_never_reused(rows):
    for [x] in DataLoader(rows, 2, num_workers=2):
        assert not x.is_shared()
        x.share_memory_()


def test_memory_from_inference_mode_can_be_trained_on(rows):
    loader = DataLoader(rows, 2, num_workers=2)
    with torch.inference_mode():
        assert_rows(x for [x] in loader)
    assert not any(x.is_inference() for [x] in loader)


@pytest.mark.parametrize("collate_fn", [None, lambda samples: {"rows": torch.stack([x for [x] in samples]), "n": 2}])
def test_device_delivers_each_batch_once_also_when_it_copies_ahead(rows, collate_fn):
    def slowly(loader):
        for batch in loader:
            time.sleep(0.002)
            yield batch["rows"] if collate_fn else batch[0]

    assert_rows(batches := list(slowly(DataLoader(rows, 2, collate_fn=collate_fn, device="cpu"))))
    assert len(batches) == 32
    assert {x.device.type for x in slowly(DataLoader(rows, 2, collate_fn=collate_fn, device="meta"))} == {"meta"}


def test_the_next_batch_is_copied_before_it_is_asked_for_and_a_fault_waits_for_its_turn(rows, monkeypatch):
    copied, to = [], torch.Tensor.to
    monkeypatch.setattr(
        torch.Tensor, "to", lambda x, *args, **options: copied.append(int(x[0, 0])) or to(x, *args, **options)
    )
    batches = iter(DataLoader(rows, 1, device="cpu", map=lambda sample: sample if sample["x"][0] != 3 else 1 / 0))
    for _ in range(2):
        next(batches)
        time.sleep(0.3)
    assert copied == [0, 1, 2]
    assert next(batches)[0][0, 0] == 2
    with pytest.raises(ZeroDivisionError):
        next(batches)
    assert next(batches)[0][0, 0] == 4


def test_without_a_gpu_pinning_is_left_out_and_a_cuda_device_is_refused(rows, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    loader = DataLoader(rows, 2, pin_memory=True)
    assert_rows(x for [x] in loader)
    assert not loader.stats()["pinned"]
    with pytest.raises(dlfeed.ArgumentError, match="no GPU"):
        DataLoader(rows, device="cuda")


def test_pinned_memory_is_asked_of_pytorch_for_each_batch_and_let_go(rows, monkeypatch):
    asked, empty = [], torch.empty

    def recording(*size, pin_memory=False, **options):
        tensor = empty(*size, **options)
        asked.extend([torch.multiprocessing.reductions.StorageWeakRef(tensor.untyped_storage())] * pin_memory)
        return tensor

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "empty", recording)
    with DataLoader(rows, 2, num_workers=2, pin_memory=True) as loader:
        assert_rows(x for [x] in loader)
        assert loader.stats()["pinned"]
        assert len(asked) >= 32
        assert sum(not storage.expired() for storage in asked) <= 3


def test_ctrl_c_while_memory_is_asked_for_is_not_lost_and_nor_is_a_batch(rows, monkeypatch):
    interruptions, empty = [KeyboardInterrupt], torch.empty

    def interrupted(*size, **options):
        if options["dtype"] == torch.uint8 and interruptions:
            raise interruptions.pop()
        return empty(*size, **options)

    batches = iter(DataLoader(rows, 2, num_workers=2))
    got = next(batches)
    monkeypatch.setattr(torch, "empty", interrupted)
    got += next(batches)
    with pytest.raises(KeyboardInterrupt):
        next(batches)
    got += [x for [x] in batches]
    assert len(got) == 32
    assert_rows(got)
