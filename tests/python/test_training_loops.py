"""Epochs, ranks and checkpoints, as a training loop meets them."""

import json
import os
import shutil

import pytest
import torch
from making import contents, convert, encode, folder_of, photo, values, write
from test_samplers import SplitMix

import dlfeed
from dlfeed import transforms as T

DRAW = {"x": [lambda x: [x, dlfeed.rng().integers(2**40)]]}


def on_rank(dataset, rank, ranks, batch_size=2, tail="pad", shuffle=True, **options):
    sampler = dlfeed.DistributedSampler(dataset, rank=rank, world_size=ranks, tail=tail, shuffle=shuffle)
    return dlfeed.Loader(dataset, batch_size, sampler=sampler, **options)


def launch(monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))


def test_without_set_epoch_each_epoch_deals_anew(numbers):
    loaders = [on_rank(numbers, rank, 2) for rank in range(2)]
    epochs = [[values(loader) for loader in loaders] for _ in range(4)]
    assert all(sorted(first + second) == list(range(10)) for first, second in epochs)
    assert len({frozenset(first) for first, _ in epochs}) > 1


def test_a_look_at_a_batch_on_rank_0_alone_makes_no_overlap(numbers):
    loaders = [on_rank(numbers, rank, 2) for rank in range(2)]
    next(iter(loaders[0]))
    for _ in range(3):
        assert sorted(values(loaders[0]) + values(loaders[1])) == list(range(10))


def test_3_samples_on_7_ranks_take_one_step_each(numbers):
    few = numbers.subset([0, 1, 2])
    batches = [list(on_rank(few, rank, 7, shuffle=False, fields=["x", "_valid"])) for rank in range(7)]
    assert [values(of_rank) for of_rank in batches] == [[0], [1], [2], [0], [1], [2], [0]]
    assert [values(of_rank, "_valid") for of_rank in batches] == [[True]] * 3 + [[False]] * 4


def test_padded_ranks_and_batches_count_each_sample_once(numbers):
    options = {"shuffle": False, "last_batch": "pad", "fields": ["_index", "_valid"]}
    batches = [batch for rank in range(3) for batch in on_rank(numbers, rank, 3, 3, **options)]
    assert [len(batch["_index"]) for batch in batches] == [3] * 6
    assert sorted(index for batch in batches for index in batch["_index"][batch["_valid"]]) == list(range(10))


def test_an_unshuffled_padded_tail_without_valid_warns_once(numbers):
    loader = on_rank(numbers, 0, 3, shuffle=False)
    with pytest.warns(UserWarning, match="_valid") as caught:
        assert [values(loader), values(loader)] == [[0, 3, 6, 9]] * 2
    assert len(caught) == 1
    assert values(on_rank(numbers, 0, 2, shuffle=False)) == [0, 2, 4, 6, 8]


def test_with_an_exact_tail_on_several_ranks_only_the_pass_advances(numbers):
    loader = on_rank(numbers, 0, 3, tail="exact")
    assert sorted(values(loader)) == sorted(values(loader))
    assert loader.epoch == 0


def test_set_epoch_on_the_sampler_moves_the_loader(numbers):
    direct, through_sampler = on_rank(numbers, 0, 1, transforms=DRAW), on_rank(numbers, 0, 1, transforms=DRAW)
    for epoch in (4, 4, 1):
        direct.set_epoch(epoch)
        through_sampler.sampler.set_epoch(epoch)
        assert through_sampler.epoch == direct.sampler.epoch == epoch
        assert contents(through_sampler) == contents(direct)


@pytest.mark.parametrize("sets_epochs", [False, True])
def test_a_checkpoint_at_any_batch_resumes_with_the_same_bytes(photos, sets_epochs):
    def train(state):
        steps = {"image": [T.RandomResizedCrop(8)]}
        loader = on_rank(photos, 1, 2, 5, transforms=steps, num_workers=3 if state else 2, seed=9 if state else 1)
        if state:
            loader.load_state_dict(json.loads(state))
        for epoch in range(loader.epoch, 3):
            if sets_epochs:
                loader.set_epoch(epoch)
            for batch in loader:
                yield contents([batch]), json.dumps(loader.state_dict())

    batches, states = zip(*train(None), strict=True)
    assert len(batches) == 9
    assert max(map(len, states)) < 400
    for done, state in enumerate(states, start=1):
        assert tuple(batch for batch, _ in train(state)) == batches[done:]


def test_a_state_after_the_last_batch_is_an_empty_iteration_and_after_the_loop_the_next(numbers):
    loader, resumed = dlfeed.Loader(numbers, 5, shuffle=True), dlfeed.Loader(numbers, 5, shuffle=True)
    at_last_batch = [loader.state_dict() for _ in loader][-1]
    after_loop, next_epoch = loader.state_dict(), values(loader)
    resumed.load_state_dict(at_last_batch)
    assert (resumed.epoch, values(resumed), values(resumed)) == (0, [], next_epoch)
    resumed.load_state_dict(after_loop)
    assert (resumed.epoch, values(resumed)) == (1, next_epoch)


