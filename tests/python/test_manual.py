"""The manual's Python examples run as they are printed, and its links lead somewhere. Those of the stored format run in
the tests of the formats."""

import contextlib
import functools
import itertools
import re
from pathlib import Path
from unittest.mock import Mock

import datasets
import lightning
import numpy as np
import pandas as pd
import pytest
import script_datasets as scripts
import torch
import transformers
import zarr
from accelerate import Accelerator
from making import convert, encode, folder_of, photo, red, write
from objects import coco_contents, write_coco
from sequences import write_episodes, write_megatron
from test_frameworks_alone import Recorder, Regression, trainer_arguments
from torchvision import transforms as tv
from torchvision.datasets import CocoDetection, ImageFolder, wrap_dataset_for_transforms_v2
from torchvision.transforms import v2

import dlfeed
from dlfeed import transforms as T

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "THIRD_PARTY.md", *sorted((ROOT / "docs").rglob("*.md"))]
SMALL = [T.Resize((8, 8))]


@pytest.fixture
def run(photo_folder, tmp_path, monkeypatch):
    """Runs the one example of a page that has these words, and returns its variables."""
    monkeypatch.chdir(tmp_path)
    Path("train").symlink_to(photo_folder)
    convert("train", "train.lmdb")

    def run(page, words, **given):
        examples = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
        [example] = [each for each in examples if words in each]
        names = {"dlfeed": dlfeed, "T": T, "mean": [0.5] * 3, "std": [0.25] * 3} | given
        exec(example.replace("/mnt/nfs/", "").replace("/local/", ""), names)
        return names

    return run


def test_the_readme_trains(run):
    shapes = []
    run("README.md", "import dlfeed", step=lambda images, labels: shapes.append((images.shape, labels.shape)))
    assert shapes == 90 * [((24, 3, 224, 224), (24,))]


def test_validation_shares_the_classes_of_training(run):
    files = {"photos/a.jpg": red(1), "photos/b.jpg": red(2)}
    folder_of(Path(), files | {"train.csv": b"id,tags\na,haze water\nb,road\n", "val.csv": b"id,tags\nb,water\n"})
    assert run("docs/reference/input-formats.md", "val.csv")["val"][0]["tags"].tolist() == [0, 0, 1]


def test_samples_of_ones_own_are_prepared(run):
    run("docs/guides/preparing-data.md", "Writer", my_samples=[(np.arange(3), 1), (np.arange(5), 0)])
    assert [(len(sample["signal"]), sample["label"]) for sample in dlfeed.open("signals.lmdb")] == [(3, 1), (5, 0)]


def test_a_dataset_of_ones_own_converts(run):
    run("docs/guides/preparing-data.md", "my_dataset", my_dataset=ImageFolder("train"))
    assert dlfeed.open("mine.lmdb").column("label").tolist() == [0] * 8 + [1] * 8 + [2] * 8


def test_the_guide_from_hugging_face_trains(run):
    page, labels = "docs/guides/hugging-face.md", []
    theirs = datasets.load_dataset("imagefolder", data_dir=Path("train").resolve(), cache_dir="cache")["train"]
    datasets.DatasetDict(train=theirs, test=theirs.select([0])).save_to_disk("food101")
    run(page, "food101", steps=SMALL, step=lambda images, batch: labels.extend(batch))
    assert sorted(labels) == [0] * 8 + [1] * 8 + [2] * 8
    theirs.rename_columns({"image": "img", "label": "fine_label"}).to_parquet("cifar/test-00000-of-00001.parquet")
    [batch] = run(page, "BlockSampler", dataset=run(page, "cifar")["dataset"], steps=SMALL)["loader"]
    assert (batch["image"].shape, dlfeed.open("converted.lmdb").classes) == (
        (24, 8, 8, 3),
        theirs.features["label"].names,
    )


