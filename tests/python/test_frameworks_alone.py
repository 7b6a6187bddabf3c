"""The frameworks on one process, in the cases that a job of two ranks does not meet."""

import itertools

import lightning
import pytest
import script_datasets as scripts
import torch
import transformers
from accelerate import Accelerator, skip_first_batches
from accelerate.data_loader import prepare_data_loader
from comparing import assert_identical, seed_all
from torch.utils import data

import dlfeed
from dlfeed.torch import DataLoader, accelerate

# The frameworks have much advice.
pytestmark = pytest.mark.filterwarnings("ignore", "error::dlfeed.Warning")


class Recorder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight, self.seen = torch.nn.Parameter(torch.ones(1)), []

    def training_step(self, batch):
        self.seen.append(torch.utils._pytree.tree_map(torch.Tensor.tolist, batch))
        return self.weight.sum()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def fit(loader, folder, resume_from=None, **options):
    saving = lightning.pytorch.callbacks.ModelCheckpoint(
        folder, "{step}", every_n_train_steps=1, save_top_k=-1, enable_version_counter=False
    )
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    trainer, module = (
        lightning.Trainer(accelerator="cpu", max_epochs=3, callbacks=[saving], **quiet, **options),
        Recorder(),
    )
    trainer.fit(module, loader, ckpt_path=resume_from and folder / f"step={resume_from}.ckpt")
    return module.seen


class Counting(data.IterableDataset):
    def __iter__(self):
        return iter(range(10))


@pytest.mark.parametrize("kind", ["native", "exact", "no length"])
def test_lightning_resumes_after_any_step(numbers, tmp_path, kind):
    def make():
        options = {"native": {"shuffle": True}, "exact": {"shuffle": True, "per_sample_seeds": True}, "no length": {}}
        return DataLoader({"native": numbers, "exact": range(10), "no length": Counting()}[kind], 4, **options[kind])

    seen = fit(make(), tmp_path / "whole")
    assert len(seen) == 9
    for step in (1, 3, 4, 5, 6):
        (tmp_path / f"step={step}.ckpt").write_bytes((tmp_path / "whole" / f"step={step}.ckpt").read_bytes())
        assert fit(make(), tmp_path, step) == seen[step:], step


def test_a_lightning_checkpoint_with_no_state_for_the_exact_path_resumes(numbers, tmp_path):
    seen = fit([DataLoader(numbers, 4, shuffle=True), data.DataLoader(range(10), 4)], tmp_path)
    resumed = fit([DataLoader(numbers, 4, shuffle=True), DataLoader(range(10), 4)], tmp_path, 4)
    assert [native for native, _ in resumed] == [native for native, _ in seen[4:]]


def test_our_options_outlast_lightnings_own_rebuilding(numbers, tmp_path):
    loader = DataLoader(numbers, 4, shuffle=True, map=lambda sample: {"x": sample["x"] + 100})
    assert fit(loader, tmp_path, overfit_batches=1) == [[[100, 101, 102, 103]]] * 3


@pytest.mark.parametrize(
    "options", [{}, {"split_batches": True}, {"use_seedable_sampler": True}, {"even_batches": False}]
)
def test_under_accelerate_the_exact_path_gives_what_pytorchs_loader_does(photo_folder, options):
    def run(loader_class):
        seed_all(0)
        loader = loader_class(data.Subset(scripts.classification(photo_folder)[0], range(21)), 4, shuffle=True)
        prepared = prepare_data_loader(loader, num_processes=2, process_index=1, **options)
        return len(prepared), prepared.total_batch_size, list(prepared), list(skip_first_batches(prepared, 1))

    Accelerator(cpu=True)
    assert_identical(run(DataLoader), run(data.DataLoader))


def test_accelerate_splits_an_iterable_dataset_only_where_that_is_asked_for():
    def samples(**options):
        prepared = prepare_data_loader(DataLoader(Counting(), **options), num_processes=2, process_index=1)
        return torch.cat(list(prepared)).tolist()

    Accelerator(cpu=True)
    assert (samples(split_sampler=True), samples(split_sampler=False)) == ([1, 3, 5, 7, 9], list(range(10)))
    with pytest.warns(dlfeed.Warning, match="iterable dataset may split itself.*split_sampler=True"):
        assert samples() == list(range(10))


def test_a_state_from_before_prepare_resumes_and_the_scripts_loader_tells_the_prepared_ones(numbers):
    first, loader = DataLoader(numbers, 2, shuffle=True), DataLoader(numbers, 2, shuffle=True)
    list(first)
    batches = iter(first)
    next(batches)
    loader.load_state_dict(first.state_dict())
    prepared = iter(Accelerator(cpu=True).prepare(loader))
    assert_identical(next(prepared), next(batches))
    assert loader.state_dict() == first.state_dict()
    assert_identical(list(prepared), list(batches))
    assert (loader.epoch, loader.stats()["samples"]) == (2, 8)


def test_skipping_keeps_our_options_and_reads_no_skipped_sample(numbers):
    read = []
    loader = DataLoader(
        numbers, 3, True, seed=1, num_workers=0, map=lambda sample: read.append(1) or {"x": -sample["x"]}
    )
    expected = list(itertools.islice(loader, 2, None))
    loader.set_epoch(0)
    read.clear()
    rest = skip_first_batches(loader, 2)
    assert_identical(list(rest), expected)
    assert (len(rest), len(read), len(loader)) == (2, 4, 4)


class Regression(torch.nn.Linear):
    def __init__(self):
        super().__init__(3, 1)

    def forward(self, pixel_values, labels):
        return {"loss": (super().forward(pixel_values.mean((2, 3))).flatten() - labels).square().mean()}


def trainer_arguments(folder):
    quiet = {"report_to": [], "disable_tqdm": True, "logging_strategy": "no", "save_strategy": "no", "use_cpu": True}
    return transformers.TrainingArguments(folder, num_train_epochs=2, remove_unused_columns=False, **quiet)


def test_the_trainer_trains_alike_on_an_accelerated_dataset(photo_folder, tmp_path):
    def trained(wrap):
        seed_all(0)
        dataset, collate_fn = scripts.with_hugging_face(photo_folder)
        trainer = transformers.Trainer(Regression(), trainer_arguments(tmp_path), collate_fn, wrap(dataset))
        trainer.train()
        return trainer.model.state_dict()

    assert_identical(trained(accelerate), trained(lambda dataset: dataset))


@pytest.mark.parametrize("native", [True, False])
def test_accelerate_splits_a_loader_that_has_no_batches(numbers, native):
    Accelerator(cpu=True)
    loader = DataLoader(numbers, None, native=native, **{"as_dict": True} if native else {})
    prepared = prepare_data_loader(loader, num_processes=2, process_index=1)
    assert [int(sample["x"]) for sample in prepared] == [1, 3, 5, 7, 9]
