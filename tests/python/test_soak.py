import json
import subprocess
import sys
from pathlib import Path

from soak_sources import SOURCES


def test_a_round_of_the_soak_finds_no_fault():
    # In a process of its own, because it counts threads and descriptors.
    command = [sys.executable, Path(__file__).with_name("soak.py"), "--seconds", "0"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    figures = json.loads(result.stdout)
    assert figures["loaders"] > len(SOURCES)
    assert figures["batches"] > 300
    assert all(figures[name] > 0 for name in ["breaks", "resumes", "kept batches", "faults", "iterations"])
    assert all(figures[name] > 0 for name in ["batches from S3", "exact batches", "exact resumes"])
