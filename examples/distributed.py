"""Data-parallel training that checkpoints, and resumes on any number of ranks.

    torchrun --standalone --nproc-per-node 2 distributed.py FOLDER

FOLDER gets a small made-up dataset and the checkpoint. Kill the job at any time, and start it again.
"""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.distributed as dist

import dlfeed

EPOCHS = 2
STEPS_BETWEEN_CHECKPOINTS = 50


def write_points(path: Path, count: int, seed: int) -> None:
    """Points in a plane, whose class is their quadrant, blurred a little."""
    rng = np.random.default_rng(seed)
    with dlfeed.Writer(path) as writer:
        for point in rng.normal(size=(count, 2)).astype(np.float32):
            right, up = point + rng.normal(0, 0.2, 2) > 0
            writer.write({"x": point, "label": 2 * int(right) + int(up)})


def make_model() -> torch.nn.Module:
    return torch.nn.Sequential(torch.nn.Linear(2, 16), torch.nn.ReLU(), torch.nn.Linear(16, 4))


def total(tensor: torch.Tensor) -> torch.Tensor:
    """Over all ranks."""
    result = tensor.clone()
    dist.all_reduce(result)
    return result


def save(checkpoint: dict[str, Any], path: Path) -> None:
    """Any rank's loader state serves all ranks, so one of them saves."""
    if dist.get_rank() == 0:
        torch.save(checkpoint, path.with_suffix(".partial"))
        os.replace(path.with_suffix(".partial"), path)


def report(line: str) -> None:
    if dist.get_rank() == 0:
        print(line, flush=True)


def train(model: torch.nn.Module, dataset: dlfeed.Dataset, path: Path) -> None:
    sampler = dlfeed.DistributedSampler(dataset, seed=0)
    loader = dlfeed.Loader(dataset, 4, sampler=sampler, fields=["x", "label", "_index", "_valid"])
    optimizer = torch.optim.Adam(model.parameters(), lr=0.003)
    seen = torch.zeros(len(dataset), dtype=torch.int64)  # Only to show that an epoch has each sample once.
    if path.exists():
        saved = torch.load(path)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        loader.load_state_dict(saved["loader"])
        seen = saved["seen"] if dist.get_rank() == 0 else seen
        report(f"resuming epoch {loader.epoch} after {int(seen.sum())} samples, on {dist.get_world_size()} ranks")

    def checkpoint() -> None:
        parts: dict[str, Any] = {"model": model, "optimizer": optimizer, "loader": loader}
        save({name: part.state_dict() for name, part in parts.items()} | {"seen": total(seen)}, path)

    parallel = torch.nn.parallel.DistributedDataParallel(model)
    for epoch in range(loader.epoch, EPOCHS):
        for step, arrays in enumerate(loader, start=1):
            batch = {name: torch.from_numpy(array) for name, array in arrays.items()}
            optimizer.zero_grad()
            torch.autograd.backward(torch.nn.functional.cross_entropy(parallel(batch["x"]), batch["label"]))
            optimizer.step()
            seen.index_add_(0, batch["_index"], batch["_valid"].long())
            if step % STEPS_BETWEEN_CHECKPOINTS == 0:
                checkpoint()
        report(f"epoch {epoch}: {int((total(seen) == 1).sum())} of {len(dataset)} samples were seen exactly once")
        seen.zero_()
        checkpoint()


@torch.no_grad()
def validate(model: torch.nn.Module, dataset: dlfeed.Dataset) -> None:
    """All ranks take the same number of steps, and `_valid` keeps the padding out of the score."""
    sampler = dlfeed.DistributedSampler(dataset, shuffle=False)
    counts = torch.zeros(2, dtype=torch.int64)
    for batch in dlfeed.Loader(dataset, 64, sampler=sampler, fields=["x", "label", "_valid"]):
        is_right = model(torch.from_numpy(batch["x"])).argmax(1).numpy() == batch["label"]
        counts += torch.tensor([is_right[batch["_valid"]].sum(), batch["_valid"].sum()])
    right, rows = total(counts).tolist()
    report(f"validation: {right} of {rows} right")


def main(folder: Path) -> None:
    rank, ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    dist.init_process_group("gloo", os.environ.get("INIT_METHOD", "env://"), rank=rank, world_size=ranks)
    for seed, (name, count) in enumerate({"train.lmdb": 6001, "val.lmdb": 1001}.items()):
        if rank == 0 and not (folder / name).exists():
            write_points(folder / name, count, seed)
    dist.barrier()

    model = make_model()
    train(model, dlfeed.open(folder / "train.lmdb"), folder / "checkpoint.pt")
    validate(model, dlfeed.open(folder / "val.lmdb"))
    dist.destroy_process_group()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
