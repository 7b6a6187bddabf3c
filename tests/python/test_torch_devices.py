"""When a loader may touch CUDA, and what `device` moves."""

import collections
import contextlib
import dataclasses
import types

import pytest
import torch
from torch.nn.utils.rnn import PackedSequence, pack_sequence

from dlfeed.torch import DataLoader

Pair = collections.namedtuple("Pair", "x name")


@dataclasses.dataclass(frozen=True)
class Frozen:
    x: torch.Tensor
    name: str = "kept"


class Pinnable:
    def __init__(self, x):
        self.x = x

    def pin_memory(self):
        return Pinnable(self.x.pin_memory())


STRUCTURES = {
    "dataclass": (Frozen, lambda batch: batch.x),
    "named tuple": (lambda x: Pair(x, "kept"), lambda batch: batch.x),
    "user dict": (lambda x: collections.UserDict(x=x), lambda batch: batch["x"]),
    "read-only mapping": (lambda x: types.MappingProxyType({"x": x}), lambda batch: batch["x"]),
    "user list": (lambda x: collections.UserList([x]), lambda batch: batch[0]),
    "pinnable": (Pinnable, lambda batch: batch.x),
    "nested": (lambda x: {"a": [Frozen(x)]}, lambda batch: batch["a"][0].x),
    "packed": (lambda x: pack_sequence([x]), lambda batch: batch.data),
}


@pytest.mark.parametrize("structure", STRUCTURES)
def test_device_moves_the_tensors_of_any_structure(numbers, structure):
    wrap, unwrap = STRUCTURES[structure]
    batch = next(iter(DataLoader(numbers, 2, collate_fn=lambda samples: wrap(torch.ones(2)), device="meta")))
    assert type(batch) is type(wrap(torch.ones(2)))
    assert unwrap(batch).device.type == "meta"
    if isinstance(batch, PackedSequence):
        assert batch.batch_sizes.tolist() == [1, 1]


@pytest.mark.parametrize("collate_fn", [None, list])
@pytest.mark.parametrize("options", [{"pin_memory": True}, {"device": "cuda:1"}])
def test_building_a_loader_does_not_touch_cuda(numbers, monkeypatch, options, collate_fn):
    touched = []
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    for name in ("is_available", "current_device", "Stream", "_lazy_init", "set_device"):
        monkeypatch.setattr(torch.cuda, name, lambda *_, name=name: touched.append(name) or True)
    assert len(DataLoader(numbers, 2, num_workers=2, collate_fn=collate_fn, **options)) == 5
    assert touched == []


def test_all_that_makes_a_context_happens_on_the_device_asked_for(numbers, monkeypatch):
    current, contexts, empty = [0], [], torch.empty

    @contextlib.contextmanager
    def on_device(device):
        current.append(device.index)
        yield
        current.pop()

    def pinning(*size, pin_memory=False, **options):
        contexts.extend(current[-1:] * pin_memory)
        return empty(*size, **options)

    class Anything:
        """Stands for a stream and for an event."""

        def __getattr__(self, name):
            return lambda *_, **__: self

    def use_gpu(*_):
        contexts.append(current[-1])
        return Anything()

    doubles = {"is_available": lambda: True, "device_count": lambda: 2, "device": on_device}
    doubles |= dict.fromkeys(["Stream", "Event", "current_stream"], use_gpu)
    doubles |= {"stream": lambda _: contextlib.nullcontext(use_gpu())}
    for name, double in doubles.items():
        monkeypatch.setattr(torch.cuda, name, double)
    monkeypatch.setattr(torch, "empty", pinning)
    monkeypatch.setattr(torch.Tensor, "to", lambda x, *_, **__: x.clone())
    monkeypatch.setattr(torch.Tensor, "record_stream", lambda *_: None)
    assert [x for [batch] in DataLoader(numbers, 2, device="cuda:1") for x in batch.tolist()] == list(range(10))
    assert set(contexts) == {1}
