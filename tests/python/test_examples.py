"""The examples run and learn, and a network learns as well from either loader."""

import ast
import os
import re
import runpy
import statistics
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from making import torchrun
from PIL import Image
from torch import nn
from torchvision import transforms as tv
from torchvision.datasets import ImageFolder

from dlfeed import transforms as T
from dlfeed.torch import DataLoader

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("digits")
    runpy.run_path(ROOT / "scripts/write_digits.py")["write_digits"](folder)
    return folder


def losses_in(text):
    return [float(loss) for loss in re.findall(r"loss ([\d.]+)", text)]


def accuracy_with(make_loader, digits, seed):
    torch.manual_seed(seed)
    to_floats = [tv.ToTensor(), tv.Normalize([0.3], [0.4])]
    train = ImageFolder(digits / "train", tv.Compose([tv.RandomResizedCrop(8, (0.7, 1)), *to_floats]))
    network = nn.Sequential(nn.Conv2d(3, 12, 3), nn.ReLU(), nn.Flatten(), nn.Linear(432, 10))
    optimizer, loader = torch.optim.Adam(network.parameters(), 5e-3), make_loader(train, 32, shuffle=True)
    for _ in range(3):
        for images, labels in loader:
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(images), labels).backward()
            optimizer.step()
    [(images, labels)] = make_loader(ImageFolder(digits / "val", tv.Compose(to_floats)), 1000)
    return float((network(images).argmax(1) == labels).float().mean())


def test_a_network_reaches_the_same_accuracy_with_either_loader(digits):
    theirs, ours = (
        [accuracy_with(make, digits, seed) for seed in range(5)] for make in (torch.utils.data.DataLoader, DataLoader)
    )
    print(f"PyTorch's: {theirs}\ndlfeed's: {ours}")
    assert min(ours) > 0.85
    assert abs(statistics.mean(ours) - statistics.mean(theirs)) < max(theirs) - min(theirs)


def test_the_imagenet_script_trains_resumes_and_overfits(photo_folder, tmp_path, monkeypatch, capsys):
    for split in ("train", "val"):
        (tmp_path / split).symlink_to(photo_folder)

    def run(*options):
        common = ["--size=32", "--batch-size=12", "--lr=0.01", f"--checkpoint={tmp_path / 'a.pt'}"]
        monkeypatch.setattr(sys, "argv", ["imagenet.py", str(tmp_path), *common, *options])
        runpy.run_path(ROOT / "examples/imagenet.py", run_name="__main__")
        return capsys.readouterr().out

    assert re.fullmatch(r"epoch 0: loss [\d.]+, accuracy [\d.]+\n", run("--epochs=1", "--loader=torch", "--workers=0"))
    assert re.findall(r"epoch (\d)", run("--epochs=3")) == ["1", "2"]
    losses = losses_in(run("--epochs=8", "--overfit"))
    assert losses[-1] < losses[0] / 10


@pytest.mark.parametrize(("options", "fall"), [(["--epochs=4"], 0.9), (["--epochs=150", "--overfit"], 0.2)])
def test_the_jax_example_learns(digits, options, fall):
    command = [sys.executable, ROOT / "examples/with_jax.py", digits / "val", *options]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"JAX_PLATFORMS": "cpu"})
    assert result.returncode == 0, result.stderr
    losses = losses_in(result.stdout)
    assert losses[-1] < fall * losses[0]


def test_the_example_of_each_recipe_runs(photo_folder, tmp_path, capsys):
    def run(name, *arguments):
        runpy.run_path(ROOT / "examples" / name)["main"](*arguments)
        return capsys.readouterr().out.splitlines()

    assert run("reference_recipe.py", photo_folder) == ["images (24, 3, 176, 176), labels (24, 3) that sum to 24"]
    assert run("self_supervised.py", photo_folder) == [
        "2 views, from (24, 3, 224, 224) to (24, 3, 224, 224)",
        "10 views, from (24, 3, 224, 224) to (24, 3, 96, 96)",
    ]
    for path in photo_folder.glob("*/*"):
        (tmp_path / path.parent.name).mkdir(exist_ok=True)
        with Image.open(path) as image:
            Image.new("L", image.size, 7).save(tmp_path / path.parent.name / f"{path.stem}.png")
    assert (
        run("segmentation.py", photo_folder, tmp_path)[0]
        == "images (16, 3, 480, 480), masks (16, 480, 480) of [7, 255]"
    )


def test_the_gallery_is_what_its_script_makes_and_has_every_step_that_shows(tmp_path):
    runpy.run_path(ROOT / "scripts/draw_gallery.py")["main"](tmp_path)
    assert (tmp_path / "gallery.md").read_text() == (ROOT / "docs/reference/gallery.md").read_text()
    shown = {path.stem for path in (ROOT / "docs/reference/gallery").iterdir()}
    assert {path.stem for path in (tmp_path / "gallery").iterdir()} == shown
    steps = {name for name, step in vars(T).items() if isinstance(step, type) and issubclass(step, T.Transform)}
    for_arrays = {"RandomPatch", "CenterPatch", "RandomFlip", "Standardize", "Truncate"}
    assert steps - shown == for_arrays | {"ClampBoundingBoxes", "SanitizeBoundingBoxes", "PadToLargest"} | {
        "Transform",
        "Compose",
        "Decode",
        "ToTensor",
        "Normalize",
        "Cast",
        "PadTo",
    }


# Lightning would start PyTorch's TCP store, which listens on every interface, unless the ranks have met already.
LIGHTNING_TWICE = """
import os, runpy, sys, torch.distributed
place = {"rank": int(os.environ["RANK"]), "world_size": 2}
torch.distributed.init_process_group("gloo", os.environ["INIT_METHOD"], **place)
example, dataset = sys.argv[1:]
for options in (["--epochs=2"], ["--epochs=60", "--overfit"]):
    sys.argv = [example, dataset, "--batch-size=5", *options]
    runpy.run_path(example, run_name="__main__")
"""


def test_lightning_shares_each_epoch_between_two_ranks_and_overfits(photo_folder, tmp_path):
    (tmp_path / "twice.py").write_text(LIGHTNING_TWICE)
    with torchrun(2, tmp_path, tmp_path / "twice.py", ROOT / "examples/with_lightning.py", photo_folder) as job:
        output = job.communicate(timeout=300)[0]
    assert job.returncode == 0
    lines = [re.findall(rf"rank {rank}, epoch \d+: loss ([\d.]+), first samples (.*)", output) for rank in (0, 1)]
    epochs = [ast.literal_eval(lines[0][epoch][1]) + ast.literal_eval(lines[1][epoch][1]) for epoch in (0, 1)]
    assert sorted(epochs[0]) == sorted(epochs[1]) == list(range(24))
    assert epochs[0] != epochs[1]
    assert float(lines[0][-1][0]) < float(lines[0][2][0]) / 10

    [checkpoint] = tmp_path.glob("checkpoints/epoch=1-*")
    [state] = torch.load(checkpoint, weights_only=False)["loops"]["fit_loop"]["state_dict"]["combined_loader"]
    assert state["version"] == 1


@pytest.mark.parametrize("name", ["language_model", "imitation", "volumes", "graphs", "detection"])
def test_the_examples_that_make_up_their_data_learn(name, capsys):
    torch.manual_seed(0)
    runpy.run_path(ROOT / f"examples/{name}.py", run_name="__main__")
    losses = losses_in(capsys.readouterr().out)
    assert losses[-1] < 0.4 * losses[0]
