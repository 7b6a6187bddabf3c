import gc
import threading
import traceback
import weakref

import numpy as np
import pytest
import torch
from making import values

import dlfeed
from dlfeed import transforms as T


def test_a_step_gets_an_array_of_its_own(photos):
    kept = []

    def blacken(image):
        kept.append(image)
        image[0] = 0
        return image[::-1]

    steps = [T.CenterCrop(4), blacken, T.RandomVerticalFlip(1)]
    images = [batch["image"][0] for batch in dlfeed.Loader(photos, transforms={"image": steps}, num_workers=1)]
    assert np.array_equal(images, kept)
    assert [np.any(row) for row in images[0]] == [False, True, True, True]


def test_a_map_may_add_drop_and_change_fields(numbers):
    def describe(sample):
        return {"half": np.float32(sample["x"] / 2), "name": f"n{sample['x']}", "pair": torch.tensor([1, 2])}

    options = {"transforms": {"x": [lambda x: x + 1]}, "map": describe}
    batch = next(iter(dlfeed.Loader(numbers, 2, **options)))
    assert {name: np.asarray(value).tolist() for name, value in batch.items()} == {
        "half": [0.5, 1.0],
        "name": ["n1", "n2"],
        "pair": [[1, 2], [1, 2]],
    }
    assert list(next(iter(dlfeed.Loader(numbers, 2, fields=["_index", "name"], **options)))) == ["_index", "name"]
    with pytest.raises(dlfeed.ArgumentError, match="asks for 'x', but the map does not give it"):
        list(dlfeed.Loader(numbers, fields=["x"], **options))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda sample: None, "must return a dict"),
        (lambda sample: {"x": object()}, "must be numbers, text or bytes"),
        (lambda sample: {"_valid": True}, "reserved"),
        (lambda sample: {"a" if sample["x"] < 5 else "b": 1}, "must give the same for all"),
        (lambda sample: {"x": 1 if sample["x"] < 5 else 0.5}, r"(?s)has int64 \(\).*has float64 \(\)"),
    ],
)
def test_a_map_whose_results_make_no_batch_is_an_error(numbers, function, message):
    with pytest.raises(dlfeed.Error, match=message):
        list(dlfeed.Loader(numbers, 10, map=function))


def test_shapes_may_change_from_batch_to_batch_and_fields_from_epoch_to_epoch(numbers):
    loader = dlfeed.Loader(numbers, 2, map=lambda s: {f"x{loader.epoch}": np.full((1, s["x"] // 2), s["x"])})
    for name in ("x0", "x1"):
        assert [batch[name].tolist() for batch in loader] == [[[[2 * i] * i], [[2 * i + 1] * i]] for i in range(5)]


@pytest.mark.parametrize("workers", [0, 2])
def test_an_exception_keeps_its_type_and_traceback_and_names_the_sample(photos, workers):
    def choke_on_dogs(label):
        if label == 1:
            raise KeyError("no dogs")
        return label

    loader = dlfeed.Loader(photos, transforms={"label": [choke_on_dogs]}, on_error="skip", num_workers=workers)
    with pytest.raises(KeyError, match="no dogs") as error:
        list(loader)
    assert "sample 8 (dog/01.jpg)" in error.value.__notes__[0]
    assert traceback.extract_tb(error.value.__traceback__)[-1].name == "choke_on_dogs"
    assert loader.stats()["samples"] == 8


def test_stop_iteration_in_a_callable_does_not_end_the_epoch_in_silence(numbers):
    with pytest.raises(dlfeed.Error, match="StopIteration"):
        list(dlfeed.Loader(numbers, map=lambda sample: next(iter([]))))


def test_rng_is_one_generator_for_each_call_and_nothing_outside(numbers):
    def draw(_):
        return [dlfeed.rng().random(), dlfeed.rng().random()]

    loader = dlfeed.Loader(numbers, 10, transforms={"x": [draw]}, num_workers=0)
    assert len(np.unique([values(loader), values(loader)])) == 40
    with pytest.raises(dlfeed.Error, match="only inside"):
        dlfeed.rng()


def test_callables_run_once_for_each_sample_and_at_the_same_time(numbers):
    both, seen = threading.Barrier(2, timeout=60), []

    def meet(x):
        if x < 2:
            both.wait()
        seen.append(x)
        return x

    with dlfeed.Loader(numbers, 4, transforms={"x": [meet]}, num_workers=2) as loader:
        assert values(loader) == list(range(10))
    assert sorted(seen) == list(range(10))


def test_a_worker_keeps_its_thread_locals(numbers):
    local = threading.local()

    def count(_):
        local.calls = getattr(local, "calls", 0) + 1
        return local.calls

    assert values(dlfeed.Loader(numbers, transforms={"x": [count]}, num_workers=1)) == list(range(1, 11))


def test_pytorch_has_one_thread_in_workers_and_all_of_them_in_the_trainer(numbers):
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        loader = dlfeed.Loader(numbers, transforms={"x": [lambda _: torch.get_num_threads()]}, num_workers=2)
        assert (set(values(loader)), torch.get_num_threads()) == ({1}, 2)
    finally:
        torch.set_num_threads(before)


def test_a_timeout_says_what_each_worker_does_and_the_batch_still_comes(numbers):
    release = threading.Event()

    def stall(sample):
        release.wait(60 if sample["x"] == 3 else 0)
        return sample

    batches = iter(dlfeed.Loader(numbers, 10, map=stall, num_workers=2, timeout=1))
    with pytest.raises(dlfeed.TimeoutError, match="is running the map on sample 3") as error:
        next(batches)
    assert "is idle" in str(error.value)
    release.set()
    assert values(batches) == list(range(10))


def test_a_loader_whose_step_refers_back_to_it_is_collected(numbers):
    class Trainer:
        def __init__(self):
            self.loader = dlfeed.Loader(numbers, transforms={"x": [self.step]}, num_workers=1)

        def step(self, x):
            return x

    trainer = Trainer()
    assert len(list(trainer.loader)) == 10
    loader = weakref.ref(trainer.loader)
    del trainer
    gc.collect()
    assert loader() is None