def test_the_guide_from_a_data_frame_trains(run):
    page, step = "docs/guides/data-frame.md", Mock()
    run(page, "pixels", pd=pd, step=step)
    assert sorted(zip(*step.call_args.args[1:], strict=True)) == [("a cat", 0), ("a dog", 1)]
    rows = "".join(f"p{i},{['pug', 'collie'][i % 2]},{i // 2}\n" for i in range(8))
    folder_of(
        Path(), {f"photos/p{i}.jpg": red(i) for i in range(8)} | {"labels.csv": f"id,breed,fold\n{rows}".encode()}
    )
    names = run(page, "read_csv", pd=pd)
    assert (len(names["train"]), names["val"].column("label").tolist()) == (6, [1, 0])
    run(page, "dogs.lmdb", dataset=names["dataset"])
    assert sorted(dlfeed.open("dogs-val.lmdb").column("label")) == [0, 1]


def test_the_guide_to_language_models_trains(run):
    page, step = "docs/guides/language-models.md", Mock()
    np.arange(5000, dtype=np.uint16).tofile("shard-0.bin")
    run(page, "shard-", step=step)
    inputs, targets = step.call_args.args
    assert (sorted(inputs[:, 0]), (targets - inputs == 1).all()) == ([0, 2048], True)
    for token, name in enumerate(["web", "code"], 1):
        write_megatron(Path(name), [[token] * 2047] * 10)
    assert sum((batch["tokens"][:, 0] == 2).sum() for batch in run(page, "web.idx")["loader"]) == 4
    examples = dlfeed.from_table({"tokens": [[1] * 600, [2]], "labels": [[1] * 600, [2]]})
    [batch] = run(page, "BucketSampler", examples=examples)["loader"]
    assert (sorted(batch["tokens_length"]), (batch["labels"] == -100).sum()) == ([1, 512], 511)


