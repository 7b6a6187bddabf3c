"""Real jobs of two ranks under Lightning, Fabric, Accelerate, the Hugging Face Trainer and
torch.distributed.checkpoint."""

import json
from pathlib import Path

from making import torchrun, write

FRAMEWORKS = ["lightning", "fabric", "accelerate", "trainer", "distributed_checkpoint"]
SPLIT = ["shuffled", "sequential", "random batch sampler", "own, asked to split"]
KEPT = ["ours", "our batches", "pytorch's", "own", "own subset"]


def samples_of(steps):
    return [index for step in steps for index, _ in step]


def check_run(ranks, path, order):
    for rank, run in enumerate(ranks):
        assert (len(run["whole"]), run["native"], run["samples in stats"]) == (8, path == "native", 6)
        assert samples_of(run["resumed"]) == samples_of(run["whole"][6:])
        assert ["split_sampler=True" in each for each in run["warnings"]] == [True] * (order in ("own", "own subset"))
        if order in KEPT:
            assert samples_of(run["whole"]) == 2 * list(range(rank, 24, 2))
    # The ranks have different seeds, and the checkpoint has one rank's.
    assert any(run["resumed"] == run["whole"][6:] for run in ranks)
    epochs = [[index for run in ranks for index in samples_of(run["whole"][start : start + 4])] for start in (0, 4)]
    assert sorted(epochs[0]) == sorted(epochs[1]) == list(range(24))
    assert epochs[0] != epochs[1] or order not in ("shuffled", "random batch sampler")


def test_each_sample_is_seen_once_and_a_run_resumes_in_mid_epoch(tmp_path, subtests):
    write(tmp_path / "numbers.lmdb", [{"x": index} for index in range(24)])
    with torchrun(2, tmp_path, Path(__file__).with_name("framework_jobs.py"), "numbers.lmdb", *FRAMEWORKS) as job:
        job.communicate(timeout=900)
    assert job.returncode == 0
    results = [json.loads((tmp_path / f"rank-{rank}.json").read_text()) for rank in range(2)]
    runs = [name for name in results[0] if not name.startswith("evaluations")]
    assert len(runs) == len(FRAMEWORKS) * (2 * len(SPLIT + KEPT) - 1)
    for name in runs:
        with subtests.test(name):
            check_run([result[name] for result in results], *name.split(" ", 2)[1:])
    for path in ("native", "exact"):
        first, second = (result[f"evaluations {path}"] for result in results)
        assert [index for batch in first["gathered"] for index in batch] == list(range(23))
        assert sorted(index for batch in first["predicted"] + second["predicted"] for index in batch) == list(range(23))
