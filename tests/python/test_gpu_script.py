"""bench/gpu.sh, rehearsed on the CPU."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from bench.gpu import checks
from bench.gpu.__main__ import PARTS, prepare_data, run_part
from bench.gpu.copies import link_speed
from bench.gpu.setup import Setup
from bench.gpu.sweep import worker_counts
from bench.gpu.training import share_of_wait

SCRIPT = Path(__file__).parents[2] / "bench/gpu.sh"


def setup_in(folder):
    return Setup(folder, "cpu", "shufflenet_v2_x0_5", batch_size=2, workers=1, rounds=1, seconds=0)


def test_the_script_writes_one_report_from_another_folder(photo_folder, tmp_path):
    options = ["--device", "cpu", "--only", "copies", "--batch-size", "2"]
    environment = os.environ | {"PYTHON": sys.executable}
    subprocess.run([SCRIPT, photo_folder, *options], cwd=tmp_path, env=environment, check=True, timeout=300)
    report = (tmp_path / "gpu-report.md").read_text()
    assert "this is a rehearsal" in report
    assert "24 photos" in report
    assert re.findall(r"^\| (P[\w ]+) \| [\d.]+ \|", report, re.MULTILINE) == [
        "Pageable",
        "Pinned by dlfeed",
        "Pinned by PyTorch",
    ]


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded", "ignore:The image decoding and encoding")
@pytest.mark.parametrize(("part", "rows"), [("checks", 18), ("training", 5), ("sweep", 1)])
def test_each_part_fills_its_table(photo_folder, tmp_path, capsys, part, rows):
    setup = setup_in(tmp_path)
    prepare_data(photo_folder, setup)
    assert __import__(f"bench.gpu.{part}", fromlist=["run"]).run(setup)
    assert len(re.findall(r"^\| .* \| (?:passed|[\d,]+%?) \|$", capsys.readouterr().out, re.MULTILINE)) == rows


def test_the_checks_catch_a_loader_that_overwrites_its_batches(tmp_path):
    class Overwriting(checks.Case):
        def loader(self, **options):
            memory = torch.empty(checks.ROWS, checks.ROW_LENGTH)
            options["collate_fn"] = lambda samples: [memory.copy_(checks.stack_rows(samples)[0])]
            return checks.DataLoader(checks.dlfeed.open(self.rows), checks.ROWS, num_workers=0, **options)

    with pytest.raises(AssertionError, match="A row is wrong"):
        checks.a_kept_batch_stays_whole_after_its_loader_has_closed(
            Overwriting(checks.write_rows(tmp_path / "a.lmdb"), "cpu")
        )


@pytest.mark.parametrize(
    ("body", "limit", "words"),
    [
        ("return False", 60, "status 1"),
        ("raise OSError('no driver')", 60, "no driver"),
        ("signal.pause()", 1, "stopped after 1 s"),
    ],
)
def test_a_part_that_fails_or_hangs_is_reported(tmp_path, monkeypatch, body, limit, words):
    (tmp_path / "part.py").write_text(f"import signal\ndef run(setup):\n    {body}\n")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{SCRIPT.parents[1]}")
    text, has_succeeded = run_part("part", setup_in(tmp_path), limit)
    assert (has_succeeded, "**Failed.**" in text, words in text) == (False, True, True)


def test_its_arithmetic():
    assert sum(limit for _, limit in PARTS.values()) <= 540
    # PCI Express 4 has 16 GT/s a lane, of which 128 bits in 130 are data.
    assert link_speed("4, 16\n") == pytest.approx(16 * 16 / 8 * 128 / 130, rel=1e-3)
    assert [link_speed("[N/A], [N/A]"), link_speed("")] == [None, None]
    assert [worker_counts(1), worker_counts(16), worker_counts(96)] == [[1], [1, 2, 4, 8, 16], [6, 12, 24, 48, 96]]
    assert [share_of_wait(750, 1000), share_of_wait(1010, 1000)] == [0.25, 0]