def test_loading_ends_a_running_iteration_and_another_epoch_overrides_it(numbers):
    loader = dlfeed.Loader(numbers, 4)
    batches = iter(loader)
    next(batches)
    loader.load_state_dict(loader.state_dict())
    with pytest.raises(dlfeed.Error, match="state has been loaded"):
        next(batches)
    loader.set_epoch(1)
    assert values(loader) == list(range(10))


def test_a_batch_that_raised_comes_again_after_a_resume(numbers):
    loader, mended = dlfeed.Loader(numbers, 4, map=lambda s: {"x": 1 // int(s["x"] - 5)}), dlfeed.Loader(numbers, 4)
    with pytest.raises(ZeroDivisionError):
        list(loader)
    mended.load_state_dict(loader.state_dict())
    assert values(mended) == [4, 5, 6, 7, 8, 9]


def test_a_dataset_is_known_by_its_content(tmp_path):
    def accepts(one, other):
        try:
            dlfeed.Loader(other).load_state_dict(dlfeed.Loader(one).state_dict())
        except dlfeed.ArgumentError as error:
            return "another dataset" not in str(error)
        return True

    stored = write(tmp_path / "a.lmdb", [{"x": 1}, {"x": 2}])
    assert accepts(stored, write(tmp_path / "again.lmdb", [{"x": 1}, {"x": 2}]))
    assert not accepts(stored, write(tmp_path / "other.lmdb", [{"x": 1}, {"x": 3}]))
    assert not accepts(stored.subset([0, 1]), stored.subset([1, 0]))
    folder = dlfeed.open(folder_of(tmp_path / "photos", {"cat/a.png": b"one"}))
    assert accepts(
        folder, dlfeed.open(shutil.copytree(tmp_path / "photos", tmp_path / "moved", copy_function=shutil.copy))
    )
    assert not accepts(folder, dlfeed.open(folder_of(tmp_path / "others", {"cat/a.png": b"two"})))


@pytest.mark.parametrize("how", ["b.lmdb --no-seek-index", "b.lmdb --compress zstd", "b.h5", "b.h5 --compress gzip"])
def test_a_state_resumes_on_the_same_samples_stored_otherwise(how, tmp_path):
    def loader_of(name):
        steps = {"image": [T.RandomResizedCrop(8)]}
        return dlfeed.Loader(dlfeed.open(tmp_path / name), 2, shuffle=True, transforms=steps)

    # These are large enough for a seek index, and the zeros after their ends compress.
    files = {f"cat/{i}.jpg": encode(photo(256, 192, i), "JPEG") + bytes(20_000) for i in range(6)}
    name, *options = how.split()
    convert(folder_of(tmp_path / "photos", files), tmp_path / "a.lmdb")
    convert(tmp_path / "photos", tmp_path / name, *options)
    first, resumed = loader_of("a.lmdb"), loader_of(name)
    batches = iter(first)
    next(batches)
    resumed.load_state_dict(first.state_dict())
    assert contents(resumed) == contents(batches) != []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sampler": "BlockSampler()"}, r"another sampler: BlockSampler\(\), and this loader has DistributedSampler"),
        ({"version": 2}, "version 2, .* Upgrade"),
        ({"place": -1}, "'place' is not a whole number"),
        ({"epoch": 1.5}, "'epoch' is not a whole number"),
        ({"world_size": 0}, "'world_size'"),
        ({"seed": "xyz"}, "hexadecimal"),
        ({"seed": None}, "not the state"),
        ({"seed": object()}, "plain JSON"),
    ],
)
def test_a_bad_state_is_refused_and_changes_nothing(numbers, change, message):
    loader = dlfeed.Loader(numbers, shuffle=True)
    state = loader.state_dict()
    with pytest.raises(dlfeed.ArgumentError, match=message):
        loader.load_state_dict(state | {"epoch": 7} | change)
    assert loader.state_dict() == state


def test_a_state_of_version_1_resumes(tmp_path):
    loader = dlfeed.Loader(write(tmp_path / "a.lmdb", [{"x": i} for i in range(10)]), 3, shuffle=True)
    loader.load_state_dict(
        {
            "version": 1,
            "samples": 10,
            "dataset": "9e529e7bf1726dc0",
            "sampler": "DistributedSampler()",
            "seed": "5",
            "sampler_seed": "5",
            "epoch": 2,
            "epoch_was_set": True,
            "pass": 0,
            "place": 6,
            "world_size": 1,
            "batch_size": 2,
        }
    )
    assert values(loader) == SplitMix(5, 2).first_of_permutation(10, 10)[6:]


def test_a_foreign_sampler_is_replayed_in_its_own_epoch(numbers):
    def make():
        sampler = torch.utils.data.DistributedSampler(numbers, num_replicas=2, rank=1)
        return dlfeed.Loader(numbers, 2, sampler=sampler, transforms=DRAW)

    loader, resumed = make(), make()
    loader.sampler.set_epoch(6)
    batches = iter(loader)
    next(batches)
    resumed.load_state_dict(loader.state_dict())
    assert (resumed.epoch, resumed.sampler.epoch) == (6, 6)
    assert contents(resumed) == contents(batches) != []
    assert loader.epoch == 6


