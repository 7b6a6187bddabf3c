"""One rank of a job that trains under real frameworks: framework_jobs.py DATASET FRAMEWORK...

For each framework and kind of loader it runs two epochs with a checkpoint in the middle of the second, and then resumes
from that with new objects and other seeds. It writes what each run saw to rank-N.json.
"""

import json
import logging
import os
import sys
import warnings
from pathlib import Path

import torch
import torch.distributed
import torch.distributed.checkpoint as dcp
from torch.utils import data

import dlfeed
from dlfeed.torch import DataLoader

RANK, SAMPLES, BATCH_SIZE, EPOCHS = int(os.environ["RANK"]), 24, 3, 2
# Of four in an epoch.
STEPS_BEFORE_CHECKPOINT = 6
# What the loader's own option adds to each sample, and what shows that it has been kept.
MARK = 100


class Marked(data.Dataset):
    def __len__(self):
        return SAMPLES

    def __getitem__(self, index):
        return {"x": index + MARK, "draw": torch.rand(())}


class EveryOther(data.Sampler):
    def __len__(self):
        return SAMPLES // 2

    def __iter__(self):
        return iter(range(RANK, SAMPLES, 2))


class Backwards(data.Sampler):
    def __len__(self):
        return SAMPLES

    def __iter__(self):
        return reversed(range(SAMPLES))


def with_draw(sample):
    return {"x": sample["x"] + MARK, "draw": dlfeed.rng().random()}


def make_loader(path, order):
    """Both paths have an option of their own, which gives each sample a draw that a resumed run must repeat."""
    if path == "native":
        dataset, options = dlfeed.open(sys.argv[1]), {"map": with_draw, "as_dict": True, "num_workers": 1}
    else:
        dataset, options = Marked(), {"per_sample_seeds": True, "num_workers": int(order == "shuffled")}
    if order == "own subset":
        dataset = data.Subset(dataset, range(RANK, SAMPLES, 2))
    orders = {
        "shuffled": lambda: {"shuffle": True},
        "random batch sampler": lambda: {
            "batch_sampler": data.BatchSampler(data.RandomSampler(dataset), BATCH_SIZE, False)
        },
        "ours": lambda: {"sampler": dlfeed.DistributedSampler(SAMPLES, shuffle=False)},
        "our batches": lambda: {"batch_sampler": dlfeed.DistributedSampler(SAMPLES, shuffle=False).batches(BATCH_SIZE)},
        "pytorch's": lambda: {"sampler": data.DistributedSampler(range(SAMPLES), shuffle=False)},
        "own": lambda: {"sampler": EveryOther()},
        "own, asked to split": lambda: {"sampler": Backwards(), "split_sampler": True},
    }
    options |= orders.get(order, dict)()
    return DataLoader(dataset, **options | ({} if "batch_sampler" in options else {"batch_size": BATCH_SIZE}))


def rows_of(batch):
    return [[int(x) - MARK, float(draw)] for x, draw in zip(batch["x"], batch["draw"], strict=True)]


def under_lightning(loader, folder, resumes):
    import lightning

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.ones(1))

        def training_step(self, batch):
            steps.append(rows_of(batch))
            return self.weight.sum()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    steps = []
    saving = lightning.pytorch.callbacks.ModelCheckpoint(
        folder, "{step}", every_n_train_steps=STEPS_BEFORE_CHECKPOINT, save_top_k=-1
    )
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    trainer = lightning.Trainer(
        accelerator="cpu", strategy="ddp", devices=2, max_epochs=EPOCHS, callbacks=[saving], **quiet
    )
    trainer.fit(Module(), loader, ckpt_path=f"{folder}/step={STEPS_BEFORE_CHECKPOINT}.ckpt" if resumes else None)
    return steps


def train(loader, save):
    steps = []
    for epoch in range(loader.epoch, EPOCHS):
        if type(loader.sampler) is data.DistributedSampler:  # It never moves on by itself.
            loader.set_epoch(epoch)
        for batch in loader:
            steps.append(rows_of(batch))
            if len(steps) == STEPS_BEFORE_CHECKPOINT:
                save()
    return steps


