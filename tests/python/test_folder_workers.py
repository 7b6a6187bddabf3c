"""An ImageFolder's steps that dlfeed lacks run in processes, while the loader stays the native one."""

import os
import random

import numpy as np
import pytest
import torch
from comparing import assert_identical, assert_same, seed_all
from making import encode, folder_of, photo
from PIL import Image, ImageOps
from torch.utils import data
from torchvision import transforms as tv
from torchvision.datasets import ImageFolder

import dlfeed
from dlfeed import transforms as T
from dlfeed.torch import DataLoader

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded", "ignore:These steps run in Python")


def drawing(image):
    return random.random(), np.random.rand(), torch.rand(()).item(), dlfeed.rng().random()


def test_each_sample_is_seeded_so_that_workers_and_checkpoints_change_nothing(photo_folder):
    def make(workers):
        return DataLoader(ImageFolder(photo_folder, drawing), 5, shuffle=True, seed=1, num_workers=workers)

    runs = []
    for workers in (0, 1, 3):
        seed_all(0)
        loader = make(workers)
        runs.append([[*loader, *loader], torch.rand(1), random.random()])
    assert loader.native
    assert_identical(runs[1:], [runs[0]] * 2)
    assert len({number for draws, _ in runs[0][0] for column in draws for number in column.tolist()}) == 2 * 24 * 4

    loader, resumed = make(2), make(1)
    next(iter(loader))
    resumed.load_state_dict(loader.state_dict())
    assert_identical(list(resumed), runs[0][0][1:5])


def test_the_order_and_the_state_are_those_on_threads(photo_folder):
    def run(**options):
        dataset = ImageFolder(photo_folder, lambda image: os.getpid())
        loader = DataLoader(
            data.Subset(dataset + dataset, range(-30, 0)), 4, True, seed=3, fields=["image", "_index"], **options
        )
        pids, indices = map(torch.cat, zip(*loader, strict=True))
        return os.getpid() in pids.tolist(), indices.tolist(), loader.state_dict()

    in_processes, on_threads = run(num_workers=2), run(num_workers=2, thread_safe=True)
    assert (in_processes[0], on_threads[0]) == (False, True)
    assert in_processes[1:] == on_threads[1:]


class PairedCrops:
    """Keeps its draw on itself, and seeds the global generator with it."""

    def __call__(self, image):
        self.seed, crops = random.getrandbits(30), []
        for _ in range(2):
            torch.manual_seed(self.seed)
            crops.append(np.array(tv.RandomResizedCrop(16)(image)))
        return crops


def test_a_step_may_keep_state_on_itself_and_seed_the_global_generators(photo_folder):
    loader = DataLoader(ImageFolder(photo_folder, PairedCrops()), 8, num_workers=3)
    assert [torch.equal(*pair) for pair, _ in loader] == [True] * 3
    assert loader.stats()["images"]["deferred"] == 24


def test_a_step_reads_exif_and_a_bad_file_can_be_skipped(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = encode(photo(90, 60), "JPEG", exif=exif)
    folder_of(tmp_path, {"a/0.jpg": turned[:-700], "a/1.jpg": turned})
    dataset = ImageFolder(tmp_path, tv.Compose([ImageOps.exif_transpose, tv.PILToTensor()]))
    with pytest.raises(dlfeed.SampleError, match=r"0.jpg.*truncated"):
        list(DataLoader(dataset))
    with pytest.warns(dlfeed.Warning, match=r"Skipped.*0.jpg"):
        [(images, valid)] = DataLoader(dataset, 2, on_error="skip", fields=["image", "_valid"])
    assert (images.shape, valid.tolist()) == ((2, 3, 90, 60), [False, True])
    assert torch.equal(images[1], dataset[1][0])


@pytest.mark.parametrize("to_tensor", [[], [tv.PILToTensor()], [tv.ToTensor()]])
def test_transforms_follow_the_folders_own(photo_folder, to_tensor):
    own = [tv.Resize((20, 24), tv.InterpolationMode.LANCZOS), *to_tensor]
    loader = DataLoader(
        ImageFolder(photo_folder, tv.Compose(own)), 6, transforms=[T.CenterCrop(8), T.Normalize(0.5, 0.25)]
    )
    steps = tv.Compose([own[0], tv.CenterCrop(8), tv.ToTensor(), tv.Normalize(0.5, 0.25)])
    assert_same(list(loader), list(data.DataLoader(ImageFolder(photo_folder, steps), 6)))


class Counting:
    level = 0

    def __call__(self, image):
        return self.level, os.getpid()


@pytest.mark.parametrize("persistent", [False, True])
def test_new_processes_see_changes_to_a_step_and_end_with_their_epoch(photo_folder, persistent):
    loader, seen = (
        DataLoader(ImageFolder(photo_folder, Counting()), 24, num_workers=1, persistent_workers=persistent),
        [],
    )
    for level in (1, 2):
        loader.dataset.transform.level = level
        [((levels, pids), _)] = loader
        seen.append(int(levels[0]))
        assert os.path.exists(f"/proc/{pids[0]}") == persistent
    loader.close()
    assert (seen, os.path.exists(f"/proc/{pids[0]}")) == ([1, 1] if persistent else [1, 2], False)


def test_persistent_processes_follow_a_change_of_the_samples_or_of_torchvisions_steps(photo_folder):
    folder = ImageFolder(photo_folder, tv.Compose([tv.Resize((8, 8)), tv.Lambda(np.array)]))
    dataset = data.Subset(folder, list(range(24)))
    loader = DataLoader(dataset, 6, num_workers=2, persistent_workers=True)
    for change in (
        lambda: None,
        dataset.indices.reverse,
        lambda: setattr(folder.transform.transforms[0], "size", (5, 6)),
    ):
        change()
        assert_identical(list(loader), list(data.DataLoader(dataset, 6)))


def test_an_iteration_that_ends_late_leaves_the_next_ones_processes_running(photo_folder):
    loader = DataLoader(ImageFolder(photo_folder, Counting()), 24, num_workers=1)
    older = iter(loader)
    next(older)
    newer = iter(loader)
    assert (list(older), len(list(newer))) == ([], 1)