def test_a_foreign_sampler_that_does_not_repeat_itself_gets_a_warning(numbers):
    loader, resumed = dlfeed.Loader(numbers, 2, sampler=[3, 1, 2, 0]), dlfeed.Loader(numbers, 2, sampler=[0, 1, 2, 3])
    next(iter(loader))
    resumed.load_state_dict(loader.state_dict())
    with pytest.warns(UserWarning, match="other indices than it did before the checkpoint"):
        assert values(resumed) == [2, 3]


def test_a_foreign_sampler_draws_by_rank_and_cannot_change_the_world(numbers, monkeypatch):
    alone = values(dlfeed.Loader(numbers, sampler=[0] * 4, transforms=DRAW))
    launch(monkeypatch, RANK=1, WORLD_SIZE=2)
    loader = dlfeed.Loader(numbers, sampler=[0] * 2, transforms=DRAW)
    state = next(loader.state_dict() for batch in loader if values([batch]) == [alone[1]])
    launch(monkeypatch, WORLD_SIZE=3)
    with pytest.raises(dlfeed.ArgumentError, match=r"on 2 rank\(s\), and there are 3"):
        loader.load_state_dict(state)


def test_a_sampler_is_not_iterated_before_the_first_batch(numbers):
    class Watched(list):
        iterations = 0

        def __iter__(self):
            self.iterations += 1
            return super().__iter__()

    loader = dlfeed.Loader(numbers, sampler=Watched([1, 2]))
    batches = iter(loader)
    assert (len(loader), loader.state_dict()["place"], loader.sampler.iterations) == (2, 0, 0)
    assert (values(batches), loader.sampler.iterations) == ([1, 2], 1)


def ending_in(exception):
    yield from range(4)
    raise exception


def test_a_samplers_exception_comes_after_the_batches_before_it(numbers):
    batches = iter(dlfeed.Loader(numbers, sampler=ending_in(KeyError), num_workers=1, prefetch=8))
    assert values(next(batches) for _ in range(4)) == [0, 1, 2, 3]
    with pytest.raises(KeyError):
        next(batches)


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, SystemExit])
@pytest.mark.parametrize(("prefetch", "before"), [(8, 0), (4, 1), (3, 2)])
def test_ctrl_c_in_a_sampler_does_not_wait_for_the_prefetched_batches(numbers, interruption, prefetch, before):
    batches = iter(dlfeed.Loader(numbers, sampler=ending_in(interruption), num_workers=1, prefetch=prefetch))
    got = [next(batches) for _ in range(before)]
    with pytest.raises(interruption):
        next(batches)
    got += [next(batches) for _ in range(4 - before)]
    assert values(got) == [0, 1, 2, 3]
    with pytest.raises(dlfeed.Error, match="The sampler was interrupted"):
        next(batches)


def test_several_ranks_and_no_sampler_is_an_error_or_a_warning(numbers, monkeypatch):
    made_early = dlfeed.Loader(numbers, shuffle=True)
    launch(monkeypatch, RANK=0, WORLD_SIZE=2)
    for attempt in (lambda: dlfeed.Loader(numbers, shuffle=True), lambda: list(made_early)):
        with pytest.raises(dlfeed.ArgumentError, match=r"DistributedSampler\(dataset, rank=0, world_size=1\)"):
            attempt()
    with pytest.warns(UserWarning, match="each would see all the data") as caught:
        assert len(values(dlfeed.Loader(numbers))) == 10
    assert len(caught) == 1
    assert len(values(on_rank(numbers, 0, 1))) == 10


def test_ranks_are_found_at_first_use(monkeypatch):
    sampler = dlfeed.DistributedSampler(12, shuffle=False)
    assert len(sampler) == 12
    launch(monkeypatch, SLURM_PROCID=2, SLURM_NTASKS=4, SLURM_STEP_ID=0)
    assert (list(sampler), sampler.rank, sampler.world_size) == ([2, 6, 10], 2, 4)
    launch(monkeypatch, RANK=1)
    with pytest.raises(dlfeed.ArgumentError, match="RANK is set but WORLD_SIZE is not"):
        len(dlfeed.DistributedSampler(12))


def test_a_process_group_comes_before_the_variables(monkeypatch, tmp_path):
    launch(monkeypatch, WORLD_SIZE=5, GLOO_SOCKET_IFNAME="lo")
    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/store", rank=0, world_size=1)
    try:
        assert dlfeed.DistributedSampler(3).world_size == 1
    finally:
        torch.distributed.destroy_process_group()


def test_the_default_workers_are_this_ranks_share(numbers, monkeypatch):
    cpus = dlfeed.Loader(numbers).stats()["num_workers"]
    launch(monkeypatch, RANK=0, WORLD_SIZE=4 * cpus, LOCAL_WORLD_SIZE=1)
    assert on_rank(numbers, 0, 1).stats()["num_workers"] == cpus
    launch(monkeypatch, LOCAL_WORLD_SIZE=os.cpu_count(), WORLD_SIZE=os.cpu_count())
    assert on_rank(numbers, 0, 1).stats()["num_workers"] == 1