def under_fabric(loader, folder, resumes):
    import lightning

    fabric = lightning.Fabric(accelerator="cpu", strategy="ddp", devices=2)
    fabric.launch()
    state = {"loader": fabric.setup_dataloaders(loader)}
    if resumes:
        fabric.load(f"{folder}/state.pt", state)
    return train(state["loader"], lambda: fabric.save(f"{folder}/state.pt", state))


def under_accelerate(loader, folder, resumes):
    import accelerate

    accelerator = accelerate.Accelerator(cpu=True)
    prepared = accelerator.prepare(accelerator.prepare(loader))
    accelerator.register_for_checkpointing(prepared)
    if resumes:
        accelerator.load_state(folder)
    return train(prepared, lambda: accelerator.save_state(folder))


def under_distributed_checkpoint(loader, folder, resumes):
    """It splits nothing, so Accelerate does. The checkpoint is of the loader that the script made."""
    import accelerate

    prepared = accelerate.Accelerator(cpu=True).prepare(loader)
    if resumes:
        dcp.load({"loader": loader}, checkpoint_id=folder)
    return train(prepared, lambda: dcp.save({"loader": loader}, checkpoint_id=folder))


def under_trainer(loader, folder, resumes):
    import transformers

    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.ones(1))

        def forward(self, x, draw):
            steps.append(rows_of({"x": x, "draw": draw}))
            return {"loss": self.weight.sum()}

    class Trainer(transformers.Trainer):
        def get_train_dataloader(self):
            return self.accelerator.prepare(loader)

    steps = []
    quiet = {"report_to": [], "disable_tqdm": True, "logging_strategy": "no", "use_cpu": True, "ddp_backend": "gloo"}
    arguments = transformers.TrainingArguments(
        folder, num_train_epochs=EPOCHS, save_steps=STEPS_BEFORE_CHECKPOINT, **quiet
    )
    Trainer(Model(), arguments).train(f"{folder}/checkpoint-{STEPS_BEFORE_CHECKPOINT}" if resumes else None)
    return steps


def evaluations(path):
    """23 samples, which neither the ranks nor the batches divide."""
    import accelerate
    import lightning

    def make():
        options = {"map": with_draw, "as_dict": True} if path == "native" else {}
        return DataLoader(data.Subset(dlfeed.open(sys.argv[1]) if options else Marked(), range(23)), 5, **options)

    class Module(lightning.LightningModule):
        def predict_step(self, batch):
            return (batch["x"] - MARK).tolist()

    accelerator = accelerate.Accelerator(cpu=True)
    gathered = [accelerator.gather_for_metrics(batch["x"] - MARK).tolist() for batch in accelerator.prepare(make())]
    trainer = lightning.Trainer(accelerator="cpu", strategy="ddp", devices=2, logger=False, enable_progress_bar=False)
    return {"gathered": gathered, "predicted": trainer.predict(Module(), make())}


ORDERS = [
    "shuffled",
    "sequential",
    "random batch sampler",
    "ours",
    "our batches",
    "pytorch's",
    "own",
    "own, asked to split",
    "own subset",
]


def run(framework, path, order):
    result = {}
    for resumes in (False, True):
        torch.manual_seed(RANK + 10 * resumes)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            loader = make_loader(path, order)
            folder = f"{framework}-{path}-{ORDERS.index(order)}"
            result["resumed" if resumes else "whole"] = globals()[f"under_{framework}"](loader, folder, resumes)
        result["warnings"] = [str(each.message) for each in caught if each.category is dlfeed.Warning]
        result |= {"samples in stats": loader.stats()["samples"], "native": loader.native}
        loader.close()
        torch.distributed.barrier()
    return result


def main():
    # The frameworks would start PyTorch's TCP store, which listens on every interface, unless the ranks have met
    # already.
    torch.distributed.init_process_group("gloo", os.environ["INIT_METHOD"], rank=RANK, world_size=2)
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    results = {
        f"{each} {path} {order}": run(each, path, order)
        for each in sys.argv[2:]
        for path in ("native", "exact")
        for order in ORDERS
        # A native state is tied to its samples, so one rank's does not load on a rank that has others.
        if (path, order) != ("native", "own subset")
    }
    results |= {f"evaluations {path}": evaluations(path) for path in ("native", "exact")}
    Path(f"rank-{RANK}.json").write_text(json.dumps(results))
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
