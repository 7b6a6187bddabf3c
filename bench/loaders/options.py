"""The benchmark's command line. Run by itself, it only checks the arguments."""

import argparse
import math
import os
from pathlib import Path

from bench.loaders.augmented import recipes
from bench.loaders.augmented.contenders import contenders_of
from bench.loaders.contenders import BOUND, CONTENDERS, DLFEED


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, not {text}")
    return int(text)


def seconds(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be 0 or more, not {text}")
    return float(text)


def parse_options() -> argparse.Namespace:
    names = [contender.name for contender in CONTENDERS]
    parser = argparse.ArgumentParser(
        prog="bench/run.sh",
        description="Times dlfeed, the libjpeg bound and other loaders on the training recipe, in alternating rounds.",
        epilog=f"Contenders: {', '.join(names)}. The first run installs the peers (several GB) under build/bench.",
    )
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="a folder of class folders; its JPEG files are used")
    add("--recipe", choices=recipes.NAMES, help="a recipe with more than a crop and a flip, against PyTorch and DALI")
    add("--workers", type=count, metavar="N", help="workers, and CPUs that every contender is held to (default: all)")
    add("--rounds", type=count, default=11, metavar="N", help="rounds for each contender (default: %(default)s)")
    add("--seconds", type=seconds, default=2, metavar="S", help="length of a round (default: %(default)s)")
    add(
        "--trial-seconds",
        type=seconds,
        default=3,
        metavar="S",
        help="time to try each of a peer's settings for; 0 takes the first (default: %(default)s)",
    )
    add("--samples", type=count, default=4000, metavar="N", help="repeat fewer images to N (default: %(default)s)")
    add("--only", type=lambda text: text.split(","), metavar="NAMES", help="contenders to run, separated by commas")
    add("--sweep", action="store_true", help="run dlfeed and the bound alone, at 1, 2, 4, ... workers")
    add("--json", type=Path, metavar="FILE", help="also write the results, with every round, to FILE")
    options = parser.parse_args()

    if not hasattr(os, "sched_getaffinity"):
        parser.error("the benchmark needs Linux, to hold every contender to the same CPUs")
    cpus = len(os.sched_getaffinity(0))
    options.workers = options.workers or cpus
    if options.workers > cpus:
        parser.error(f"--workers is {options.workers}, but this process may use only {cpus} CPUs")
    if not options.folder.is_dir():
        parser.error(f"{options.folder} is not a folder")
    if options.json and (options.json.is_dir() or not options.json.parent.is_dir()):
        parser.error(f"--json needs the name of a file in a folder that exists, not {options.json}")
    contenders = contenders_of(options.recipe) if options.recipe else CONTENDERS
    allowed = [each.name for each in contenders if not options.sweep or each.name in (BOUND.name, DLFEED.name)]
    options.only = options.only or allowed
    if unknown := [name for name in options.only if name not in allowed]:
        parser.error(f"--only has {', '.join(unknown)}; choose from {', '.join(allowed)}")
    options.contenders = [contender for contender in contenders if contender.name in options.only]
    return options


if __name__ == "__main__":
    parse_options()
