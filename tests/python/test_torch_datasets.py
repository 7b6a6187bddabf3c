"""What dlfeed's DataLoader makes of each kind of dataset."""

import threading

import h5py
import numpy as np
import pytest
import torch
from comparing import assert_same, both, small_steps
from making import write
from PIL import Image, ImageFile
from torch.utils import data
from torchvision import transforms as tv
from torchvision.datasets import ImageFolder

import dlfeed
from dlfeed import transforms as T
from dlfeed.torch import DataLoader


def assert_native_and_same(dataset, **options):
    theirs, ours = both(dataset, 5, **options)
    assert ours.native
    assert_same(list(ours), list(theirs))


def test_an_image_folder_keeps_its_own_samples(photo_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(photo_folder.parent)
    dataset = ImageFolder(photo_folder.name, small_steps(), is_valid_file=lambda path: "1" not in path[-6:])
    Image.new("L", (30, 20), 77).save(tmp_path / "outside.png")
    dataset.samples = [*((path, 100 - label) for path, label in dataset.samples[::-1]), (tmp_path / "outside.png", -1)]
    assert_native_and_same(dataset)


@pytest.mark.parametrize("collate_fn", [None, list])
@pytest.mark.parametrize("target", [lambda y: y / 2, lambda y: torch.eye(3)[y], str, lambda y: {"a": (y, "b")}])
def test_target_transform_may_give_anything(photo_folder, target, collate_fn):
    assert_native_and_same(ImageFolder(photo_folder, small_steps(), target), collate_fn=collate_fn)


def test_an_exception_from_target_transform_names_the_sample(photo_folder):
    with pytest.raises(ZeroDivisionError) as raised:
        list(DataLoader(ImageFolder(photo_folder, small_steps(), lambda y: 1 / (y - 1)), 5))
    assert "dog/01.jpg" in raised.value.__notes__[0]


@pytest.mark.parametrize("collate_fn", [None, list])
def test_joined_folders_each_keep_their_own_transforms(photo_folder, collate_fn):
    plain = ImageFolder(photo_folder, small_steps())
    flipped = ImageFolder(photo_folder, tv.Compose([tv.RandomVerticalFlip(1), small_steps()]), lambda y: y + 10)
    first, second = data.random_split(plain + flipped, [30, 18], torch.Generator().manual_seed(0))
    assert_native_and_same(data.Subset(second + flipped + first, range(0, 72, 3)), collate_fn=collate_fn)


def test_changes_to_a_dataset_show_in_the_next_epoch(photo_folder):
    folder = ImageFolder(photo_folder, small_steps())
    dataset = data.Subset(folder, list(range(10)))
    theirs, ours = both(dataset, 5)
    changes = [
        lambda: None,
        lambda: setattr(folder.transform.transforms[1], "size", (6, 7)),
        lambda: setattr(folder, "transform", tv.Compose([tv.Resize((5, 5)), tv.PILToTensor()])),
        dataset.indices.reverse,
        lambda: folder.samples.__setitem__(3, folder.samples[20]),
    ]
    for change in changes:
        change()
        assert_same(list(ours), list(theirs))


def test_a_loader_that_is_made_anew_does_not_repeat_an_order(photo_folder):
    folder = ImageFolder(photo_folder, small_steps())
    loader, orders = DataLoader(folder, 24, True, fields=["image", "_index"]), set()
    for size in range(4, 8):
        folder.transform.transforms[1].size = (size, size)
        orders.add(tuple(next(iter(loader))[1].tolist()))
    assert len(orders) == 4


class Reversed(ImageFolder):
    def __getitem__(self, index):
        return super().__getitem__(len(self) - 1 - index)


class Stream(data.IterableDataset):
    def __iter__(self):
        return iter(range(7))


def with_float_labels(folder):
    dataset = ImageFolder(folder, small_steps())
    dataset.samples = [(path, label + 0.5) for path, label in dataset.samples]
    return dataset


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda folder: Reversed(folder, small_steps()), "Reversed is a subclass"),
        (lambda folder: data.Subset(Reversed(folder, small_steps()), [1, 2]), "Reversed is a subclass"),
        (
            lambda folder: ImageFolder(folder, tv.ToTensor(), loader=lambda path: Image.new("L", (2, 2))),
            "a loader of its own",
        ),
        (with_float_labels, "a path and a whole number"),
        (lambda folder: data.TensorDataset(torch.arange(9)), "cannot read TensorDataset"),
        (lambda folder: Stream(), "iterable"),
    ],
)
def test_any_other_dataset_takes_the_exact_path_and_refuses_native_options(photo_folder, make, reason):
    theirs, ours = both(make(photo_folder), 4)
    assert (ours.native, ours.num_workers, ours.steps) == (False, 0, [])
    ours.sampler.set_epoch(1)
    assert_same(list(ours), list(theirs), tolerance=0)
    for option in ({"fields": ["label"]}, {"native": True}, {"seed": 1}):
        with pytest.raises(
            dlfeed.ArgumentError, match=f"{next(iter(option))}.* needs a dataset that runs on .*{reason}"
        ):
            DataLoader(make(photo_folder), **option)