def test_the_guide_to_episodes_trains(run):
    page, step = "docs/guides/episodes.md", Mock()
    write_episodes("demos.h5", [{"obs/camera": np.zeros((20, 84, 84, 3), np.uint8), "actions": np.ones((20, 7))}] * 2)
    run(page, "demos.h5", step=step)
    assert [each.shape for each in step.call_args.args] == [(40, 2, 3, 76, 76), (40, 16, 7), (40, 16)]
    pd.DataFrame({"episode": np.arange(30) // 10, "state": np.arange(30)}).to_parquet("steps.parquet")
    assert run(page, "steps.parquet")["train"].column("state")[:, 0].tolist() == [10, 11, 12, 20, 21, 22]


def test_the_guide_to_volumes_trains(run):
    step = Mock()
    zarr.create_array("scans.zarr", name="0/image", shape=(1, 70, 80, 90), dtype="int16", fill_value=400)
    zarr.create_array("scans.zarr", name="0/label", shape=(70, 80, 90), dtype="uint8", fill_value=1)
    run("docs/guides/volumes.md", "scans.zarr", step=step)
    assert [(each.shape[-4:], each.mean()) for each in step.call_args.args] == [
        ((1, 64, 64, 64), 2),
        ((1, 64, 64, 64), 1),
    ]


def test_the_guide_to_detection_trains(run):
    page, step = "docs/guides/detection.md", Mock()
    write_coco(Path(), coco_contents())
    of_torchvision = {"CocoDetection": CocoDetection, "wrap_dataset_for_transforms_v2": wrap_dataset_for_transforms_v2}
    run(page, "CocoDetection", step=step, v2=v2, torch=torch, **of_torchvision)
    assert {tuple(target) for target in step.call_args.args[1]} == {("image_id", "boxes", "labels")}
    run(page, "PadToLargest", step=step)
    images, sizes, *_, masks = step.call_args.args
    assert images.shape[2:] == masks.shape[2:] == tuple(-(-sizes.max(0) // 32) * 32)
    samples = [(photo(40, 30), [[5, 5, 20, 20]], [1], [[[15, 15, 2], [10, 9, 2], [20, 9, 2]]])]
    [batch] = run(page, "people.lmdb", my_samples=samples)["loader"]
    assert (batch["image"].shape, batch["joints"].shape) == ((1, 256, 256, 3), (1, 1, 3, 3))


def test_the_guide_to_graphs_trains(run):
    step = Mock()
    graphs = [Mock(x=torch.ones(n, 2), edge_index=torch.zeros(2, n, dtype=torch.int64), y=n) for n in (1, 2)]
    run(
        "docs/guides/graphs.md",
        "graphs.lmdb",
        my_graphs=graphs,
        step=step,
        torch=torch,
        DataLoader=dlfeed.torch.DataLoader,
    )
    x, edges, graph_of_node, y = step.call_args.args
    assert (x.shape, sorted(y[graph_of_node[edges[0]]])) == ((3, 2), [1, 2, 2])


def test_short_clips_are_rejected(run):
    dataset = dlfeed.from_table({"audio": [np.zeros(length, np.float32) for length in [16_000, 5] * 100]})
    batches = list(run("docs/reference/python.md", "only_long_clips", dataset=dataset)["loader"])
    assert np.concatenate([batch["audio_length"] for batch in batches]).tolist() == [16_000] * 200


def test_the_writer_writes(run):
    run("docs/reference/python.md", "Writer", array=np.arange(3), jpeg_bytes=encode(photo(9, 7), "JPEG"))
    [batch] = dlfeed.Loader(dlfeed.open("a.lmdb"))
    assert (batch["x"].tolist(), batch["caption"], batch["image"].shape) == ([[0, 1, 2]], ["a cat"], (1, 7, 9, 3))


def test_a_run_resumes_from_its_checkpoint(run, photos):
    def train(checkpoint):
        labels, saved = [], []
        given = {"step": lambda batch: labels.append(batch["label"].tolist()), "save": saved.append, "model": Mock()}
        run(
            "docs/guides/distributed.md",
            "load_state",
            train=photos,
            steps=SMALL,
            checkpoint=checkpoint,
            it_is_time=1,
            **given,
        )
        return labels, saved

    labels, saved = train(None)
    assert len(labels) == 90
    assert train(saved[79])[0] == labels[80:]


def test_evaluation_counts_each_sample_once(run, photos, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "5")
    correct = 0
    for rank in range(5):
        monkeypatch.setenv("RANK", str(rank))
        names = run("docs/guides/distributed.md", "_valid", val=photos, steps=SMALL, predict=lambda images: 0)
        correct += names["correct"]
    assert correct == 8  # The first of three classes. One of them is also the filler of the last rank.


def test_the_cpp_guide_quotes_the_examples_that_the_package_test_runs():
    examples = " ".join(
        " ".join(path.read_text().split()) for path in (ROOT / "examples").rglob("*") if path.suffix in (".cc", ".h")
    )
    quoted = re.findall(r"^```cpp\n(.*?)^```", (ROOT / "docs/guides/cpp.md").read_text(), re.MULTILINE | re.DOTALL)
    assert [" ".join(code.split()) in examples for code in quoted] == [True] * 4


def test_stats_are_printed_and_logged(run, photos, capsys):
    loader, writer, wandb = dlfeed.Loader(photos, 8, transforms={"image": SMALL}), Mock(), Mock()
    list(loader)
    run("docs/guides/idle-gpu.md", "wait_fraction", loader=loader)
    assert "'steps': " in capsys.readouterr().out
    run("docs/guides/idle-gpu.md", "def flat", loader=loader, writer=writer, wandb=wandb, step=7)
    writer.add_scalar.assert_any_call("data/samples", 24, 7)
    assert wandb.log.call_args.args[0]["data/samples"] == 24


def test_the_tuned_settings_make_a_loader(run, photos, monkeypatch):
    monkeypatch.setattr(dlfeed, "tune", functools.partial(dlfeed.tune, seconds=1, num_workers=1))
    [batch] = run("docs/guides/idle-gpu.md", "dlfeed.tune", dataset=photos, my_transforms={"image": SMALL})["loader"]
    assert batch["image"].shape == (24, 8, 8, 3)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded", "ignore:This DataLoader will create")
def test_the_pytorch_script_loads_on_both_paths(run, capsys):
    transform = tv.Compose([tv.Resize((8, 8)), tv.ToTensor()])
    for dataset, printed in [
        (ImageFolder("train", transform), "[]"),
        (scripts.Files("train", transform), "{'deferred': 24,"),
    ]:
        names = run("docs/guides/pytorch.md", "in place of", dataset=dataset)
        assert names["images"].shape[0] == 24
        run("docs/guides/pytorch.md", "loader.native", loader=names["loader"])
        assert capsys.readouterr().out.startswith(printed)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("page", "saved"), [("fabric", "last.ckpt"), ("accelerate", "last"), ("distributed-checkpoint", "last")]
)
def test_a_frameworks_loop_resumes_from_its_checkpoint(run, page, saved):
    def train(checkpoint, steps):
        def step(batch):
            if len(seen) == steps:
                raise InterruptedError
            seen.append(batch.tolist())

        seen = []
        given = {
            "fabric": lightning.Fabric(accelerator="cpu"),
            "accelerator": Accelerator(cpu=True),
            "model": torch.nn.Linear(1, 1),
        }
        with contextlib.suppress(InterruptedError):
            run(
                f"docs/guides/{page}.md",
                "it_is_time",
                dataset=range(150),
                step=step,
                it_is_time=True,
                checkpoint=checkpoint,
                **given,
            )
        return seen

    batches = train(None, 4) + train(saved, None)
    assert [sorted(itertools.chain(*batches[start : start + 3])) for start in range(0, len(batches), 3)] == [
        list(range(150))
    ] * 3


@pytest.mark.filterwarnings("ignore")
def test_lightning_fits(run):
    trainer, module = (
        lightning.Trainer(accelerator="cpu", max_epochs=1, logger=False, enable_checkpointing=False),
        Recorder(),
    )
    run("docs/guides/lightning.md", "fit", dataset=range(150), trainer=trainer, module=module, checkpoint=None)
    assert sorted(itertools.chain(*module.seen)) == list(range(150))


@pytest.mark.filterwarnings("ignore")
def test_the_trainer_trains_in_both_ways(run):
    dataset, collate_fn = scripts.with_hugging_face(Path("train").resolve())
    given = {"model": Regression(), "arguments": trainer_arguments("out"), "collate_fn": collate_fn}
    first = run(
        "docs/guides/trainer.md", "accelerate(dataset)", Trainer=transformers.Trainer, dataset=dataset, **given
    )["trainer"]
    second = run("docs/guides/trainer.md", "FastTrainer", Trainer=transformers.Trainer)["FastTrainer"](
        *given.values(), dataset
    )
    second.train()
    assert (first.state.global_step, second.state.global_step) == (6, 6)


def test_the_steps_give_their_shapes(run, photos):
    [batch] = run("docs/reference/transforms.md", "MixUp", dataset=photos)["loader"]
    assert (batch["image"].shape, batch["label"].shape) == ((24, 3, 176, 176), (24, 3))

    [batch] = dlfeed.Loader(photos, 24, transforms={"image": run("docs/reference/transforms.md", "add_noise")["steps"]})
    assert batch["image"].min() < 0

    pair = {"image": encode(photo(9, 7), "JPEG"), "mask": encode(photo(9, 7).convert("L"), "PNG")}
    write("pairs.lmdb", [pair])
    loaders = Mock(wraps=dlfeed)
    run("docs/reference/transforms.md", "masks=", dlfeed=loaders, dataset=dlfeed.open("pairs.lmdb"))
    [batch] = dlfeed.Loader(*loaders.Loader.call_args.args, **loaders.Loader.call_args.kwargs)
    assert (batch["mask"].shape, batch["mask"].dtype, batch["mask"].max()) == ((1, 480, 480), np.int64, 255)


def test_the_cache_fills(run):
    list(dlfeed.Loader(run("docs/guides/storage.md", "cache_dir")["dataset"]))
    assert any(Path("cache").iterdir())


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors_of(target), f"{file}#{anchor}"


def test_the_guide_to_s3_trains(run, server, capsys):
    (server.bucket / "train.lmdb").symlink_to(Path("train.lmdb").absolute())
    page, labels, server.has_pages_of_links = "docs/guides/remote.md", [], False
    names = run(page, "or https", steps=SMALL, step=lambda images, batch: labels.extend(batch))
    assert sorted(labels) == [0] * 8 + [1] * 8 + [2] * 8
    run(page, "per_second", loader=names["loader"])
    assert float(capsys.readouterr().out.split()[0]) > 0
    names = run(page, "anon", endpoint=server.url, url=f"{server.url}/train.lmdb", token="made-up")
    assert [len(names[each]) for each in ("public", "elsewhere", "on_the_web")] == [24] * 3
    assert len(next(iter(run(page, "BlockSampler(", steps=SMALL)["loader"]))["image"]) == 24
