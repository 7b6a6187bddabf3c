"""Tuning a dataset that is not dlfeed's. What is measured differs from run to run, so only the result's form is
held."""

import json

import pytest
import script_datasets as scripts
from making import run_program
from torchvision.datasets import ImageFolder

import dlfeed
from dlfeed.torch import DataLoader

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")

DATASETS = {
    "own class": lambda folder: scripts.classification(folder)[0],
    "iterable": scripts.Stream,
    "image folder": lambda folder: ImageFolder(folder, scripts.usual_steps()),
}


@pytest.mark.parametrize("kind", DATASETS)
def test_any_dataset_is_tuned_and_the_best_settings_make_its_loader(photo_folder, tmp_path, kind):
    dataset = DATASETS[kind](photo_folder)
    tuning = dlfeed.tune(dataset, [4, 8], num_workers=[0, 2], seconds=0.5, report=tmp_path / "tune.html")
    assert {each["num_workers"] for each in tuning["results"]} == {0, 2}
    assert {each["batch_size"] for each in tuning["results"]} == {4, 8}
    assert all(each["samples"] > 0 and each["seconds"]["steps"] > 0 for each in tuning["results"])
    assert ("images" in tuning) == (kind != "image folder")
    best = tuning["best"]
    code = f"dlfeed.torch.DataLoader(dataset, batch_size={best['batch_size']}, num_workers={best['num_workers']})"
    assert code in str(tuning)
    assert code in (tmp_path / "tune.html").read_text()
    assert sum(len(labels) for _, labels in DataLoader(dataset, **best)) == 24


def test_what_cannot_be_tuned_is_refused():
    for dataset, options, message in [
        ("train.lmdb", {}, "not str"),
        (range(4), {"cold": True}, "cold needs"),
        ([], {"shuffle": False}, "no batch"),
    ]:
        with pytest.raises(dlfeed.ArgumentError, match=message):
            dlfeed.tune(dataset, num_workers=0, **options)


MODULE = """
from PIL import Image

class Pictures:
    def __len__(self):
        return 50

    def __getitem__(self, index):
        return Image.open("a.png").convert("RGB").width

def make():
    print("a word from the function")
    Image.new("RGB", (9, 9)).save("a.png")
    return Pictures()
"""


def test_the_program_calls_a_function(tmp_path):
    (tmp_path / "my_data.py").write_text(MODULE)
    result = run_program(
        "dl-tune", "my_data:make", "--workers=0,1", "--seconds=0.5", "--batch-size=5", "--json", cwd=tmp_path
    )
    tuning = json.loads(result.stdout)
    assert [(each["batch_size"], each["num_workers"]) for each in tuning["results"]] == [(5, 0), (5, 1)]
    assert list(tuning["images"]["not_deferred"]) == ["PNG"]
    for arguments, message in [
        (["my_data.py:other"], "has no other"),
        (["nowhere:make"], "no module nowhere"),
        (["my_data:make", "--preset=eval"], "--preset is for files"),
    ]:
        assert message in run_program("dl-tune", *arguments, cwd=tmp_path, status=2).stderr