def test_a_thread_safe_dataset_runs_on_our_workers_with_our_draws():
    class Draws:
        def __len__(self):
            return 12

        def __getitem__(self, index):
            return dlfeed.rng().random(), threading.get_ident()

    [few], [many] = (DataLoader(Draws(), 12, num_workers=workers, thread_safe=True, seed=0) for workers in (1, 3))
    assert few[0].tolist() == many[0].tolist()
    assert len(set(few[0].tolist())) == 12
    assert threading.get_ident() not in many[1].tolist()


def test_it_says_that_truncated_files_stay_errors(photo_folder, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    with pytest.warns(UserWarning, match="LOAD_TRUNCATED_IMAGES"):
        DataLoader(ImageFolder(photo_folder, small_steps()))


@pytest.fixture
def sentences(tmp_path):
    samples = [{"tokens": np.arange(1, 3 + i // 2), "text": f"t{i}", "y": np.float32(i)} for i in range(4)]
    return write(tmp_path / "a.lmdb", samples)


def test_our_datasets_give_lists_in_field_order_or_dicts(sentences):
    tokens, y = torch.tensor([[1, 2], [1, 2]]), torch.tensor([0.0, 1.0])
    assert_same(next(iter(DataLoader(sentences, 2))), [tokens, ("t0", "t1"), y])
    assert_same(next(iter(DataLoader(sentences, 2, as_dict=True))), {"tokens": tokens, "text": ["t0", "t1"], "y": y})
    assert_same(next(iter(DataLoader(sentences, 2, fields=["y", "_index"]))), [y, torch.arange(2)])
    with_collate = DataLoader(data.Subset(sentences, [3, 0]), 2, collate_fn=list, fields=["text", "tokens", "_index"])
    assert_same(next(iter(with_collate)), [("t3", torch.tensor([1, 2, 3]), 0), ("t0", torch.tensor([1, 2]), 1)])
    assert_same(
        next(iter(DataLoader(sentences, 2, collate_fn=lambda rows: data.default_collate(rows)))),
        [tokens, ("t0", "t1"), y],
    )


def test_a_label_keeps_its_dtype_through_a_collate_fn(tmp_path):
    dataset = write(tmp_path / "a.lmdb", [{"label": np.float32(0.5)}])
    assert_same(list(DataLoader(dataset, collate_fn=lambda rows: data.default_collate(rows))), [[torch.tensor([0.5])]])


def test_it_pads_only_where_that_is_asked_for(sentences):
    with pytest.raises(RuntimeError, match=r"equal size.*'tokens_length' in `fields`"):
        list(DataLoader(sentences, 4))
    padded = torch.tensor([[1, 2, 0], [1, 2, 0], [1, 2, 3], [1, 2, 3]])
    [batch] = DataLoader(sentences, 4, fields=["tokens", "tokens_length"])
    assert_same(batch, [padded, torch.tensor([2, 2, 3, 3])])
    [batch] = DataLoader(sentences, 4, fields=["tokens"], transforms={"tokens": [T.PadTo(3)]})
    assert_same(batch, [padded])


def test_a_foreign_file_with_several_fields_needs_their_order(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["answers"], file["questions"] = np.arange(4), np.eye(4)
    dataset = dlfeed.open(tmp_path / "a.h5")
    with pytest.raises(dlfeed.ArgumentError, match="`fields`, or pass as_dict"):
        DataLoader(data.Subset(dataset.subset([0, 1]), [0]))
    expected = [torch.eye(4, dtype=torch.float64), torch.arange(4)]
    assert_same(list(DataLoader(dataset, 4, fields=["questions", "answers"])), [expected])
    assert_same(list(DataLoader(dlfeed.open(tmp_path / "a.h5", ["questions", "answers"]), 4)), [expected])
    assert list(next(iter(DataLoader(dataset, as_dict=True)))) == ["answers", "questions"]


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded", "ignore:This DataLoader will create")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_our_datasets_work_in_pytorchs_own_workers(photos, start):
    dataset = dlfeed.concat([photos.subset([3, 9]), photos.subset([20])])
    loader = data.DataLoader(dataset, num_workers=1, multiprocessing_context=start)
    assert_same(list(loader), [data.default_collate([sample]) for sample in dataset])
