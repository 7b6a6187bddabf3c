"""Checkpoints and seeds on the exact path."""

import itertools
import json
import multiprocessing
import random

import numpy as np
import pytest
import torch
from comparing import seed_all
from torch.utils import data

import dlfeed
from dlfeed.torch import DataLoader

pytestmark = pytest.mark.filterwarnings(
    "ignore:This process .* is multi-threaded", "ignore:This DataLoader will create"
)


class Drawing(data.Dataset):
    def __len__(self):
        return 22

    def __getitem__(self, index):
        return index, random.random(), np.random.rand(), torch.rand(()).item()


class ByPython(data.Sampler):
    def __len__(self):
        return 22

    def __iter__(self):
        return iter(random.sample(range(22), 22))


def rows(batches):
    return [row for batch in batches for row in zip(*(column.tolist() for column in batch), strict=True)]


def indices(batches):
    return [row[0] for row in rows(batches)]


def through_json(state):
    return json.loads(json.dumps(state))


ORDERS = {
    "shuffle": lambda: {"shuffle": True},
    "generator": lambda: {"shuffle": True, "generator": torch.Generator().manual_seed(3)},
    "weighted": lambda: {"sampler": data.WeightedRandomSampler([1] * 22, 22)},
    "by python": lambda: {"sampler": ByPython()},
    "distributed": lambda: {"sampler": data.DistributedSampler(range(22), 1, 0)},
    "ours": lambda: {"sampler": dlfeed.DistributedSampler(22)},
}
WORKERS = [{}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}]


@pytest.mark.parametrize("workers", WORKERS, ids=["0", "2", "persistent"])
@pytest.mark.parametrize("order", ORDERS)
def test_a_state_resumes_at_the_next_batch_whatever_the_new_seeds(order, workers):
    seed_all(0)
    loader = DataLoader(Drawing(), 4, **ORDERS[order](), **workers)
    list(loader)
    if order == "distributed":
        loader.sampler.set_epoch(1)
    batches = iter(loader)
    next(batches), next(batches)
    state, rest = through_json(loader.state_dict()), indices(batches)

    seed_all(1)
    resumed = DataLoader(Drawing(), 4, **ORDERS[order](), **workers)
    resumed.load_state_dict(state)
    assert (resumed.epoch, len(resumed), through_json(resumed.state_dict())) == (1, 6, state)
    assert indices(resumed) == rest
    assert len(rest) == 14
    assert len(indices(resumed)) == 22


def test_with_no_workers_a_trainer_that_restores_its_generators_gets_the_very_bytes():
    seed_all(0)
    loader = DataLoader(Drawing(), 4, shuffle=True)
    batches = iter(loader)
    next(batches)
    state, generators = loader.state_dict(), (random.getstate(), np.random.get_state(), torch.get_rng_state())
    expected = rows(batches) + rows(loader)

    resumed = DataLoader(Drawing(), 4, shuffle=True)
    resumed.load_state_dict(state)
    random.setstate(generators[0]), np.random.set_state(generators[1]), torch.set_rng_state(generators[2])
    assert rows(resumed) + rows(resumed) == expected


@pytest.mark.parametrize("order", ["shuffle", "generator", "by python", "ours"])
def test_per_sample_seeds_give_the_same_bytes_for_any_workers_and_after_any_checkpoint(order):
    def train(state=None, **workers):
        loader = DataLoader(Drawing(), 8, **ORDERS[order](), per_sample_seeds=True, **workers)
        if state:
            loader.load_state_dict(state)
        for _ in range(loader.epoch, 2):
            for batch in loader:
                yield rows([batch]), torch.rand(()).item(), through_json(loader.state_dict())

    runs = []
    for workers in WORKERS:
        seed_all(0)
        runs.append([step[:2] for step in train(**workers)])
    assert runs[0] == runs[1] == runs[2]
    assert len({number for batch, _ in runs[0] for row in batch for number in row[1:]}) == 2 * 22 * 3

    seed_all(0)
    batches, _, states = zip(*train(), strict=True)
    for done, state in enumerate(states, start=1):
        assert tuple(batch for batch, *_ in train(state, num_workers=done % 2)) == batches[done:]


def test_ranks_with_one_seed_draw_differently(monkeypatch):
    def draws(rank):
        monkeypatch.setenv("RANK", str(rank))
        return {row[1] for row in rows(DataLoader(Drawing(), 4, per_sample_seeds=True, seed=7))}

    monkeypatch.setenv("WORLD_SIZE", "2")
    assert draws(0) == draws(0)
    assert not draws(0) & draws(1)


def test_a_state_after_the_last_batch_is_an_empty_iteration_and_after_the_loop_the_next():
    loader, resumed = (DataLoader(Drawing(), 8, **ORDERS["generator"]()) for _ in range(2))
    at_last_batch = [loader.state_dict() for _ in loader][-1]
    after_loop, next_epoch = loader.state_dict(), indices(loader)
    resumed.load_state_dict(at_last_batch)
    assert (resumed.epoch, indices(resumed), indices(resumed)) == (0, [], next_epoch)
    resumed.load_state_dict(after_loop)
    assert (resumed.epoch, indices(resumed)) == (1, next_epoch)
    resumed.load_state_dict(at_last_batch)
    resumed.set_epoch(4)
    assert (len(indices(resumed)), resumed.epoch) == (22, 4)


