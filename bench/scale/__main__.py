"""CPU time and peak memory of opening, converting and one shuffled epoch, at a usual size and at ten times that."""

import argparse
import dataclasses
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.scale import data

JOBS = ["open", "convert", "epoch"]
Costs = dict[str, list[float]]
MOST_RUNS = 5
ENOUGH_SECONDS = 4


@dataclasses.dataclass
class Case:
    """The source is converted to LMDB. With `own`, it is converted to both of dlfeed's formats, and those are read."""

    grows: str
    size: int
    make: Callable[[Path, str, int], Path]
    format: str
    name: str = ""
    own: bool = False


CASES = [
    Case("samples", 1_000_000, data.rows, "npy", own=True),
    Case("samples", 20_000, data.rows, "h5", "Other HDF5"),
    Case("samples", 20_000, data.image_files, "lmdb", "Other LMDB"),
    Case("samples", 20_000, data.image_files, "folder", "Folder"),
    Case("samples", 20_000, data.image_files, "csv", "Manifest"),
    Case("samples", 20_000, data.image_files, "tar", "Tar"),
    Case("samples", 20_000, data.image_files, "zip", "Zip"),
    Case("classes", 1000, data.classes, "folder", own=True),
    Case("classes", 1000, data.classes, "folder", "Folder"),
    Case("classes", 1000, data.classes, "csv", "Manifest"),
    Case("classes", 1000, data.classes, "tar", "Tar"),
    Case("shards", 1000, data.shards, "lmdb", "LMDB"),
    Case("shards", 1000, data.shards, "h5", "HDF5"),
    Case("shards", 1000, data.shards, "tar", "Tar"),
    Case("fields", 200, data.fields, "h5", own=True),
    Case("fields", 200, data.fields, "h5", "Other HDF5"),
    Case("fields", 200, data.fields, "csv", "Manifest"),
    Case("pixels", 187_500, data.photos, "jpeg", own=True),
    Case("pixels", 187_500, data.photos, "jpeg", "JPEG files"),
    Case("pixels", 187_500, data.photos, "png", "PNG files"),
]


def run_once(*arguments: str | Path) -> Costs:
    path = f"{os.environ['PATH']}:{Path(sys.executable).parent}"
    command = [sys.executable, Path(__file__).with_name("job.py"), *arguments]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PATH": path})
    if result.returncode != 0:
        sys.exit(result.stderr)
    costs: Costs = json.loads(result.stdout)
    return costs


def run_job(*arguments: str | Path) -> Costs:
    """Short jobs scatter the most, so they are repeated. Each figure is a median."""
    runs: list[Costs] = []
    while len(runs) < MOST_RUNS and sum(cost[0] for run in runs for cost in run.values()) < ENOUGH_SECONDS:
        runs.append(run_once(*arguments))
    return {job: [statistics.median(run[job][figure] for run in runs) for figure in (0, 1)] for job in runs[0]}


def measure(case: Case, size: int, parent: Path) -> dict[str, Costs]:
    """By the name of the format that was read."""
    with tempfile.TemporaryDirectory(dir=parent) as name:
        folder = Path(name)
        (folder / "source").mkdir()
        source = case.make(folder / "source", case.format, size)
        if not case.own:
            return {case.name: run_job("convert", source, folder / "a.lmdb") | run_job("load", source)}
        outputs = {"LMDB": folder / "a.lmdb", "HDF5": folder / "a.h5"}
        return {name: run_job("convert", source, path) | run_job("load", path) for name, path in outputs.items()}


def cell(usual: list[float], large: list[float]) -> str:
    return f"{large[0]:.2g} s (×{large[0] / usual[0]:.1f}), {large[1] / 1e6:.0f} MB (×{large[1] / usual[1]:.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write the datasets, which need 3 GB")
    parser.add_argument("--only", choices=sorted({case.grows for case in CASES}), action="append")
    parser.add_argument("--divide", type=int, default=1, help="make all sizes so many times smaller")
    arguments = parser.parse_args()
    print("| Ten times the usual | Format | Open | Convert | Epoch |\n|---|---|--:|--:|--:|")
    for case in CASES:
        if case.grows not in (arguments.only or [case.grows]):
            continue
        size = case.size // arguments.divide
        usual, large = measure(case, size, arguments.folder), measure(case, 10 * size, arguments.folder)
        for name in usual:
            cells = " | ".join(cell(usual[name][job], large[name][job]) for job in JOBS)
            print(f"| {10 * size:,} {case.grows} | {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
