"""The benchmark from start to end: prepare the data, start the contenders, run the rounds, report."""

import argparse
import contextlib
import json
import math
import os
import platform
import signal
import subprocess
import sys
from pathlib import Path

from bench.loaders.install_peer import install_peer, installed_versions
from bench.loaders.options import parse_options
from bench.loaders.report import print_summary, summarize
from bench.shared.contender import Contender
from bench.shared.layout import DATA, DLFEED_VENV, IMAGES, LMDB, MANIFEST, PAIRS, REPACKED_PAIRS, ROOT
from bench.shared.process import ContenderError
from bench.shared.recipe import BATCH_SIZE
from bench.shared.rounds import Entry, progress, run_round, start_fastest
from bench.shared.samples import link_samples, list_samples


def cpu_model() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.split(":", 1)[1].strip() for line in lines if line.startswith("model name")), platform.machine())


def run_ours(program: str, *arguments: object) -> None:
    command = [str(DLFEED_VENV / "bin" / program), *map(str, arguments)]
    subprocess.run(command, stdout=sys.stderr, cwd=ROOT, check=True)


def prepare_data(folder: Path, at_least: int, need_lmdb: bool, need_masks: bool = False) -> tuple[int, int]:
    """Returns the number of images, and how many times each appears."""
    if folder.is_relative_to(DATA):
        sys.exit(f"{folder} lies in the benchmark's own work folder, which it rewrites. Name the original folder.")
    samples = list_samples(folder)
    if not samples:
        sys.exit(f"{folder} has no JPEG files in class folders, such as {folder / 'cat/1.jpg'}.")
    repeats = math.ceil(at_least / len(samples))
    try:
        link_samples(samples, repeats, DATA)
        if need_lmdb:
            run_ours("dl-convert", IMAGES, LMDB, "--overwrite")
        if need_masks:
            if not MANIFEST.exists():
                run_ours("python", "-m", "bench.loaders.augmented.masks")
            run_ours("dl-convert", MANIFEST, PAIRS, "--overwrite")
            run_ours("dl-convert", PAIRS, REPACKED_PAIRS, "--overwrite", "--repack")
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Cannot prepare the data: {error}")
    return len(samples), repeats


def measure(contenders: list[Contender], cpus: list[int], samples: int, options: argparse.Namespace) -> list[Entry]:
    counts = [options.workers]
    if options.sweep:
        counts[:0] = [2**power for power in range((options.workers - 1).bit_length())]

    entries = []
    with contextlib.ExitStack() as running:

        def start(entry: Entry) -> None:
            running.callback(entry.close)
            # Some peers first convert the data to a format of their own.
            entry.start(cpus, start_seconds=180 + samples / 20)

        for workers in counts:
            for contender in contenders:
                try:
                    if contender.is_peer:
                        install_peer(contender)
                except ContenderError as error:
                    entries.append(Entry(contender, workers, error=str(error)))
                    continue
                progress(f"Starting {contender.name}")
                entry = start_fastest(contender, workers, options.trial_seconds, start)
                running.callback(entry.close)
                if not entry.error:
                    entry.versions = installed_versions(contender)
                entries.append(entry)

        os.sync()  # The converted data must not be written back during the rounds.
        for number in range(options.rounds):
            progress(f"Round {number + 1} of {options.rounds}")
            run_round(entries, number, options.seconds)
    return entries


def main() -> int:
    options = parse_options()
    contenders = options.contenders
    cpus = sorted(os.sched_getaffinity(0))[: options.workers]
    need_lmdb = any(contender.data == LMDB for contender in contenders)
    need_masks = options.recipe == "segmentation"
    images, repeats = prepare_data(options.folder.resolve(), max(options.samples, BATCH_SIZE), need_lmdb, need_masks)
    entries = measure(contenders, cpus, images * repeats, options)

    repeated = f", each copied {repeats} times so that epoch boundaries do not dominate" if repeats > 1 else ""
    print(f"\n{images:,} JPEG images{repeated}.")
    print(f"CPUs: {len(cpus)} of {cpu_model()}. Rounds: {options.rounds} of {options.seconds:g} s.")
    summary = summarize(entries, options.sweep)
    print_summary(summary, options.sweep)
    if options.json:
        setup = {"cpu": cpu_model(), "cpus": cpus, "images": images, "repeats": repeats, "seconds": options.seconds}
        options.json.write_text(json.dumps(setup | summary, indent=2) + "\n")

    # A missing peer is a result, unless nothing else ran.
    failed = [entry for entry in entries if entry.error]
    return int(len(failed) == len(entries) or any(not entry.contender.is_peer for entry in failed))


if __name__ == "__main__":
    # Leaving by an exception ends the contenders, which have process groups of their own.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
