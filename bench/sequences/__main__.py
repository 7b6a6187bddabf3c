"""Tokens, packed documents, patches, episodes and graphs: dlfeed, and each job's usual library at its best.

Usage: build/venv/bin/python -m bench.sequences, after scripts/test.sh and installing bench/sequences/requirements.txt.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np

from bench.sequences import data, jobs
from bench.shared.comparison import CPUS, compare
from bench.shared.contender import Contender, Settings
from bench.shared.layout import LOGS, PROGRAMS

TIMED = """
import sys, time, dlfeed
start = time.perf_counter()
next(iter(dlfeed.Loader({}, 64, shuffle=True)))
print(time.perf_counter() - start, int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1000)
"""


def ours(job: str, path: Path) -> Contender:
    return Contender(f"dlfeed, {job} of {path.name}", "bench.sequences.with_dlfeed", path, variants=[{"job": job}])


def theirs(peer: str, path: Path, **choices: list[str]) -> Contender:
    """It tries each of the one list of `choices`, with no workers and with one for each CPU."""
    settings: list[Settings] = [{name: each} for name, values in choices.items() for each in values] or [{}]
    variants = [{"peer": peer, "torch_workers": count} | each for count in (len(CPUS), 0) for each in settings]
    return Contender(peer, "bench.sequences.with_peers", path, variants=variants)  # type: ignore[arg-type]


def compare_tokens(options: argparse.Namespace) -> None:
    path, bare = (
        data.tokens("tokens.bin"),
        Contender("pread", PROGRAMS / "bare-chunks", data.table_of_windows("windows")),
    )
    compare([theirs("memmap", path), bare, ours("tokens", path)], 2, options)


def compare_documents(options: argparse.Namespace) -> None:
    web, _ = (data.documents(f"{name}-300000.idx") for name in jobs.MIXTURE)
    compare([theirs("grain_documents", web, packer=["split", "first fit"]), ours("documents", web)], 1, options)


def compare_patches(options: argparse.Namespace) -> None:
    for path in map(data.volumes, ("contiguous.h5", "gzip.h5", "zstd.h5")):
        caches = ["usual"] if path.stem == "contiguous" else ["large", "usual"]
        compare([theirs("h5py_patches", path, cache=caches), ours("patches", path)], 1, options)
    path = data.volumes("zstd.zarr")
    peers = [theirs("zarr_patches", path), theirs("tensorstore_patches", path, cache=["large", "none"])]
    compare([*peers, ours("patches", path)], 2, options)


def compare_episodes(options: argparse.Namespace) -> None:
    path = data.episodes("episodes.h5")
    compare([theirs("h5py_episodes", path), ours("episodes", path)], 1, options)


def compare_graphs(options: argparse.Namespace) -> None:
    compare(
        [theirs("geometric_graphs", data.pickled_graphs("pickled.lmdb")), ours("graphs", data.graphs("graphs.lmdb"))],
        1,
        options,
    )


def time_sizes(_options: argparse.Namespace) -> None:
    sparse = data.sparse_tokens("sparse")
    datasets = {
        "Windows over a trillion tokens": f"dlfeed.windows(dlfeed.open('{sparse}/*.bin', dtype='uint16'), 2048, 1)"
    }
    for split in (True, False):
        for count in (10**7, 10**8):
            source = f"dlfeed.open('{data.documents(f'sparse-{count}.idx')}')"
            datasets[f"Packing {count:,} documents, {split=}"] = (
                f"dlfeed.pack({source}, 'value', 2048, seed=0, {split=})"
            )
    print("\n| Until the first batch | Seconds | MB |")
    for name, dataset in datasets.items():
        runs = [subprocess.check_output([sys.executable, "-c", TIMED.format(dataset)]).split() for _ in range(3)]
        seconds, megabytes = np.median(np.array(runs, float), axis=0)
        print(f"| {name} | {seconds:.3f} | {megabytes:.0f} |", flush=True)


def main() -> None:
    parts = {
        "tokens": compare_tokens,
        "documents": compare_documents,
        "patches": compare_patches,
        "episodes": compare_episodes,
        "graphs": compare_graphs,
        "sizes": time_sizes,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1)
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    options = parser.parse_args()
    LOGS.mkdir(parents=True, exist_ok=True)
    for name in options.only:
        parts[name](options)


if __name__ == "__main__":
    main()
