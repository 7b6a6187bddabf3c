"""Times some contenders side by side, each with its best settings, and prints a table."""

import argparse
import contextlib
import os
import sys

from bench.shared.contender import Contender
from bench.shared.rounds import Entry, run_round, start_fastest

CPUS = sorted(os.sched_getaffinity(0))


def time_side_by_side(contenders: list[Contender], options: argparse.Namespace) -> list[Entry]:
    """`options` has `rounds` and `seconds`. It exits if any contender fails."""
    os.sync()
    with contextlib.ExitStack() as running:

        def start(entry: Entry) -> None:
            running.callback(entry.close)
            entry.start(CPUS, start_seconds=300)

        entries = [start_fastest(each, len(CPUS), options.seconds, start) for each in contenders]
        for entry in entries:
            running.callback(entry.close)
        for number in range(options.rounds):
            run_round(entries, number, options.seconds)
    if errors := [f"{entry.contender.name}: {entry.error}" for entry in entries if entry.error]:
        sys.exit("\n".join(errors))
    return entries


def compare(contenders: list[Contender], baselines: int, options: argparse.Namespace) -> None:
    """Prints each one's rate, and its ratio to each of the first `baselines`."""
    entries = time_side_by_side(contenders, options)
    print("\n| | Samples/s |" + "".join(f" Times {entry.contender.name} |" for entry in entries[:baselines]))
    for entry in entries:
        chosen = f" {entry.settings}" if entry.trials else ""
        ratios = "".join(f" {entry.ratio_to(baseline):.2f} |" for baseline in entries[:baselines])
        print(f"| {entry.contender.name}{chosen} | {entry.median:,.0f} |{ratios}", flush=True)
