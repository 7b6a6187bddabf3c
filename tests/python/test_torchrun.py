"""The data-parallel example as a real job, on loopback."""

import os
import re
import runpy
import signal
import time
from pathlib import Path

import torch
from making import torchrun

import dlfeed

EXAMPLE = Path(__file__).parents[2] / "examples" / "distributed.py"


def start(ranks, folder):
    return torchrun(ranks, folder, EXAMPLE, folder)


def kill(job):
    """torchrun gives each rank a session of its own, so they are killed one by one."""
    if job.poll() is None:
        ranks = [
            int(pid) for file in Path(f"/proc/{job.pid}/task").glob("*/children") for pid in file.read_text().split()
        ]
        for pid in [job.pid, *ranks]:
            os.kill(pid, signal.SIGKILL)
    job.communicate()


def test_a_job_killed_on_2_ranks_resumes_on_3_and_validates_as_one_process(tmp_path):
    job = start(2, tmp_path)
    try:
        while not (tmp_path / "checkpoint.pt").exists():
            assert job.poll() is None
            time.sleep(0.01)
    finally:
        kill(job)
    state = torch.load(tmp_path / "checkpoint.pt")["loader"]
    assert (state["epoch"], state["world_size"]) == (0, 2)
    assert 0 < state["place"] < 6001

    job = start(3, tmp_path)
    try:
        *lines, score = job.communicate(timeout=500)[0].splitlines()
    finally:
        kill(job)
    assert job.returncode == 0
    assert lines[-3:] == [
        f"resuming epoch 0 after {state['place']} samples, on 3 ranks",
        "epoch 0: 6001 of 6001 samples were seen exactly once",
        "epoch 1: 6001 of 6001 samples were seen exactly once",
    ]

    model = runpy.run_path(str(EXAMPLE))["make_model"]()
    model.load_state_dict(torch.load(tmp_path / "checkpoint.pt")["model"])
    validation = dlfeed.open(tmp_path / "val.lmdb")
    right = (model(torch.from_numpy(validation.column("x"))).argmax(1).numpy() == validation.column("label")).sum()
    assert re.findall(r"\d+", score) == [str(right), "1001"]
    assert right > 800
