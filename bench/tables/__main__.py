"""Photos and rows of numbers from Parquet and Arrow: dlfeed, and Hugging Face's datasets at its best.

Usage: build/venv/bin/python -m bench.tables FOLDER, after scripts/test.sh, which installs datasets and PyTorch.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import datasets
import numpy as np

from bench.shared.comparison import CPUS, compare
from bench.shared.contender import Contender, Settings
from bench.shared.layout import WORK
from bench.tables import data

FOLDER = WORK / "tables"
ROWS = 5_000_000
OPEN_AND_READ = """
import sys, time, warnings, dlfeed
warnings.simplefilter("ignore")
start = time.perf_counter()
dataset = dlfeed.open(sys.argv[1])
if sys.argv[2] == "epoch":
    for batch in dlfeed.Loader(dataset, 1024, sampler=dlfeed.BlockSampler(dataset)):
        pass
print(time.perf_counter() - start, int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1000)
"""


def ours(name: str, path: Path, **settings: str) -> Contender:
    return Contender(name, "bench.tables.with_dlfeed", path, variants=[dict(settings)])


def theirs(name: str, path: Path, workers: list[int], **settings: str) -> Contender:
    variants: list[Settings] = [{"torch_workers": count, **settings} for count in workers]
    return Contender(name, "bench.tables.with_datasets", path, variants=variants)


def compare_photos(options: argparse.Namespace) -> None:
    folder, workers = FOLDER / "photos", [len(CPUS), len(CPUS) + 1]
    data.write_photos(options.folder.resolve(), options.samples, folder)
    contenders = [
        theirs("datasets with Pillow", folder / "saved", workers, decoder="Pillow"),
        theirs("datasets with decode_image", folder / "saved", workers, decoder="torchvision"),
        ours("unindexed LMDB", folder / "unindexed.lmdb", order="shuffled"),
        ours("Parquet", folder / "photos.parquet", order="shuffled"),
        ours("save_to_disk", folder / "saved", order="shuffled"),
        ours("snappy in blocks", folder / "snappy.parquet", order="blocks"),
        ours("Parquet at first sight", folder / "photos.parquet", order="shuffled", epochs="first"),
    ]
    compare(contenders, 3, options)


def compare_rows(options: argparse.Namespace) -> None:
    for layout in ("columns", "list"):
        path = data.write_rows(ROWS, layout, FOLDER)
        peer = theirs("datasets", path, [0, len(CPUS), len(CPUS) + 1])
        compare([peer, ours(f"dlfeed, {layout}", path, order="blocks")], 1, options)


def time_sizes(_options: argparse.Namespace) -> None:
    jobs = {"Opening 1,000 files": (data.write_many_files(1000, FOLDER), "open")}
    for rows in (ROWS // 10, ROWS):
        jobs[f"Opening {rows:,} rows, and an epoch"] = data.write_rows(rows, "columns", FOLDER), "epoch"
    print("\n| | Seconds | MB |")
    for name, (path, job) in jobs.items():
        runs = [subprocess.check_output([sys.executable, "-c", OPEN_AND_READ, path, job]).split() for _ in range(5)]
        seconds, megabytes = np.median(np.array(runs, float), axis=0)
        print(f"| {name} | {seconds:.2f} | {megabytes:.0f} |", flush=True)


def main() -> None:
    parts = {"photos": compare_photos, "rows": compare_rows, "sizes": time_sizes}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of class folders with JPEG files")
    parser.add_argument("--samples", type=int, default=8000, help="the photos are copied to about this many")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    options = parser.parse_args()
    # Otherwise datasets would tell its hub of each use.
    os.environ |= {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1"}
    datasets.disable_progress_bars()
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in options.only:
        parts[name](options)


if __name__ == "__main__":
    main()