def test_a_sampler_that_does_not_repeat_itself_gets_a_warning():
    loader, resumed = DataLoader(Drawing(), 2, sampler=[3, 1, 2, 0]), DataLoader(Drawing(), 2, sampler=[0, 1, 2, 3])
    next(iter(loader))
    resumed.load_state_dict(loader.state_dict())
    with pytest.warns(dlfeed.Warning, match="other indices than it did before the checkpoint"):
        assert indices(resumed) == [2, 3]


class SlowFirst(Drawing):
    def __init__(self):
        self.may_go_on = multiprocessing.Event()

    def __getitem__(self, index):
        assert index != 0 or self.may_go_on.wait(60)
        return super().__getitem__(index)


def test_a_batch_that_was_overtaken_comes_after_a_resume():
    dataset = SlowFirst()
    loader = DataLoader(dataset, 2, num_workers=2, in_order=False)
    batches = iter(loader)
    seen, state = indices([next(batches), next(batches)]), loader.state_dict()
    dataset.may_go_on.set()
    loader.load_state_dict(state)
    assert seen == [2, 3, 6, 7]
    assert sorted(seen + indices(loader)) == list(range(22))


class Shuffled(data.IterableDataset):
    """Uneven shares, each in an order from the global generator."""

    def share(self):
        worker = data.get_worker_info()
        return range(21) if worker is None else [range(5), range(5, 18), range(18, 21)][worker.id]

    def __iter__(self):
        yield from random.sample(self.share(), len(self.share()))


class Resumable(Shuffled):
    done = 0

    def __iter__(self):
        while self.done < len(self.share()):
            self.done += 1
            yield self.share()[self.done - 1]
        self.done = 0

    def state_dict(self):
        return {"done": self.done}

    def load_state_dict(self, state):
        self.done = state["done"]


@pytest.mark.parametrize("workers", [0, 3])
@pytest.mark.parametrize("dataset_class", [Shuffled, Resumable])
def test_an_iterable_dataset_resumes_by_replay_or_by_its_own_state(dataset_class, workers):
    loader = DataLoader(dataset_class(), 2, num_workers=workers)
    batches, states = zip(*[(batch.tolist(), through_json(loader.state_dict())) for batch in loader], strict=True)
    assert sorted(itertools.chain(*batches)) == list(range(21))
    for done in (1, 5, 8, len(batches)):
        resumed = DataLoader(dataset_class(), 2, num_workers=workers)
        resumed.load_state_dict(states[done - 1])
        assert tuple(batch.tolist() for batch in resumed) == batches[done:]
        assert sum(map(len, resumed)) == 21


def test_an_iterable_dataset_with_a_state_is_not_read_again():
    class Counted(Resumable):
        def share(self):
            return range(1000, 1021)

        def load_state_dict(self, state):
            loaded.append(state)
            super().load_state_dict(state)

    loaded, loader, resumed = [], DataLoader(Counted(), 2), DataLoader(Counted(), 2)
    list(itertools.islice(loader, 3))
    resumed.load_state_dict(loader.state_dict())
    assert (next(iter(resumed)).tolist(), loaded) == ([1006, 1007], [{"done": 6}])


def test_a_state_for_another_loader_is_refused(numbers):
    loader, stream = DataLoader(Drawing(), 4), DataLoader(Shuffled(), 2)
    next(iter(loader)), next(iter(stream))
    state = loader.state_dict()
    refusals = [
        (DataLoader(Drawing(), 5), state, "batch_size is 5 where it was 4"),
        (DataLoader(range(9), 4), state, "samples is 9 where it was 22"),
        (DataLoader(Shuffled(), 2, num_workers=3), stream.state_dict(), "num_workers is 3 where it was 0"),
        (loader, state | {"world_size": 2}, "world_size is 1 where it was 2"),
        (loader, state | {"version": 2}, "Upgrade dlfeed"),
        (loader, state | {"batches": -1}, "not the state"),
        (loader, {"path": "exact"}, "not the state"),
        (loader, DataLoader(numbers).state_dict(), "from the native path"),
        (DataLoader(numbers), state, "from the exact path"),
    ]
    for target, given, message in refusals:
        with pytest.raises(dlfeed.ArgumentError, match=message):
            target.load_state_dict(given)
    assert loader.state_dict() == state


@pytest.mark.parametrize("workers", [0, 2])
def test_a_hugging_face_stream_resumes_by_its_own_state(workers):
    import datasets

    def make():
        stream = datasets.Dataset.from_dict({"x": range(22)}).to_iterable_dataset(num_shards=4)
        return DataLoader(stream, 3, num_workers=workers)

    loader, resumed = make(), make()
    batches = iter(loader)
    seen = [next(batches)["x"] for _ in range(3)]
    resumed.load_state_dict(loader.state_dict())
    assert sorted(torch.cat(seen + [batch["x"] for batch in resumed]).tolist()) == list(range(22))
